// What some rows would become, and what became of them.

import { h } from "../dom.js";
import { count, plural } from "../format.js";
import { figure } from "../widgets.js";
import { rowTable } from "./rows.js";

/** @import { Table } from "./rows.js" */

/**
 * @typedef {object} Outlook
 * @property {number} total
 * @property {number} skipped
 * @property {number} repeated
 * @property {boolean} [partial]
 * @property {string[]} warnings
 * @property {string[]} [newColumns]
 * @property {string} [pastRetention] the dataset's retention, if some of the rows are older
 */
/** @typedef {Table & Outlook} Preview */

/**
 * @typedef {object} Loaded
 * @property {string} dataset
 * @property {number} rowsInserted
 * @property {number} rowsReplaced
 * @property {number} rowsUnchanged
 * @property {number} rowsSkipped
 * @property {string[]} warnings
 */

/** @param {string[]} warnings */
const warningList = (warnings) => h("ul", { class: "warnings" }, ...warnings.map((warning) => h("li", {}, warning)));

/** @param {Preview} preview */
export function previewOf(preview) {
  const { total, columns, skipped, repeated, partial, newColumns, pastRetention } = preview;
  const repeats = `${partial ? "At least " : ""}${count(repeated)} of the rows ${repeated === 1 ? "has" : "have"} the key of another`;
  const losses = [
    repeated > 0 &&
      `${repeats}, and only the last for each key would be kept. If they are different readings, add a column to the key.`,
    pastRetention &&
      `The dataset keeps rows for ${pastRetention}. Some of these are older, and would be removed again. To keep them, choose another dataset, or change the retention under Upkeep.`,
  ];
  return [
    h(
      "p",
      {},
      h("b", {}, `${plural(total, "row")}, ${plural(columns.length, "column")}`),
      skipped > 0 && `; ${count(skipped)} more would be set aside`,
    ),
    ...losses.map((text) => text && h("p", { class: "note", "data-tone": "warn" }, text)),
    newColumns && h("p", { class: "muted" }, `New to the dataset: ${newColumns.join(", ")}.`),
    h("div", { class: "card" }, rowTable(preview)),
    warningList(preview.warnings),
  ];
}

/** @param {Loaded} loaded */
export const resultOf = (loaded) => [
  h(
    "dl",
    { class: "figures" },
    figure("New rows", count(loaded.rowsInserted)),
    figure("Replaced another", count(loaded.rowsReplaced)),
    figure("Already there", count(loaded.rowsUnchanged)),
    figure("Set aside", count(loaded.rowsSkipped)),
  ),
  warningList(loaded.warnings),
];
