// A line chart. Only the lines are SVG, so the text keeps its size at any width.

import { h, percent } from "./dom.js";

const LABEL_GAP = 0.085; // of the height

/** Round numbers between two values, about `count` of them. */
export function ticks(low, high, count) {
  const rough = Math.max((high - low) / count, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((digit) => digit * power >= rough) * power;
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, n) => (first + n) * step);
}

/**
 * Each of `lines` has `ys` (null for a gap), a `label` for its end, and `look`: the attributes that
 * give it its --colour. `cursor` marks an x, and `range` fixes the y axis.
 */
export function chart({ xs, lines, range, cursor, title }) {
  const [left, right] = [xs[0], Math.max(xs.at(-1), xs[0] + 1)];
  const [low, high] = range;
  const across = (x) => (x - left) / (right - left);
  const down = (y) => (high - y) / (high - low);
  const ends = apart(lines.map(({ ys }) => down(ys.findLast((y) => y !== null))));
  return h(
    "div.chart",
    { role: "img", "aria-label": title },
    h(
      "div.plot",
      ticks(low, high, 7).map((y) =>
        h("span.level", { style: `top:${percent(down(y))}` }, h("span", y)),
      ),
      ticks(left, right, 6).map((x) =>
        h("span.mark", { style: `left:${percent(across(x))}` }, short(x)),
      ),
      cursor !== undefined && h("span.cursor", { style: `left:${percent(across(cursor))}` }),
      h(
        "svg",
        { viewBox: "0 0 1000 1000", preserveAspectRatio: "none" },
        lines.map(({ ys, look }) => h("path", { ...look, d: trace(xs, ys, across, down) })),
      ),
    ),
    h(
      "div.ends",
      lines.map(({ label, look }, n) =>
        h("span", { ...look, style: `top:${percent(ends[n])}` }, label),
      ),
    ),
  );
}

function trace(xs, ys, across, down) {
  const point = (n) => `${Math.round(1000 * across(xs[n]))} ${Math.round(1000 * down(ys[n]))}`;
  const step = (y, n) => (n && ys[n - 1] !== null ? `L${point(n)}` : `M${point(n)}h0`);
  return ys.map((y, n) => (y === null ? "" : step(y, n))).join("");
}

/** Move labels just far enough that none covers another. */
function apart(heights) {
  const order = [...heights.keys()].sort((a, b) => heights[a] - heights[b]);
  const moved = [...heights];
  let edge = 0;
  for (const n of order) edge = (moved[n] = Math.max(moved[n], edge)) + LABEL_GAP;
  edge = 1;
  for (const n of order.reverse()) edge = (moved[n] = Math.min(moved[n], edge)) - LABEL_GAP;
  return moved;
}

const short = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 2 }).format;
