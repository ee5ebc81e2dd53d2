// Draws a chart that has been laid out.

import { svg } from "../dom.js";
import { timeTicks } from "./axes.js";
import { axisHeight } from "./layout.js";

/** @import { Layout, Line } from "./layout.js" */

/** A line with no more readings than this has a dot for each. */
const mostDots = 60;

/**
 * A line breaks where readings stopped, so that an outage does not look like a steady value.
 * @param {Line} line
 */
function pathOf({ xs, ys }) {
  const gaps = xs.slice(1).map((x, i) => x - xs[i]);
  const usual = gaps.sort((a, b) => a - b)[Math.floor(gaps.length * 0.75)] ?? 0;
  const point = (/** @type {number} */ i) => `${xs[i].toFixed(1)} ${ys[i].toFixed(1)}`;
  return xs
    .map((x, i) => (i === 0 || x - xs[i - 1] > Math.max(12, usual * 8) ? `M${point(i)}h0` : `L${point(i)}`))
    .join("");
}

/** @param {Line} line */
function drawLine(line) {
  const dots = line.xs.length <= mostDots ? line.xs.map((cx, i) => svg("circle", { cx, cy: line.ys[i], r: 2.5 })) : [];
  return svg("g", { class: "series", "data-colour": line.colour }, svg("path", { d: pathOf(line) }), dots);
}

/**
 * @param {Layout} layout
 * @param {string} zone
 */
export function picture({ from, to, width, left, inner, bottom, panels, x }, zone) {
  const drawn = panels.map(({ column, top, ticks, lines }) =>
    svg(
      "g",
      {},
      svg(
        "text",
        { class: "panel-title", x: left, y: top + 20 },
        lines.length > 0 ? column : `${column}: no readings in this selection`,
      ),
      ticks
        .map(({ y, label }) => [
          svg("line", { class: "grid", x1: left, x2: left + inner, y1: y, y2: y }),
          svg("text", { class: "tick value", x: left - 8, y: y + 4, "text-anchor": "end" }, label),
        ])
        .flat(),
      lines.map(drawLine),
    ),
  );
  const axis = timeTicks(from, to, inner / 90, zone).flatMap(({ at, label }) => [
    svg("line", { class: "axis", x1: x(at), x2: x(at), y1: bottom, y2: bottom + 5 }),
    svg(
      "text",
      { class: "tick", x: x(at), y: bottom + 19, "text-anchor": x(at) > width - 40 ? "end" : "middle" },
      label,
    ),
  ]);
  return svg(
    "svg",
    { width, height: bottom + axisHeight, "aria-hidden": "true" },
    drawn,
    svg("line", { class: "axis", x1: left, x2: left + inner, y1: bottom, y2: bottom }),
    axis,
  );
}
