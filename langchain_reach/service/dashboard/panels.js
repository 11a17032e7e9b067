// Totals, targets, writes in doubt and recent calls.

import { button, duration, el, moment, pill, textOf, toneOf, words } from "./dom.js";

export function figures(activity, targets, writes) {
  const states = Object.values(targets ?? {}).map((target) => target.status);
  const up = states.filter((status) => status === "up").length;
  const share = activity?.calls ? `${((100 * activity.failed) / activity.calls).toFixed(1)}%` : "–";
  return [
    [activity?.cut_short ? "Latest calls" : "Calls", activity?.calls.toLocaleString() ?? "–"],
    ["Failed", share, activity?.failed && "bad"],
    ["Median", duration(activity?.p50 ?? null)],
    ["95th percentile", duration(activity?.p95 ?? null)],
    ["Targets up", targets ? `${up} of ${states.length}` : "–", up < states.length && "warn"],
    ["Writes in doubt", String(writes?.length ?? "–"), writes?.length && "warn"],
  ].map(([name, value, tone]) => el("div", "card", el("span", "quiet", name), el("b", tone, value)));
}

export function targetRows(targets) {
  const rank = ([, target]) => ["down", "degraded", "up"].indexOf(target.status);
  const rows = Object.entries(targets).sort((one, other) => rank(one) - rank(other)).map(([name, target]) => {
    const tools = Object.entries(target.tools);
    const breakers = tools.filter(([, position]) => position !== "closed");
    const problems = [target.error, ...target.endpoints.map((each) => each.error && `${each.endpoint}: ${each.error}`)];
    const count = `${tools.length} ${tools.length === 1 ? "tool" : "tools"}`;
    return el("div", "target",
      el("div", "", el("b", "", name), el("span", "quiet", count), pill(target.status)),
      el("div", "actions", ...breakers.map(([tool, position]) =>
        el("span", `pill ${toneOf(position)}`, `${tool}: ${position === "disabled" ? "" : "breaker "}${words(position)}`))),
      ...problems.filter(Boolean).map((problem) => el("div", "quiet", problem)));
  });
  return rows.length ? rows : [el("p", "empty", "No targets are declared.")];
}

// Settling cannot be taken back, so it takes a second click.
function settling(write, settle) {
  const actions = el("div", "actions");
  const ask = (happened) => actions.replaceChildren(
    el("span", "quiet", happened ? "It will count as done." : "It can then be sent again."),
    button("Confirm", "primary", () => settle(write.id, happened)),
    button("Cancel", "", offer));
  const offer = () => actions.replaceChildren(
    button("It happened", "", () => ask(true)), button("It did not happen", "", () => ask(false)));
  offer();
  return actions;
}

export function writeRows(writes, settle) {
  return writes.map((write) => {
    const who = [write.tenant, write.caller].filter(Boolean).join("/");
    const facts = [moment(write.started), who, write.thread, write.reason].filter(Boolean).join(" · ");
    return el("div", "write",
      el("div", "", el("b", "", write.tool), " ", el("code", "", textOf(write.args)), el("div", "quiet", facts)),
      settling(write, settle));
  });
}

export function callTable(records, chosen, choose) {
  if (!records.length) return el("p", "empty", "No calls match.");
  const rows = records.map((record) => {
    const cells = [
      el("span", "quiet", moment(record.time)), el("button", "link", record.tool), record.caller ?? "–",
      pill(record.outcome), duration(record.duration),
    ];
    const row = el("tr", record.trace_id === chosen && "chosen", ...cells.map((cell) => el("td", "", cell)));
    row.addEventListener("click", () => choose(record));
    return row;
  });
  const head = ["Time", "Tool", "Caller", "Outcome", "Took"].map((name) => el("th", "", name));
  return el("table", "", el("thead", "", el("tr", "", ...head)), el("tbody", "", ...rows));
}
