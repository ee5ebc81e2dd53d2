// One dataset: its figures, and a tab each for its rows, its upkeep and its files.

import { h, redrawer, refill } from "../dom.js";
import { count, timeRange } from "../format.js";
import { figure } from "../widgets.js";
import { chartCard } from "./chart.js";
import { controls } from "./controls.js";
import { filesCard } from "./files.js";
import { latestCard } from "./latest.js";
import { rowsCard } from "./rows.js";
import { linkTo, zoneName, zoneOf } from "./selection.js";
import { upkeepCards } from "./upkeep.js";

/** @import { Shown } from "./selection.js" */
/** @typedef {{ element: HTMLElement, show: (shown: Shown) => unknown }} Part */

const titles = { "": "Explore", upkeep: "Upkeep", files: "Files" };

/** @param {Shown} shown */
function heading(shown) {
  const { selection, dataset } = shown;
  const whole = h("a", { href: linkTo({ ...selection, name: dataset.whole }) }, dataset.whole);
  const tabs = Object.entries(titles).map(([tab, title]) =>
    h(
      "a",
      { href: linkTo({ ...selection, tab }), name: title, "aria-current": tab === selection.tab && "page" },
      title,
    ),
  );
  return [
    h(
      "header",
      { class: "title" },
      h("div", {}, h("h1", {}, dataset.name), dataset.whole !== dataset.name && h("small", {}, "A part of ", whole)),
      h("nav", { class: "switcher", "aria-label": "Dataset" }, tabs),
    ),
    h(
      "dl",
      { class: "figures live" },
      figure("Rows", count(dataset.rows)),
      figure("Files", count(dataset.files)),
      dataset.from !== undefined &&
        figure(`Time range, ${zoneName(shown)}`, timeRange(dataset.from, dataset.to, zoneOf(shown) ?? "UTC")),
    ),
  ];
}

/**
 * @param {string} name
 * @param {() => unknown} changed is called after the user has changed the dataset
 */
export function detail(name, changed) {
  const [head, body] = [h("div", { class: "stack" }), h("div", { class: "stack" })];
  const drawHead = redrawer(head, heading);
  const latest = latestCard();
  /** @type {Record<string, Part[]>} */
  const tabs = {
    "": [controls(changed), chartCard(), latest, rowsCard()],
    upkeep: [upkeepCards(changed)],
    files: [filesCard()],
  };
  let loaded = "";
  return {
    name,
    parts: [head, body],
    /** @param {Shown} shown */
    async show(shown) {
      const { selection, dataset } = shown;
      const parts = Object.hasOwn(tabs, selection.tab) ? tabs[selection.tab] : tabs[""];
      drawHead(shown);
      latest.tick();
      if (!parts[0].element.isConnected) refill(body, ...parts.map((part) => part.element));
      const movesOn =
        dataset.waiting || selection.tab || [selection.from, selection.to].some((bound) => /^\D/.test(bound));
      const version = JSON.stringify(shown);
      if (version === loaded && !movesOn) return;
      loaded = version;
      try {
        await Promise.all(parts.map((part) => part.show(shown)));
      } catch (error) {
        loaded = "";
        throw error;
      }
    },
  };
}
