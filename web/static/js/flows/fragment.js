// Parts of flows on their way in or out, by import, export or the clipboard.

import { copy, isTab, newID, parse, portType, rename } from "./format.js";
import { masked } from "./secrets.js";
import { configProperties } from "./specs.js";

/** @import { FlowNode } from "./format.js" */
/** @import { Model } from "./model.js" */

/** @type {(list: any, fits: (item: any) => boolean) => boolean} */
const isListOf = (list, fits) => Array.isArray(list) && list.every(fits);

/** @param {any} node */
function faultOf(node) {
  const isID = (/** @type {unknown} */ id) => typeof id === "string" && id !== "";
  const isPort = (/** @type {any} */ port) =>
    port instanceof Object && isListOf(port.wires ?? [], (end) => isID(end?.id) && !(Math.abs(end.port) > 1000));
  if (!isID(node?.id) || !isID(node.type) || node.type === portType) return "lacks an id or a type";
  if (!isListOf(node.wires ?? [], (ends) => isListOf(ends, isID))) return "has wires that are not lists of ids";
  const ports = [node.in ?? [], node.out ?? [], node.status ? [node.status] : []];
  if (node.type === "subflow" && !ports.every((list) => isListOf(list, isPort))) return "has a damaged input or output";
}

/**
 * Reads a whole flow file or an export of some nodes.
 * @param {string} text
 * @returns {FlowNode[]}
 */
export function parseExport(text) {
  const refusal = (/** @type {string} */ reason) => new Error(`This is not a Node-RED export: ${reason}.`);
  let parsed;
  try {
    parsed = parse(text.trim());
  } catch {
    throw refusal("it is not JSON, or a part is missing. Copy all of it, from the first [ to the last ]");
  }
  const nodes = Array.isArray(parsed) ? parsed : (parsed?.flows ?? [parsed]);
  if (!Array.isArray(nodes) || !nodes.length) throw refusal("it has no nodes");
  const ids = new Set();
  for (const [i, node] of nodes.entries()) {
    const fault = faultOf(node) ?? (ids.has(node.id) && "has the id of an earlier one");
    if (fault) throw refusal(`node ${i + 1} ${fault}`);
    ids.add(node.id);
  }
  return nodes;
}

/**
 * The tabs, subflows and config nodes among imported nodes that the flows have already.
 * @param {Model} model
 * @param {FlowNode[]} imported
 */
export const alreadyIn = (model, imported) =>
  imported.filter(
    (node) => node.type !== "group" && !model.isDrawn(node) && model.byID.get(node.id)?.type === node.type,
  );

/**
 * Nodes but for those of some ids, and for what is inside these.
 * @param {FlowNode[]} nodes
 * @param {string[]} ids
 */
export const apartFrom = (nodes, ids) => nodes.filter((node) => !ids.includes(node.id) && !ids.includes(node.z ?? ""));

/**
 * Moves nodes down until none hides one of the tab in view.
 * @param {Model} model
 * @param {FlowNode[]} nodes
 */
function moveClear(model, nodes) {
  const others = model.visible();
  const hides = (/** @type {FlowNode} */ { x = NaN, y = NaN }) =>
    others.some((other) => Math.abs((other.x ?? 0) - x) < 100 && Math.abs((other.y ?? 0) - y) < 40);
  const placed = nodes.filter((node) => Number.isSafeInteger(Math.round(node.y ?? NaN)));
  while (placed.some(hides)) for (const node of placed) node.y = Number(node.y) + 60;
}

/**
 * Adds imported nodes. One whose id is taken gets another, except that config nodes and subflows are shared.
 * Call it inside Model.edit().
 * @param {Model} model
 * @param {FlowNode[]} imported
 */
export function insert(model, imported) {
  const shared = alreadyIn(model, imported).flatMap(({ id, type }) => (type === "tab" ? [] : [id]));
  const nodes = apartFrom(copy(imported), shared);
  const tabs = new Set(nodes.filter(isTab).map((tab) => tab.id));
  const loose = nodes.filter(
    (node) => (model.isDrawn(node) || node.z || node.type === "group") && !tabs.has(node.z ?? ""),
  );
  const arriving = new Set(nodes.map((node) => node.id));
  const taken = nodes.filter((node) => model.byID.has(node.id));
  for (const node of nodes) {
    node.wires &&= node.wires.map((ends) => ends.filter((id) => arriving.has(id)));
    if (!arriving.has(node.g)) delete node.g;
  }
  rename(nodes, new Map(taken.map((node) => [node.id, newID()])), configProperties);
  for (const node of loose) node.z = model.tab || undefined;
  const arranged = model.arranged(nodes);
  moveClear(model, loose);
  model.nodes.push(...arranged);
  model.selected = new Set(loose.filter((node) => model.isDrawn(node)).map((node) => node.id));
  if (!loose.length) model.tab = nodes.find((node) => node.type === "tab")?.id ?? model.tab;
}

/**
 * Nodes for export, with the config nodes and subflows that they need, and with their secrets masked.
 * @param {Model} model
 * @param {(node: FlowNode) => boolean} wanted
 */
export function extract(model, wanted) {
  const all = model.save(masked);
  const chosen = new Set(all.filter(wanted));
  for (const node of chosen) {
    const needs = [node.type.replace(/^subflow:/, ""), ...Object.values(node)];
    const isNeeded = (/** @type {FlowNode} */ other) =>
      (node.type === "subflow" && other.z === node.id) ||
      (needs.includes(other.id) &&
        other.id !== node.z &&
        other.id !== node.g &&
        other.type !== "tab" &&
        !model.isDrawn(other));
    for (const other of all.filter(isNeeded)) chosen.add(other);
  }
  return all.filter((node) => chosen.has(node));
}
