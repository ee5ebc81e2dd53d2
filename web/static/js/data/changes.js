// Deletes and alterations, each after a dry run.

import { longTimeout, post } from "../api.js";
import { h } from "../dom.js";
import { bytes, count, plural, stamp } from "../format.js";
import { poll } from "../live.js";
import { labelled, select } from "../widgets.js";
import { spellFilter } from "./filters.js";
import { fileList, review } from "./review.js";
import { queryOf, zoneName, zoneOf } from "./selection.js";

/** @import { Child } from "../dom.js" */
/** @import { Storage } from "./files.js" */
/** @import { Plan, Touched } from "./review.js" */
/** @import { Column, Shown } from "./selection.js" */
/** @typedef {{ rename?: Record<string, string>, drop?: string[], options?: Record<string, string> }} Alteration */
/** @typedef {{ files: Touched, rows: number, bytes: number, until?: number }} Expiry */
/** @typedef {{ files: Touched, valuesNulled: number, rowsSkipped: number, columns: string[], expiry?: Expiry }} Altered */

const types = [
  ...["double", "float", "int64", "int32", "uint64", "boolean", "string", "json", "binary", "date"],
  ...["timestamp", "timestamp_millis", "timestamp_nanos"],
];

/** @param {Child[]} text */
const warning = (...text) => h("p", { class: "note", "data-tone": "bad" }, ...text);
/** @param {Child[]} text */
const plain = (...text) => h("p", {}, ...text);
/** @param {string} text */
const nothingToDo = (text) => Promise.resolve({ effects: h("p", { class: "muted" }, text) });

/** @param {Shown} shown */
export function deleteSelection({ selection, dataset }) {
  const query = queryOf({ ...selection, columns: [], by: undefined, every: "" });
  const conditions = [
    selection.from && `from ${selection.from}`,
    selection.to && `before ${selection.to}`,
    ...selection.filters.map(spellFilter),
  ].filter(Boolean);
  const items = conditions.map((text) => h("li", {}, text));
  return review({
    title: `Delete from ${dataset.name}`,
    verb: "Delete",
    fields: items.length
      ? [plain("Whole rows are deleted, whichever columns are shown, where all of this holds:"), h("ul", {}, items)]
      : plain("The selection has no range of time and no filter, so it is every row."),
    async dryRun(signal) {
      const { rows, of, files, from, to } = await post("delete/plan", query, undefined, {
        signal,
        timeout: longTimeout,
      });
      if (rows === 0) return nothingToDo("The selection has no rows.");
      const share = rows === of ? `All ${plural(rows, "row")}` : `${count(rows)} of ${plural(of, "row")}`;
      return {
        effects: [
          warning(`${share} will be deleted, also from shipped copies. This cannot be undone.`),
          fileList("will change", files),
        ],
        verb: `Delete ${plural(rows, "row")}`,
        async apply() {
          const done = await post("delete", { ...query, from, to, rows }, undefined, { timeout: longTimeout });
          return `Deleted ${plural(done.rows, "row")}.`;
        },
      };
    },
  });
}

/**
 * @param {string} name
 * @param {Alteration & { dryRun?: boolean }} alteration
 * @param {AbortSignal} [signal]
 * @returns {Promise<Altered>}
 */
export const alter = (name, alteration, signal) =>
  post("alter", {}, JSON.stringify({ name, ...alteration }), { signal, timeout: longTimeout });

const outdated = "nothing was changed, since rows have come meanwhile; this is what would happen now";

/**
 * Whether an alteration would now take away more than was shown. Misfits may grow by a tenth, or a sensor that keeps
 * sending them would hold it off for ever.
 * @param {Altered} now
 * @param {Altered} shown
 */
const takesMore = (now, shown) =>
  (now.expiry?.rows ?? 0) > (shown.expiry?.rows ?? 0) ||
  now.valuesNulled + now.rowsSkipped > 1.1 * (shown.valuesNulled + shown.rowsSkipped);

