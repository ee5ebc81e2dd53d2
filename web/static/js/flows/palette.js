// The node types, to be dragged onto the canvas or added with a click.

import { fill, h, redrawer } from "../dom.js";
import { icon, nodeIcon } from "../icons.js";
import { around, boxOf, snap } from "./geometry.js";
import { clickDistance, distance } from "./gestures.js";
import { specs, subflowSpec } from "./specs.js";

/** @import { Canvas } from "./canvas.js" */
/** @import { Point } from "./geometry.js" */
/** @import { Spec } from "./specs.js" */

const order = ["storage", "network", "common", "function", "parser", "sequence"];

/**
 * Adds a node after the selected one and wires it, or else in a free place in view.
 * @param {Canvas} canvas
 * @param {Spec} spec
 */
function addNext(canvas, spec) {
  const { model, viewport } = canvas;
  const selected = model.selected.size === 1 ? canvas.nodes.get([...model.selected][0]) : undefined;
  const before = selected?.outputs && spec.inputs ? selected : undefined;
  const centre = viewport.toWorld(viewport.centre());
  const place = before
    ? { x: snap(boxOf(before).right + 120), y: before.node.y ?? 0 }
    : { x: snap(centre.x - 200), y: snap(centre.y - 100) };
  const crowds = (/** @type {Partial<Point>} */ { x = 0, y = 0 }) =>
    Math.abs(x - place.x) < 140 && Math.abs(y - place.y) < 50;
  while (model.visible().some(crowds)) place.y += 60;
  model.edit(() => {
    const node = model.add(spec, place);
    if (before) model.connect({ from: before.node.id, port: 0, to: node.id });
  });
  viewport.reveal(around([{ left: place.x, right: place.x, top: place.y, bottom: place.y }], 100));
}

/**
 * @param {Canvas} canvas
 * @param {Spec} spec
 * @param {() => void} added
 */
function item(canvas, spec, added) {
  /** @type {Point | undefined} */
  let down;
  let dragged = false;
  const face = () => [icon(nodeIcon(spec)), spec.title ?? spec.type];
  const ghost = h("div", { class: "piece ghost", "data-category": spec.category }, face());
  const summary = spec.help.split("\n")[0].replaceAll(/[`*]/g, "");
  const handlers = { onpointerdown, onpointermove, onpointerup, onpointercancel: release, onclick };
  const element = h(
    "button",
    { class: "piece", "data-category": spec.category, "data-type": spec.type, title: summary, ...handlers },
    face(),
  );

  /** @param {PointerEvent} event */
  function onpointerdown(event) {
    [down, dragged] = [event, false];
    element.setPointerCapture(event.pointerId);
  }
  /** @param {PointerEvent} event */
  function onpointermove(event) {
    if (!down || (!dragged && distance(event, down) <= clickDistance)) return;
    if (!dragged) document.body.append(ghost);
    dragged = true;
    ghost.style.translate = `${event.x - 60}px ${event.y - 15}px`;
  }
  function release() {
    down = undefined;
    ghost.remove();
  }
  /** @param {PointerEvent} event */
  function onpointerup(event) {
    release();
    if (!dragged || !canvas.element.contains(document.elementFromPoint(event.x, event.y))) return;
    const { x, y } = canvas.viewport.toWorld(event);
    canvas.model.edit(() => canvas.model.add(spec, { x: snap(x), y: snap(y) }));
    added();
  }
  /** @param {MouseEvent} event */
  function onclick(event) {
    if (dragged && event.detail > 0) return;
    addNext(canvas, spec);
    added();
  }
  return element;
}

/**
 * @param {Canvas} canvas
 * @param {() => void} added
 */
export function palette(canvas, added) {
  const list = h("div", { class: "pieces" });
  const search = h("input", {
    type: "search",
    placeholder: "Find a node",
    "aria-label": "Find a node",
    oninput: update,
    onkeydown,
  });
  const draw = redrawer(list, (/** @type {Spec[]} */ matches) => {
    const categories = [...new Set([...order, ...matches.map((spec) => spec.category)])];
    const sections = categories.flatMap((category) => {
      const members = matches.filter((spec) => spec.category === category);
      return members.length ? [h("h3", {}, category), ...members.map((spec) => item(canvas, spec, added))] : [];
    });
    return sections.length ? sections : h("p", { class: "muted" }, "No node has that name.");
  });

  function update() {
    const { nodes, tab } = canvas.model;
    const subflows = nodes.filter((node) => node.type === "subflow" && node.id !== tab).map(subflowSpec);
    const words = search.value.trim().toLowerCase();
    const offered = (/** @type {Spec} */ spec) =>
      spec.category !== "config" && (spec.title ?? spec.type).toLowerCase().includes(words);
    draw([...specs.values(), ...subflows].filter(offered));
  }
  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    if (event.key !== "Enter") return;
    event.preventDefault();
    const pieces = [...list.querySelectorAll("button")];
    (
      pieces.find((piece) => piece.textContent?.toLowerCase() === search.value.trim().toLowerCase()) ?? pieces[0]
    )?.click();
    search.value = "";
    update();
  }
  canvas.model.listen((change) => (change === "edit" || change === "merge") && update());
  return { element: fill(h("aside", { class: "palette", "aria-label": "Palette" }), search, list), search };
}
