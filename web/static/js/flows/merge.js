// Merges two sets of changes to the same flows, node by node.

import { copy, dropReferences, removeNodes, same, wiresFrom } from "./format.js";

/** @import { FlowNode } from "./format.js" */
/** @typedef {"mine" | "theirs"} Side */

/**
 * A node as it was, and as each side has it. It is missing where it was deleted, or not yet added.
 * @typedef {{ id: string, base?: FlowNode, mine?: FlowNode, theirs?: FlowNode }} Versions
 */

/** @typedef {(conflict: Versions) => Side} Chooser */

/** @param {FlowNode} node */
const placeOf = ({ x, y, w, h }) => ({ x, y, w, h });

/**
 * All of a node but its place and its wires, which merge by themselves.
 * @param {FlowNode} node
 * @returns {Record<string, any>}
 */
export const settingsOf = (node) => ({ ...node, ...placeOf({ id: "", type: "" }), wires: undefined });

/**
 * Whether a node holds work that its deletion would undo. Having been moved or cut off is none.
 * @param {FlowNode} node
 * @param {FlowNode} [base]
 */
function wasEdited(node, base) {
  if (!base || !same(settingsOf(base), settingsOf(node))) return true;
  return wiresFrom(node).some(({ port, to }) => !base.wires?.[port]?.includes(to));
}

/**
 * The ids of the tab, subflow and config nodes that a node cannot do without, among other values.
 * @param {FlowNode} node
 */
const needsOf = (node) => [node.type.replace(/^subflow:/, ""), ...Object.values({ ...node, g: undefined })];

/**
 * Keeps each wire that a side has added, and drops each that a side has removed.
 * @param {string[][]} base
 * @param {string[][]} mine
 * @param {string[][]} theirs
 */
function mergeWires(base = [], mine = [], theirs = []) {
  return Array.from({ length: Math.max(mine.length, theirs.length) }, (_, port) => {
    const [old, own, other] = [base[port] ?? [], mine[port] ?? [], theirs[port] ?? []];
    return [...new Set([...other, ...own])].filter(
      (to) => !old.includes(to) || (own.includes(to) && other.includes(to)),
    );
  });
}

/**
 * Merges a node that both sides have.
 * @param {Versions & { mine: FlowNode, theirs: FlowNode }} versions
 * @param {Chooser} choose
 * @returns {FlowNode}
 */
function mergeNode(versions, choose) {
  const { base, mine, theirs } = versions;
  if (same(base, mine) || same(mine, theirs)) return theirs;
  if (same(base, theirs)) return mine;
  // Once the outputs mean something else, one side's wires do not fit the other's settings.
  const wiresFit = [mine, theirs].every((node) => same([node.outputs, node.rules], [base?.outputs, base?.rules]));
  const [old, own, other] = [base, mine, theirs].map(
    (node) => node && [settingsOf(node), wiresFit ? undefined : node.wires],
  );
  const side = same(old, own) || same(own, other) ? "theirs" : same(old, other) ? "mine" : choose(versions);
  const merged = { ...versions[side], ...placeOf(base && same(placeOf(base), placeOf(mine)) ? theirs : mine) };
  if (wiresFit && merged.wires) merged.wires = mergeWires(base?.wires, mine.wires, theirs.wires);
  return merged;
}

/**
 * Asks about each node that one side has deleted, and that the other has edited or newly relies on.
 * The answer for a tab or subflow holds for all that is in it.
 * @param {Versions[]} all
 * @param {Chooser} choose
 * @returns {Map<string, Side>}
 */
function settleDeletions(all, choose) {
  /** @param {Side} side */
  const wantedBy = (side) =>
    new Set(all.flatMap(({ base, [side]: node }) => (node && wasEdited(node, base) ? needsOf(node) : [])));
  const wanted = { mine: wantedBy("mine"), theirs: wantedBy("theirs") };
  const contested = all.filter(
    ({ id, base, mine, theirs }) => base && !mine !== !theirs && wanted[mine ? "mine" : "theirs"].has(id),
  );
  const outermost = contested.filter(({ base }) => !contested.some(({ id }) => id === base?.z));
  return new Map(outermost.map((versions) => [versions.id, choose(versions)]));
}

/**
 * Returns new flows with the changes that `mine` and `theirs` have each made to `base`.
 * @param {{ base: FlowNode[], mine: FlowNode[], theirs: FlowNode[] }} flows
 * @param {Chooser} choose decides where both have changed the same node
 */
export function merge(flows, choose) {
  if (same(flows.base, flows.mine)) return copy(flows.theirs);
  /** @type {Map<string, Versions>} */
  const byID = new Map();
  for (const side of /** @type {const} */ (["theirs", "mine", "base"]))
    for (const node of flows[side]) byID.set(node.id, { ...byID.get(node.id), id: node.id, [side]: node });
  const settled = settleDeletions([...byID.values()], choose);
  const merged = copy(
    [...byID.values()].flatMap((versions) => {
      const { id, base, mine, theirs } = versions;
      const side = settled.get(id) ?? settled.get((base ?? mine ?? theirs)?.z ?? "");
      if (side) return versions[side] ?? [];
      if (mine && theirs) return mergeNode({ ...versions, mine, theirs }, choose);
      return base ? [] : (mine ?? theirs ?? []);
    }),
  );
  const kept = new Set(merged.map(({ id }) => id));
  const gone = (/** @type {Iterable<string>} */ ids) => [...ids].filter((id) => !kept.has(id));
  dropReferences(merged, new Set(gone(byID.keys())));
  return removeNodes(merged, gone(settled.keys()));
}

/**
 * The nodes about which `merge` would ask.
 * @param {Parameters<typeof merge>[0]} flows
 */
export function conflictsOf(flows) {
  /** @type {Versions[]} */
  const conflicts = [];
  merge(flows, (versions) => {
    conflicts.push(versions);
    return "mine";
  });
  return conflicts;
}
