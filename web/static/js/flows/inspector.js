// The side panel for what is selected: a node, several, a wire, or else the tab.

import { fill, h, redrawer, set } from "../dom.js";
import { plural } from "../format.js";
import { icon, nodeIcon } from "../icons.js";
import { onLive } from "../live.js";
import { button, confirm, dot, iconButton, select } from "../widgets.js";
import { form } from "./form.js";
import { selectedGroup } from "./groups.js";
import { shortcuts } from "./keys.js";
import { labelOf, outputsOf } from "./specs.js";
import { subflowOfSelection } from "./subflows.js";

/** @import { FlowNode } from "./format.js" */
/** @import { Finding, Model } from "./model.js" */
/** @import { Property, Spec } from "./specs.js" */

/** @type {Property[]} */
const tabProperties = [
  { name: "info", kind: "code", label: "Notes" },
  { name: "disabled", kind: "bool", label: "Disabled", help: "None of its nodes run." },
  {
    name: "env",
    kind: "json",
    label: "Environment",
    help: 'Such as [{"name": "SITE", "type": "str", "value": "north"}].',
  },
];

/**
 * The spec of a tab or a group.
 * @param {Property[]} properties
 * @returns {Spec}
 */
const specWith = (properties) => ({ type: "", category: "", help: "", inputs: 0, outputs: 0, properties });

/**
 * Shows the part of Markdown that help texts use: paragraphs, code and bold.
 * @param {string} text
 */
