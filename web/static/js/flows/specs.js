// What the server says about each type of node, and how a node of that type looks.

import { get } from "../api.js";
import { portType } from "./format.js";

/** @import { FlowNode } from "./format.js" */

/**
 * @typedef {object} Property
 * @property {string} name
 * @property {string} kind
 * @property {string} [of]
 * @property {string} [label]
 * @property {string} [help]
 * @property {string} [default]
 * @property {string} [initial]
 * @property {string[]} [choices]
 * @property {Property[]} [fields]
 * @property {boolean} [required]
 * @property {boolean} [credential]
 * @property {boolean} [secret]
 * @property {boolean} [hidden]
 */

/**
 * @typedef {object} Spec
 * @property {string} type
 * @property {string} category
 * @property {string} help
 * @property {number} inputs
 * @property {number} outputs
 * @property {Property[]} properties
 * @property {boolean} [button]
 * @property {string} [title]
 */

/** @type {Map<string, Spec>} */
export const specs = new Map();

const notes = { name: "info", kind: "text", label: "Notes" };
const disabled = { name: "disabled", kind: "bool", label: "Disabled", help: "None of its nodes run." };
const env = {
  name: "env",
  kind: "json",
  label: "Environment",
  help: 'Such as [{"name": "SITE", "type": "str", "value": "north"}].',
};

/**
 * The properties of what holds nodes, by its type.
 * @type {Map<string, Property[]>}
 */
const containers = new Map([
  ["tab", [notes, disabled, env]],
  ["subflow", [notes, env]],
  ["group", [notes, env]],
]);

/** @type {Spec} */
const comment = {
  type: "comment",
  category: "common",
  help: "A note on the canvas.",
  inputs: 0,
  outputs: 0,
  properties: [notes],
};

export async function loadSpecs() {
  for (const spec of [...(await get("specs")), comment])
    specs.set(spec.type, { ...spec, properties: spec.properties ?? [] });
}

/**
 * @param {FlowNode} subflow
 * @returns {Spec}
 */
export function subflowSpec(subflow) {
  return {
    type: `subflow:${subflow.id}`,
    title: subflow.name,
    category: "subflow",
    help: subflow.info || "An instance of a subflow. Its nodes are on the subflow's own tab.",
    inputs: subflow.in?.length ?? 0,
    outputs: subflow.out?.length ?? 0,
    properties: [env],
  };
}

/**
 * The spec of a node. One is made up for what the editor draws but the server does not register.
 * @param {FlowNode} node
 * @param {Map<string, FlowNode>} byID
 * @returns {Spec}
 */
export function specOf(node, byID) {
  const subflow = node.type.startsWith("subflow:") ? byID.get(node.type.slice("subflow:".length)) : undefined;
  const known = subflow ? subflowSpec(subflow) : specs.get(node.type);
  if (known) return known;
  const plain = { type: node.type, category: "common", inputs: 0, outputs: 0, properties: [] };
  const properties = containers.get(node.type);
  if (properties) return { ...plain, help: "", properties };
  if (node.type === portType) {
    const isInput = node.name === "input";
    return { ...plain, category: "subflow", help: "A port of this subflow.", inputs: +!isInput, outputs: +isInput };
  }
  const help = "parqflow does not run nodes of this type. The node and its properties are kept when you deploy.";
  return { ...plain, category: "unknown", help, inputs: 1, outputs: node.wires?.length ?? 0 };
}

/** @param {FlowNode} node */
export const configProperties = (node) =>
  (specs.get(node.type)?.properties ?? []).flatMap(({ name, kind }) => (kind === "config" ? [name] : []));

/**
 * @param {FlowNode} node
 * @param {Spec} spec
 */
export function outputsOf(node, spec) {
  const declared = Number.parseInt(node.outputs);
  return Math.min(100, Math.max(Number.isNaN(declared) ? spec.outputs : declared, node.wires?.length ?? 0));
}

/**
 * A node's name, or else the property that tells most about it.
 * @param {FlowNode} node
 * @param {Spec} [spec]
 */
export function labelOf(node, spec) {
  const route = node.type === "http in" && node.url && `${String(node.method ?? "get").toUpperCase()} ${node.url}`;
  const server = !node.wires && (node.broker || node.hostname);
  const address = server && [server, node.port].filter(Boolean).join(":");
  const telling = route || address || node.filename || (node.type.startsWith("mqtt") && node.topic);
  const label = String(node.name || node.label || telling || spec?.title || node.type);
  return label.length > 48 ? `${label.slice(0, 47)}…` : label;
}

/**
 * A new node. Its defaults are written out, so that an export means the same in Node-RED.
 * @param {Spec} spec
 */
export function defaultsOf(spec) {
  /** @type {Record<string, unknown>} */
  const values = {};
  for (const { name, kind, default: fallback, initial, hidden, credential } of spec.type === "parquet file"
    ? []
    : spec.properties) {
    const text = initial ?? fallback;
    if (text && !hidden && !credential) values[name] = defaultValue(kind, text);
  }
  return values;
}

/**
 * @param {string} kind
 * @param {string} text
 */
export function defaultValue(kind, text) {
  try {
    return ["bool", "int", "number", "json", "list"].includes(kind) ? JSON.parse(text) : text;
  } catch {
    return text;
  }
}
