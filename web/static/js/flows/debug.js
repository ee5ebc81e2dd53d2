// The debug panel: what debug nodes show, and nodes' warnings and errors. The server has sampled and cut them.

import { fill, h, set } from "../dom.js";
import { stamp } from "../format.js";
import { onLive } from "../live.js";
import { button } from "../widgets.js";
import { parse } from "./format.js";

/** @import { DebugEntry } from "../live.js" */

const kept = 200;

/**
 * Gives each field of an object a line. Other text, and JSON that the server has cut short, stays as it is.
 * @param {string} text
 */
function laidOut(text) {
  try {
    return /^\[?\{/.test(text) ? JSON.stringify(parse(text), null, 1) : text;
  } catch {
    return text;
  }
}

/**
 * @param {DebugEntry} entry
 * @param {(id: string) => void} reveal
 */
function line({ time, node, name, level, topic, text }, reveal) {
  const origin = button(name, () => reveal(node), { class: "link" });
  const body = h("pre", { tabindex: 0 }, laidOut(text));
  const head = h("div", { class: "row spread" }, origin, h("time", {}, stamp(Date.parse(time)).slice(11, 19)));
  return h("li", { "data-level": level }, head, topic ? h("small", {}, topic) : null, body);
}

/** @param {(id: string) => void} reveal */
export function debugPanel(reveal) {
  const list = h("ol", { class: "debug-lines" });
  let paused = false;
  const pause = button("Pause", () => set(pause, { "aria-pressed": String((paused = !paused)) }), {
    class: "chip",
    "aria-pressed": "false",
  });
  onLive((live) => {
    if (paused) return;
    list.prepend(...live.debug.toReversed().map((entry) => line(entry, reveal)));
    while (list.children.length > kept) list.lastElementChild?.remove();
  });
  const tools = h(
    "header",
    {},
    h("span", { class: "muted" }, "Newest first"),
    pause,
    button("Clear", () => fill(list), { class: "chip" }),
  );
  const hint = h(
    "p",
    { class: "empty" },
    "Nothing yet. Wire a debug node to see messages here; warnings and errors appear too.",
  );
  return h("div", { class: "debug" }, tools, list, hint);
}
