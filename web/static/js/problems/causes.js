// What was set aside, by target and cause.

import { addressOf } from "../address.js";
import { get, latest, post } from "../api.js";
import { h, redrawer, set } from "../dom.js";
import { bytes, count, localZone, plural, stamp, timeRange } from "../format.js";
import { icon } from "../icons.js";
import { poll } from "../live.js";
import { attempt, button, card, iconButton } from "../widgets.js";
import { discard, retry } from "./actions.js";
import { adviceFor } from "./remedies.js";
import { nodeLink } from "./status.js";

/** @import { Batch } from "./actions.js" */
/** @typedef {{ id: string, time: number, reason: string, topic: string, text: string }} Rejection */

/**
 * @typedef {object} Cause
 * @property {string} cause its id
 * @property {number} count
 * @property {string} reason
 * @property {import("./remedies.js").Kind} kind
 * @property {string} [field]
 * @property {string} [target]
 * @property {string} [node] where messages failed that had no target yet
 * @property {number} bytes
 * @property {string} [oldest]
 * @property {string} [newest]
 * @property {number} [dropped]
 * @property {Rejection} [example] the newest; there is none where all were dropped
 */

/** @typedef {{ causes: Cause[], matching: number, all: number, count: number, newest?: string }} Causes */
/** @typedef {(action: () => Promise<unknown>, key: string) => Promise<void>} Act runs an action, and shows what is left */

const pageSize = 30;

/**
 * @param {Batch} batch
 * @param {string} key
 * @param {Act} act
 */
const actionsFor = (batch, key, act) => [
  button("Retry…", () => act(() => retry(batch), key), { name: "retry" }),
  iconButton("trash", "Discard", () => act(() => discard(batch), key)),
];

/**
 * @param {Cause} cause
 * @param {Rejection} rejection
 * @param {Act} act
 */
function rejectionLine(cause, { id, time, reason, topic, text }, act) {
  const batch = { chosen: { id }, count: 1, causes: [{ ...cause, count: 1 }] };
  const facts = [stamp(time).slice(0, 19), topic, reason].filter(Boolean).join(" · ");
  return h(
    "li",
    { "data-key": id },
    h("div", { class: "stack tight" }, h("pre", {}, text), h("small", {}, facts)),
    h("div", { class: "row" }, actionsFor(batch, cause.cause, act)),
  );
}

/**
 * @param {Cause} cause
 * @param {Rejection[] | undefined} listed its newest rejections, if they are unfolded
 * @param {Act} act
 * @param {() => unknown} toggle
 */
function causeLine(cause, listed, act, toggle) {
  const { cause: id, count: rows, field, example, dropped, oldest, newest } = cause;
  const batch = { chosen: { cause: id, through: example?.id }, count: rows, causes: [cause] };
  const times = oldest && newest && `${timeRange(Date.parse(oldest), Date.parse(newest))}, ${localZone}`;
  const dismiss = () => act(() => post("rejected/dismiss", { cause: id }), id);
  const about = h(
    "div",
    { class: "stack tight" },
    h("b", {}, field && h("code", {}, field), " ", example?.reason ?? cause.reason),
    example && h("pre", { class: "example" }, example.text),
    example && h("p", {}, adviceFor(cause)),
    example && h("small", {}, [times, bytes(cause.bytes), example.topic].filter(Boolean).join(" · ")),
    dropped
      ? h(
          "p",
          { class: "row error" },
          `${count(dropped)} older ${dropped === 1 ? "one was" : "ones were"} dropped for lack of room.`,
          button("Dismiss", dismiss, { class: "link", name: "dismiss" }),
        )
      : null,
  );
  const unfold = button(listed ? "Hide rows" : "Show rows", toggle, {
    class: "quiet",
    name: "rows",
    "aria-expanded": String(!!listed),
  });
  return h(
    "li",
    { "data-key": id, tabindex: -1 },
    h("span", { class: "tally" }, count(rows)),
    about,
    example && h("div", { class: "row" }, unfold, actionsFor(batch, id, act)),
    listed && h("ol", { class: "rejections" }, ...listed.map((rejection) => rejectionLine(cause, rejection, act))),
    listed &&
      rows > listed.length &&
      h("small", { class: "rest" }, `These are the newest ${listed.length} of ${count(rows)}.`),
  );
}

