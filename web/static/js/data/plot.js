// Draws reduced series as one panel for each column, over a shared time axis.

import { fill, h, set, svg } from "../dom.js";
import { stamp } from "../format.js";
import { timeTicks, valueTicks } from "./axes.js";

/**
 * @typedef {object} Series
 * @property {string} label
 * @property {number[]} times milliseconds after the chart's start
 * @property {number[]} values
 */

/**
 * @typedef {object} Chart
 * @property {number} from
 * @property {number} to
 * @property {number} rows
 * @property {string[]} labels every value of the split column that was seen
 * @property {string[]} drawn those that have a series
 * @property {{ column: string, series: Series[] }[]} panels
 */

/** @typedef {{ width: number, utc: boolean, colour: (label: string) => number, zoom: (from: number, to: number) => void }} Frame */

const [left, right, titleHeight, axisHeight] = [64, 16, 30, 28];

/**
 * A line that breaks where readings stopped, so that an outage does not look like a steady value.
 * @param {number[]} xs
 * @param {number[]} ys
 */
function linePath(xs, ys) {
  const gaps = xs.slice(1).map((x, i) => x - xs[i]);
  const usual = gaps.sort((a, b) => a - b)[Math.floor(gaps.length * 0.75)] ?? 0;
  const point = (/** @type {number} */ i) => `${xs[i].toFixed(1)} ${ys[i].toFixed(1)}`;
  return xs
    .map((x, i) => (i === 0 || x - xs[i - 1] > Math.max(12, usual * 8) ? `M${point(i)}h0` : `L${point(i)}`))
    .join("");
}

/** @param {Series[]} series */
function valueRange(series) {
  const values = series.flatMap((one) => one.values);
  const [low, high] = values.length ? [Math.min(...values), Math.max(...values)] : [0, 1];
  const margin = (high - low) * 0.06 || Math.abs(high) * 0.05 || 1;
  return [low - margin, high + margin];
}

/**
 * @param {Chart["panels"][number]} panel
 * @param {number} top
 * @param {number} height
 * @param {(time: number) => number} x
 * @param {Frame} frame
 */
function drawPanel({ column, series }, top, height, x, frame) {
  const [low, high] = valueRange(series);
  const y = (/** @type {number} */ value) => top + height - ((value - low) / (high - low)) * (height - titleHeight);
  const grid = valueTicks(low, high).flatMap(({ at, label }) => [
    svg("line", { class: "grid", x1: left, x2: frame.width - right, y1: y(at), y2: y(at) }),
    svg("text", { class: "tick", x: left - 8, y: y(at) + 4, "text-anchor": "end" }, label),
  ]);
  const lines = series.map(({ label, times, values }) => {
    const [xs, ys] = [times.map(x), values.map(y)];
    const marks = xs.length <= 60 ? xs.map((at, i) => svg("circle", { cx: at, cy: ys[i], r: 2.5 })) : [];
    return svg(
      "g",
      { class: "series", "data-colour": frame.colour(label) },
      svg("path", { d: linePath(xs, ys) }),
      marks,
    );
  });
  return svg("g", {}, svg("text", { class: "panel-title", x: left, y: top + 20 }, column), grid, lines);
}

/** @param {number} value */
const spellValue = (value) => (Number.isInteger(value) ? value : Number(value.toPrecision(7)));

/**
 * The reading of each series that is nearest to a time.
 * @param {Chart["panels"][number]} panel
 * @param {number} time
 * @param {Frame} frame
 */
function readings(panel, time, frame) {
  return panel.series.map(({ label, times, values }) => {
    const nearest = times.reduce((best, t, i) => (Math.abs(t - time) < Math.abs(times[best] - time) ? i : best), 0);
    const swatch = h("span", { class: "swatch", "data-colour": frame.colour(label) });
    return h("div", {}, swatch, h("span", {}, label || panel.column), h("b", {}, spellValue(values[nearest])));
  });
}

/**
 * @param {Chart} chart
 * @param {Frame} frame
 */
export function plot(chart, frame) {
  const panelHeight = chart.panels.length === 1 ? 280 : 170;
  const [bottom, inner] = [chart.panels.length * panelHeight, frame.width - left - right];
  const x = (/** @type {number} */ time) => left + (time / (chart.to - chart.from)) * inner;
  const timeAt = (/** @type {number} */ at) => ((at - left) / inner) * (chart.to - chart.from);
  const axis = timeTicks(chart.from, chart.to, inner / 110, frame.utc).flatMap(({ at, label }) => {
    const place = x(at - chart.from);
    const anchor = place > frame.width - 40 ? "end" : "middle";
    return [
      svg("line", { class: "axis", x1: place, x2: place, y1: bottom, y2: bottom + 5 }),
      svg("text", { class: "tick", x: place, y: bottom + 19, "text-anchor": anchor }, label),
    ];
  });
  const cursor = svg("rect", { class: "cursor", y: titleHeight, height: bottom - titleHeight, width: 0 });
  const tip = h("div", { class: "tip", hidden: true });
  const picture = svg(
    "svg",
    { width: frame.width, height: bottom + axisHeight, role: "img", "aria-label": "Time chart" },
    chart.panels.map((panel, i) => drawPanel(panel, i * panelHeight, panelHeight, x, frame)),
    svg("line", { class: "axis", x1: left, x2: left + inner, y1: bottom, y2: bottom }),
    axis,
    cursor,
  );

  /** @type {number | undefined} */
  let anchor;
  /** @param {PointerEvent} event */
  function pointer(event) {
    const box = picture.getBoundingClientRect();
    const at = Math.min(left + inner, Math.max(left, event.clientX - box.left));
    return { at, y: event.clientY - box.top, low: Math.min(at, anchor ?? at), high: Math.max(at, anchor ?? at) };
  }
  /** @param {PointerEvent} event */
  function onpointermove(event) {
    const { at, y, low, high } = pointer(event);
    set(cursor, { x: low, width: Math.max(1, high - low) });
    const panel = chart.panels[Math.floor(y / panelHeight)];
    tip.hidden = !panel || anchor !== undefined;
    if (tip.hidden) return;
    fill(tip, h("time", {}, stamp(chart.from + timeAt(at), frame.utc)), readings(panel, timeAt(at), frame));
    const across = at > frame.width / 2 ? at - tip.offsetWidth - 14 : at + 14;
    tip.style.translate = `${across}px ${Math.max(0, Math.min(y, bottom - tip.offsetHeight))}px`;
  }
  /** @param {PointerEvent} event */
  function onpointerdown(event) {
    anchor = pointer(event).at;
    picture.setPointerCapture(event.pointerId);
  }
  /** @param {PointerEvent} event */
  function onpointerup(event) {
    const { low, high } = pointer(event);
    anchor = undefined;
    if (high - low > 5) frame.zoom(chart.from + timeAt(low), chart.from + timeAt(high));
  }
  function onpointerleave() {
    anchor = undefined;
    tip.hidden = true;
    set(cursor, { width: 0 });
  }
  return [set(picture, { onpointermove, onpointerdown, onpointerup, onpointerleave }), tip];
}
