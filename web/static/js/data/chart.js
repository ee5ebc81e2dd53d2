// The chart's card: which columns, split by what, over which time.

import { latest, messageOf, wasCancelled } from "../api.js";
import { fill, h, redrawer, set } from "../dom.js";
import { plural, timeRange, zoneOffset } from "../format.js";
import { button, card, iconButton, select } from "../widgets.js";
import { plot } from "./plot.js";

/** @import { Chart } from "./plot.js" */
/** @import { Dataset } from "./view.js" */

const [maxColumns, maxSeries, chipsShown] = [6, 8, 12];

/**
 * Toggles for a choice among names. Beyond a handful, the unchosen ones go into a menu.
 * @param {string[]} all
 * @param {string[]} chosen
 * @param {number} most when this many are chosen, the oldest choice makes room
 * @param {(chosen: string[]) => void} change
 * @param {(name: string) => number | false} [colour]
 */
function chips(all, chosen, most, change, colour) {
  const toggle = (/** @type {string} */ name) =>
    change(chosen.includes(name) ? chosen.filter((other) => other !== name) : [...chosen, name].slice(-most));
  const shown = all.length > chipsShown ? chosen : all;
  const rest = all.filter((name) => !shown.includes(name));
  const toggles = shown.map((name) =>
    button([colour && h("span", { class: "swatch", "data-colour": colour(name) }), name], () => toggle(name), {
      class: "chip",
      "aria-pressed": String(chosen.includes(name)),
      "aria-disabled": chosen.length === 1 && chosen[0] === name && "true",
    }),
  );
  return [
    ...toggles,
    rest.length > 0 && select([["", `${rest.length} more…`], ...rest], "", toggle, { "aria-label": "Add" }),
  ];
}

/** @param {Dataset} dataset */
export function chartCard(dataset) {
  const candidates = () => dataset.columns.filter((column) => column.name !== dataset.timeColumn);
  const plottable = () => candidates().flatMap((column) => (column.plottable ? [column.name] : []));
  const splittable = () => candidates().flatMap((column) => (column.splittable ? [column.name] : []));
  const wallClock = dataset.columns.some((column) => column.name === dataset.timeColumn && column.local);
  const state = {
    columns: plottable()
      .filter((name) => !dataset.key.includes(name))
      .slice(0, 2),
    split: splittable().find((name) => dataset.key.includes(name)) ?? "",
    only: /** @type {string[] | undefined} */ (undefined),
    zoom: /** @type {[number, number] | undefined} */ (undefined),
    utc: wallClock || zoneOffset(Date.now()) === 0,
  };
  /** @type {Chart | undefined} */
  let chart;
  /** @type {string[]} */
  let labels = [];
  const fetchChart = latest();
  const [area, tools] = [
    h("div", { class: "plot", ondblclick: () => change({ zoom: undefined }) }),
    h("div", { class: "row" }),
  ];
  const [picker, legend, caption] = [
    h("div", { class: "row pad" }),
    h("div", { class: "row" }),
    h("span", { class: "muted" }),
  ];
  const colour = (/** @type {string} */ label) =>
    (labels.length <= maxSeries ? labels : (chart?.drawn ?? [])).indexOf(label);

  const drawPicker = redrawer(picker, () =>
    chips(plottable(), state.columns, maxColumns, (columns) => columns.length && change({ columns })),
  );
  const drawLegend = redrawer(legend, () => {
    const drawn = chart?.drawn ?? [];
    const choose = (/** @type {string[]} */ only) => only.length && change({ only });
    return state.split ? chips(labels, drawn, maxSeries, choose, (name) => drawn.includes(name) && colour(name)) : null;
  });
  const drawTools = redrawer(tools, () => [
    h("label", { class: "row muted" }, "Split by", select([["", "nothing"], ...splittable()], state.split, splitBy)),
    !wallClock &&
      select(
        [
          ["true", "UTC"],
          ["false", "Local time"],
        ],
        String(state.utc),
        useZone,
        { "aria-label": "Time zone" },
      ),
    iconButton("left", "Earlier", () => move(-0.5, -0.5), { disabled: !state.zoom }),
    iconButton("right", "Later", () => move(0.5, 0.5), { disabled: !state.zoom }),
    iconButton("add", "Zoom in", () => move(0.25, -0.25)),
    iconButton("minus", "Zoom out", () => move(-0.5, 0.5), { disabled: !state.zoom }),
    iconButton("fit", "Show all", () => change({ zoom: undefined }), { disabled: !state.zoom }),
  ]);

  /** @param {string} split */
  function splitBy(split) {
    labels = [];
    change({ split, only: undefined });
  }
  /** @param {string} utc */
  function useZone(utc) {
    state.utc = utc === "true";
    draw();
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
   * @param {number} from
   * @param {number} to
   */
  function zoom(from, to) {
    const whole = from <= (dataset.from ?? from) && to >= (dataset.to ?? to);
    change({ zoom: whole ? undefined : [Math.floor(from), Math.max(Math.ceil(to), Math.floor(from) + 1)] });
  }
  /** @param {Partial<typeof state>} changes */
  function change(changes) {
    Object.assign(state, changes);
    set(area, { "aria-busy": "true" });
    void load();
  }

  function draw() {
    if (!chart || !area.clientWidth) return;
    const colourOf = (/** @type {string} */ label) => Math.max(0, colour(label));
    fill(area, plot(chart, { width: area.clientWidth, utc: state.utc, colour: colourOf, zoom }));
    const hint = state.zoom ? "" : " · drag to zoom";
    fill(caption, `${plural(chart.rows, "row")} · ${timeRange(chart.from, chart.to, state.utc)}${hint}`);
    drawLegend([labels, chart.drawn, state.split]);
  }

  async function load() {
    drawPicker([plottable(), state.columns]);
    drawTools([splittable(), state.split, !state.zoom]);
    if (!dataset.timeColumn || !state.columns.length) {
      const lack = dataset.timeColumn ? "a column of numbers" : "a time column";
      return void fill(area, h("p", { class: "empty" }, `A chart needs ${lack}.`));
    }
    const [from, to] = state.zoom ?? [];
    const buckets = Math.round((area.clientWidth || 1000) / 2);
    try {
      const query = {
        name: dataset.name,
        column: state.columns,
        split: state.split,
        only: state.only,
        from,
        to,
        buckets,
      };
      const loaded = (chart = /** @type {Chart} */ (await fetchChart("chart", query)));
      labels = [...new Set([...labels, ...loaded.labels])].sort();
      // Among many series the server picks the first that it meets; keep those while zooming.
      if (labels.length > maxSeries) state.only ??= loaded.drawn;
      draw();
    } catch (error) {
      if (wasCancelled(error)) return;
      fill(area, h("p", { class: "empty error" }, messageOf(error)));
    }
    set(area, { "aria-busy": false });
  }

  let width = 0;
  new ResizeObserver(() => width !== (width = area.clientWidth) && requestAnimationFrame(draw)).observe(area);
  return {
    element: card("Chart", tools, picker, area, h("footer", {}, legend, caption)),
    /** @param {Dataset} newer */
    update(newer) {
      dataset = newer;
      // A zoomed view stands still, and so does one that is being pointed at.
      return chart && (state.zoom || area.matches(":active")) ? undefined : load();
    },
  };
}
