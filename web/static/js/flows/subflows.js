// Turns part of a flow into a subflow.

import { newID, portType, wiresFrom, withPorts } from "./format.js";
import { snap } from "./geometry.js";
import { outermost, regroup, selectedGroups } from "./groups.js";

/** @import { Model, Wire } from "./model.js" */

/** How far the ports stand from the outermost nodes. */
const portDistance = 160;

/**
 * Divides wires by the output that they leave.
 * @param {Wire[]} wires
 */
function byOutput(wires) {
  /** @type {Map<string, Wire[]>} */
  const bundles = new Map();
  for (const wire of wires) {
    const output = `${wire.port} ${wire.from}`;
    bundles.set(output, [...(bundles.get(output) ?? []), wire]);
  }
  return [...bundles.values()];
}

/**
 * The nodes that a subflow's input leads to. It has only one, so every sender must be wired to the same nodes.
 * @param {Wire[][]} entering
 */
function entriesOf(entering) {
  const targets = entering.map((bundle) => bundle.map((wire) => wire.to).sort());
  if (targets.some((ids) => String(ids) !== String(targets[0]))) {
    throw new Error("A subflow has one input, but wires enter the selection at different nodes.");
  }
  return targets[0] ?? [];
}

/**
 * Moves the selection to a new subflow, and puts an instance in its place, wired so that messages go the same way.
 * Call it inside Model.edit().
 * @param {Model} model
 */
export function subflowOfSelection(model) {
  const nodes = model.selection();
  if (nodes.some((node) => node.type === portType)) throw new Error("A subflow's own ports cannot go into another.");
  const [wires, isInside] = [model.visible().flatMap(wiresFrom), (/** @type {string} */ id) => model.selected.has(id)];
  const entering = byOutput(wires.filter(({ from, to }) => !isInside(from) && isInside(to)));
  const leaving = byOutput(wires.filter(({ from, to }) => isInside(from) && !isInside(to)));
  const entries = entriesOf(entering);

  const xs = nodes.map((node) => node.x ?? 0);
  const [left, right, y] = [Math.min(...xs), Math.max(...xs), nodes[0].y ?? 0];
  const subflow = {
    id: newID(),
    type: "subflow",
    name: `Subflow ${model.nodes.filter((node) => node.type === "subflow").length + 1}`,
    in: entries.length ? [{ x: left - portDistance, y, wires: entries.map((id) => ({ id })) }] : [],
    out: leaving.map(([{ from, port }], i) => ({
      x: right + portDistance,
      y: y + 60 * i,
      wires: [{ id: from, port }],
    })),
  };
  const instance = {
    id: newID(),
    type: `subflow:${subflow.id}`,
    z: model.tab || undefined,
    x: snap((left + right) / 2),
    y,
    wires: leaving.map((bundle) => bundle.map((wire) => wire.to)),
  };
  for (const wire of [...entering, ...leaving].flat()) model.disconnect(wire);
  for (const [wire] of entering) model.connect({ ...wire, to: instance.id });

  const [moving, parts] = [[...nodes, ...selectedGroups(model)], outermost(model)];
  regroup(model, [instance], model.byID.get(parts[0].g));
  regroup(model, parts);
  for (const node of moving) node.z = subflow.id;
  model.nodes = [...model.nodes.filter((node) => !moving.includes(node)), instance, ...withPorts([subflow, ...moving])];
  model.selected = new Set([instance.id]);
}
