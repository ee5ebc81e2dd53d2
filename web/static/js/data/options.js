// Fields for write options.

import { get } from "../api.js";
import { h } from "../dom.js";
import { titleOf } from "../format.js";
import { labelled, select } from "../widgets.js";

/** @typedef {{ name: string, help: string, default: string, choices?: string[] }} Setting */

/**
 * A field for each write option, by its name. An empty one leaves its option unset.
 * @param {Record<string, string>} [initial]
 */
export async function optionFields(initial = {}) {
  /** @type {Setting[]} */
  const settings = await get("settings");
  const fields = settings.map(({ name, help, choices, default: usual }) => {
    const value = initial[name] ?? "";
    const input = choices
      ? select([["", usual ? `As usual: ${usual}` : "As usual"], ...choices.filter(Boolean)], value, () => {}, { name })
      : h("input", { name, value, placeholder: usual });
    return { name, input, element: labelled(titleOf(name), input, help) };
  });
  return {
    fields,
    values: () =>
      Object.fromEntries(fields.filter(({ input }) => input.value).map(({ name, input }) => [name, input.value])),
  };
}
