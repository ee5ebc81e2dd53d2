// The controls of a selection's time and buckets. They are never drawn anew, so no redraw takes what is being typed.

import { h } from "../dom.js";
import { localZone } from "../format.js";
import { labelled, select } from "../widgets.js";
import { change } from "./selection.js";

/** @import { Shown } from "./selection.js" */

const ranges = [
  ["All time", "", ""],
  ["Last 15 minutes", "-15m", ""],
  ["Last hour", "-1h", ""],
  ["Last 24 hours", "-24h", ""],
  ["Last 7 days", "-7d", ""],
  ["Last 30 days", "-30d", ""],
  ["Today", "today", ""],
  ["Yesterday", "yesterday", "today"],
];
/** @type {[string, string][]} */
const widths = [
  ["", "None"],
  ["1s", "1 second"],
  ["10s", "10 seconds"],
  ["1m", "1 minute"],
  ["5m", "5 minutes"],
  ["15m", "15 minutes"],
  ["1h", "1 hour"],
  ["1d", "1 day"],
  ["1w", "1 week"],
];
const functions = ["mean", "min", "max", "median", "sum", "count", "first", "last"];

/**
 * Shows a value, also one that the menu does not offer.
 * @param {HTMLSelectElement} menu
 * @param {string} value
 */
function choose(menu, value) {
  if (menu.value === value) return;
  menu.querySelector("[hidden]")?.remove();
  if (![...menu.options].some((option) => option.value === value)) menu.append(h("option", { hidden: true }, value));
  menu.value = value;
}

/**
 * @param {"from" | "to"} name
 * @param {string} placeholder
 */
function boundInput(name, placeholder) {
  const onchange = () => change({ [name]: input.value.trim() });
  /** @type {HTMLInputElement} */
  const input = h("input", { name, placeholder, spellcheck: "false", autocomplete: "off", onchange });
  return input;
}

/** @param {string} title */
function chooseRange(title) {
  const [, from, to] = ranges.find(([other]) => other === title) ?? [];
  if (from !== undefined) change({ from, to });
}

export function timeControls() {
  const titles = ranges.map(([title]) => title);
  const range = select(titles, titles[0], chooseRange, { name: "range" });
  const zone = select([...new Set([localZone, "UTC"])], localZone, (timezone) => change({ timezone }), {
    name: "timezone",
  });
  const bounds = { from: boundInput("from", "-8h, or 2026-07-13 06:00"), to: boundInput("to", "The last row") };
  const width = select(widths, "", (every) => change({ every }), { name: "every" });
  const summary = select(functions, functions[0], (name) => change({ function: name }), { name: "function" });
  const element = h(
    "div",
    { class: "times" },
    labelled("Time", range),
    labelled("Zone", zone),
    labelled("From", bounds.from),
    labelled("To, excluded", bounds.to),
    labelled("Buckets", width),
    labelled("Aggregate", summary),
  );
  return {
    element,
    /** @param {Shown} shown */
    show({ selection, dataset }) {
      element.hidden = !dataset.timeColumn;
      choose(range, ranges.find(([, from, to]) => from === selection.from && to === selection.to)?.[0] ?? "Custom");
      choose(zone, dataset.wallClock ? "No zone" : selection.timezone);
      choose(width, selection.every);
      choose(summary, selection.function);
      [zone.disabled, summary.disabled] = [Boolean(dataset.wallClock), !selection.every];
      for (const name of /** @type {const} */ (["from", "to"])) {
        const input = bounds[name];
        if (input.defaultValue !== selection[name]) input.value = input.defaultValue = selection[name];
      }
    },
  };
}
