// The paged table of a selection's rows.

import { latest, wasCancelled } from "../api.js";
import { fill, h, redrawer, refill } from "../dom.js";
import { count } from "../format.js";
import { card, iconButton, select, table } from "../widgets.js";
import { loader } from "./panel.js";
import { queryOf } from "./selection.js";

/** @import { Column, Shown } from "./selection.js" */
/** @typedef {{ columns: Column[], rows: (string | null)[][] }} Table */

const pageSize = 25;

/** @param {Column} column */
export const typeOf = ({ type, local, folder }) => (folder ? "folder" : local ? `${type}, no zone` : type);

/** @param {string | null} text */
export const cellOf = (text) =>
  text === null ? h("span", { class: "null" }, "null") : text.length > 50 ? h("span", { title: text }, text) : text;

/** @param {Table} page */
export function rowTable({ columns, rows }) {
  return table(
    columns.map((column) => ({ title: [column.name, h("small", {}, typeOf(column))], numeric: column.number })),
    rows.map((row) => row.map(cellOf)),
  );
}

/**
 * Replaces a table, and keeps how far it is scrolled.
 * @param {HTMLElement} body
 * @param {HTMLElement} next
 */
export function replaceTable(body, next) {
  const { scrollLeft = 0, scrollTop = 0 } = body.firstElementChild ?? {};
  refill(body, next);
  next.scrollTo(scrollLeft, scrollTop);
}

/**
 * The buttons that go from page to page.
 * @param {{ offset: number, shown: number, total?: number }} page
 * @param {number} size
 * @param {(offset: number) => unknown} go
 */
export function pager({ offset, shown, total }, size, go) {
  const place = `${count(offset + 1)}–${count(offset + shown)}${total === undefined ? "" : ` of ${count(total)}`}`;
  const isLast = shown < size || offset + shown === total;
  return [
    h("span", { class: "muted" }, shown > 0 && place),
    iconButton("first", "First page", () => go(0), { disabled: offset === 0 }),
    iconButton("left", "Previous page", () => go(Math.max(0, offset - size)), { disabled: offset === 0 }),
    iconButton("right", "Next page", () => go(offset + size), { disabled: isLast }),
  ];
}

export function rowsCard() {
  /** @type {Shown} */
  let shown;
  /** @type {{ offset: number, shown: number, total?: number }} */
  let page = { offset: 0, shown: 0 };
  let [question, offset, order] = ["", 0, "desc"];
  const [body, paging, askCount] = [h("div", { class: "rows loads live" }), h("div", { class: "row" }), latest()];
  const drawPager = redrawer(paging, () => pager(page, pageSize, go));
  const update = (/** @type {Partial<typeof page>} */ changes) => drawPager((page = { ...page, ...changes }));
  /** @type {[string, string][]} */
  const orders = [
    ["desc", "Newest first"],
    ["asc", "Oldest first"],
  ];
  const sorter = select(orders, order, sort, { "aria-label": "Order" });

  /** @param {Table} rows */
  function draw(rows) {
    if (rows.rows.length) replaceTable(body, rowTable(rows));
    else fill(body, h("p", { class: "empty" }, offset ? "There are no more rows." : "The selection has no rows."));
    update({ offset, shown: rows.rows.length });
  }
  const load = loader(body, "rows", draw, () => update({ shown: 0 }));

  /** @param {string} chosen */
  function sort(chosen) {
    order = chosen;
    return go(0).catch(() => {}); // the table says why
  }
  /**
   * @param {number} first
   * @returns {Promise<void>}
   */
  function go(first) {
    offset = first;
    return load({ ...queryOf(shown.selection), order, offset, limit: pageSize });
  }
  async function countRows() {
    try {
      update({ total: await askCount("count", queryOf(shown.selection)) });
    } catch (error) {
      if (!wasCancelled(error)) update({ total: undefined });
    }
  }

  return {
    element: card("Rows", [sorter, paging], body),
    /** @param {Shown} newer */
    show(newer) {
      shown = newer;
      sorter.hidden = !shown.dataset.timeColumn;
      const asked = JSON.stringify(shown.selection);
      if (asked !== question) {
        [question, offset] = [asked, 0];
        update({ total: undefined });
      }
      return Promise.all([go(offset), countRows()]);
    },
  };
}
