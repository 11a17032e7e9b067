// Making elements. A string only ever becomes a text node.

export const byId = (id) => document.getElementById(id);

export function el(tag, classes, ...children) {
  const node = document.createElement(tag);
  if (classes) node.className = classes;
  node.append(...children.filter((child) => child !== null && child !== undefined && child !== false));
  return node;
}

export function button(label, classes, action) {
  const node = el("button", classes, label);
  node.addEventListener("click", action);
  return node;
}

const TONES = {
  ok: "good", up: "good", disabled: "off", pending: "plain", paused: "plain",
  degraded: "warn", half_open: "warn", outcome_unknown: "warn", needs_approval: "warn",
};

export const toneOf = (state) => TONES[state] ?? "bad";
export const words = (state) => state.replaceAll("_", " ");
export const pill = (state) => el("span", `pill ${toneOf(state)}`, words(state));
export const textOf = (value) => (typeof value === "string" ? value : JSON.stringify(value));

export function duration(seconds) {
  if (seconds === null) return "–";
  const [amount, unit] = seconds < 0.9995 ? [seconds * 1000, "ms"] : [seconds, "s"];
  return `${Number(amount.toFixed(amount < 10 ? (unit === "s" ? 2 : 1) : 0))} ${unit}`;
}

export function moment(seconds, precise = true) {
  const date = new Date(seconds * 1000);
  const isToday = date.toDateString() === new Date().toDateString();
  const more = isToday ? (precise ? { second: "2-digit" } : {}) : { month: "short", day: "numeric" };
  return date.toLocaleString([], { hour: "2-digit", minute: "2-digit", hourCycle: "h23", ...more });
}
