// A node's form, made from its spec.

import { fill, h, set } from "../dom.js";
import { button, dialog, iconButton, labelled, select } from "../widgets.js";
import { copy, newID, parse } from "./format.js";
import { ruleList } from "./rules.js";
import { defaultsOf, labelOf, specs } from "./specs.js";

/** @import { FlowNode } from "./format.js" */
/** @import { Model } from "./model.js" */
/** @import { Property, Spec } from "./specs.js" */

/**
 * A node under edit. `edit` applies a change that was made in a control.
 * @typedef {{ model: Model, node: FlowNode, edit: (change: () => unknown, control: Element) => void }} Editing
 */

/** A longer form folds away the properties that are not set. */
const unfolded = 9;
/** What the server sends in place of a secret, and takes back to mean "as it is". */
const secretMask = "__PWRD__";

/**
 * @param {FlowNode} node
 * @param {Property} property
 */
const valueOf = (node, { name, credential }) => (credential ? node.credentials?.[name] : undefined) ?? node[name];

/**
 * @param {Editing} editing
 * @param {Property} property
 * @param {Element} control
 * @param {unknown} value undefined removes the property
 */
function put({ node, edit }, { name, credential }, control, value) {
  edit(() => {
    if (credential) delete node[name];
    const holder = credential ? (node.credentials ??= {}) : node;
    if (value === undefined) delete holder[name];
    else holder[name] = value;
    if (name === "outputs" && Number.isInteger(value)) node.wires = node.wires?.slice(0, Number(value));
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
function textInput(editing, property) {
  const value = valueOf(editing.node, property);
  const stored = value === secretMask;
  const plainList = Array.isArray(value) && value.every((item) => typeof item === "string" && !item.includes(","));
  const text = plainList ? value.join(", ") : typeof value === "object" && value ? JSON.stringify(value) : value;
  const input = h("input", {
    name: property.name,
    type: property.secret && "password",
    autocomplete: property.secret ? "new-password" : "off",
    spellcheck: "false",
    placeholder: stored ? "unchanged" : property.default,
    oninput: () => put(editing, property, input, fromText(property, input.value)),
  });
  input.value = stored ? "" : String(text ?? "");
  return input;
}

/**
 * @param {Editing} editing
 * @param {Property} property
 */
function textArea(editing, property) {
  const [value, isJSON] = [valueOf(editing.node, property), property.kind === "json"];
  const text = value === undefined ? "" : isJSON ? JSON.stringify(value, null, 1) : String(value);
  const rows = Math.min(24, Math.max(isJSON || !text ? 2 : 8, text.split("\n").length + 1));
  const area = h(
    "textarea",
    { name: property.name, rows, spellcheck: "false", placeholder: property.default, oninput },
    text,
  );
  function oninput() {
    try {
      put(editing, property, area, !isJSON ? area.value : area.value.trim() ? parse(area.value) : undefined);
      set(area, { "aria-invalid": false, title: false });
    } catch {
      set(area, { "aria-invalid": "true", title: "This is not JSON yet, so it has not been taken." });
    }
  }
  return area;
}

/**
 * Edits a copy of a config node, or a new one.
 * @param {Model} model
 * @param {Spec} spec
 * @param {FlowNode} [existing]
 * @returns {Promise<((() => string | undefined)) | undefined>} the change to make, which returns the id to refer to
 */
function configDialog(model, spec, existing) {
  const node = existing ? copy(existing) : { id: newID(), type: spec.type, ...defaultsOf(spec) };
  const keep = () => {
    model.nodes.splice(existing ? model.nodes.indexOf(existing) : model.nodes.length, existing ? 1 : 0, node);
    return node.id;
  };
  const remove = () => void model.remove([node.id]);
  return dialog(`${existing ? "Edit" : "New"} ${spec.type}`, (close) => ({
    body: form({ model, node, edit: (change) => model.edit(change, node) }, spec),
    actions: [
      existing && button("Delete", () => close(remove), { class: "danger" }),
      button(existing ? "Done" : "Add", () => close(keep), { class: "primary" }),
    ],
  }));
}

/**
 * @param {Editing} editing
 * @param {Property} property
 */
function configPicker(editing, property) {
  const { model, node } = editing;
  const [element, spec] = [h("div", { class: "row picker" }), specs.get(property.of ?? "")];
  /** @param {FlowNode} [existing] */
  async function open(existing) {
    const change = spec && (await configDialog(model, spec, existing));
    if (change) editing.edit(() => (node[property.name] = change() ?? ""), h("div"));
    draw();
    element.querySelector("select")?.focus();
  }
  function draw() {
    const choices = model.nodes
      .filter((other) => other.type === property.of)
      .map((other) => /** @type {[string, string]} */ ([other.id, labelOf(other)]));
    const choose = (/** @type {string} */ id) => put(editing, property, element, id);
    const chosen = () => model.byID.get(node[property.name]);
    fill(
      element,
      select([["", "none"], ...choices], node[property.name] ?? "", choose, { name: property.name }),
      choices.length > 0 && iconButton("edit", `Edit this ${property.of}`, () => open(chosen())),
      iconButton("add", `New ${property.of}`, () => open()),
    );
  }
  draw();
  return element;
}

/**
 * @param {Editing} editing
 * @param {Property} property
 */
function field(editing, property) {
  const { name, kind, choices, help, fields } = property;
  const value = valueOf(editing.node, property);
  const words = name.replaceAll(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`);
  const label = property.label ?? words[0].toUpperCase() + words.slice(1);
  const initial = String(value ?? property.default ?? "");
  if (kind === "bool") {
    const box = h("input", {
      type: "checkbox",
      name,
      checked: initial === "true",
      onchange: () => put(editing, property, box, box.checked),
    });
    return h("label", { class: "field check" }, box, h("span", {}, label), help ? h("small", {}, help) : null);
  }
  if (fields && (Array.isArray(value) || (value === undefined && name.endsWith("s")))) {
    return h("fieldset", { class: "field" }, h("legend", {}, label), ruleList(editing, property));
  }
  if (choices) {
    /** @type {HTMLSelectElement} */
    const menu = select(choices, initial, (choice) => put(editing, property, menu, choice), { name });
    return labelled(label, menu, help);
  }
  const build = kind === "config" ? configPicker : kind === "code" || kind === "json" ? textArea : textInput;
  return labelled(label, build(editing, property), help);
}

/**
 * @param {Editing} editing
 * @param {Spec} spec
 */
export function form(editing, spec) {
  const declared = spec.properties.filter((property) => !property.hidden && property.name !== "name");
  const isSet = (/** @type {Property} */ property) => {
    const value = valueOf(editing.node, property);
    return (
      Boolean(value) &&
      !["{}", "[]", property.default].includes(typeof value === "object" ? JSON.stringify(value) : String(value))
    );
  };
  const shown = declared.filter((property, i) => i < unfolded || property.required || isSet(property));
  const folded = declared.filter((property) => !shown.includes(property));
  const name = { name: editing.node.type === "tab" ? "label" : "name", kind: "string", label: "Name" };
  return h(
    "div",
    { class: "form" },
    [name, ...shown].map((property) => field(editing, property)),
    folded.length > 0 &&
      h(
        "details",
        {},
        h("summary", {}, "More options"),
        h(
          "div",
          { class: "form" },
          folded.map((property) => field(editing, property)),
        ),
      ),
  );
}
