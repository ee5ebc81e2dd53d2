// What the form of a parquet file node has of its own: the options that come first, and a preview of its rows.

import { post } from "../api.js";
import { previewOf } from "../data/preview.js";
import { h, redrawer, setText } from "../dom.js";
import { ago } from "../format.js";
import { keepFresh } from "../live.js";
import { same } from "./format.js";

/** @import { Preview } from "../data/preview.js" */
/** @import { Live } from "../live.js" */
/** @import { FlowNode } from "./format.js" */
/** @import { Model } from "./model.js" */
/** @import { Property } from "./specs.js" */
/** @typedef {{ received?: number, rows?: Preview, problem?: string }} Sample */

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
  const [origin, body] = [h("small"), h("div", { class: "stack tight live" })];
  const element = h("section", { class: "preview stack tight", hidden: true }, h("h3", {}, "Preview"), origin, body);
  const draw = redrawer(body, (/** @type {Sample} */ { problem, rows }) =>
    rows ? previewOf(rows) : problem && h("p", { class: "error" }, problem),
  );
  /** The id of the node that is shown. */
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
    /** @type {Sample} */
    const { received, ...result } = await post("sample", { node: node.id }, JSON.stringify(changes(node)));
    if (node !== selected()) return;
    const none = "The rows of the node's last message will show here, once it is deployed and has had one.";
    setText(origin, received ? `What the message that came ${ago(received)} would give with these options.` : none);
    draw(result);
  }
  // The time is part of the version, so that the message's age stays true.
  const version = (/** @type {Live} */ live) => [
    selected(),
    live.rev,
    live.nodes[shown],
    Math.floor(live.now / 10_000),
  ];
  keepFresh(element, version, reload);
  model.listen(() => {
    const node = selected();
    element.hidden = node?.type !== "parquet file" || node.mode === "read";
    if ((node?.id ?? "") === shown) return;
    shown = node?.id ?? "";
    setText(origin, "Loading…");
    draw({});
    if (!element.hidden) reload().catch(() => {}); // keepFresh tries again
  });
  return element;
}
