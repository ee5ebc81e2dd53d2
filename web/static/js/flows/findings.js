// Keeps the model's findings up to date: the server's, and those that only the editor can make.

import { post } from "../api.js";
import { titleOf } from "../format.js";
import { isUnparsed } from "./format.js";
import { changesFlows } from "./model.js";
import { lostSecrets, unsealed } from "./secrets.js";
import { labelOf } from "./specs.js";

/** @import { FlowNode } from "./format.js" */
/** @import { Finding, Model } from "./model.js" */

/** The server is asked once typing has paused for this long. */
const checkDelay = 400;

/**
 * The errors that keep the flows from being sent at all.
 * @param {Model} model
 * @returns {Finding[]}
 */
export function ownErrors(model) {
  return model.nodes.flatMap((node) => {
    const unparsed = Object.keys(node).filter((name) => isUnparsed(node[name]));
    const label = (/** @type {string} */ name) =>
      model.spec(node).properties.find((property) => property.name === name)?.label ?? titleOf(name);
    return [
      ...unparsed.map((name) => `${label(name)} is not valid JSON: ${node[name].problem}`),
      ...lostSecrets(node).map((name) => `its ${name} was not deployed, and a draft keeps no secrets; type it again`),
    ].map((message) => ({ severity: /** @type {const} */ ("error"), node: node.id, label: labelOf(node), message }));
  });
}

/**
 * Whether a node may give messages a filename, or pass on messages from where the editor cannot look.
 * @param {Model} model
 * @param {FlowNode} node
 */
const mayNameFile = (model, node) =>
  /^(watch|influx|link |subflow|catch|complete)/.test(node.type) ||
  model.spec(node).category === "unknown" ||
  (node.type === "http in" && String(node.url).includes("*")) ||
  JSON.stringify({ ...node, filename: node.filename || undefined, filenameType: undefined }).includes("filename");

/**
 * Warns of file nodes that have no filename, and get none from a node before them.
 * @param {Model} model
 * @returns {Finding[]}
 */
function unnamedFiles(model) {
  const isUnnamed = (/** @type {FlowNode} */ node) =>
    ["parquet file", "file", "file in"].includes(node.type) && !node.filename && !node.d;
  if (!model.nodes.some(isUnnamed)) return [];
  const named = new Set(model.nodes.filter((node) => mayNameFile(model, node)).map(({ id }) => id));
  for (const id of named) for (const next of model.byID.get(id)?.wires?.flat() ?? []) named.add(next);
  const message = "it has no filename, and no node before it sets msg.filename, so every message will fail";
  return model.nodes
    .filter((node) => isUnnamed(node) && !named.has(node.id))
    .map((node) => ({ severity: "risk", node: node.id, label: labelOf(node), message }));
}

/**
 * Checks the flows after each change.
 * @param {Model} model
 * @returns {(findings: Finding[] | null) => void} shows the findings of a deploy
 */
export function keepChecking(model) {
  let checks = 0;
  /** @param {Finding[] | null} findings */
  function show(findings) {
    const own = ownErrors(model);
    // What the server says of a value that is not JSON only repeats that.
    const others = (findings ?? []).filter(({ node }) => !own.some((error) => error.node === node));
    const isError = (/** @type {Finding} */ finding) => +(finding.severity === "error");
    model.findings = [...own, ...others, ...unnamedFiles(model)].sort((a, b) => isError(b) - isError(a));
    model.announce("findings");
  }
  /** @param {number} mine */
  async function check(mine) {
    if (mine !== checks) return;
    const report = await post("check", {}, JSON.stringify(model.save(unsealed))).catch(() => ({ findings: null }));
    if (mine === checks) show(report.findings);
  }
  model.listen((change) => changesFlows(change) && setTimeout(check, checkDelay, ++checks));
  return show;
}