/** @param {Cause} cause */
function placeOf({ target, node }) {
  if (target?.includes("{")) return target; // a name with placeholders is no one dataset
  if (target) return h("a", { href: addressOf("data", target) }, target);
  return node ? ["Before any file, at ", nodeLink(node, "this node")] : "Elsewhere";
}

/** @param {() => Promise<unknown>} acted is called after a retry or a discard */
export function causesCard(acted) {
  /** @type {Causes} */
  let found;
  /** @type {{ cause: string, listed: Rejection[] } | undefined} */
  let unfolded;
  let most = pageSize;
  const ask = latest();
  const [body, tools] = [h("div", { class: "live" }), h("div", { class: "row" })];
  const search = h("input", {
    type: "search",
    placeholder: "Search causes",
    "aria-label": "Search causes",
    hidden: true,
  });
  set(search, { oninput: () => attempt(refresh) });

  /** @type {Act} */
  async function act(action, key) {
    try {
      await action();
    } finally {
      await Promise.allSettled([refresh(), poll(), acted()]); // one that fails or is cancelled is made up by the next
      // The button that was pressed may be gone. The focus goes to what it belonged to, and never to another's button.
      const own = [...body.querySelectorAll("li")].find((line) => line.dataset.key === key) ?? body;
      if (!document.activeElement?.matches("button, input, a"))
        set(own, { tabindex: -1 }).focus({ preventScroll: true });
    }
  }
  /** @param {string} cause */
  function toggle(cause) {
    unfolded = unfolded?.cause === cause ? undefined : { cause, listed: [] };
    return refresh();
  }
  function showMore() {
    most += pageSize;
    draw();
  }

  const drawBody = redrawer(body, () => {
    if (!found.matching)
      return h("p", { class: "empty" }, found.all ? "No cause has that in it." : "No rows are set aside.");
    const shown = found.causes.slice(0, most);
    const groups = [...Map.groupBy(shown, ({ target, node }) => JSON.stringify([target, node])).values()];
    const line = (/** @type {Cause} */ cause) =>
      causeLine(cause, unfolded?.cause === cause.cause ? unfolded.listed : undefined, act, () => toggle(cause.cause));
    const rest = plural(found.matching - shown.length, "more cause");
    return [
      ...groups.map((group) => [
        h("h3", {}, icon("file"), h("span", {}, placeOf(group[0]))),
        h("ol", { class: "causes" }, group.map(line)),
      ]),
      found.matching > shown.length &&
        h(
          "footer",
          { class: "pad" },
          most < found.causes.length ? button(rest, showMore, { name: "more" }) : `Search to see ${rest}.`,
        ),
    ];
  });

  const drawTools = redrawer(tools, () => {
    const batch = { chosen: { through: found.newest }, count: found.count, causes: found.causes };
    // "All" is offered only while no search hides some of them.
    const offered = found.newest !== undefined && found.all > 1 && found.matching === found.all;
    return [
      found.count > 0 && h("span", { class: "muted" }, `${count(found.count)} in all`),
      offered && button("Retry all…", () => act(() => retry(batch), ""), { name: "retry" }),
      offered && button("Discard all…", () => act(() => discard(batch), ""), { class: "quiet", name: "discard" }),
    ];
  });

  function draw() {
    search.hidden = found.all < 6 && !search.value;
    drawTools(found);
    const scrolled = body.querySelector(".rejections")?.scrollTop ?? 0;
    drawBody([found, unfolded, most]);
    body.querySelector(".rejections")?.scrollTo(0, scrolled);
  }
  async function refresh() {
    const open = unfolded;
    const [causes, listed] = await Promise.all([
      ask("rejected/causes", { search: search.value }),
      open && get("rejected", { cause: open.cause }),
    ]);
    found = causes;
    if (open) open.listed = listed;
    draw();
  }
  return { element: card("Set aside", [search, tools], body), refresh };
}
