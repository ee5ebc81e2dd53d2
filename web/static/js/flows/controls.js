// The controls of a node's form. Each writes to the node as it is used.

import { h, set } from "../dom.js";
import { iconButton, select } from "../widgets.js";
import { isUnparsed, parse } from "./format.js";
import { isLost, isSealed, mask, unseal } from "./secrets.js";
import { labelOf } from "./specs.js";

/** @import { Editing } from "./form.js" */
/** @import { FlowNode } from "./format.js" */
/** @import { Property } from "./specs.js" */

/** The types that Node-RED lets most values have. */
export const valueTypes = ["str", "num", "bool", "json", "date", "msg", "flow", "global", "env", "jsonata"];

/** @type {Record<string, string>} */
const typeNames = {
  str: "text",
  num: "number",
  bool: "boolean",
  json: "JSON",
  date: "now",
  jsonata: "JSONata",
  bin: "buffer",
  re: "pattern",
};

/**
 * @param {string[]} types
 * @returns {[string, string][]}
 */
export const typeChoices = (types) => types.map((type) => [type, typeNames[type] ?? type]);

/**
 * @param {FlowNode} node
 * @param {Property} property
 */
export const valueOf = (node, { name, credential }) =>
  (credential ? node.credentials?.[name] : undefined) ?? node[name];

/**
 * @param {Editing} editing
 * @param {Property} property
 * @param {Element} control
 * @param {unknown} value undefined removes the property
 */
export function put({ node, edit }, { name, credential }, control, value) {
  edit(() => {
    if (credential) delete node[name];
    const holder = credential ? (node.credentials ??= {}) : node;
    if (value === undefined) delete holder[name];
    else holder[name] = value;
  }, control);
}

/**
 * Text that is no number stays text: it may be ${AN_ENV_VARIABLE}, and the check reports it otherwise.
 * @param {Property} property
 * @param {string} text
 */
function fromText({ kind, default: initial }, text) {
  if (text === "") return kind === "string" && initial ? "" : undefined;
  if (kind === "list")
    return text
      .split(",")
      .map((item) => item.trim())
      .filter(Boolean);
  return ["int", "number"].includes(kind) && /^-?\d+(\.\d+)?$/.test(text) ? Number(text) : text;
}

/**
 * @param {Editing} editing
 * @param {Property} property
 */
export function textInput(editing, property) {
  const { node, edit } = editing;
  const value = valueOf(node, property);
  if (isSealed(value)) return sealedInput(editing, property);
  const plainList = Array.isArray(value) && value.every((item) => typeof item === "string" && !item.includes(","));
  const text = plainList ? value.join(", ") : typeof value === "object" && value ? JSON.stringify(value) : value;
  let wires = node.wires;
  const input = set(bareInput(property), {
    placeholder: property.default,
    onfocus: () => (wires = node.wires),
    oninput,
  });
  function oninput() {
    const typed = fromText(property, input.value);
    put(editing, property, input, typed);
    // The wires are cut from those before the typing, so that the 1 of 10 costs none.
    if (property.name === "outputs" && typeof typed === "number")
      edit(() => (node.wires = wires?.slice(0, Math.max(typed, 0))), input);
  }
  input.value = String(text ?? "");
  return input;
}

/** @param {Property} property */
const bareInput = ({ name, secret }) =>
  h("input", {
    name,
    type: secret && "password",
    autocomplete: secret ? "new-password" : "off",
    autocapitalize: "off",
    spellcheck: "false",
  });

/**
 * The field of a secret that has a value. While it is empty, that value stays.
 * @param {Editing} editing
 * @param {Property} property
 */
function sealedInput(editing, property) {
  const { model, node } = editing;
  let kept = valueOf(node, property);
  const deployed = model.deployed(node.id);
  const known = kept === mask ? deployed?.type === node.type && valueOf(deployed, property) === mask : !isLost(kept);
  /** @type {HTMLInputElement} */
  const input = set(bareInput(property), {
    placeholder: !known ? "type it again" : kept === mask ? "unchanged" : "typed, but not deployed yet",
    "aria-invalid": !known && "true",
    oninput: () => put(editing, property, set(input, { "aria-invalid": false }), input.value || kept),
  });
  const remove = iconButton("trash", "Remove the stored secret", () => {
    [kept, input.value] = ["", ""];
    put(editing, property, set(input, { placeholder: false, "aria-invalid": false }), "");
  });
  return h("div", { class: "row picker" }, input, remove);
}

