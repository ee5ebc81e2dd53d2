// The chart's card: its zoom, its legend, and what it says of what it leaves out.

import { fill, h, redrawer, refill } from "../dom.js";
import { count, exactTime, timeRange } from "../format.js";
import { button, card, iconButton } from "../widgets.js";
import { showOnly } from "./filters.js";
import { loader } from "./panel.js";
import { plotter } from "./plot.js";
import { change, queryOf, seriesName, zoneName, zoneOf } from "./selection.js";

/** @import { Chart } from "./layout.js" */
/** @import { Shown } from "./selection.js" */

/** @param {Chart} chart */
function omissions({ series, labels, omitted }) {
  const more = omitted.length > 5 ? ` and ${count(omitted.length - 5)} more` : "";
  return [
    series > labels.length &&
      `${labels.length} of ${count(series)} series have a line. The grey one has the lowest and highest readings of all. Add a filter to see others.`,
    omitted.length > 0 && `Not drawn: ${omitted.slice(0, 5).join(", ")}${more}. Choose them under Columns.`,
  ].map((text) => text && h("p", { class: "muted omission" }, text));
}

export function chartCard() {
  /** @type {Shown} */
  let shown;
  /** @type {Chart | undefined} */
  let chart;
  const plot = plotter(zoom, showAll);
  const [body, tools, footer] = [h("div", { class: "loads live" }), h("div", { class: "row" }), h("footer")];

  const drawTools = redrawer(tools, (/** @type {boolean} */ whole) => [
    iconButton("left", "Earlier", () => move(-0.5, -0.5), { disabled: whole }),
    iconButton("right", "Later", () => move(0.5, 0.5), { disabled: whole }),
    iconButton("add", "Zoom in", () => move(0.25, -0.25)),
    iconButton("minus", "Zoom out", () => move(-0.5, 0.5), { disabled: whole }),
    iconButton("fit", "Show all", showAll, { disabled: whole }),
  ]);

  function showAll() {
    change({ from: "", to: "" });
  }
  /**
   * Moves each end of the view by a share of its length.
   * @param {number} start
   * @param {number} end
   */
  function move(start, end) {
    if (chart) zoom(chart.from + start * (chart.to - chart.from), chart.to + end * (chart.to - chart.from));
  }
  /**
   * Widens a span to round times, and shows it.
   * @param {number} from
   * @param {number} to
   */
  function zoom(from, to) {
    const unit = [60_000, 1000].find((size) => to - from > 300 * size) ?? 1;
    const spell = (/** @type {number} */ time) => exactTime(time * unit, zoneOf(shown)).replace(" ", "T");
    const first = Math.floor(from / unit);
    change({ from: spell(first), to: spell(Math.max(Math.ceil(to / unit), first + 1)) });
  }

  /** @param {Chart} loaded */
  function draw(loaded) {
    chart = loaded;
    if (loaded.panels.every(({ lines, extremes }) => ![...lines, extremes].some((line) => line?.times.length))) {
      fill(body, h("p", { class: "empty" }, "The selection has no reading to draw."));
      return void fill(footer);
    }
    if (!plot.element.isConnected) fill(body, plot.element);
    plot.draw(loaded, zoneOf(shown));
    const legend = loaded.labels.map(
      (label, i) =>
        label.length > 0 &&
        button(
          [h("span", { class: "swatch", "data-colour": i }), h("span", {}, seriesName(label))],
          () => showOnly(shown, label),
          { class: "chip", name: seriesName(label), title: "Show only this series" },
        ),
    );
    const span = `${timeRange(loaded.from, loaded.to, zoneOf(shown) ?? "UTC")}, ${zoneName(shown)} · drag to zoom`;
    refill(footer, h("div", { class: "row" }, legend), h("span", { class: "muted" }, span), omissions(loaded));
  }

  const load = loader(body, "chart", draw, () => fill(footer));
  return {
    element: card("Chart", tools, body, footer),
    /** @param {Shown} newer */
    show(newer) {
      shown = newer;
      drawTools(!shown.selection.from && !shown.selection.to);
      return load({ ...queryOf(shown.selection), slices: Math.round((body.clientWidth || 1000) / 3) });
    },
  };
}
