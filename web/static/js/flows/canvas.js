// Draws the tab in view. An edit redraws it; a drag and a poll touch only what they change.

import { fill, set, setText, svg } from "../dom.js";
import { rate } from "../format.js";
import { iconPath, nodeIcon } from "../icons.js";
import { onLive } from "../live.js";
import { portType, wiresFrom } from "./format.js";
import { around, boxOf, curve, inputOf, outputOf, portOffset, shapeOf } from "./geometry.js";
import { groupsAround, selectedGroups } from "./groups.js";
import { changesFlows } from "./model.js";
import { Viewport } from "./viewport.js";

/** @import { FlowNode } from "./format.js" */
/** @import { Box, Point, Shape } from "./geometry.js" */
/** @import { Model, Wire } from "./model.js" */
/** @import { Listener } from "../live.js" */

/** @param {Box} box */
export const rectangle = ({ left, top, right, bottom }) => ({
  x: left,
  y: top,
  width: right - left,
  height: bottom - top,
});

/**
 * A port is drawn small, inside a circle that a finger can hit.
 * @param {number} x
 * @param {number} y
 * @param {number | "in"} port
 * @param {number} reach
 */
const drawPort = (x, y, port, reach) =>
  svg(
    "g",
    { class: "port", "data-port": port },
    svg("circle", { class: "reach", cx: x, cy: y, r: reach }),
    svg("circle", { cx: x, cy: y, r: 4 }),
  );

/** @param {Shape} shape */
function drawNode(shape) {
  const { node, spec, label, width, height, outputs } = shape;
  const [left, top] = [-width / 2, -height / 2];
  const hasGlyph = width >= 30 && node.type !== portType;
  const reach = outputs > 1 || width < 40 ? 7 : 13;
  const status = svg(
    "g",
    { class: "status live", transform: `translate(${left + 6} ${12 - top})` },
    svg("circle", { r: 3.5 }),
    svg("text", { x: 9, y: 4 }),
  );
  const speed = svg("text", { class: "rate live", x: -left - 2, y: top - 5 });
  const flag = svg(
    "g",
    { class: "flag", transform: `translate(${left + 2} ${top})` },
    svg("title"),
    svg("circle", { r: 7 }),
    svg("text", { y: 4 }, "!"),
  );
  const press = () =>
    svg(
      "g",
      { class: "press", transform: `translate(${left - 26} -11)` },
      svg("title", {}, "Inject"),
      svg("rect", { width: 30, height: 22, rx: 5 }),
      svg("path", { d: "M10 6l8 5-8 5z" }),
    );
  const element = svg(
    "g",
    {
      class: "node",
      id: `node-${node.id}`,
      "data-id": node.id,
      "data-category": spec.category,
      "data-type": node.type,
      role: "option",
      "aria-label": label || node.type,
      "data-off": node.d === true,
    },
    spec.button && press(),
    svg("rect", { class: "body", x: left, y: top, width, height, rx: 7 }),
    hasGlyph &&
      svg("path", {
        class: "glyph",
        d: iconPath(nodeIcon(spec)),
        transform: `translate(${left + (label ? 10 : 7)} -8)`,
      }),
    svg("text", { class: "label", x: left + (hasGlyph ? 33 : 10), y: 4.5 }, label),
    spec.inputs > 0 && drawPort(left, 0, "in", reach),
    Array.from({ length: outputs }, (_, port) => drawPort(-left, portOffset(shape, port), port, reach)),
    [status, speed, flag],
  );
  return { ...shape, element, status, speed, flag };
}

export class Canvas {
  /** @type {Map<string, ReturnType<typeof drawNode>>} */
  nodes = new Map();
  /** @type {(Wire & { element: SVGGElement })[]} */
  wires = [];
  /** @type {{ group: FlowNode, element: SVGGElement }[]} */
  #groups = [];
  /** @type {Parameters<Listener> | undefined} */
  #live;

