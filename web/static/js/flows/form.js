// A node's form, made from its spec.

import { h, refill } from "../dom.js";
import { plural, titleOf } from "../format.js";
import { button, confirm, dialog, iconButton, labelled, select } from "../widgets.js";
import { codeBox } from "./code.js";
import { menu, nodeChecklist, put, textArea, textInput, typedInput, valueOf } from "./controls.js";
import { commonProperties } from "./parquet.js";
import { probeButton } from "./probe.js";
import { ruleList } from "./rules.js";
import { labelOf, specs } from "./specs.js";

/** @import { FlowNode } from "./format.js" */
/** @import { Model } from "./model.js" */
/** @import { Property, Spec } from "./specs.js" */

/**
 * A node under edit. `edit` applies a change that was made in a control.
 * @typedef {{ model: Model, node: FlowNode, edit: (change: () => unknown, control: Element) => void }} Editing
 */

/** A longer form folds away the properties that are not set. */
const unfolded = 8;

/**
 * Asks before a config node is deleted that others use, and reports whether to go on.
 * @param {Model} model
 * @param {FlowNode} node
 */
export async function mayDeleteConfig(model, node) {
  const users = model.usersOf(node.id).length;
  const text = `It is used by ${plural(users, "node")}, which will not run without one. You can undo this.`;
  return users === 0 || confirm(`Delete ${labelOf(node)}?`, text, "Delete");
}

/**
 * Edits a config node in a dialog. Changes go straight to the model, as in any form, and Cancel undoes them.
 * @param {Editing} user the node that refers to it
 * @param {Property} property
 * @param {Spec} spec
 * @param {FlowNode} [existing] none to make one
 */
async function editConfig(user, property, spec, existing) {
  const { model } = user;
  const [before, body] = [model.history.last, h("div")];
  let node = /** @type {FlowNode} */ (existing);
  if (!existing) user.edit(() => (user.node[property.name] = (node = model.add(spec)).id), body);
  /** @type {Editing["edit"]} */
  const edit = (change) =>
    model.edit(() => {
      if (!model.byID.has(node.id)) model.nodes.push(node); // another's deploy has deleted it
      change();
    }, body);
  const draw = () => refill(body, form({ model, node, edit }, spec));
  let shown = JSON.stringify(node);
  const stopListening = model.listen((change) => {
    if (change === "merge" && JSON.stringify(node) !== shown) draw();
    shown = JSON.stringify(node);
  });
  draw();
  const answer = await dialog(`${existing ? "Edit" : "New"} ${spec.type}`, (close) => ({
    body,
    actions: [
      existing &&
        button("Delete", async () => (await mayDeleteConfig(model, node)) && close("delete"), { class: "danger" }),
      button(existing ? "Done" : "Add", () => close("keep"), { class: "primary" }),
    ],
  }));
  stopListening();
  if (answer === "delete") user.edit(() => model.remove([node.id]), h("div"));
  while (!answer && model.history.canUndo && model.history.last !== before) model.undo();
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
    if (spec) await editConfig(editing, property, spec, existing);
    draw();
    // The form may have been drawn anew meanwhile.
    const menus = document.querySelectorAll(`.picker select[name="${CSS.escape(property.name)}"]`);
    /** @type {HTMLElement | undefined} */ (menus[menus.length - 1])?.focus();
  }
  function draw() {
    const choices = model.nodes
      .filter((other) => other.type === property.of)
      .map((other) => /** @type {[string, string]} */ ([other.id, labelOf(other)]));
    const choose = (/** @type {string} */ id) => put(editing, property, element, id);
    const chosen = () => model.byID.get(node[property.name]);
    refill(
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
 * The property that gives another's type, as filenameType does for filename.
 * @param {Spec} spec
 * @param {Property} property
 */
const typeOf = (spec, { name }) =>
  spec.properties.find((other) => other.name.toLowerCase() === `${name.toLowerCase()}type`);

/**
 * @param {Editing} editing
 * @param {Property} property
 * @param {Property} [type]
 */
function field(editing, property, type) {
  const { name, kind, choices, help, fields } = property;
  const label = property.label ?? titleOf(name);
  const group = (/** @type {HTMLElement} */ controls) =>
    h("fieldset", { class: "field" }, h("legend", {}, label), controls);
  if (kind === "bool") {
    const checked = String(valueOf(editing.node, property) ?? property.default) === "true";
    const box = h("input", {
      type: "checkbox",
      name,
      checked,
      onchange: () => put(editing, property, box, box.checked),
    });
    return h("label", { class: "field check" }, box, h("span", {}, label), help ? h("small", {}, help) : null);
  }
  const list = editing.node[name] ?? [];
  if (fields && Array.isArray(list) && list.every((rule) => rule instanceof Object))
    return group(ruleList(editing, property));
  if (name === "links" || name === "scope") return group(nodeChecklist(editing, property));
  if (choices) return labelled(label, menu(editing, property, choices), help);
  if (type) return labelled(label, typedInput(editing, property, type), help);
  if (kind === "text") return labelled(label, textArea(editing, property), help);
  if (kind === "code" || kind === "json") return codeBox(label, textArea(editing, property), help);
  return labelled(label, (kind === "config" ? configPicker : textInput)(editing, property), help);
}

/**
 * @param {FlowNode} node
 * @param {Property} property
 */
function isSet(node, property) {
  const value = valueOf(node, property);
  const text = typeof value === "object" ? JSON.stringify(value) : String(value);
  return Boolean(value) && !["{}", "[]", property.default].includes(text);
}

/**
 * @param {Editing} editing
 * @param {Spec} spec
 * @param {HTMLElement} [preview] stands before the options that are folded away
 */
export function form(editing, spec, preview) {
  const { node } = editing;
  const types = spec.properties.map((property) => !property.choices && !property.hidden && typeOf(spec, property));
  const declared = spec.properties.filter(
    (property) => !property.hidden && property.name !== "name" && !types.includes(property),
  );
  const name = { name: node.type === "tab" ? "label" : "name", kind: "string", label: "Name" };
  const fields = (/** @type {Property[]} */ properties) =>
    properties.map((property) => field(editing, property, typeOf(spec, property)));

  function content() {
    const first = commonProperties(node, declared) ?? declared.slice(0, unfolded);
    const rest = declared.filter((property) => !first.includes(property));
    const shown = rest.filter((property) => property.required || property.credential || isSet(node, property));
    const folded = rest.filter((property) => !shown.includes(property));
    const more = h("details", {}, h("summary", {}, "More options"), h("div", { class: "form" }, fields(folded)));
    return [...fields([name, ...first, ...shown]), probeButton(editing), preview, folded.length > 0 && more];
  }
  // Which properties are common depends on the mode.
  const onchange = (/** @type {any} */ { target }) => target.name === "mode" && refill(element, content());
  /** @type {HTMLElement} */
  const element = h("div", { class: "form", onchange }, content());
  return element;
}
