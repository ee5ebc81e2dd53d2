// A dataset's files, with a search.

import { addressOf } from "../address.js";
import { fill, h, refill } from "../dom.js";
import { ago, bytes, count, plural, timeRange } from "../format.js";
import { attempt, card, table } from "../widgets.js";
import { loader } from "./panel.js";
import { pager, replaceTable } from "./rows.js";
import { zoneName, zoneOf } from "./selection.js";

/** @import { Extent, Shown } from "./selection.js" */
/** @typedef {Extent & { bytes: number, lastWrite: number }} File */

/**
 * @typedef {object} Storage
 * @property {File[]} items
 * @property {number} all
 * @property {number} matching
 * @property {number} bytes
 * @property {string[]} partition
 * @property {string} retain
 * @property {string} retainSize
 * @property {string} downsample
 */

const pageSize = 50;

export function filesCard() {
  /** @type {Shown} */
  let shown;
  let offset = 0;
  const [body, paging, title] = [
    h("div", { class: "files loads live" }),
    h("div", { class: "row" }),
    h("span", {}, "Files"),
  ];
  const search = h("input", {
    type: "search",
    placeholder: "Search, such as 2026-07",
    "aria-label": "Search files",
    oninput: () => attempt(() => go(0)),
  });

  /** @param {Storage} storage */
  function draw({ items, all, matching, bytes: size }) {
    const head = [
      { title: "File" },
      { title: "Rows", numeric: true },
      { title: "Size", numeric: true },
      { title: `Time range, ${zoneName(shown)}` },
      { title: "Last write" },
    ];
    const rows = items.map((file) => [
      h("a", { href: addressOf("data", file.name), title: file.name }, file.name),
      count(file.rows),
      bytes(file.bytes),
      timeRange(file.from, file.to, zoneOf(shown) ?? "UTC"),
      ago(file.lastWrite),
    ]);
    replaceTable(body, rows.length ? table(head, rows) : h("p", { class: "empty" }, "No file has that in its name."));
    fill(title, `${plural(all, "file")}, ${bytes(size)}`);
    refill(paging, pager({ offset, shown: items.length, total: matching }, pageSize, go));
  }
  const load = loader(body, "files", draw, () => fill(paging));

  /** @param {number} first */
  function go(first) {
    offset = first;
    return load({ name: shown.dataset.name, search: search.value, offset, limit: pageSize });
  }
  return {
    element: card(title, [search, paging], body),
    /** @param {Shown} newer */
    show(newer) {
      shown = newer;
      return go(offset);
    },
  };
}
