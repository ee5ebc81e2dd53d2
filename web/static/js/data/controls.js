// The controls that make a selection: its time, filters, series, columns and buckets.

import { h, redrawer } from "../dom.js";
import { icon } from "../icons.js";
import { button, select } from "../widgets.js";
import { deleteSelection } from "./changes.js";
import { exportButtons } from "./export.js";
import { askFilter, spellFilter, withFilter } from "./filters.js";
import { change, readSelection, seriesOf } from "./selection.js";
import { timeControls } from "./times.js";

/** @import { Child } from "../dom.js" */
/** @import { Selection, Shown } from "./selection.js" */

/**
 * @param {string} text
 * @param {() => unknown} remove
 */
const removable = (text, remove) =>
  button([h("span", {}, text), icon("close")], remove, { class: "chip chosen", "aria-label": `Remove ${text}` });

/**
 * @param {string} title
 * @param {Child[]} parts
 */
const line = (title, ...parts) =>
  h("div", { class: "choices", role: "group", "aria-label": title }, h("span", {}, title), h("div", {}, ...parts));

/**
 * The chosen names, and a menu of the others.
 * @param {string} title
 * @param {string} none what choosing none means
 * @param {string[]} all
 * @param {string[]} chosen
 * @param {(chosen: string[]) => unknown} choose
 */
function nameLine(title, none, all, chosen, choose) {
  const rest = all.filter((name) => !chosen.includes(name));
  const attributes = { class: "chip", "aria-label": `Add to ${title}` };
  return line(
    title,
    chosen.map((name) => removable(name, () => choose(chosen.filter((other) => other !== name)))),
    rest.length > 0 &&
      select([["", chosen.length ? "Add…" : none], ...rest], "", (name) => choose([...chosen, name]), attributes),
  );
}

/** @param {Shown} shown */
function choices(shown) {
  const { selection, dataset } = shown;
  const names = dataset.columns.map(({ name }) => name).filter((name) => name !== dataset.timeColumn);
  const by = seriesOf(shown);
  async function addFilter() {
    const filter = await askFilter(shown);
    if (filter) change({ filters: withFilter(selection.filters, filter) });
  }
  const filters = selection.filters.map((filter) =>
    removable(spellFilter(filter), () => change({ filters: selection.filters.filter((f) => f !== filter) })),
  );
  const readings = names.filter((name) => !by.includes(name));
  return [
    line("Filters", filters, button([icon("add"), "Add a filter"], addFilter, { class: "chip", name: "filter" })),
    dataset.timeColumn ? nameLine("Series", "One for all rows", names, by, (chosen) => change({ by: chosen })) : null,
    nameLine("Columns", "All columns", readings, selection.columns, (columns) => change({ columns })),
  ];
}

/** @param {() => unknown} changed is called after a delete */
export function controls(changed) {
  /** @type {Shown} */
  let shown;
  const [times, lines, footer] = [timeControls(), h("div", { class: "stack" }), h("footer")];
  const drawLines = redrawer(lines, () => choices(shown));
  const drawFooter = redrawer(footer, (/** @type {Selection} */ selection) => {
    const blank = { ...readSelection(selection.name), timezone: selection.timezone };
    const isBlank = JSON.stringify(selection) === JSON.stringify(blank);
    const remove = () => deleteSelection(shown).then(changed);
    return [
      h("div", { class: "row" }, exportButtons(selection)),
      h(
        "div",
        { class: "row" },
        button("Reset", () => change(blank), { class: "quiet", name: "reset", hidden: isBlank }),
        button([icon("trash"), "Delete…"], remove, { class: "quiet danger", name: "delete" }),
      ),
    ];
  });
  return {
    element: h("section", { class: "card selection", "aria-label": "Selection" }, times.element, lines, footer),
    /** @param {Shown} newer */
    show(newer) {
      shown = newer;
      times.show(shown);
      drawLines([shown.selection, shown.dataset.columns, shown.dataset.series]);
      drawFooter(shown.selection);
    },
  };
}
