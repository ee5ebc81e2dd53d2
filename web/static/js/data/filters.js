// Filters on tags and values: how one is asked for, spelled, and joined to the others.

import { get, latest, messageOf } from "../api.js";
import { fill, h, set } from "../dom.js";
import { button, dialog, labelled, select } from "../widgets.js";
import { sentence } from "./panel.js";
import { change, queryOf, seriesOf } from "./selection.js";

/** @import { Column, Filter, Shown } from "./selection.js" */

/** @type {Record<string, string>} */
const words = {
  "=": "is",
  "!=": "is not",
  contains: "contains",
  ">": ">",
  ">=": "≥",
  "<": "<",
  "<=": "≤",
  empty: "is empty",
  "not empty": "is not empty",
};

/** @param {Column} column */
function operatorsOf({ type, number }) {
  const own = { string: ["=", "!=", "contains"], boolean: ["=", "!="] }[type] ?? [];
  return [...(number ? ["=", "!=", ">", ">=", "<", "<="] : own), "empty", "not empty"];
}

/** @param {Filter} filter */
export const spellFilter = ([column, operator, ...values]) =>
  `${column} ${words[operator] ?? operator ?? ""} ${values.join(" or ")}`.trim();

/**
 * A second "is" on a column adds a value to the first, since no row could meet both.
 * @param {Filter[]} filters
 * @param {Filter} added
 */
export function withFilter(filters, added) {
  const [column, operator, value] = added;
  const known = filters.findIndex((other) => other[0] === column && other[1] === operator && operator.endsWith("="));
  if (known < 0 || !["=", "!="].includes(operator)) return [...filters, added];
  return filters[known].includes(value, 2) ? filters : filters.with(known, [...filters[known], value]);
}

/**
 * Narrows a selection to one series.
 * @param {Shown} shown
 * @param {(string | null)[]} values those of the series' columns
 */
export function showOnly(shown, values) {
  const by = seriesOf(shown);
  const others = shown.selection.filters.filter(([column]) => !by.includes(column));
  const own = by.map((column, i) => (values[i] ? [column, "=", values[i]] : [column, "empty"]));
  change({ filters: [...others, ...own] });
}

/**
 * @param {Shown} shown
 * @returns {Promise<Filter | undefined>}
 */
export function askFilter(shown) {
  const { selection, dataset } = shown;
  const columns = dataset.columns.filter(({ name }) => name !== dataset.timeColumn);
  let column = columns.find(({ name }) => seriesOf(shown).includes(name)) ?? columns[0] ?? dataset.columns[0];
  let operator = "";
  const [suggestions, notice, tests] = [h("datalist", { id: "filter-values" }), h("p", { class: "error" }), h("div")];
  const value = h("input", { name: "value", list: suggestions.id, autocomplete: "off", oninput: suggest });
  const valueField = labelled("Value", value, "A row that has no value in the column is left out.");
  const askValues = latest();

  async function suggest() {
    const query = { name: dataset.name, of: column.name, search: value.value };
    /** @type {string[]} */
    let values = column.type === "boolean" ? ["true", "false"] : [];
    // Suggestions are only a help: a column may have too many values to list.
    if (column.type === "string") values = await askValues("values", query).catch(() => []);
    fill(suggestions, ...values.map((text) => h("option", { value: text })));
  }
  /** @param {string} chosen */
  function chooseOperator(chosen) {
    operator = chosen;
    valueField.hidden = operator.endsWith("empty");
  }
  /** @param {string} name */
  function chooseColumn(name) {
    column = columns.find((other) => other.name === name) ?? column;
    /** @type {[string, string][]} */
    const operators = operatorsOf(column).map((sign) => [sign, words[sign]]);
    chooseOperator(operators[0][0]);
    fill(tests, labelled("Test", select(operators, operator, chooseOperator, { name: "operator" })));
    set(value, { inputmode: column.number && "decimal" });
    void suggest();
  }
  /** @param {(filter: Filter) => void} close */
  async function add(close) {
    const filter = valueField.hidden ? [column.name, operator] : [column.name, operator, value.value];
    try {
      await get("url", queryOf({ ...selection, from: "", to: "", every: "", filters: [filter] }));
      close(filter);
    } catch (error) {
      fill(notice, sentence(messageOf(error)));
    }
  }

  chooseColumn(column.name);
  const names = columns.map(({ name }) => name);
  return dialog("Add a filter", (close) => ({
    body: [
      labelled("Column", select(names, column.name, chooseColumn, { name: "column" })),
      tests,
      valueField,
      suggestions,
    ],
    notice,
    actions: button("Add", () => add(close), { class: "primary" }),
  }));
}
