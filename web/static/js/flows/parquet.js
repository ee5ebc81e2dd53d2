// What the form of a parquet file node has of its own: the options that come first, and a preview of its rows.

import { messageOf, post } from "../api.js";
import { previewOf } from "../data/preview.js";
import { fill, h } from "../dom.js";
import { ago } from "../format.js";
import { keepFresh } from "../live.js";
import { same } from "./format.js";

/** @import { FlowNode } from "./format.js" */
/** @import { Model } from "./model.js" */
/** @import { Property } from "./specs.js" */

const common = {
  write: ["filename", "key", "partition", "topicColumn", "mode"],
  read: ["filename", "where", "select", "limit", "mode"],
};

/**
 * The properties that most people need, where the order of the node's spec does not tell.
 * @param {FlowNode} node
 * @param {Property[]} properties
 */
export function commonProperties(node, properties) {
  if (node.type !== "parquet file") return undefined;
  return common[node.mode === "read" ? "read" : "write"].flatMap((name) => properties.filter((p) => p.name === name));
}

/**
 * Shows the rows that the last message of the selected node would give with the options in its form.
 * @param {Model} model
 * @param {() => FlowNode | undefined} selected
 */
export function rowPreview(model, selected) {
  const body = h("div", { class: "stack tight live" });
  const element = h("section", { class: "preview stack tight", hidden: true }, h("h3", {}, "Preview"), body);
  let shown = "";

  /** The properties that differ from the deployed ones. A removed one is null. */
  function changes(/** @type {FlowNode} */ node) {
    const deployed = model.deployed(node.id) ?? node;
    const names = Object.keys({ ...deployed, ...node }).filter((name) => !same(deployed[name], node[name]));
    return Object.fromEntries(names.map((name) => [name, node[name] ?? null]));
  }
  async function reload() {
    const node = selected();
    if (!node) return;
    try {
      const { received, problem, rows } = await post("sample", { node: node.id }, JSON.stringify(changes(node)));
      const origin = received
        ? `What the message that came ${ago(received)} would give with these options.`
        : "The rows of the node's last message will show here, once it is deployed and has had one.";
      if (node !== selected()) return;
      fill(body, h("small", {}, origin), problem && h("p", { class: "error" }, problem), rows && previewOf(rows));
    } catch (error) {
      if (!body.hasChildNodes()) fill(body, h("p", { class: "error" }, messageOf(error)));
      throw error;
    }
  }
  keepFresh(
    element,
    (live) => [selected(), live.rev, live.nodes[shown]?.messages, Math.floor(live.now / 10_000)],
    reload,
  );
  model.listen(() => {
    const node = selected();
    element.hidden = node?.type !== "parquet file" || node.mode === "read";
    if ((node?.id ?? "") === shown) return;
    shown = node?.id ?? "";
    fill(body);
    if (!element.hidden) reload().catch(() => {}); // keepFresh tries again
  });
  return element;
}
