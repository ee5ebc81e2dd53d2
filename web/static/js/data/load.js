// Shows what a dropped file would become, and loads it.

import { get, messageOf, post } from "../api.js";
import { fill, h } from "../dom.js";
import { plural, titleOf } from "../format.js";
import { button, dialog, labelled, select, toast } from "../widgets.js";
import { rowTable } from "./rows.js";

/** @import { Page } from "./rows.js" */
/** @typedef {{ name: string, help: string, default: string, choices?: string[] }} Setting */
/** @typedef {Page & { total: number, skipped: number, warnings: string[] }} Preview */

/** @param {Preview} preview */
function previewOf(preview) {
  const skipped = preview.skipped ? `; ${plural(preview.skipped, "row")} would be set aside` : "";
  return [
    h("p", {}, h("b", {}, `${plural(preview.total, "row")}, ${plural(preview.columns.length, "column")}`), skipped),
    h("div", { class: "card" }, rowTable(preview)),
    h(
      "ul",
      { class: "warnings" },
      preview.warnings.map((warning) => h("li", {}, warning)),
    ),
  ];
}

/**
 * Resolves to the name of the dataset that took the rows, if the user went through with it.
 * @param {File} file
 * @returns {Promise<string | undefined>}
 */
export async function loadFile(file) {
  /** @type {Setting[]} */
  const settings = await get("settings");
  /** @type {Record<string, string>} */
  const options = {};
  const target = h("input", { value: `${file.name.replace(/(\.\w+)?(\.gz)?$/, "")}.parquet`, onchange: preview });
  const result = h("div", { class: "stack", "aria-live": "polite" }, h("p", { class: "muted" }, "Reading…"));
  const query = () => ({ ...options, source: file.name, target: target.value });

  let newest = 0;
  async function preview() {
    const mine = ++newest;
    const shown = await post("preview", query(), file).then(previewOf, (error) =>
      h("p", { class: "error" }, messageOf(error)),
    );
    if (mine === newest) fill(result, shown);
  }

  /** @param {Setting} setting */
  function control({ name, help, choices, default: initial }) {
    const change = (/** @type {string} */ value) => {
      options[name] = value;
      return preview();
    };
    const input = choices
      ? select(choices, initial, change, { name })
      : h("input", { name, placeholder: initial, onchange: (event) => change(event.target.value) });
    return labelled(titleOf(name), input, help);
  }

  /** @param {(dataset: string) => void} close */
  async function load(close) {
    try {
      const { dataset, rowsWritten, rowsSkipped } = await post("load", query(), file);
      toast(`Loaded ${plural(rowsWritten, "row")}${rowsSkipped ? `; ${rowsSkipped} set aside under Problems` : ""}.`);
      close(dataset);
    } catch (error) {
      fill(result, h("p", { class: "error" }, messageOf(error)));
    }
  }

  void preview();
  const [key, others] = [settings.filter(({ name }) => name === "key"), settings.filter(({ name }) => name !== "key")];
  return dialog(`Load ${file.name}`, (close) => ({
    wide: true,
    body: [
      h("div", { class: "columns" }, labelled("Append to", target, "A file under the data folder."), key.map(control)),
      result,
      h("details", {}, h("summary", {}, "More options"), h("div", { class: "columns" }, others.map(control))),
    ],
    actions: button("Load", () => load(close), { class: "primary" }),
  }));
}
