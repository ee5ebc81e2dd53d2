// What the Data view shows. It lives in the address, so a link or a reload gives the same rows, and Back undoes a change.

import { addressOf, readAddress } from "../address.js";
import { localZone, stamp } from "../format.js";

/** @typedef {{ name: string, type: string, local?: boolean, folder?: boolean, number?: boolean }} Column */
/** @typedef {{ name: string, rows: number, from?: number, to?: number, wallClock?: boolean, fault?: string }} Extent */

/**
 * @typedef {object} Description
 * @property {string} whole the dataset's name, where a part of it is shown
 * @property {number} files
 * @property {string[]} key
 * @property {string[]} series the columns that tell series apart, unless the selection names others
 * @property {string} timeColumn
 * @property {Column[]} columns
 * @property {string} version changes with the published rows
 * @property {boolean} waiting whether some rows are not published yet
 */

/** @typedef {Extent & Description} Dataset */
/** @typedef {string[]} Filter a column, an operator and its values */

/**
 * @typedef {object} Selection
 * @property {string} name
 * @property {string} tab
 * @property {string} from
 * @property {string} to
 * @property {string} timezone
 * @property {Filter[]} filters
 * @property {string[]} columns none stands for all
 * @property {string[]} [by]
 * @property {string} every
 * @property {string} function
 */

/** @typedef {{ selection: Selection, dataset: Dataset }} Shown */

/** @param {string | null} text */
function readList(text) {
  try {
    const list = JSON.parse(text ?? "");
    return Array.isArray(list) ? list.map(String) : undefined;
  } catch {
    return undefined;
  }
}

/** @param {string | null} name */
function readZone(name) {
  try {
    new Intl.DateTimeFormat("en", { timeZone: name ?? localZone });
    return name ?? localZone;
  } catch {
    return "UTC";
  }
}

/**
 * @param {string} name
 * @param {URLSearchParams} [query]
 * @returns {Selection}
 */
export const readSelection = (name, query = new URLSearchParams()) => ({
  name,
  tab: query.get("tab") ?? "",
  from: query.get("from") ?? "",
  to: query.get("to") ?? "",
  timezone: readZone(query.get("timezone")),
  filters: query.getAll("filter").map((text) => readList(text) ?? [text]),
  columns: query.getAll("column"),
  by: readList(query.get("by")),
  every: query.get("every") ?? "",
  function: query.get("function") ?? "mean",
});

/**
 * The selection as the server takes it.
 * @param {Selection} selection
 */
export const queryOf = (selection) => ({
  name: selection.name,
  from: selection.from,
  to: selection.to,
  filter: selection.filters.map((filter) => JSON.stringify(filter)),
  column: selection.columns,
  by: selection.by && JSON.stringify(selection.by),
  every: selection.every,
  function: selection.every && selection.function,
  timezone: selection.timezone,
});

/** @param {Selection} selection */
export const linkTo = (selection) =>
  addressOf("data", selection.name, { tab: selection.tab, ...queryOf(selection), name: undefined });

/**
 * Changes the selection that the address has, which may be newer than the one on show.
 * @param {Partial<Selection>} changes
 */
export function change(changes) {
  const { view, place, query } = readAddress();
  if (view === "data") location.hash = linkTo({ ...readSelection(place, query), ...changes });
}

/** A chart of more files than this takes too long to be the first thing shown. */
const manyFiles = 1000;
const day = 86_400_000;

/**
 * Where a dataset opens if the address says nothing more: at its start, or at its last week if it is large.
 * @param {Dataset} dataset
 */
export function usualStart({ files, from, to }) {
  if (files <= manyFiles || from === undefined || to === undefined || to - from < 8 * day) return "";
  return Date.now() - to < day ? "-7d" : stamp(to - 6 * day, "UTC").slice(0, 10);
}

/** @param {Shown} shown */
export const seriesOf = ({ selection, dataset }) => selection.by ?? dataset.series;

/**
 * The zone that times are shown in. Readings of a clock in no known zone have none.
 * @param {Shown} shown
 */
export const zoneOf = ({ selection, dataset }) => (dataset.wallClock ? undefined : selection.timezone);

/** @param {Shown} shown */
export const zoneName = (shown) => zoneOf(shown) ?? "no zone";

/** @param {(string | null)[]} values those of a series' columns */
export const seriesName = (values) => values.map((value) => value || "(empty)").join(" · ");
