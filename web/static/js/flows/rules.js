// Lists of rules, as the change, switch, inject and http request nodes have them: one line of controls for each.

import { fill, h } from "../dom.js";
import { icon } from "../icons.js";
import { button, iconButton, select } from "../widgets.js";
import { typeChoices, valueTypes } from "./controls.js";
import { isLost, isSealed } from "./secrets.js";

/** @import { Editing } from "./form.js" */
/** @import { Property } from "./specs.js" */
/** @typedef {Record<string, any>} Rule */
/** @typedef {{ name: string, label: string, choices?: (string | [string, string])[], initial?: string, wide?: boolean }} Cell */

const scopes = ["msg", "flow", "global"];
/** @type {[string, string][]} */
const tests = [
  ["eq", "=="],
  ["neq", "!="],
  ["lt", "<"],
  ["lte", "<="],
  ["gt", ">"],
  ["gte", ">="],
  ["btwn", "is between"],
  ["cont", "contains"],
  ["regex", "matches"],
  ["true", "is true"],
  ["false", "is false"],
  ["null", "is null"],
  ["nnull", "is not null"],
  ["empty", "is empty"],
  ["nempty", "is not empty"],
  ["istype", "is of type"],
  ["hask", "has key"],
  ["jsonata_exp", "JSONata"],
  ["else", "otherwise"],
];

/**
 * A value after its type, as two cells.
 * @param {string} type
 * @param {string} name
 * @param {string} label
 * @returns {Cell[]}
 */
const typed = (type, name, label, types = valueTypes, initial = "str") => [
  { name: type, label: `Type of ${label}`, choices: typeChoices(types), initial },
  { name, label },
];

/**
 * A header's name or value. Node-RED keeps a well-known one, such as Accept, in the place of the type.
 * @param {Rule} header
 * @param {"key" | "value"} part
 * @param {string} label
 * @returns {Cell[]}
 */
function headerCells(header, part, label) {
  const type = `${part}Type`;
  if (!["other", "msg", "env"].includes(header[type])) return [{ name: type, label, wide: true }];
  return [
    { name: type, label: `Type of ${label}`, choices: [["other", "text"], "msg", "env"] },
    { name: `${part}Value`, label },
  ];
}

/** @type {Record<string, { fresh: Rule, unset?: Rule[], cells: (rule: Rule) => Cell[] }>} */
const layouts = {
  change: {
    fresh: { t: "set", p: "payload", pt: "msg", to: "", tot: "str" },
    cells: ({ t }) => [
      { name: "t", label: "Action", wide: true, choices: ["set", "change", "move", "delete"] },
      ...typed("pt", "p", "property", scopes, "msg"),
      ...(t === "change" ? typed("fromt", "from", "search for", [...valueTypes, "re"]) : []),
      ...(t === "delete" ? [] : typed("tot", "to", "to", t === "move" ? scopes : valueTypes)),
    ],
  },
  "http request": {
    fresh: { keyType: "other", keyValue: "", valueType: "other", valueValue: "" },
    cells: (header) => [...headerCells(header, "key", "name"), ...headerCells(header, "value", "value")],
  },
  inject: {
    fresh: { p: "", v: "", vt: "str" },
    unset: [{ p: "payload" }, { p: "topic" }],
    cells: ({ p, v }) => [
      { name: "p", label: "property", wide: true },
      ...(["payload", "topic"].includes(p) && v === undefined ? [] : typed("vt", "v", "value")),
    ],
  },
  switch: {
    fresh: { t: "eq", v: "", vt: "str" },
    cells: ({ t }) => [
      { name: "t", label: "Test", wide: true, choices: tests },
      ...(["true", "false", "null", "nnull", "empty", "nempty", "else"].includes(t) ? [] : typed("vt", "v", "value")),
      ...(t === "btwn" ? typed("v2t", "v2", "and") : []),
    ],
  },
};

/**
 * @param {Editing} editing
 * @param {Property} property
 */
export function ruleList({ node, edit }, property) {
  const layout = layouts[node.type] ?? {
    fresh: {},
    cells: () => (property.fields ?? []).map(({ name, label, choices }) => ({ name, label: label ?? name, choices })),
  };
  const element = h("div", { class: "rules" });

  /**
   * Changes the list. Each rule of a switch has an output, whose wires go where the rule goes.
   * @param {<T>(list: T[], fresh: T) => unknown} change
   */
  function rearrange(change) {
    edit(() => {
      const before = (node[property.name] ??= structuredClone(layout.unset ?? [])).length;
      change(node[property.name], { ...layout.fresh });
      if (node.type !== "switch") return;
      node.wires = Array.from({ length: before }, (_, i) => node.wires?.[i] ?? []);
      change(node.wires, []);
      node.outputs = node.wires.length;
    }, element);
    draw();
    /** @type {HTMLElement} */ (element.lastElementChild).focus();
  }

  /**
   * @param {Rule} rule
   * @param {Cell} cell
   */
  function control(rule, { name, label, choices, initial = "", wide }) {
    const attributes = { "aria-label": label, name, class: wide && "verb" };
    const put = (/** @type {string} */ text) => edit(() => (rule[name] = text), element);
    if (!choices) {
      // A secret is not shown, and stays while its field is empty.
      const secret = isSealed(rule[name]) ? rule[name] : "";
      return h("input", {
        ...attributes,
        placeholder: !secret ? label : isLost(secret) ? "type it again" : "hidden",
        value: secret ? "" : rule[name],
        oninput: (event) => put(event.target.value || secret),
      });
    }
    const choose = (/** @type {string} */ text) => {
      put(text);
      if (name !== "t") return;
      draw();
      element.children[node[property.name].indexOf(rule)].querySelector("select")?.focus();
    };
    return select(choices, String(rule[name] ?? initial), choose, attributes);
  }

  /**
   * @param {Rule} rule
   * @param {number} i
   */
  function line(rule, i) {
    const raise = () => rearrange((list) => list.splice(i - 1, 0, ...list.splice(i, 1)));
    const tools = [
      iconButton("up", "Move up", raise, { disabled: i === 0 }),
      iconButton("close", "Remove", () => rearrange((list) => list.splice(i, 1))),
    ];
    const cells = layout.cells(rule).map((cell) => control(rule, cell));
    return h("div", { class: "rule" }, h("div", { class: "cells" }, cells), h("div", { class: "row" }, tools));
  }

  function draw() {
    const add = button([icon("add"), "Add"], () => rearrange((list, fresh) => list.push(fresh)));
    fill(element, (node[property.name] ?? []).map(line), add);
  }
  draw();
  return element;
}
