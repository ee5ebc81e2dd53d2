// Import and export of Node-RED's JSON.

import { messageOf } from "../api.js";
import { fill, h } from "../dom.js";
import { button, copyFrom, dialog, labelled, select } from "../widgets.js";
import { parseExport } from "./format.js";
import { selectionWithGroups } from "./groups.js";

/** @import { FlowNode } from "./format.js" */
/** @import { Model } from "./model.js" */

/** @param {Model} model */
export function importDialog(model) {
  const text = h("textarea", {
    rows: 14,
    spellcheck: "false",
    autofocus: true,
    placeholder: '[{"id": "…", "type": "mqtt in", …}]',
  });
  const file = h("input", {
    type: "file",
    accept: ".json",
    onchange: async () => (text.value = (await file.files?.[0]?.text()) ?? ""),
  });
  const problem = h("p", { class: "error", role: "alert" });
  /** @param {() => void} close */
  function take(close) {
    try {
      const nodes = parseExport(text.value);
      model.edit(() => model.insert(nodes));
      close();
    } catch (error) {
      fill(problem, messageOf(error));
    }
  }
  return dialog("Import", (close) => ({
    wide: true,
    body: [labelled("Paste an export from Node-RED or parqflow", text), labelled("Or choose a file", file), problem],
    actions: button("Import", () => take(close), { class: "primary" }),
  }));
}

/** @param {string} text */
function saveFile(text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  h("a", { href, download: "flows.json" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}

/** @param {Model} model */
export function exportDialog(model) {
  const selection = selectionWithGroups(model);
  /** @type {Record<string, (node: FlowNode) => boolean>} */
  const scopes = {
    ...(model.selected.size > 0 && { "The selection": (node) => selection.includes(node.id) }),
    "All flows": () => true,
    "This tab": (node) =>
      node.id === model.tab || (model.tab ? node.z === model.tab : model.isDrawn(node) && !model.tabOf(node)),
  };
  const text = h("textarea", { rows: 16, readonly: true, "aria-label": "JSON" });
  const show = (/** @type {string} */ scope) => (text.value = JSON.stringify(model.extract(scopes[scope]), null, 2));
  const names = Object.keys(scopes);
  show(names[0]);
  return dialog("Export", () => ({
    wide: true,
    body: [labelled("What", select(names, names[0], show), "Deployed passwords and tokens are masked."), text],
    actions: [
      button("Copy", () => copyFrom(text)),
      button("Download", () => saveFile(text.value), { class: "primary" }),
    ],
  }));
}
