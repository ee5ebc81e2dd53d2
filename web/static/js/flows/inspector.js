// The side panel for what is selected: a node, several, a wire, or else the tab.

import { fill, h, redrawer, refill, set } from "../dom.js";
import { ago, plural } from "../format.js";
import { icon, nodeIcon } from "../icons.js";
import { onLive } from "../live.js";
import { button, confirm, dot, iconButton, select } from "../widgets.js";
import { markFaults } from "./code.js";
import { form } from "./form.js";
import { isTab } from "./format.js";
import { selectedGroup } from "./groups.js";
import { shortcuts } from "./keys.js";
import { rowPreview } from "./parquet.js";
import { labelOf, outputsOf } from "./specs.js";
import { subflowOfSelection } from "./subflows.js";

/** @import { NodeError } from "../live.js" */
/** @import { CodeFault } from "./code.js" */
/** @import { FlowNode } from "./format.js" */
/** @import { Finding, Model } from "./model.js" */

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
 * The place in a node's code that a finding names, if it names one.
 * @param {Finding} finding
 * @returns {CodeFault[]}
 */
const placesOf = ({ message }) =>
  [...message.matchAll(/(On \w+).*?line (\d+): (.*)/g)].map(([, part, line, text]) => ({ part, line: +line, text }));

/**
 * The places in a node's code that are at fault. An error's line holds only for as long as the code is as deployed.
 * @param {Model} model
 * @param {FlowNode} node
 * @param {NodeError} [error]
 * @returns {CodeFault[]}
 */
function codeFaults(model, node, error) {
  const found = model.findings.filter((finding) => finding.node === node.id).flatMap(placesOf);
  const code = model.spec(node).properties.find(({ label }) => label === error?.part)?.name ?? "";
  if (!error?.part || !error.line || model.deployed(node.id)?.[code] !== node[code]) return found;
  return [...found, { part: error.part, line: error.line, text: error.text }];
}

/**
 * Lists the config nodes, which have no place on the canvas.
 * @param {Model} model
 */
function configList(model) {
  const configs = model.nodes.filter((node) => !isTab(node) && node.type !== "group" && !model.isDrawn(node));
  const line = (/** @type {FlowNode} */ node) =>
    h(
      "div",
      { class: "row spread" },
      button(labelOf(node), () => model.select([node.id]), { class: "link" }),
      h("small", {}, `${node.type}, used by ${plural(model.usersOf(node.id).length, "node")}`),
    );
  return (
    configs.length > 0 && h("section", { class: "configs stack tight" }, h("h3", {}, "Config nodes"), configs.map(line))
  );
}

/**
 * @param {Model} model
 * @param {FlowNode} tab
 */
async function removeTab(model, tab) {
  const instances = model.usersOf(tab.id).filter((node) => model.isDrawn(node));
  const places = new Set(instances.map((node) => labelOf(model.byID.get(node.z ?? "") ?? node)));
  const uses = instances.length
    ? `, and ${plural(instances.length, "instance")} of it on ${[...places].join(", ")}`
    : "";
  const question = `This deletes ${plural(model.visible().length, "node")} in it${uses}. You can undo this.`;
  if (await confirm(`Delete ${labelOf(tab)}?`, question, "Delete")) model.edit(() => model.remove([tab.id]));
}

/**
 * @param {Model} model
 * @param {{ remove: () => void, group: () => void, ungroup: () => void, reveal: (id: string) => void }} actions
 */
export function inspector(model, actions) {
  const element = h("div", { class: "inspector", tabindex: -1 });
  const [findings, status, wires] = [
    h("div", { class: "notes" }),
    h("div", { class: "notes status-line live" }),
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
  const preview = rowPreview(model, single);
  const drawStatus = redrawer(status, (/** @type {(string | undefined)[]} */ [colour, text, failed, reason]) => [
    text && text !== reason && h("div", { class: "row" }, set(dot(""), { "data-fill": colour }), h("span", {}, text)),
    reason && h("div", { class: "note", "data-tone": "bad" }, h("b", {}, `Last error, ${failed}`), reason),
  ]);
  /** @type {import("../live.js").Live | undefined} */
  let live;
  function showLive() {
    const node = single();
    const [state, error] = node ? [live?.nodes[node.id], live?.errors[node.id]] : [];
    drawStatus([state?.fill, state?.text || undefined, error && ago(error.time), error?.text]);
    if (node) markFaults(element, codeFaults(model, node, error));
  }
  onLive((latest) => {
    live = latest;
    showLive();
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
      [status, findings, form(editing(node), spec, preview), wires],
      h("section", { class: "help" }, h("h3", {}, "Help"), helpText(spec.help)),
    ];
  }

  function ofTab() {
    const tab = model.byID.get(model.tab);
    const keys = shortcuts.flatMap(([key, what]) => [h("dt", {}, key), h("dd", {}, what)]);
    return [
      h(
        "header",
        {},
        h("h2", {}, tab?.type === "subflow" ? "Subflow" : "Tab"),
        tab && iconButton("trash", "Delete the tab", () => removeTab(model, tab)),
      ),
      [
        findings,
        h("p", { class: "muted" }, "Select a node to edit it, or drag one in from the palette."),
        tab && form(editing(tab), model.spec(tab)),
        configList(model),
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
      group && form(editing(group), model.spec(group)),
      h("div", { class: "row" }, tools),
    ];
  }

  function content() {
    const node = single();
    if (node) return [...ofNode(node), selectedGroup(model) && button("Ungroup", actions.ungroup)];
    if (model.wire) return [h("header", {}, h("h2", {}, "Wire"), remove())];
    return model.selected.size > 0 ? ofSeveral() : ofTab();
  }

  function showAnother() {
    const hadFocus = element.contains(document.activeElement);
    fill(element, ...content()).scrollTop = 0;
    if (hadFocus) element.focus();
  }

  let shown = { subject: "", values: "" };
  model.listen((change) => {
    const node = single();
    const subject = JSON.stringify([model.tab, [...model.selected], model.wire]);
    const values = JSON.stringify(node ?? selectedGroup(model) ?? model.nodes.filter((other) => !model.isDrawn(other)));
    // A form is not drawn anew under the user's hands, unless its values have changed.
    if (subject !== shown.subject) showAnother();
    else if (change === "edit" || (change === "merge" && values !== shown.values)) refill(element, ...content());
    shown = { subject, values };
    showLive();
    const isListed = (/** @type {Finding} */ finding) =>
      !node || (finding.node === node.id && !placesOf(finding).length);
    drawFindings([node?.id, model.findings.filter(isListed)]);
    drawWires(node && [node.id, node.wires, node.outputs, model.visible().map((other) => labelOf(other))]);
  });
  return element;
}
