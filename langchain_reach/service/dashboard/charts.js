// Calls and latency over time.

import { duration, el, moment } from "./dom.js";

const HEIGHT = 180, TOP = 10, BOTTOM = 158, LEFT = 50;

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// The least round number, with a round half, that is not below `most`.
function ceiling(most) {
  const power = 10 ** Math.floor(Math.log10(most));
  const steps = power === 1 ? [1, 2, 4, 6, 8, 10] : [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10];
  return power * steps.find((step) => step * power >= most * 0.999999);
}

function chart(place, activity, { name, most, label, marks, hint }) {
  if (!activity.calls) return place.replaceChildren(el("p", "empty", "No calls in this period."));
  const width = place.clientWidth, top = ceiling(most), step = (width - LEFT) / activity.buckets.length;
  const x = (index) => LEFT + step * (index + 0.5);
  const y = (value) => BOTTOM - ((BOTTOM - TOP) * value) / top;
  const grid = [0, top / 2, top].flatMap((value) => [
    shape("line", { x1: LEFT, x2: width, y1: y(value), y2: y(value) }),
    shape("text", { x: LEFT - 8, y: y(value) + 4, "text-anchor": "end" }, label(value)),
  ]);
  const span = activity.end - activity.start;
  const times = ["start", "middle", "end"].map((anchor, index) => shape(
    "text", { x: LEFT + ((width - LEFT) * index) / 2, y: HEIGHT - 4, "text-anchor": anchor },
    moment(activity.start + (span * index) / 2, span < 240),
  ));
  const hints = activity.buckets.map((bucket, index) => shape(
    "rect", { x: x(index) - step / 2, y: 0, width: step, height: BOTTOM },
    shape("title", {}, `${moment(bucket.time)}: ${hint(bucket)}`),
  ));
  const frame = { width, height: HEIGHT, role: "img", "aria-label": `${name}: ${hint(activity)}` };
  place.replaceChildren(shape("svg", frame, ...grid, ...times, ...marks(x, y, step), ...hints));
}

export function drawCalls(place, activity) {
  chart(place, activity, {
    name: "Calls",
    most: Math.max(2, ...activity.buckets.map((bucket) => bucket.calls)),
    label: (count) => count.toLocaleString(),
    hint: (bucket) => `${bucket.calls} calls, ${bucket.failed} failed`,
    marks: (x, y, step) => activity.buckets.flatMap((bucket, index) =>
      [["plain", bucket.failed, bucket.calls], ["bad", 0, bucket.failed]].map(([tone, from, to]) => shape(
        "rect", { class: tone, x: x(index) - step * 0.36, width: step * 0.72, y: y(to), height: y(from) - y(to) },
      ))),
  });
}

export function drawLatency(place, activity) {
  const { buckets } = activity;
  // A line breaks where there were no calls, and a point that stands alone is a dot.
  function series(rank, tone, x, y) {
    const points = buckets.flatMap((bucket, index) => (bucket.calls ? [[index, x(index), y(bucket[rank])]] : []));
    const d = points.map(([index, ...at]) => `${buckets[index - 1]?.calls ? "L" : "M"}${at}`).join("");
    const alone = points.filter(([index]) => !buckets[index - 1]?.calls && !buckets[index + 1]?.calls);
    return [shape("path", { class: tone, d }), ...alone.map(([, cx, cy]) => shape("circle", { class: tone, cx, cy, r: 3 }))];
  }
  chart(place, activity, {
    name: "Latency",
    most: Math.max(0.001, ...buckets.map((bucket) => bucket.p95)),
    label: duration,
    hint: (bucket) => `median ${duration(bucket.p50)}, 95th percentile ${duration(bucket.p95)}`,
    marks: (x, y) => [...series("p95", "slow", x, y), ...series("p50", "plain", x, y)],
  });
}
