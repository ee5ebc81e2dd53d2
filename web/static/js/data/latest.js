// The table of each series' latest reading, with its age.

import { fill, h, set, setText } from "../dom.js";
import { count, span } from "../format.js";
import { button, card, select, table } from "../widgets.js";
import { showOnly } from "./filters.js";
import { loader } from "./panel.js";
import { cellOf, replaceTable } from "./rows.js";
import { queryOf, seriesName, seriesOf } from "./selection.js";

/** @import { Table } from "./rows.js" */
/** @import { Shown } from "./selection.js" */
/** @typedef {Table & { ages: number[], series: number }} Latest */

const byName = new Intl.Collator("en", { numeric: true });

/** @param {number} seconds */
const spellAge = (seconds) => (seconds < -3 ? `${span(-seconds)} ahead` : span(Math.max(0, seconds)));

export function latestCard() {
  /** @type {Shown} */
  let shown;
  /** @type {Latest | undefined} */
  let latest;
  let received = 0;
  /** @type {{ cell: HTMLElement, age: number }[]} */
  let ages = [];
  const [body, note] = [h("div", { class: "latest loads live" }), h("span", { class: "muted" })];
  const sorter = select(["By name", "Oldest first"], "By name", draw, { "aria-label": "Order of series" });
  const element = card("Latest readings", [note, sorter], body);

  function tick() {
    for (const { cell, age } of ages) setText(cell, spellAge(age + (Date.now() - received) / 1000));
  }

  function draw() {
    if (!latest) return;
    const [{ columns, rows, series, ages: seconds }, keys] = [latest, seriesOf(shown).length];
    const lines = rows.map((row, i) => ({ row, name: seriesName(row.slice(0, keys)), age: seconds[i], cell: h("b") }));
    lines.sort((a, b) => (sorter.value === "By name" ? byName.compare(a.name, b.name) : b.age - a.age));
    ages = lines;
    tick();
    const head = columns.map(({ name, number }) => ({ title: name, numeric: number }));
    // The time goes last: the age stands for it, and a phone has room for few columns.
    const isTime = (/** @type {number} */ i) => +(columns[i].name === shown.dataset.timeColumn);
    const order = [...columns.keys()].slice(keys).sort((a, b) => isTime(a) - isTime(b));
    const title = seriesOf(shown).join(" · ") || "Series";
    const cells = lines.map(({ row, name, cell }) => [
      keys
        ? button(name, () => showOnly(shown, row), { class: "link", name, title: "Show only this series" })
        : "All rows",
      cell,
      ...order.map((i) => cellOf(row[i])),
    ]);
    if (rows.length)
      replaceTable(body, table([{ title }, { title: "Age", numeric: true }, ...order.map((i) => head[i])], cells));
    else fill(body, h("p", { class: "empty" }, "No row meets the filters."));
    const which = series > rows.length ? `The ${count(rows.length)} oldest of ${count(series)}` : count(series);
    setText(note, `${which} series, at any time${shown.selection.filters.length ? ", within the filters" : ""}`);
    sorter.hidden = rows.length < 2;
  }

  /** @param {Latest} [answer] */
  function take(answer) {
    [latest, received] = [answer, Date.now()];
    setText(note, "");
    draw();
  }
  const load = loader(body, "latest", take, take);
  return {
    element,
    tick,
    /** @param {Shown} newer */
    show(newer) {
      shown = newer;
      set(element, { hidden: !shown.dataset.timeColumn });
      return element.hidden || load(queryOf({ ...shown.selection, from: "", to: "", every: "" }));
    },
  };
}