function helpText(text) {
  const span = (/** @type {string} */ part) =>
    part.startsWith("`")
      ? h("code", {}, part.slice(1, -1))
      : part.startsWith("**")
        ? h("b", {}, part.slice(2, -2))
        : part;
  const block = (/** @type {string} */ part) =>
    /^( {4}|\t|\||- )/.test(part) ? h("pre", {}, part) : h("p", {}, part.split(/(`[^`]+`|\*\*[^*]+\*\*)/).map(span));
  return text.split(/\n{2,}/).map(block);
}

/**
 * @param {Finding} finding
 * @param {import("../dom.js").Child} [place]
 */
export const findingNote = ({ severity, message }, place) =>
  h("div", { class: "note", "data-tone": severity === "error" ? "bad" : "warn" }, place, h("span", {}, message));

/**
 * Lists a node's wires, and lets them be made and removed without a pointer.
 * @param {Model} model
 * @param {FlowNode} node
 */
function wiring(model, node) {
  const name = (/** @type {FlowNode} */ other) => labelOf(other, model.spec(other));
  const targets = model.visible().filter((other) => other !== node && model.spec(other).inputs > 0);
  const outputs = outputsOf(node, model.spec(node));
  return Array.from({ length: outputs }, (_, port) => {
    const wire = (/** @type {string} */ to) => ({ from: node.id, port, to });
    const wired = targets.filter((other) => node.wires?.[port]?.includes(other.id));
    const others = targets
      .filter((other) => !wired.includes(other))
      .map((other) => /** @type {[string, string]} */ ([other.id, name(other)]));
    const cut = (/** @type {FlowNode} */ other) =>
      iconButton("close", `Remove the wire to ${name(other)}`, () =>
        model.edit(() => model.disconnect(wire(other.id)), {}),
      );
    const title = outputs > 1 ? `Output ${port + 1}` : "Output";
    return h(
      "div",
      { class: "field" },
      h("span", {}, title),
      wired.map((other) => h("div", { class: "row spread" }, h("span", {}, name(other)), cut(other))),
      select([["", "Wire to…"], ...others], "", (to) => model.edit(() => model.connect(wire(to)), {}), {
        "aria-label": `Wire ${title} to`,
      }),
    );
  });
}

/**
 * @param {Model} model
 * @param {{ remove: () => void, group: () => void, ungroup: () => void, reveal: (id: string) => void }} actions
 */
export function inspector(model, actions) {
  const element = h("div", { class: "inspector" });
  const [findings, status, wires] = [
    h("div", { class: "notes" }),
    h("div", { class: "row status-line" }),
    h("div", { class: "form" }),
  ];
  const single = () => (model.selected.size === 1 ? model.selection()[0] : undefined);
  const editing = (/** @type {FlowNode} */ node) => ({ model, node, edit: model.edit.bind(model) });
  const remove = () => iconButton("trash", "Delete", actions.remove);

  /** @param {Finding} finding */
  function placedNote(finding) {
    const { node, label } = finding;
    return findingNote(finding, !single() && node && button(label, () => actions.reveal(node), { class: "link" }));
  }
  const drawFindings = redrawer(findings, (/** @type {[string | undefined, Finding[]]} */ [, list]) =>
    list.slice(0, 50).map(placedNote),
  );
  const drawWires = redrawer(wires, () => {
    const node = single();
    return node && wiring(model, node);
  });
  const drawStatus = redrawer(status, (/** @type {{ fill?: string, text?: string }} */ { fill: colour, text }) =>
    text ? [set(dot(""), { "data-fill": colour }), h("span", {}, text)] : null,
  );
  onLive((live) => {
    const { fill: colour, text } = live.nodes[single()?.id ?? ""] ?? {};
    drawStatus({ fill: colour, text });
  });

  /** @param {FlowNode} node */
  function ofNode(node) {
    const spec = model.spec(node);
    const enabled = h("input", {
      type: "checkbox",
      checked: !node.d,
      onchange: () => model.edit(() => (node.d = !enabled.checked || undefined), enabled),
    });
    const title = h("h2", { "data-category": spec.category }, icon(nodeIcon(spec)), spec.title ?? node.type);
    return [
      h("header", {}, title, h("label", { class: "row muted" }, enabled, "On"), remove()),
      [status, findings, form(editing(node), spec), wires],
      h("section", { class: "help" }, h("h3", {}, "Help"), helpText(spec.help)),
    ];
  }

  /** @param {FlowNode} tab */
  async function removeTab(tab) {
    const question = `Its ${plural(model.visible().length, "node")} go too. You can undo this.`;
    if (await confirm(`Delete ${labelOf(tab)}?`, question, "Delete")) model.edit(() => model.remove([tab.id]));
  }

  function ofTab() {
    const tab = model.byID.get(model.tab);
    const spec = specWith(tabProperties.filter(({ name }) => name !== "disabled" || tab?.type === "tab"));
    const keys = shortcuts.flatMap(([key, what]) => [h("dt", {}, key), h("dd", {}, what)]);
    return [
      h(
        "header",
        {},
        h("h2", {}, tab?.type === "subflow" ? "Subflow" : "Tab"),
        tab && iconButton("trash", "Delete the tab", () => removeTab(tab)),
      ),
      [
        findings,
        h("p", { class: "muted" }, "Select a node to edit it, or drag one in from the palette."),
        tab && form(editing(tab), spec),
      ],
      h("details", { class: "help" }, h("summary", {}, "Keyboard"), h("dl", { class: "keys" }, keys)),
    ];
  }

  function ofSeveral() {
    const group = selectedGroup(model);
    const tools = [
      group ? button("Ungroup", actions.ungroup) : button("Group", actions.group),
      button("Make a subflow", () => model.edit(() => subflowOfSelection(model))),
    ];
    return [
      h("header", {}, h("h2", {}, group ? "Group" : plural(model.selected.size, "node")), remove()),
      group && form(editing(group), specWith(tabProperties.filter(({ name }) => name !== "disabled"))),
      h("div", { class: "row" }, tools),
    ];
  }

  function content() {
    const node = single();
    if (node) return [...ofNode(node), selectedGroup(model) && button("Ungroup", actions.ungroup)];
    if (model.wire) return [h("header", {}, h("h2", {}, "Wire"), remove())];
    return model.selected.size > 0 ? ofSeveral() : ofTab();
  }

  let shown = "";
  model.listen((change) => {
    const [node, subject] = [single(), JSON.stringify([model.tab, [...model.selected], model.wire])];
    if (change === "edit" || subject !== shown) {
      if (subject !== shown) drawStatus({});
      fill(element, ...content());
    }
    shown = subject;
    drawFindings([node?.id, model.findings.filter((finding) => !node || finding.node === node.id)]);
    drawWires(node && [node.id, node.wires, node.outputs, model.visible().map((other) => labelOf(other))]);
  });
  return element;
}
