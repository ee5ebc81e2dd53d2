// What the form of a parquet file node has of its own: the options that come first.

/** @import { FlowNode } from "./format.js" */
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
