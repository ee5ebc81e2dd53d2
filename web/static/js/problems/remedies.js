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

/**
 * Tells the kinds of cause apart by the words that the store gives them.
 * @param {Cause} cause
 */
function kindOf({ reason, field, target }) {
  if (!target) return "node";
  if (/has its key|same local time/.test(reason)) return "displaced";
  if (/later write may have taken/.test(reason)) return "overtaken";
  if (/when the dataset was altered/.test(reason)) return "altered";
  if (!field) return "message";
  if (/part of the key/.test(reason)) return "key";
  if (/timeFormat|timezone/.test(reason)) return "time";
  return /is not a (finite )?number/.test(reason) ? "word" : "value";
}

const advice = {
  node: "Mend the node and deploy, then retry: the messages pass through the flows again.",
  displaced:
    "The key does not tell these rows from others. Add a column to it under the dataset's Upkeep, then retry; or discard them if the later rows are right.",
  overtaken: "A retry stores those whose key no other row has. Discard the rest.",
  altered: "Retry them with null for the values that do not fit, or discard them.",
  message: "The message as a whole could not be stored. Mend the flow or the file, or retry with other options.",
  key: "A row needs every part of its key. Have the flow add the value and retry, or discard the rows.",
  time: "Retry, and say how the times are spelled or which zone they are in.",
  word: "Retry to keep the words in a column of their own, or to store null in their place.",
  value: "Retry to store null in place of the value, or to give the column a type that holds it.",
};

/** @param {Cause} cause */
export const adviceFor = (cause) => advice[kindOf(cause)];

/**
 * The remedies that fit, the likeliest first. Those that name a column are only for a single cause, and so for one target.
 * @param {Cause[]} causes
 * @returns {Remedy[]}
 */
export function remediesFor(causes) {
  if (causes.length !== 1) return [asItIs, asNull];
  const [{ field = "", reason }] = causes;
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
  switch (kindOf(causes[0])) {
    case "word":
      return [split, asNull, listed, retype("string"), asItIs];
    case "value":
      return [
        asNull,
        listed,
        retype(/whole number|digits|range of (float|int32)/.test(reason) ? "double" : "string"),
        asItIs,
      ];
    case "time":
      return [...(/timeFormat/.test(reason) ? [spelling, zone] : [zone, spelling]), asNull, asItIs];
    case "altered":
      return [asNull, asItIs];
    default:
      return [asItIs];
  }
}
