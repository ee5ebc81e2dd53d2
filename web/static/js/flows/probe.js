// Shows what a PLC holds, and adds the reading that is clicked to the node's tags.

import { messageOf, post } from "../api.js";
import { fill, h } from "../dom.js";
import { button, dialog, labelled, select, table } from "../widgets.js";

/** @import { Editing } from "./form.js" */
/** @typedef {{ text: string, pick?: unknown }} Cell */
/** @typedef {{ notes: string[], columns: string[], rows: Cell[][] | null }} Report */
/** @typedef {{ name: string, label: string, hint?: string, choices?: string[] }} Question */
/** @typedef {{ device: string, list: string, questions: Question[] }} Kind the properties with the config node and the tags */

/** The server waits a minute for a device. */
const timeout = 70_000;

/** @type {Record<string, Kind>} */
const kinds = {
  "modbus poll": {
    device: "server",
    list: "tags",
    questions: [
      { name: "table", label: "Table", choices: ["holding", "input", "coil", "discrete"] },
      { name: "address", label: "From address", hint: "0" },
      { name: "count", label: "Count", hint: "20" },
      { name: "type", label: "Type", choices: ["", "uint32", "int64", "uint64", "float64"] },
    ],
  },
  "opcua subscribe": { device: "endpoint", list: "nodes", questions: [{ name: "node", label: "Folder", hint: "all" }] },
};

/**
 * @param {Editing} editing
 * @param {Kind} kind
 */
function probeDialog({ model, node }, { device, list, questions }) {
  /** @type {Record<string, string>} */
  const query = { unit: String(node.unitid ?? "") };
  /** @type {Set<unknown>} */
  const picked = new Set();
  const result = h("div", { class: "form" });

  /** @param {Cell} cell */
  function cellOf({ text, pick }) {
    if (pick === undefined) return text;
    const onchange = () => picked.delete(pick) || picked.add(pick);
    return h("label", { class: "row" }, h("input", { type: "checkbox", onchange }), text);
  }
  async function read() {
    fill(result, h("p", { class: "muted" }, "Reading…"));
    try {
      /** @type {Report} */
      const { notes, columns, rows } = await post("probe", { node: node[device] }, JSON.stringify(query), { timeout });
      const titles = columns.map((title) => ({ title }));
      const cells = (rows ?? []).map((row) => row.map(cellOf));
      fill(result, h("p", { class: "muted" }, notes.join(" ")), table(titles, cells));
    } catch (error) {
      fill(result, h("p", { class: "error" }, messageOf(error)));
    }
  }
  /** @param {Question} question */
  function control({ name, label, hint, choices }) {
    const put = (/** @type {string} */ text) => (query[name] = text);
    const input = h("input", { placeholder: hint, size: 12, oninput: () => put(input.value) });
    return labelled(label, choices ? select(choices, choices[0], put) : input);
  }
  function add() {
    const before = [node[list] || []].flat();
    model.edit(() => (node[list] = [...new Set([...before, ...picked])]));
  }
  void read();
  return dialog("Probe", (close) => ({
    wide: true,
    body: [h("div", { class: "row" }, questions.map(control), button("Read", read)), result],
    actions: button("Add the ticked", () => close(add()), { class: "primary" }),
  }));
}

/**
 * The button that probes a node's device, if it has one.
 * @param {Editing} editing
 */
export function probeButton(editing) {
  const kind = kinds[editing.node.type];
  return kind && button("Probe…", () => probeDialog(editing, kind));
}
