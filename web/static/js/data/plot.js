// A chart that answers to the pointer and the keyboard. It only ever names real readings, each with its own time.

import { fill, h, set, svg } from "../dom.js";
import { exactTime } from "../format.js";
import { layOut, titleHeight } from "./layout.js";
import { picture } from "./picture.js";

/** @import { Chart, Layout, Line } from "./layout.js" */
/** @typedef {{ x: number, y: number }} Point */
/** @typedef {{ line: Line, at: number }} Reading */

/** A reading further along the axis of time from the pointer, in pixels, is not the one pointed at. */
const reach = 20;

/**
 * @param {Line[]} lines
 * @param {Point} point
 * @param {number} within
 */
function nearest(lines, { x, y }, within) {
  /** @type {Reading | undefined} */
  let found;
  let least = Infinity;
  for (const line of lines) {
    for (const [at, lineX] of line.xs.entries()) {
      const distance = Math.hypot(lineX - x, line.ys[at] - y);
      if (Math.abs(lineX - x) <= within && distance < least) [found, least] = [{ line, at }, distance];
    }
  }
  return found;
}

/**
 * A reading, and those of the other lines that have the very same time.
 * @param {Reading} reading
 * @param {Line[]} lines
 * @param {string | undefined} zone
 */
function describe({ line, at }, lines, zone) {
  const [time, nanos] = [line.times[at], line.nanos[at]];
  const rows = lines.map((other) => {
    const own = other === line ? at : other.times.findIndex((t, i) => t === time && other.nanos[i] === nanos);
    if (own < 0 || (other !== line && other.colour === "all")) return null;
    const swatch = h("span", { class: "swatch", "data-colour": other.colour });
    const name = h("span", {}, other.name || other.column);
    return h("div", { class: other === line && "pointed" }, swatch, name, h("b", {}, other.values[own]));
  });
  return [h("time", {}, exactTime(time, zone, nanos)), ...rows];
}

/**
 * @param {(from: number, to: number) => void} zoom
 * @param {() => void} showAll
 */
export function plotter(zoom, showAll) {
  /** @type {{ chart: Chart, zone: string | undefined } | undefined} */
  let wanted;
  /** @type {Layout} */
  let layout;
  /** Where the pointer or the keyboard is. A redraw keeps it. @type {Point | undefined} */
  let place;
  /** @type {Reading | undefined} */
  let reading;
  /** Where a drag began. @type {number | undefined} */
  let anchor;
  const [band, ring] = [svg("rect", { class: "cursor", y: titleHeight }), svg("circle", { class: "ring" })];
  const [canvas, tip] = [h("div"), h("div", { class: "tip", role: "status", hidden: true })];
  const element = h(
    "div",
    {
      ...{
        class: "plot",
        tabindex: 0,
        role: "application",
        "aria-label": "Chart. The arrow keys go from reading to reading.",
      },
      ...{
        onpointermove,
        onpointerdown,
        onpointerup,
        onpointerleave,
        onpointercancel: leave,
        onblur: leave,
        onkeydown,
      },
      ondblclick: showAll,
    },
    canvas,
    tip,
  );
  const linesAt = (/** @type {Point} */ { y }) => layout.panels[Math.floor(y / layout.height)]?.lines ?? [];

  function redraw() {
    if (!wanted || !element.clientWidth || anchor !== undefined) return;
    if (element.clientWidth !== layout?.width) place = undefined;
    layout = layOut(wanted.chart, element.clientWidth);
    const drawn = picture(layout, wanted.zone ?? "UTC");
    drawn.append(set(band, { height: layout.bottom - titleHeight }), ring);
    fill(canvas, drawn);
    pointAt(place);
  }

  /**
   * @param {Point | undefined} point
   * @param {Reading} [chosen]
   */
  function pointAt(point, chosen) {
    place = point;
    reading = point && anchor === undefined ? (chosen ?? nearest(linesAt(point), point, reach)) : undefined;
    const [x, y] = reading
      ? [reading.line.xs[reading.at], reading.line.ys[reading.at]]
      : [point?.x ?? 0, point?.y ?? 0];
    set(band, { x: Math.min(x, anchor ?? x), width: point ? Math.max(1, Math.abs(x - (anchor ?? x))) : 0 });
    set(ring, { cx: x, cy: y, r: reading ? 5 : 0, "data-colour": reading?.line.colour });
    tip.hidden = !point || anchor !== undefined;
    if (!point || tip.hidden) return;
    fill(tip, reading ? describe(reading, linesAt(point), wanted?.zone) : "No reading here");
    const across =
      x > layout.width / 2 ? Math.max(0, x - tip.offsetWidth - 14) : Math.min(x + 14, layout.width - tip.offsetWidth);
    tip.style.translate = `${across}px ${Math.max(0, Math.min(y + 10, layout.bottom - tip.offsetHeight))}px`;
  }

  /** @param {PointerEvent} event */
  function pointOf(event) {
    const box = element.getBoundingClientRect();
    const x = Math.min(layout.left + layout.inner, Math.max(layout.left, event.clientX - box.left));
    return { x, y: Math.min(event.clientY - box.top, layout.bottom - 1) };
  }
  /** @param {PointerEvent} event */
  function onpointermove(event) {
    pointAt(pointOf(event));
  }
  /** @param {PointerEvent} event */
  function onpointerdown(event) {
    if (event.button !== 0) return;
    anchor = pointOf(event).x;
    element.setPointerCapture(event.pointerId);
  }
  /** @param {PointerEvent} event */
  function onpointerup(event) {
    place = pointOf(event);
    const [low, high] = [Math.min(place.x, anchor ?? place.x), Math.max(place.x, anchor ?? place.x)];
    anchor = undefined;
    if (high - low > 5) zoom(layout.timeAt(low), layout.timeAt(high));
    pointAt(place);
  }
  /** @param {PointerEvent} event */
  function onpointerleave(event) {
    if (event.pointerType !== "touch") leave(); // a finger that lifts leaves its reading shown
  }
  function leave() {
    anchor = undefined;
    pointAt(undefined);
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    if (event.key === "Escape") return leave();
    const along = { ArrowLeft: -1, ArrowRight: 1, PageUp: -20, PageDown: 20, Home: -Infinity, End: Infinity }[
      event.key
    ];
    const across = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if ((!along && !across) || event.altKey) return;
    event.preventDefault();
    const lines = layout.panels.flatMap((panel) => panel.lines);
    let { line, at } = reading ?? { line: lines[0], at: event.key === "Home" ? 0 : lines[0].xs.length - 1 };
    if (reading && along) at = Math.min(line.xs.length - 1, Math.max(0, at + along));
    if (reading && across) {
      const [x, next] = [line.xs[at], lines.at((lines.indexOf(line) + across) % lines.length) ?? line];
      at = next.xs.reduce((best, other, i) => (Math.abs(other - x) < Math.abs(next.xs[best] - x) ? i : best), 0);
      line = next;
    }
    pointAt({ x: line.xs[at], y: line.ys[at] }, { line, at });
  }

  new ResizeObserver(() => element.clientWidth !== layout?.width && requestAnimationFrame(redraw)).observe(element);
  return {
    element,
    /**
     * @param {Chart} chart
     * @param {string | undefined} zone
     */
    draw(chart, zone) {
      wanted = { chart, zone };
      redraw();
    },
  };
}