/**
 * @param {Shown} shown
 * @param {Alteration} alteration
 * @param {AbortSignal} signal
 * @param {(altered: Altered) => Child} describe
 * @param {string} done
 * @returns {Promise<Plan>}
 */
async function planAlteration({ dataset }, alteration, signal, describe, done) {
  const altered = await alter(dataset.whole, { ...alteration, dryRun: true }, signal);
  return {
    effects: [describe(altered), fileList("will be written anew", altered.files)].flat(),
    async apply() {
      if (takesMore(await alter(dataset.whole, { ...alteration, dryRun: true }), altered)) throw new Error(outdated);
      const { valuesNulled, rowsSkipped } = await alter(dataset.whole, alteration);
      await poll();
      const nulled = valuesNulled > 0 ? ` ${plural(valuesNulled, "value")} became null.` : "";
      return done + nulled + (rowsSkipped > 0 ? ` ${plural(rowsSkipped, "row")} went to Problems.` : "");
    },
  };
}

/**
 * @param {Shown} shown
 * @param {Column} column
 */
export function renameColumn(shown, { name }) {
  const input = h("input", { name: "name", value: name });
  const later = `Change your flows too: a later write that brings ${name} makes a new column.`;
  return review({
    title: `Rename ${name}`,
    verb: "Rename",
    fields: labelled("New name", input),
    dryRun(signal) {
      const next = input.value.trim();
      if (!next || next === name) return nothingToDo("Type the new name.");
      const describe = () => plain(`${name} becomes ${next} in every row. ${later}`);
      return planAlteration(shown, { rename: { [name]: next } }, signal, describe, `Renamed ${name} to ${next}.`);
    },
  });
}

/**
 * @param {Shown} shown
 * @param {Column} column
 */
export function dropColumn(shown, { name }) {
  const describe = () => [
    warning(
      `${name} and its values in all ${plural(shown.dataset.rows, "row")} will be removed. This cannot be undone.`,
    ),
    plain(`A later write that brings ${name} makes the column again.`),
  ];
  return review({
    title: `Drop ${name}`,
    verb: "Drop the column",
    fields: null,
    dryRun: (signal) => planAlteration(shown, { drop: [name] }, signal, describe, `Dropped ${name}.`),
  });
}

/**
 * @param {Shown} shown
 * @param {Column} column
 */
export function retypeColumn(shown, { name, type }) {
  /** @type {Record<string, Record<string, string>>} */
  const misfits = {
    "Refuse the change": {},
    [`Move it to the column ${name}_text`]: { splitValue: JSON.stringify([name]) },
    "Make it null": { onInvalid: "null" },
    "Set its row aside, under Problems": { onInvalid: "skip" },
  };
  const chosen = select(types, type, () => {}, { name: "type" });
  const misfit = select(Object.keys(misfits), "Refuse the change", () => {}, { name: "misfit" });
  const [nullValues, timeFormat, timezone] = ["nullValues", "timeFormat", "timezone"].map((option) =>
    h("input", { name: option }),
  );
  const forTimes = h(
    "div",
    { class: "stack" },
    labelled("Spelling of the times", timeFormat, "Such as dmy or epoch_ms. Left empty, it is worked out."),
    labelled("Zone of times that state none", timezone, "Such as Europe/Berlin."),
  );
  /** @param {Altered} altered */
  const describe = ({ valuesNulled, rowsSkipped, columns }) => [
    plain(`${name} changes from ${type} to ${chosen.value}.`),
    columns.length > shown.dataset.columns.filter(({ folder }) => !folder).length &&
      plain(`The column ${name}_text is added.`),
    valuesNulled > 0 && warning(`${plural(valuesNulled, "value")} will become null. This cannot be undone.`),
    rowsSkipped > 0 && warning(`${plural(rowsSkipped, "row")} will be taken out and set aside.`),
    nullValues.value !== "" && warning(`Each of ${nullValues.value} will become null.`),
  ];
  return review({
    title: `Change the type of ${name}`,
    verb: "Change the type",
    fields: [
      labelled("Type", chosen),
      labelled("If a stored value does not fit", misfit),
      labelled("Values that mean no reading", nullValues, "Such as n/a,unavailable."),
      forTimes,
    ],
    dryRun(signal) {
      forTimes.hidden = !/^(timestamp|date)/.test(chosen.value);
      if (chosen.value === type) return nothingToDo("Choose the new type.");
      const times = forTimes.hidden ? undefined : { timeFormat: timeFormat.value, timezone: timezone.value };
      const options = {
        types: JSON.stringify([`${name}:${chosen.value}`]),
        nullValues: nullValues.value,
        ...times,
        ...misfits[misfit.value],
      };
      return planAlteration(shown, { options }, signal, describe, `${name} is now ${chosen.value}.`);
    },
  });
}

