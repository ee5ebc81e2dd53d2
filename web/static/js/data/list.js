// The list of datasets, with its search. On a narrow screen it is folded behind a button.

import { addressOf } from "../address.js";
import { latest } from "../api.js";
import { h, redrawer, set, setText } from "../dom.js";
import { ago, count, plural, stamp } from "../format.js";
import { attempt, button } from "../widgets.js";

/** @import { Child } from "../dom.js" */
/** @import { Extent } from "./selection.js" */
/** @typedef {{ all: number, matching: number, items: Extent[] }} Found */

const [pageSize, mostListed] = [50, 1000];

/** @param {Extent} dataset */
function noteOn({ rows, to, wallClock, fault }) {
  if (fault) return "Cannot be read";
  if (to === undefined) return plural(rows, "row");
  const age = wallClock ? undefined : ago(to);
  return `${plural(rows, "row")} · ${age ?? stamp(to, "UTC").slice(0, 16)}`;
}

/** @param {Child} footer */
export function datasetList(footer) {
  let [limit, chosen] = [pageSize, ""];
  /** @type {Found} */
  let found = { all: 0, matching: 0, items: [] };
  /** Enter opens the first match of whichever answer comes next, since a refresh may cancel the one that it asked for. */
  let opensFirst = false;
  const ask = latest();
  const search = h("input", { type: "search", placeholder: "Search datasets", "aria-label": "Search datasets" });
  const links = h("nav", { class: "live", "aria-label": "Datasets", onclick: onListClick, onkeydown: onArrow });
  const toggle = button("Datasets", () => unfold(!element.classList.contains("open")), { class: "unfold" });
  const element = h("aside", { class: "datasets" }, toggle, search, links, h("footer", {}, footer));
  const anchors = () => [...links.querySelectorAll("a")];

  const drawLinks = redrawer(links, (/** @type {{ lines: string[][], chosen: string, more: number }} */ list) => [
    list.lines.map(([name, note], i) =>
      h(
        "a",
        // The list is one stop for Tab, and the arrows move within it.
        { href: addressOf("data", name), "aria-current": name === list.chosen && "true", tabindex: i === 0 ? 0 : -1 },
        h("b", {}, name),
        h("small", {}, note),
      ),
    ),
    list.lines.length === 0 && found.all > 0 && h("p", { class: "empty" }, "No dataset has that in its name."),
    list.more > 0 &&
      button(`${count(list.more)} more`, showMore, { class: "quiet", name: "more", disabled: limit >= mostListed }),
  ]);

  function draw() {
    const lines = found.items.map((item) => [item.name, noteOn(item)]);
    drawLinks({ lines, chosen, more: found.matching - lines.length });
    setText(toggle, plural(found.all, "dataset"));
    search.hidden = toggle.hidden = found.all === 0;
  }
  /** @param {boolean} open */
  function unfold(open) {
    element.classList.toggle("open", open);
    set(toggle, { "aria-expanded": String(open) });
    if (open) search.focus();
  }
  /** @param {MouseEvent} event */
  function onListClick(event) {
    if (event.target instanceof Element && event.target.closest("a")) unfold(false);
  }
  /** @param {KeyboardEvent} event */
  function onArrow(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const stops = [search, ...anchors()];
    stops[stops.findIndex((stop) => stop === event.target) + step]?.focus();
  }
  function showMore() {
    limit *= 2;
    return refresh();
  }
  async function refresh() {
    found = await ask("datasets", { search: search.value, limit });
    draw();
    if (opensFirst) anchors()[0]?.click();
    opensFirst = false;
    return found;
  }

  set(search, {
    oninput() {
      [limit, opensFirst] = [pageSize, false];
      void attempt(refresh);
    },
    onkeydown(event) {
      if (event.key !== "Enter") return onArrow(event);
      opensFirst = true;
      void attempt(refresh);
    },
  });
  unfold(false);
  return {
    element,
    refresh,
    /** @param {string} name */
    mark(name) {
      chosen = name;
      draw();
    },
  };
}
