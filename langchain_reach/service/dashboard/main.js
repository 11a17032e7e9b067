// Signing in, fetching, and keeping the page current.

import { drawCalls, drawLatency } from "./charts.js";
import { byId, el, moment } from "./dom.js";
import { callTable, figures, targetRows, writeRows } from "./panels.js";
import { waterfall } from "./trace.js";

const REFRESH_MS = 5000;
const drawn = new Map();
let chosen = null, round = 0, timer;

const digitsOf = (number) => number.replace(/e.*|\D/gi, "").replace(/^0+|0+$/g, "");

// A number that JavaScript would round, such as a long order id or an exact amount, is shown as it was written.
function exactly(_, value, { source } = {}) {
  const isRounded = typeof value === "number" && source && digitsOf(source) !== digitsOf(String(value));
  return isRounded ? JSON.rawJSON(source) : value;
}

async function ask(path, body) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem("token")}` };
  const response = await fetch(`v1/${path}`, body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers });
  const answer = JSON.parse(await response.text(), exactly);
  if (response.status === 401) signOut("That token is not valid.");
  if (response.status === 403) signOut(answer.error.message);
  if (!response.ok) throw new Error(answer.error.message);
  return answer;
}

function complain(message) {
  byId("problem").textContent = message ?? "";
  byId("problem").hidden = !message;
}

// Only what has changed is drawn again, so that focus, a selection and a half-made decision stay.
function show(id, data, nodes) {
  const key = JSON.stringify(data);
  if (drawn.get(id) !== key) byId(id).replaceChildren(...nodes());
  drawn.set(id, key);
}

function logQuery() {
  const query = new URLSearchParams({ limit: 100 }), text = byId("find").value.trim();
  if (text) query.set(/^[0-9a-f]{32}$/.test(text) ? "trace_id" : "tool", text);
  if (byId("failed-only").checked) query.set("outcome", "failed");
  return query;
}

async function refresh() {
  clearTimeout(timer);
  const mine = ++round;
  const paths = [`activity?seconds=${byId("period").value}`, "health", "writes", `log?${logQuery()}`];
  const answers = await Promise.allSettled(paths.map((path) => ask(path)));
  if (mine !== round) return;
  timer = setTimeout(() => document.hidden || refresh(), REFRESH_MS);
  const failure = answers.find((answer) => answer.reason)?.reason;
  complain(failure && `Part of this page is not current. ${failure.message}`);
  if (!failure) byId("updated").textContent = `Updated ${moment(Date.now() / 1000)}`;

  const [activity, { targets } = {}, { writes } = {}, { records } = {}] = answers.map((answer) => answer.value);
  setSignedIn(true);
  byId("figures").replaceChildren(...figures(activity, targets, writes));
  if (activity) {
    drawCalls(byId("calls-chart"), activity);
    drawLatency(byId("latency-chart"), activity);
  }
  if (targets) show("targets", targets, () => targetRows(targets));
  if (writes) {
    byId("writes-card").hidden = !writes.length;
    show("writes", writes, () => writeRows(writes, settle));
  }
  if (records) show("calls", [records, chosen], () => [callTable(records, chosen, choose)]);
}

async function choose(record) {
  chosen = record.trace_id;
  const query = new URLSearchParams({ trace_id: chosen, limit: 1000 });
  const nodes = await ask(`log?${query}`).then(
    ({ records }) => waterfall(records, record.span_id), (error) => [el("p", "empty", error.message)]);
  if (chosen !== record.trace_id) return;
  byId("trace-id").textContent = chosen;
  byId("trace").replaceChildren(...nodes);
  await refresh();
}

async function settle(id, happened) {
  const failure = await ask(`writes/${encodeURIComponent(id)}/settle`, { happened }).then(() => null, (error) => error);
  await refresh();
  if (failure) complain(`Not settled. ${failure.message}`);
}

function setSignedIn(is) {
  byId("sign-in").hidden = is;
  for (const node of [document.querySelector("main"), byId("sign-out"), byId("period"), byId("updated")]) node.hidden = !is;
}

function signOut(message) {
  sessionStorage.removeItem("token");
  clearTimeout(timer);
  round += 1;
  setSignedIn(false);
  complain(message);
}

function resume() {
  // A fragment never leaves the browser. It is taken out of the address, so that a copied link holds no token.
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) {
    sessionStorage.setItem("token", token);
    history.replaceState(null, "", location.pathname);
  }
  if (sessionStorage.getItem("token")) refresh();
  else setSignedIn(false);
}

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", byId("token").value.trim());
  byId("token").value = "";
  refresh();
});
byId("sign-out").addEventListener("click", () => signOut());
for (const id of ["period", "find", "failed-only"]) byId(id).addEventListener("change", refresh);
document.addEventListener("visibilitychange", () => document.hidden || resume());
addEventListener("hashchange", resume);
addEventListener("resize", () => {
  clearTimeout(timer);
  timer = setTimeout(resume, 200);
});
resume();
