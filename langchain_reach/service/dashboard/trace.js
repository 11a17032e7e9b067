// One trace as a waterfall: each call, and under it each request that it made.

import { duration, el, textOf, toneOf, words } from "./dom.js";

export function waterfall(records, chosen) {
  const calls = records.toSorted((one, other) => one.time - other.time);
  const start = calls[0]?.time;
  const whole = Math.max(1e-6, ...calls.map((call) => call.time + call.duration - start));

  function lane(classes, label, from, { duration: seconds, outcome }) {
    const bar = el("i", toneOf(outcome));
    bar.style.left = `min(${(100 * (from - start)) / whole}%, 100% - 3px)`;
    bar.style.width = `${(100 * seconds) / whole}%`;
    return el("div", `lane ${classes}`, label, el("div", "track", bar), el("span", "", duration(seconds)));
  }

  return calls.map((call) => {
    const isPlain = call.attempts.length === 1 && call.outcome === "ok";
    const attempts = (isPlain ? [] : call.attempts).map((attempt, index) => {
      const fallback = attempt.tool === call.tool ? "" : `${attempt.tool}: `;
      const label = el("span", "", `${index + 1}. ${fallback}${words(attempt.outcome)}`);
      label.title = attempt.error ?? "";
      return lane("attempt quiet", label, call.time + attempt.start, attempt);
    });
    const summary = el("summary", "", lane("", el("b", "", call.tool), call.time, call), ...attempts);
    const row = el("details", "", summary, facts(call));
    row.open = call.span_id === chosen;
    return row;
  });
}

function facts(call) {
  const known = Object.entries({
    Caller: [call.tenant, call.caller].filter(Boolean).join("/"),
    Thread: call.thread,
    Agent: call.agent,
    Endpoint: call.endpoint,
    Arguments: textOf(call.args),
    Repairs: call.repairs.join("\n"),
    Approval: call.approval,
    Errors: call.outcome === "ok" && [...new Set(call.attempts.map((each) => each.error))].filter(Boolean).join("\n"),
    Result: call.result,
  }).filter(([, value]) => value);
  return el("dl", "", ...known.flatMap(([name, value]) => [el("dt", "quiet", name), el("dd", "", el("pre", "", value))]));
}