/**
 * Reads a JSON field. Text that is not JSON is kept, with the place where the browser stopped reading.
 * @param {string} text
 */
function fromJSON(text) {
  try {
    return text.trim() ? parse(text) : undefined;
  } catch (error) {
    const line = String(error).match(/line (\d+) column/)?.[1];
    return { unparsed: text, problem: `check its quotes, commas and brackets${line ? ` in line ${line}` : ""}` };
  }
}

/**
 * @param {Editing} editing
 * @param {Property} property
 */
export function textArea(editing, property) {
  const [value, isJSON] = [valueOf(editing.node, property), property.kind === "json"];
  const text = isUnparsed(value) ? unseal(value.unparsed) : isJSON ? JSON.stringify(value, null, 2) : value;
  const attributes = { name: property.name, rows: 3, placeholder: property.default, oninput };
  const area = h("textarea", attributes);
  const mark = () => set(area, { "aria-invalid": isUnparsed(valueOf(editing.node, property)) && "true" });
  function oninput() {
    put(editing, property, area, isJSON ? fromJSON(area.value) : area.value);
    mark();
  }
  area.value = String(text ?? "");
  return mark();
}

/**
 * @param {Editing} editing
 * @param {Property} property
 * @param {(string | [string, string])[]} choices
 * @param {string} [initial]
 */
export function menu(editing, property, choices, initial = "") {
  const value = String(valueOf(editing.node, property) ?? property.default ?? initial);
  /** @type {HTMLSelectElement} */
  const element = select(choices, value, (choice) => put(editing, property, element, fromText(property, choice)), {
    name: property.name,
  });
  return element;
}

/**
 * A value beside the menu that says what it is: text, a property of the message, and so on.
 * @param {Editing} editing
 * @param {Property} property
 * @param {Property} type
 */
export function typedInput(editing, property, type) {
  const types = set(menu(editing, type, typeChoices(type.choices ?? valueTypes), "str"), { "aria-label": "Type" });
  return h("div", { class: "typed" }, textInput(editing, property), types);
}

/**
 * The nodes that a link leads to, or that a catch, status or complete node watches.
 * @param {Editing} editing
 * @param {Property} property
 */
export function nodeChecklist(editing, property) {
  const { model, node } = editing;
  const otherEnd = node.type === "link in" ? "link out" : "link in";
  const offered =
    property.name === "links"
      ? model.nodes.filter(({ type }) => type === otherEnd)
      : model.visible().filter((other) => other !== node);
  const lists = (/** @type {FlowNode} */ holder, /** @type {string} */ id) =>
    Array.isArray(holder[property.name]) && holder[property.name].includes(id);
  // A link between a link out and a link in counts if either end lists it, so both are changed.
  const mutual = property.name === "links" && node.type !== "link call";
  /** @type {(holder: FlowNode, id: string, on: boolean) => void} */
  const mark = (holder, id, on) => {
    const ids = [...[holder[property.name] ?? []].flat().filter((other) => other !== id), ...(on ? [id] : [])];
    holder[property.name] = ids.length || property.name === "links" ? ids : undefined;
  };
  const boxes = offered.map((other) => {
    const toggle = () => {
      mark(node, other.id, box.checked);
      if (mutual) mark(other, node.id, box.checked);
    };
    const checked = lists(node, other.id) || (mutual && lists(other, node.id));
    const box = h("input", { type: "checkbox", checked, onchange: () => editing.edit(toggle, box) });
    return h("label", { class: "row" }, box, labelOf(other, model.spec(other)));
  });
  return h("div", { class: "checklist" }, boxes.length ? boxes : h("small", {}, "There is no node to choose yet."));
}
