// Import and export of Node-RED's JSON.

import { messageOf } from "../api.js";
import { fill, h } from "../dom.js";
import { button, copyFrom, dialog, labelled, select } from "../widgets.js";
import { newID, same } from "./format.js";
import { alreadyIn, apartFrom, extract, insert, parseExport } from "./fragment.js";
import { selectionWithGroups } from "./groups.js";
import { masked } from "./secrets.js";
import { chooseVersions } from "./versions.js";

/** @import { FlowNode } from "./format.js" */
/** @import { Model } from "./model.js" */
/** @import { Question } from "./versions.js" */

/**
 * What to ask about the tabs that the flows have already, and the subflows and config nodes that they have otherwise.
 * @param {Model} model
 * @param {FlowNode[]} imported
 * @returns {Question[]}
 */
function questionsOf(model, imported) {
  const own = model.save(masked);
  return alreadyIn(model, imported).flatMap((theirs) => {
    const { id, type } = theirs;
    const inside = (/** @type {FlowNode[]} */ nodes) =>
      Object.fromEntries(nodes.filter(({ z }) => z === id).map((node) => [node.id, node]));
    const [mine, sameInside] = [own.find((node) => node.id === id), same(inside(own), inside(imported))];
    if (type !== "tab" && sameInside && same(mine, theirs)) return [];
    /** @type {Question["answers"]} */
    const answers = [
      ["mine", "Keep mine"],
      ["theirs", "Take the imported"],
    ];
    if (type === "tab") answers.push(["both", "Keep both"]);
    return { id, mine, theirs, answers, note: sameInside ? undefined : "The nodes in it differ." };
  });
}

/**
 * Adds the nodes of an export to the flows, and reports whether it did.
 * @param {Model} model
 * @param {string} text
 */
export async function importText(model, text) {
  const nodes = parseExport(text);
  const questions = questionsOf(model, nodes);
  const words = { title: "You have some of these", text: "Choose which to keep.", theirs: "Imported", verb: "Import" };
  const answers = questions.length ? await chooseVersions(words, questions) : new Map();
  if (!answers) return false;
  const chosen = (/** @type {string} */ answer) => [...answers.keys()].filter((id) => answers.get(id) === answer);
  model.edit(() => {
    model.nodes = apartFrom(model.nodes, chosen("theirs"));
    model.byID = new Map(model.nodes.map((node) => [node.id, node]));
    insert(model, apartFrom(nodes, chosen("mine")));
  });
  return true;
}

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
  const problem = h("p", { class: "error" });
  /** @param {() => void} close */
  async function take(close) {
    try {
      if (await importText(model, text.value)) close();
    } catch (error) {
      fill(problem, messageOf(error));
    }
  }
  return dialog("Import", (close) => ({
    wide: true,
    body: [labelled("Paste an export from Node-RED or parqflow", text), labelled("Or choose a file", file)],
    notice: problem,
    actions: button("Import", () => take(close), { class: "primary" }),
  }));
}

/** @param {string} text */
function saveFile(text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  h("a", { href, download: "flows.json" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}

/**
 * Gives the nodes that are on no tab one of their own, since Node-RED would not run them.
 * @param {Model} model
 * @param {FlowNode[]} nodes
 */
function onTabs(model, nodes) {
  const tab = { id: newID(), type: "tab", label: "Flow" };
  const strays = nodes.filter((node) => (model.isDrawn(node) || node.type === "group") && !model.tabOf(node));
  for (const node of strays) node.z = tab.id;
  return strays.length ? [tab, ...nodes] : nodes;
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
  /** @param {string} scope */
  function show(scope) {
    const nodes = extract(model, scopes[scope]);
    text.value = JSON.stringify(scope === "The selection" ? nodes : onTabs(model, nodes), null, 2);
  }
  const names = Object.keys(scopes);
  show(names[0]);
  return dialog("Export", () => ({
    wide: true,
    cancel: "Close",
    body: [labelled("What", select(names, names[0], show), "Passwords and tokens are masked."), text],
    actions: [
      button("Copy", () => copyFrom(text)),
      button("Download", () => saveFile(text.value), { class: "primary" }),
    ],
  }));
}