  /** What a gesture shows while it lasts. */
  overlay = svg("g", { class: "overlay" });
  #drawing = svg("g");
  #lifted = svg("svg", { class: "canvas lifted", "aria-hidden": "true" });
  element = svg("svg", {
    class: "canvas",
    tabindex: 0,
    role: "listbox",
    "aria-label": "Nodes",
    "aria-multiselectable": "true",
  });
  viewport = new Viewport(this.element, [this.#drawing, this.overlay]);

  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    model.listen((change) => {
      if (changesFlows(change)) this.#draw();
      this.#mark();
    });
    onLive((...live) => {
      this.#live = live;
      this.#showLive();
    });
  }

  #draw() {
    const visible = this.model.visible();
    this.nodes = new Map(visible.map((node) => [node.id, drawNode(shapeOf(node, this.model.spec(node)))]));
    this.wires = visible
      .flatMap(wiresFrom)
      .filter((wire) => this.nodes.has(wire.to))
      .map((wire, i) => ({
        ...wire,
        element: svg("g", { class: "wire", "data-wire": i }, svg("path", { class: "reach" }), svg("path")),
      }));
    this.#groups = this.model.nodes
      .filter((node) => node.type === "group" && this.model.tabOf(node) === this.model.tab)
      .map((group) => ({
        group,
        element: svg(
          "g",
          { class: "group", "data-id": group.id },
          svg("rect", { rx: 10 }),
          svg("text", {}, group.name),
          svg("rect", { class: "reach" }),
        ),
      }));
    const parts = [...this.#groups, ...this.wires, ...this.nodes.values()];
    fill(
      this.#drawing,
      parts.map((part) => part.element),
    );
    this.#lifted.remove();
    this.#place(this.nodes.values(), this.wires);
    this.viewport.show(this.model.tab, () => this.bounds());
    this.#showLive();
  }

  /**
   * Puts the selection on a layer that the browser can move without painting it again, until the next edit.
   * @returns {(by: Point) => void} shows that its nodes' coordinates have changed by so much in all
   */
  lift() {
    const { selected } = this.model;
    const ends = (/** @type {Wire} */ { from, to }) => +selected.has(from) + +selected.has(to);
    const [stretched, carried] = [1, 2].map((count) => this.wires.filter((wire) => ends(wire) === count));
    const nodes = [...this.nodes.values()].filter(({ node }) => selected.has(node.id));
    const world = svg(
      "g",
      {},
      [...carried, ...nodes].map((part) => part.element),
    );
    this.element.after(fill(this.#lifted, world));
    return ({ x, y }) => {
      const { transform, scale } = this.viewport;
      if (world.getAttribute("transform") !== transform) set(world, { transform });
      this.#lifted.style.translate = `${x * scale}px ${y * scale}px`;
      this.#place([], stretched);
    };
  }

  /**
   * Moves nodes and wires, and all groups, to their coordinates.
   * @param {Iterable<{ node: FlowNode, element: Element }>} nodes
   * @param {Canvas["wires"]} wires
   */
  #place(nodes, wires) {
    for (const { node, element } of nodes) element.setAttribute("transform", `translate(${node.x} ${node.y})`);
    for (const { from, port, to, element } of wires) {
      const [source, target] = [this.nodes.get(from), this.nodes.get(to)];
      if (!source || !target) continue;
      for (const path of element.children) path.setAttribute("d", curve(outputOf(source, port), inputOf(target)));
    }
    for (const { group, element } of this.#groups) {
      const box = this.groupBox(group);
      for (const frame of element.querySelectorAll("rect")) set(frame, rectangle(box));
      set(element.children[1], { x: box.left + 10, y: box.top + 16 });
    }
  }

  /**
   * The frame around a group's members.
   * @param {FlowNode} group
   * @returns {Box}
   */
  groupBox(group, depth = 0) {
    const boxes = (depth < 10 && Array.isArray(group.nodes) ? group.nodes : []).flatMap((/** @type {string} */ id) => {
      const [drawn, member] = [this.nodes.get(id), this.model.byID.get(id)];
      return drawn ? [boxOf(drawn)] : member?.type === "group" ? [this.groupBox(member, depth + 1)] : [];
    });
    const { x = 0, y = 0, w = 0, h = 0 } = group;
    if (!boxes.length) return { left: x, top: y, right: x + w, bottom: y + h };
    const box = around(boxes, 24);
    return { ...box, top: box.top - (group.name ? 14 : 0) };
  }

  /** Gives the groups around the selection the size that they are drawn in, for Node-RED's sake. */
  fitGroups() {
    for (const group of new Set(this.model.selection().flatMap((node) => groupsAround(this.model, node)))) {
      const { x, y, width, height } = rectangle(this.groupBox(group));
      Object.assign(group, { x, y, w: width, h: height });
    }
  }

  /** The box around all nodes, if there are any. */
  bounds() {
    return this.nodes.size ? around([...this.nodes.values()].map(boxOf), 50) : undefined;
  }

  /** Shows the selection and the findings. */
  #mark() {
    const { selected, wire, findings } = this.model;
    for (const [id, { element, flag }] of this.nodes) {
      const own = findings.filter((finding) => finding.node === id);
      const level = own.some((finding) => finding.severity === "error") ? "error" : own.length > 0 && "warning";
      set(element, { "aria-selected": String(selected.has(id)), "data-finding": level });
      setText(flag.children[0], own.map((finding) => finding.message).join("\n"));
    }
    for (const { from, port, to, element } of this.wires) {
      element.classList.toggle("selected", wire?.from === from && wire.port === port && wire.to === to);
    }
    const whole = selectedGroups(this.model);
    for (const { group, element } of this.#groups) element.classList.toggle("selected", whole.includes(group));
    set(this.element, { "aria-activedescendant": selected.size > 0 && `node-${[...selected].at(-1)}` });
  }

  #showLive() {
    if (!this.#live) return;
    const [live, perSecond] = this.#live;
    /** @type {Set<string>} */
    const active = new Set();
    for (const [id, { element, status, speed, width }] of this.nodes) {
      const error = live.errors[id]?.current ? live.errors[id] : undefined;
      const failure = error && {
        fill: "red",
        shape: "ring",
        text: `${error.line ? `line ${error.line}: ` : ""}${error.text}`,
      };
      const { fill: colour, shape, text = "" } = failure ?? live.nodes[id] ?? {};
      element.toggleAttribute("data-failing", Boolean(error));
      const room = Math.floor(width / 6) + 6;
      if (status.dataset.fill !== colour || status.dataset.shape !== shape)
        set(status, { "data-fill": colour, "data-shape": shape });
      setText(status.children[1], text.length > room ? `${text.slice(0, room - 1)}…` : text);
      const messages = perSecond((poll) => poll.nodes[id]?.messages);
      setText(speed, messages > 0 ? `${rate(messages)}/s` : "");
      if (messages > 0) active.add(id);
    }
    for (const { from, to, element } of this.wires)
      element.classList.toggle("active", active.has(from) && active.has(to));
  }
}
