// What mouse, pen and fingers do on the canvas.

import { fill, set, svg } from "../dom.js";
import { rectangle } from "./canvas.js";
import { around, boxOf, curve, inputOf, outputOf, snap } from "./geometry.js";
import { membersOf } from "./groups.js";

/** @import { Canvas } from "./canvas.js" */
/** @import { Point } from "./geometry.js" */
/** @typedef {{ move?: (event: PointerEvent) => void, end?: (event: PointerEvent, moved: boolean) => void }} Gesture */
/** @typedef {{ press: (id: string) => unknown, inspect: () => void }} Actions */

/** A pointer that has gone less far than this, in pixels, has clicked. */
export const clickDistance = 4;

/**
 * @param {Point} a
 * @param {Point} b
 */
export const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

/**
 * @param {EventTarget | null} target
 * @param {string} selector
 */
const closest = (target, selector) =>
  /** @type {SVGElement | null} */ (target instanceof Element ? target.closest(selector) : null);

/**
 * @param {Canvas} canvas
 * @param {PointerEvent} down
 * @param {string[]} ids those of the node or the group under the pointer
 * @param {Actions} actions
 * @returns {Gesture}
 */
function moveNodes(canvas, down, ids, actions) {
  const { model, viewport } = canvas;
  const [adding, isSelected] = [
    down.shiftKey || down.ctrlKey || down.metaKey,
    ids.every((id) => model.selected.has(id)),
  ];
  if (adding)
    model.select(isSelected ? [...model.selected].filter((id) => !ids.includes(id)) : [...model.selected, ...ids]);
  else if (!isSelected) model.select(ids);
  const start = viewport.toWorld(down);
  const origins = model.selection().map((node) => ({ node, x: node.x ?? 0, y: node.y ?? 0 }));
  const held = origins.find(({ node }) => node.id === ids[0]) ?? { x: 0, y: 0 };
  /** @type {((by: Point) => void) | undefined} */
  let show;
  return {
    move(event) {
      const now = viewport.toWorld(event);
      const by = { x: snap(held.x + now.x - start.x) - held.x, y: snap(held.y + now.y - start.y) - held.y };
      for (const { node, x, y } of origins) Object.assign(node, { x: x + by.x, y: y + by.y });
      show ??= canvas.lift();
      show(by);
    },
    end(_, moved) {
      if (moved) return model.edit(() => canvas.fitGroups());
      if (adding) return;
      model.select(ids);
      actions.inspect();
    },
  };
}

/**
 * A wire may be pulled from either end, and dropped anywhere on the other node.
 * @param {Canvas} canvas
 * @param {string} id
 * @param {string} port an output's number, or "in"
 * @returns {Gesture}
 */
function pullWire(canvas, id, port) {
  const [shape, path] = [canvas.nodes.get(id), svg("path", { class: "pulled" })];
  fill(canvas.overlay, path);
  return {
    move(event) {
      const at = canvas.viewport.toWorld(event);
      if (shape) set(path, { d: port === "in" ? curve(at, inputOf(shape)) : curve(outputOf(shape, +port), at) });
    },
    end(event) {
      const under = document.elementFromPoint(event.x, event.y);
      const other = canvas.nodes.get(closest(under, ".node")?.dataset.id ?? "");
      if (!other || (port === "in" ? other.outputs : other.spec.inputs) === 0) return;
      const output = Number(closest(under, ".port")?.dataset.port) || 0;
      const wire =
        port === "in" ? { from: other.node.id, port: output, to: id } : { from: id, port: +port, to: other.node.id };
      canvas.model.edit(() => canvas.model.connect(wire));
    },
  };
}

/**
 * @param {Canvas} canvas
 * @param {PointerEvent} down
 * @returns {Gesture}
 */