/**
 * @param {Shown} shown
 * @param {Storage} storage
 */
export function setRetention(shown, storage) {
  const names = /** @type {const} */ (["retain", "retainSize", "downsample"]);
  const [retain, retainSize, downsample] = names.map((name) => h("input", { name, value: storage[name] }));
  /** @param {Altered} altered */
  function describe({ expiry }) {
    if (!expiry) return plain("No file will be removed, now or later.");
    if (!expiry.files.count) return plain("No file is removed now. Files go as they pass the limit.");
    const until =
      expiry.until === undefined
        ? ""
        : `, up to ${stamp(expiry.until, zoneOf(shown) ?? "UTC").slice(0, 19)} (${zoneName(shown)})`;
    const first = downsample.value ? "They are summed up first. " : "";
    return [
      warning(
        `${plural(expiry.rows, "row")} (${bytes(expiry.bytes)}) will be removed now${until}. ${first}This cannot be undone.`,
      ),
      fileList("will be removed, each after any upload that it waits for", expiry.files),
    ];
  }
  return review({
    title: `Retention of ${shown.dataset.whole}`,
    verb: "Set the retention",
    fields: [
      labelled("Keep rows for", retain, "Such as 90d, counted back from the newest row. Empty keeps all."),
      labelled("Keep at most", retainSize, "Such as 20GB. The oldest files go first."),
      labelled("Sum up removed rows every", downsample, "Such as 1h. The summary is a dataset of its own."),
    ],
    dryRun(signal) {
      const values = [retain, retainSize, downsample].map((input) => input.value.trim());
      if (names.every((name, i) => values[i] === storage[name])) return nothingToDo("Nothing is changed yet.");
      const options = Object.fromEntries(names.map((name, i) => [name, values[i] || "none"]));
      return planAlteration(shown, { options }, signal, describe, "The retention is set.");
    },
  });
}

/**
 * @param {Shown} shown
 * @param {Storage} storage
 */
export function setLayout(shown, storage) {
  const stored = { key: shown.dataset.key.join(","), partition: storage.partition.join(",") };
  const inputs = Object.entries(stored).map(([name, value]) => h("input", { name, value }));
  const describe = () => plain("All rows are written anew, which needs room for a second copy. No row is lost.");
  return review({
    title: `Key and partition of ${shown.dataset.whole}`,
    verb: "Change",
    fields: [
      labelled("Key", inputs[0], "The columns that tell one row from another, such as time,section."),
      labelled("Partition", inputs[1], "month, day, hour, or columns."),
    ],
    dryRun(signal) {
      const changed = inputs.filter((input) => input.value.trim() !== input.defaultValue);
      if (!changed.length) return nothingToDo("Nothing is changed yet.");
      const options = Object.fromEntries(changed.map((input) => [input.name, input.value.trim() || "none"]));
      return planAlteration(shown, { options }, signal, describe, "The dataset has been written anew.");
    },
  });
}
