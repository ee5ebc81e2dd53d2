// Node-RED's groups: a group lists its members in `nodes`, and each member names it in `g`. A member may be a group.
// The editor selects only nodes; a group counts as selected when all that is in it is.

import { newID } from "./format.js";

/** @import { FlowNode } from "./format.js" */
/** @import { Model } from "./model.js" */

/** A damaged file may have groups that hold each other. */
const maxDepth = 10;

/**
 * The groups that a node is in, from the inside out.
 * @param {Model} model
 * @param {FlowNode} node
 */
export function groupsAround(model, node) {
  const groups = [];
  for (let g = model.byID.get(node.g); g && groups.length < maxDepth; g = model.byID.get(g.g)) groups.push(g);
  return groups;
}

/**
 * The ids of the nodes in a group, and in the groups inside it.
 * @param {Model} model
 * @param {FlowNode} group
 */
export function membersOf(model, group) {
  return model.visible().flatMap((node) => (groupsAround(model, node).includes(group) ? [node.id] : []));
}

/**
 * The groups that are selected whole.
 * @param {Model} model
 */
export function selectedGroups(model) {
  const touched = new Set(model.selection().flatMap((node) => groupsAround(model, node)));
  return [...touched].filter((group) => membersOf(model, group).every((id) => model.selected.has(id)));
}

/**
 * The ids of the selected nodes and groups, which are copied and deleted together.
 * @param {Model} model
 */
export const selectionWithGroups = (model) => [...model.selected, ...selectedGroups(model).map((group) => group.id)];

/**
 * The selection with each whole group in the place of its members.
 * @param {Model} model
 */
export function outermost(model) {
  const groups = selectedGroups(model);
  return [...model.selection(), ...groups].filter((part) => !groups.some((group) => group.id === part.g));
}

/**
 * The group that is exactly the selection, if there is one.
 * @param {Model} model
 */
export function selectedGroup(model) {
  const parts = outermost(model);
  return parts.length === 1 && parts[0].type === "group" ? parts[0] : undefined;
}

// The functions below change the flows. Call them inside Model.edit().

/**
 * Puts nodes or groups in another group, or in none.
 * @param {Model} model
 * @param {FlowNode[]} parts
 * @param {FlowNode} [group]
 */
export function regroup(model, parts, group) {
  for (const part of parts) {
    const old = model.byID.get(part.g);
    if (old) old.nodes = (old.nodes ?? []).filter((/** @type {string} */ id) => id !== part.id);
    part.g = group?.id;
    if (group) group.nodes = [...(group.nodes ?? []), part.id];
  }
}

/**
 * Draws a group around the selection. It is inside the group that all of that was in.
 * @param {Model} model
 */
export function groupSelection(model) {
  const parts = outermost(model);
  if (!parts.length || selectedGroup(model)) return;
  const outer = parts.every((part) => part.g === parts[0].g) ? model.byID.get(parts[0].g) : undefined;
  /** @type {FlowNode} */
  const group = { id: newID(), type: "group", z: model.tab || undefined, name: "", style: { label: true } };
  regroup(model, [group], outer);
  regroup(model, parts, group);
  model.nodes.push(group);
  model.byID.set(group.id, group);
}

/**
 * Removes the selected group and keeps its members.
 * @param {Model} model
 */
export function ungroupSelection(model) {
  const group = selectedGroup(model);
  if (!group) return;
  const members = model.nodes.filter((node) => node.g === group.id);
  regroup(model, members, model.byID.get(group.g));
  model.remove([group.id]);
}
