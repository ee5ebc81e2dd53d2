// The paged table of a dataset's rows.

import { latest, messageOf, wasCancelled } from "../api.js";
import { fill, h, redrawer } from "../dom.js";
import { count } from "../format.js";
import { card, iconButton, table } from "../widgets.js";

/** @import { Column, Dataset } from "./view.js" */
/** @typedef {{ columns: Column[], rows: (string | null)[][] }} Page */

const pageSize = 25;

/** @param {Page} page */
export function rowTable({ columns, rows }) {
  return table(
    columns.map(({ name, type, plottable }) => ({ title: [name, h("small", {}, type)], numeric: plottable })),
    rows.map((row) => row.map((cell) => cell ?? h("span", { class: "null" }, "null"))),
  );
}

/** @param {Dataset} dataset */
export function rowsCard(dataset) {
  /** The first row shown. While it is undefined the table follows the end, where new rows usually arrive. */
  let offset = /** @type {number | undefined} */ (undefined);
  const [body, pager, fetchRows] = [h("div", { class: "rows" }), h("div", { class: "row" }), latest()];
  const lastPage = () => Math.max(0, dataset.rows - pageSize);

  const drawPager = redrawer(pager, (/** @type {number[]} */ [first, total]) => [
    h(
      "span",
      { class: "muted" },
      total > 0 && `${count(first + 1)}–${count(Math.min(first + pageSize, total))} of ${count(total)}`,
    ),
    iconButton("first", "First rows", () => go(0), { disabled: first === 0 }),
    iconButton("left", "Previous rows", () => go(first - pageSize), { disabled: first === 0 }),
    iconButton("right", "Next rows", () => go(first + pageSize), { disabled: first >= lastPage() }),
    iconButton("last", "Last rows", () => go(Infinity), { disabled: first >= lastPage() }),
  ]);

  /** @param {number} first */
  function go(first) {
    offset = first >= lastPage() ? undefined : Math.max(0, first);
    return load();
  }

  async function load() {
    const first = offset ?? lastPage();
    try {
      const page = await fetchRows("rows", { name: dataset.name, offset: first, limit: pageSize });
      const scrolled = body.firstElementChild?.scrollLeft ?? 0;
      fill(body, rowTable(page)).firstElementChild?.scrollTo(scrolled, 0);
      drawPager([first, dataset.rows]);
    } catch (error) {
      if (!wasCancelled(error)) fill(body, h("p", { class: "empty error" }, messageOf(error)));
    }
  }

  return {
    element: card("Rows", pager, body),
    /** @param {Dataset} newer */
    update(newer) {
      dataset = newer;
      return load();
    },
  };
}
