// Takes a selection elsewhere: as a file, as an address, or as SQL.

import { get, url } from "../api.js";
import { h } from "../dom.js";
import { icon } from "../icons.js";
import { button, copyFrom, dialog } from "../widgets.js";
import { queryOf } from "./selection.js";

/** @import { Selection } from "./selection.js" */

/**
 * Copies text, and shows it with what to know about it.
 * @param {string} title
 * @param {string} text
 * @param {string} help
 */
function offer(title, text, help) {
  const area = h("textarea", { readonly: true, rows: text.includes("\n") ? 12 : 4, "aria-label": title }, text);
  const closed = dialog(title, () => ({
    wide: true,
    body: [area, h("p", { class: "muted" }, help)],
    cancel: "Close",
    actions: button("Copy", () => copyFrom(area), { class: "primary" }),
  }));
  copyFrom(area);
  return closed;
}

/** @param {Selection} selection */
export function exportButtons(selection) {
  const query = queryOf(selection);
  const download = (/** @type {string} */ format, /** @type {string} */ label) =>
    h(
      "a",
      { class: "button", href: url("_api/download", { ...query, format }), download: true, name: format },
      icon("download"),
      label,
    );
  const copyURL = async () =>
    offer(
      "URL",
      new URL(await get("url", query), location.href).href,
      "It answers with these rows as CSV; format=json and format=parquet work too. A range such as the last hour moves " +
        "on with the clock. Where the server has a token, send it in the header Authorization: Bearer TOKEN.",
    );
  const copySQL = async () =>
    offer(
      "DuckDB SQL",
      await get("sql", query),
      "Run it on the server's machine, or change the path to where you have the files. It has the range as it is now. " +
        "DuckDB sees only published files, so it may lack the last minute's rows, and it cuts times to microseconds.",
    );
  return [
    download("csv", "CSV"),
    download("parquet", "Parquet"),
    button([icon("copy"), "Copy as URL"], copyURL, { name: "url" }),
    button([icon("copy"), "Copy as DuckDB SQL"], copySQL, { name: "sql" }),
  ];
}