function lasso(canvas, down) {
  const frame = svg("rect", { class: "lasso" });
  const corner = (/** @type {Point} */ screen) => {
    const { x, y } = canvas.viewport.toWorld(screen);
    return { left: x, right: x, top: y, bottom: y };
  };
  const start = corner(down);
  fill(canvas.overlay, frame);
  return {
    move: (event) => set(frame, rectangle(around([start, corner(event)], 0))),
    end(event) {
      const area = around([start, corner(event)], 0);
      const caught = [...canvas.nodes.values()].filter((shape) => {
        const box = boxOf(shape);
        return box.right > area.left && box.left < area.right && box.bottom > area.top && box.top < area.bottom;
      });
      canvas.model.select(caught.map((shape) => shape.node.id));
    },
  };
}

/**
 * @param {Canvas} canvas
 * @param {Point} down
 * @returns {Gesture}
 */
function pan(canvas, down) {
  let last = down;
  return {
    move(event) {
      canvas.viewport.pan(event.x - last.x, event.y - last.y);
      last = event;
    },
    end: (_, moved) => moved || canvas.model.select([]),
  };
}

/**
 * @param {Canvas} canvas
 * @param {PointerEvent[]} fingers
 * @returns {Gesture}
 */
function pinch(canvas, fingers) {
  return {
    move(event) {
      const moving = +(event.pointerId === fingers[1].pointerId);
      const still = fingers[1 - moving];
      canvas.viewport.zoom(distance(event, still) / Math.max(1, distance(fingers[moving], still)), still);
      fingers[moving] = event;
    },
  };
}

/**
 * @param {Canvas} canvas
 * @param {PointerEvent} down
 * @param {Actions} actions
 * @returns {Gesture}
 */
function gestureAt(canvas, down, actions) {
  const id = closest(down.target, ".node")?.dataset.id;
  const port = closest(down.target, ".port")?.dataset.port;
  const wire = canvas.wires[Number(closest(down.target, ".wire")?.dataset.wire)];
  if (down.button === 1) return pan(canvas, down);
  if (id && closest(down.target, ".press")) return { end: (_, moved) => moved || actions.press(id) };
  if (id && port) return pullWire(canvas, id, port);
  if (id) return moveNodes(canvas, down, [id], actions);
  const group = canvas.model.byID.get(closest(down.target, ".group")?.dataset.id ?? "");
  if (group) return moveNodes(canvas, down, membersOf(canvas.model, group), actions);
  if (wire) return { end: () => canvas.model.select([], { from: wire.from, port: wire.port, to: wire.to }) };
  return down.shiftKey ? lasso(canvas, down) : pan(canvas, down);
}

/**
 * @param {Canvas} canvas
 * @param {Actions} actions
 */
export function addGestures(canvas, actions) {
  /** @type {{ gesture: Gesture, down: PointerEvent, last: PointerEvent, moved: boolean } | undefined} */
  let current;

  /** @param {PointerEvent} down */
  function onpointerdown(down) {
    if (down.button > 1) return;
    const first = current?.last;
    if (current?.moved) current.gesture.end?.(current.last, true);
    canvas.element.setPointerCapture(down.pointerId);
    const gesture = first ? pinch(canvas, [first, down]) : gestureAt(canvas, down, actions);
    current = { gesture, down, last: down, moved: false };
  }
  /** @param {PointerEvent} event */
  function onpointermove(event) {
    if (!current) return;
    current.last = event;
    current.moved ||= distance(event, current.down) > clickDistance;
    if (current.moved) current.gesture.move?.(event);
  }
  /** @param {PointerEvent} event */
  function onpointerup(event) {
    const ended = current;
    current = undefined;
    fill(canvas.overlay);
    ended?.gesture.end?.(event, ended.moved);
  }
  /** @param {WheelEvent} event */
  function onwheel(event) {
    event.preventDefault();
    const unit = event.deltaMode ? 16 : 1;
    if (event.ctrlKey || event.metaKey)
      canvas.viewport.zoom(Math.exp(Math.max(-25, Math.min(25, -event.deltaY * unit)) / 150), event);
    else canvas.viewport.pan(-event.deltaX * unit, -event.deltaY * unit);
  }
  set(canvas.element, { onpointerdown, onpointermove, onpointerup, onpointercancel: onpointerup, onwheel });
}
