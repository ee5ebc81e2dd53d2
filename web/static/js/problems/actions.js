// Retries and discards. Each takes only the rows that were on show when its button was pressed.

import { longTimeout, post } from "../api.js";
import { alter } from "../data/changes.js";
import { optionFields } from "../data/options.js";
import { fileList, review } from "../data/review.js";
import { h } from "../dom.js";
import { count, plural } from "../format.js";
import { button, dialog, toast } from "../widgets.js";
import { remediesFor } from "./remedies.js";

/** @import { Cause } from "./causes.js" */
/** @import { Remedy } from "./remedies.js" */

/**
 * Some rejections: one by its id, or those up to and including the one that `through` names.
 * @typedef {{ chosen: { id?: string, cause?: string, through?: string }, count: number, causes: Cause[] }} Batch
 */

/**
 * A message that reached no file may hold any number of rows.
 * @param {Batch} batch
 */
const unitOf = ({ causes }) => (causes.some(({ target }) => target) ? "row" : "message");

/** @param {Batch} batch */
function targetList({ causes, count: total }) {
  const groups = [...Map.groupBy(causes, ({ target }) => target ?? "messages that reached no file")];
  const sum = (/** @type {Cause[]} */ some) => some.reduce((rows, cause) => rows + cause.count, 0);
  const lines = groups
    .filter(([, group]) => sum(group) > 0)
    .map(([target, group]) => `${target}: ${count(sum(group))}`);
  if (total > sum(causes)) lines.push(`rarer causes, in any file: ${count(total - sum(causes))}`);
  return h("ul", { class: "targets" }, ...lines.map((line) => h("li", {}, line)));
}

/** @param {Batch} batch */
export async function discard(batch) {
  const rows = plural(batch.count, unitOf(batch));
  const agreed = await dialog(`Discard ${rows}?`, (close) => ({
    body: [targetList(batch), h("p", {}, "This cannot be undone. Rows that have been set aside since are kept.")],
    actions: button("Discard", () => close(true), { class: "danger" }),
  }));
  if (!agreed) return;
  const { discarded } = await post("discard", batch.chosen, undefined, { timeout: longTimeout });
  toast(`Discarded ${plural(discarded, unitOf(batch))}.`);
}

/**
 * @param {Remedy} remedy
 * @param {number} i
 */
function choiceOf(remedy, i) {
  const radio = h("input", { type: "radio", name: "remedy", checked: i === 0 });
  const { option, placeholder } = remedy.asks ?? {};
  const input = option
    ? h("input", { name: option, placeholder, "aria-label": remedy.label, oninput: () => (radio.checked = true) })
    : undefined;
  const label = h(
    "label",
    { class: "field check" },
    radio,
    h("span", {}, remedy.label),
    remedy.help && h("small", {}, remedy.help),
  );
  return { remedy, radio, input, element: h("div", { class: "remedy" }, label, input) };
}

/**
 * What a change of type would do to the rows that are stored.
 * @param {Cause} cause
 * @param {string} types
 * @param {AbortSignal} signal
 */
async function retypeEffects({ target = "", field }, types, signal) {
  const text = `Every value of ${field} that ${target} already holds is converted too.`;
  const warning = h("p", { class: "note", "data-tone": "warn" }, text);
  if (target.includes("{")) return [warning];
  const { files } = await alter(target, { options: { types }, dryRun: true }, signal);
  return [warning, fileList("will be written anew", files)];
}

/** @param {Batch} batch */
export async function retry(batch) {
  const choices = remediesFor(batch.causes).map(choiceOf);
  const [cause] = batch.causes;
  // Any option may be given for one target. For many, one such as types could convert files that the user never meant.
  const more = batch.causes.length === 1 && cause.target ? await optionFields() : undefined;
  const others = more?.fields.map(({ element }) => element);
  let result = { stored: 0, kept: 0, reasons: [""] };
  let said = "";
  const done = await review({
    title: `Retry ${plural(batch.count, unitOf(batch))}`,
    verb: "Retry",
    fields: [
      choices.length > 1 && choices.map(({ element }) => element),
      others && h("details", {}, h("summary", {}, "More options"), h("div", { class: "stack" }, others)),
    ],
    async dryRun(signal) {
      const { remedy, input } = choices.find(({ radio }) => radio.checked) ?? choices[0];
      if (input && !input.value.trim())
        return { effects: h("p", { class: "muted" }, "Fill in the field of your choice.") };
      /** @type {Record<string, string>} */
      const options = { ...remedy.options, ...(input && { [input.name]: input.value }), ...more?.values() };
      const rerun =
        "If the flows have changed, a row's whole message passes through them again, with its other rejected rows.";
      return {
        effects: [
          h("p", {}, "These are sent again. No row replaces a newer one with the same key."),
          targetList(batch),
          ...(options.types ? await retypeEffects(cause, options.types, signal) : []),
          Object.keys(options).length === 0 && h("p", { class: "muted" }, rerun),
        ],
        async apply() {
          result = await post("retry", { ...batch.chosen, ...options }, undefined, { timeout: longTimeout });
          // What passes through the flows again may be turned away further on, for another cause.
          const isDirect = Object.keys(options).length > 0 && batch.causes.every(({ target }) => target);
          const rows = plural(result.stored, unitOf(batch));
          said = isDirect ? `Stored ${rows}.` : `${rows} got past the cause. Any that met another are listed anew.`;
          return said;
        },
      };
    },
  });
  if (done && result.kept > 0) {
    toast(`${result.stored ? said : ""} ${count(result.kept)} still set aside: ${result.reasons[0] ?? ""}`, "bad");
  }
}
