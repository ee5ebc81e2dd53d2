// What can be done about a cause. The same row under the same options fails the same way, so a retry needs a remedy.

/** @import { Cause } from "./causes.js" */

/**
 * @typedef {object} Remedy
 * @property {string} label
 * @property {string} [help]
 * @property {Record<string, string>} [options] the write options that it sets
 * @property {{ option: string, placeholder: string }} [asks] an option that the user must fill in
 */

/** @type {Remedy} */
const asItIs = { label: "Try again as it is", help: "For after you have mended the flow, the file or the column." };

/** @type {Remedy} */
const asNull = {
  label: "Store the rows, with null for each value that does not fit",
  help: "The other values of the rows are kept.",
  options: { onInvalid: "null" },
};

const asTime = "Retry, and say how the times are spelled or which zone they are in.";
const asValue = "Retry to store null in place of the value, or to give the column a type that holds it.";

/** By the kind that the server gives a cause. */
const advice = {
  node: "Mend the node and deploy, then retry: the messages pass through the flows again.",
  displaced:
    "The key does not tell these rows from others. Add a column to it under the dataset's Upkeep, then retry; or discard them if the later rows are right.",
  overtaken: "A retry stores those whose key no other row has. Discard the rest.",
  altered: "Retry them with null for the values that do not fit, or discard them.",
  message: "The message as a whole could not be stored. Mend the flow or the file, or retry with other options.",
  key: "A row needs every part of its key. Have the flow add the value and retry, or discard the rows.",
  spelling: asTime,
  zone: asTime,
  word: "Retry to keep the words in a column of their own, or to store null in their place.",
  narrow: asValue,
  value: asValue,
};

/** @typedef {keyof typeof advice} Kind */

/** @param {Cause} cause */
export const adviceFor = (cause) => advice[cause.kind];

/**
 * The remedies that fit, the likeliest first. Those that name a column are only for a single cause, and so for one target.
 * @param {Cause[]} causes
 * @returns {Remedy[]}
 */
export function remediesFor(causes) {
  if (causes.length !== 1) return [asItIs, asNull];
  const [{ field = "", kind }] = causes;
  const retype = (/** @type {string} */ type) => ({
    label: `Change the column ${field} to ${type}`,
    options: { types: JSON.stringify([`${field}:${type}`]) },
  });
  const split = {
    label: `Keep the words in the column ${field}_text`,
    help: "Nothing is lost, and the numbers stay numbers.",
    options: { splitValue: JSON.stringify([field]) },
  };
  const listed = {
    label: "Store null only for these values",
    asks: { option: "nullValues", placeholder: "n/a,-7999" },
  };
  const spelling = {
    label: "Read the times in this spelling",
    asks: { option: "timeFormat", placeholder: "dmy, or epoch_ms" },
  };
  const zone = { label: "Read the times in this zone", asks: { option: "timezone", placeholder: "Europe/Berlin" } };
  switch (kind) {
    case "word":
      return [split, asNull, listed, retype("string"), asItIs];
    case "narrow":
      return [asNull, listed, retype("double"), asItIs];
    case "value":
      return [asNull, listed, retype("string"), asItIs];
    case "spelling":
      return [spelling, zone, asNull, asItIs];
    case "zone":
      return [zone, spelling, asNull, asItIs];
    case "altered":
      return [asNull, asItIs];
    default:
      return [asItIs];
  }
}
