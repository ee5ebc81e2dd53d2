// Sizes and places on the canvas. They follow Node-RED's, so that an imported flow keeps its layout.

import { portType } from "./format.js";
import { labelOf, outputsOf } from "./specs.js";

/** @import { FlowNode } from "./format.js" */
/** @import { Spec } from "./specs.js" */
/** @typedef {{ x: number, y: number }} Point */
/** @typedef {{ left: number, top: number, right: number, bottom: number }} Box */
/** @typedef {{ node: FlowNode, spec: Spec, label: string, width: number, height: number, outputs: number }} Shape */

export const grid = 10;

/** @param {number} n */
export const snap = (n) => Math.round(n / grid) * grid;

const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));
ruler.font = "13px system-ui, sans-serif";

/**
 * @param {FlowNode} node
 * @param {Spec} spec
 * @returns {Shape}
 */
export function shapeOf(node, spec) {
  const outputs = outputsOf(node, spec);
  if (node.type === "junction") return { node, spec, label: "", width: 22, height: 14, outputs };
  if (node.type === portType)
    return { node, spec, label: node.name.replace(/put/, ""), width: 56, height: 30, outputs };
  const height = Math.max(30, outputs * 15);
  const labelled = node.l ?? !["link in", "link out"].includes(node.type);
  const label = labelled ? labelOf(node, spec) : "";
  const width = labelled ? Math.max(100, 20 * Math.ceil((ruler.measureText(label).width + 48) / 20)) : 30;
  return { node, spec, label, width, height, outputs };
}

/**
 * Gives nodes that have no coordinates a place, in columns by their distance from a source.
 * Files that were written by hand often have none.
 * @param {FlowNode[]} nodes
 */
export function placeMissing(nodes) {
  const unplaced = nodes.filter((node) => typeof node.x !== "number" || typeof node.y !== "number");
  const feeders = (/** @type {FlowNode} */ node) =>
    nodes.filter((other) => other.z === node.z && other.wires?.flat().includes(node.id));
  const placed = new Set(nodes.filter((node) => !unplaced.includes(node)));
  while (unplaced.length) {
    const ready = unplaced.findIndex((node) => feeders(node).every((feeder) => placed.has(feeder)));
    const [node] = unplaced.splice(Math.max(ready, 0), 1);
    const before = feeders(node).filter((feeder) => placed.has(feeder));
    const x = Math.max(-100, ...before.map((feeder) => feeder.x ?? 0)) + 240;
    const inColumn = [...placed].filter((other) => other.z === node.z && Math.abs((other.x ?? 0) - x) < 200);
    const y = Math.max(before[0]?.y ?? 80, ...inColumn.map((other) => (other.y ?? 0) + 70));
    placed.add(Object.assign(node, { x, y }));
  }
}

/**
 * @param {Shape} shape
 * @returns {Box}
 */
export function boxOf({ node: { x = 0, y = 0 }, width, height }) {
  return { left: x - width / 2, top: y - height / 2, right: x + width / 2, bottom: y + height / 2 };
}

/**
 * @param {Box[]} boxes
 * @param {number} margin
 * @returns {Box}
 */
export function around(boxes, margin) {
  return {
    left: Math.min(...boxes.map((box) => box.left)) - margin,
    top: Math.min(...boxes.map((box) => box.top)) - margin,
    right: Math.max(...boxes.map((box) => box.right)) + margin,
    bottom: Math.max(...boxes.map((box) => box.bottom)) + margin,
  };
}

/**
 * How far below the node's centre an output is.
 * @param {Shape} shape
 * @param {number} port
 */
export const portOffset = (shape, port) => (port - (shape.outputs - 1) / 2) * 13;

/**
 * @param {Shape} shape
 * @param {number} port
 */
export const outputOf = (shape, port) => ({ x: boxOf(shape).right, y: (shape.node.y ?? 0) + portOffset(shape, port) });

/** @param {Shape} shape */
export const inputOf = (shape) => ({ x: boxOf(shape).left, y: shape.node.y ?? 0 });

/**
 * A wire leaves to the right and arrives from the left, also when it leads backwards.
 * @param {Point} from
 * @param {Point} to
 */
export function curve(from, to) {
  const ahead = to.x - from.x;
  const reach =
    ahead > 0 ? Math.min(80, Math.max(ahead / 2, Math.abs(to.y - from.y) / 3)) : Math.min(160, 60 - ahead / 3);
  const dip = ahead < 0 && Math.abs(to.y - from.y) < 30 ? 70 : 0;
  return `M${from.x} ${from.y}C${from.x + reach} ${from.y + dip} ${to.x - reach} ${to.y + dip} ${to.x} ${to.y}`;
}
