// What the keyboard does in the editor.

import { attempt } from "../widgets.js";
import { extract } from "./fragment.js";
import { around, boxOf, grid } from "./geometry.js";
import { selectionWithGroups } from "./groups.js";
import { importText } from "./transfer.js";

/** @import { Canvas } from "./canvas.js" */
/** @typedef {{ press: (id: string) => unknown, inspect: (focus: boolean) => void, remove: () => void, group: () => void, ungroup: () => void, deploy: () => void, search: () => void }} Commands */

export const shortcuts = [
  ["Arrows", "Select the next node that way"],
  ["Shift + arrows", "Move the selection"],
  ["Enter", "Edit the node and its wires"],
  ["Space", "Press an inject button"],
  ["Delete", "Remove the selection"],
  ["/", "Find a node to add"],
  ["Ctrl + Z, Y", "Undo, redo"],
  ["Ctrl + A, C, V", "Select all, copy, paste"],
  ["Ctrl + G", "Group; with Shift, ungroup"],
  ["Ctrl + S", "Deploy"],
  ["+  −  0", "Zoom in, out, to fit"],
  ["Shift + drag", "Select an area"],
];

/** @type {Record<string, [number, number]>} */
const arrows = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/**
 * Selects the nearest node in a direction, counting distance off the line double.
 * @param {Canvas} canvas
 * @param {[number, number]} direction
 */
function step(canvas, [dx, dy]) {
  const from = canvas.model.selection().at(-1);
  const ranked = [...canvas.nodes.values()].flatMap((shape) => {
    const [x, y] = [(shape.node.x ?? 0) - (from?.x ?? 0), (shape.node.y ?? 0) - (from?.y ?? 0)];
    const along = x * dx + y * dy;
    if (!from) return [{ shape, cost: x + y }];
    return along > 0 ? [{ shape, cost: along + 2 * Math.abs(x * dy + y * dx) }] : [];
  });
  const nearest = ranked.sort((a, b) => a.cost - b.cost)[0]?.shape;
  if (!nearest) return;
  canvas.model.select([nearest.node.id]);
  canvas.viewport.reveal(around([boxOf(nearest)], 50));
}

/**
 * @param {Canvas} canvas
 * @param {[number, number]} direction
 */
function nudge(canvas, [dx, dy]) {
  for (const node of canvas.model.selection())
    Object.assign(node, { x: (node.x ?? 0) + dx * grid, y: (node.y ?? 0) + dy * grid });
  canvas.model.edit(() => canvas.fitGroups());
}

/** @param {Canvas} canvas */
export function zoomToFit(canvas) {
  const box = canvas.bounds();
  if (box) canvas.viewport.fit(box);
}

/**
 * @param {Canvas} canvas
 * @param {Commands} commands
 * @param {KeyboardEvent} event
 * @returns {(() => unknown) | undefined}
 */
function commandFor(canvas, commands, event) {
  const { model, viewport } = canvas;
  const key =
    (event.ctrlKey || event.metaKey ? "Ctrl+" : "") + (event.key.length === 1 ? event.key.toLowerCase() : event.key);
  if (key === "Ctrl+s") return commands.deploy;
  if (key === "Escape") return () => (event.target === canvas.element ? model.select([]) : canvas.element.focus());
  if (event.target instanceof Element && event.target.matches("input, textarea, select")) return;
  /** @type {Record<string, () => unknown>} */
  const anywhere = {
    "Ctrl+z": () => (event.shiftKey ? model.redo() : model.undo()),
    "Ctrl+y": () => model.redo(),
    "/": commands.search,
  };
  if (event.target !== canvas.element) return anywhere[key];
  if (arrows[key]) return () => (event.shiftKey ? nudge : step)(canvas, arrows[key]);
  return {
    ...anywhere,
    "Ctrl+a": () => model.select([...canvas.nodes.keys()]),
    "Ctrl+g": event.shiftKey ? commands.ungroup : commands.group,
    Delete: commands.remove,
    Backspace: commands.remove,
    Enter: () => commands.inspect(true),
    " ": () => model.selection().forEach((node) => model.spec(node).button && commands.press(node.id)),
    "+": () => viewport.zoom(1.2),
    "=": () => viewport.zoom(1.2),
    "-": () => viewport.zoom(1 / 1.2),
    0: () => zoomToFit(canvas),
  }[key];
}

/**
 * @param {Canvas} canvas
 * @param {Commands} commands
 */
export function addKeys(canvas, commands) {
  const { model } = canvas;
  addEventListener("keydown", (event) => {
    const inView = canvas.element.clientWidth > 0 && !document.querySelector("dialog[open]");
    const command = inView && !event.altKey && event.key && commandFor(canvas, commands, event);
    if (!command) return;
    event.preventDefault();
    command();
  });
  /** @param {ClipboardEvent} event */
  function copy(event) {
    if (document.activeElement !== canvas.element || !model.selected.size) return;
    event.preventDefault();
    const ids = selectionWithGroups(model);
    event.clipboardData?.setData("text/plain", JSON.stringify(extract(model, (node) => ids.includes(node.id))));
    if (event.type === "cut") commands.remove();
  }
  document.addEventListener("copy", copy);
  document.addEventListener("cut", copy);
  document.addEventListener("paste", (event) => {
    if (document.activeElement !== canvas.element) return;
    void attempt(() => importText(model, event.clipboardData?.getData("text/plain") ?? ""));
  });
}
