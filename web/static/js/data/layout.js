// Where everything in a chart lies: a panel for each column, over a shared axis of time.

import { valueTicks } from "./axes.js";
import { seriesName } from "./selection.js";

/**
 * Real readings in order of time.
 * @typedef {object} Points
 * @property {number[]} times milliseconds since 1970
 * @property {number[]} nanos past the millisecond
 * @property {string[]} values with all their digits
 */

/**
 * @typedef {object} Chart
 * @property {number} from
 * @property {number} to
 * @property {(string | null)[][]} labels those of the series that have a line
 * @property {number} series how many the selection has
 * @property {{ column: string, lines: Points[], extremes?: Points }[]} panels
 * @property {string[]} omitted the columns that found no room
 */

/** @typedef {Points & { column: string, name: string, colour: number | "all", xs: number[], ys: number[] }} Line */
/** @typedef {ReturnType<typeof layOut>} Layout */

export const [titleHeight, axisHeight, rightMargin] = [30, 28, 16];
/** The most that a digit of a tick's label takes. */
const digitWidth = 7;

/** @param {string} text */
const numberOf = (text) => (text === "true" ? 1 : text === "false" ? 0 : Number(text));

/** @param {Points[]} lines */
function valueRange(lines) {
  const values = lines.flatMap((line) => line.values.map(numberOf));
  if (!values.length) return [0, 1];
  const [low, high] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
  const margin = (high - low) * 0.06 || Math.abs(high) * 0.05 || 1;
  return [low - margin, high + margin];
}

/**
 * @param {Chart} chart
 * @param {number} width
 */
export function layOut(chart, width) {
  const height = [280, 190][chart.panels.length - 1] ?? 140;
  const ranges = chart.panels.map(({ lines, extremes }) => valueRange(extremes ? [extremes, ...lines] : lines));
  const ticks = ranges.map(([low, high]) => valueTicks(low, high, height / 45));
  const left = 24 + digitWidth * Math.max(3, ...ticks.flat().map(({ label }) => label.length));
  const inner = width - left - rightMargin;
  const x = (/** @type {number} */ time) => left + ((time - chart.from) / (chart.to - chart.from)) * inner;
  const timeAt = (/** @type {number} */ at) => chart.from + ((at - left) / inner) * (chart.to - chart.from);

  const panels = chart.panels.map(({ column, lines, extremes }, i) => {
    const [top, [low, high]] = [i * height, ranges[i]];
    const y = (/** @type {number} */ value) => top + height - ((value - low) / (high - low)) * (height - titleHeight);
    /** @type {(points: Points, name: string, colour: Line["colour"]) => Line} */
    const place = (points, name, colour) => ({
      ...points,
      ...{ column, name, colour },
      xs: points.times.map((time, at) => x(time + points.nanos[at] / 1e6)),
      ys: points.values.map((value) => y(numberOf(value))),
    });
    const placed = lines.map((points, at) => place(points, seriesName(chart.labels[at]), at));
    if (extremes) placed.unshift(place(extremes, "One of all series", "all"));
    const drawn = placed.filter((line) => line.xs.length > 0);
    return {
      column,
      top,
      ticks: drawn.length > 0 ? ticks[i].map(({ at, label }) => ({ y: y(at), label })) : [],
      lines: drawn,
    };
  });
  return {
    from: chart.from,
    to: chart.to,
    width,
    left,
    inner,
    height,
    bottom: panels.length * height,
    panels,
    x,
    timeAt,
  };
}
