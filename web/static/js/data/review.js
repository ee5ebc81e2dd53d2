// The dialog for anything that changes stored data. Its button does only what the dry run on show has described.

import { messageOf, NoAnswer, wasCancelled } from "../api.js";
import { fill, h, set } from "../dom.js";
import { plural } from "../format.js";
import { button, dialog, toast } from "../widgets.js";
import { sentence } from "./panel.js";

/** @import { Child } from "../dom.js" */
/** @typedef {{ count: number, names: string[] }} Touched */

/**
 * @typedef {object} Plan
 * @property {Child} effects what the change would do
 * @property {string} [verb] the label of its button
 * @property {() => Promise<string>} [apply] makes the change and says what it did; without it there is nothing to do
 */

/** How long typing must pause before a dry run starts, in milliseconds. */
const pause = 350;

/**
 * @param {string} title
 * @param {Touched} files
 */
export const fileList = (title, { count, names }) =>
  count > 0 &&
  h(
    "details",
    {},
    h("summary", {}, `${plural(count, "file")} ${title}`),
    h("pre", { class: "file-names", tabindex: 0 }, names.join("\n"), count > names.length && "\n…"),
  );

/**
 * Resolves to whether the change was made.
 * @param {{ title: string, verb: string, fields: Child, dryRun: (signal: AbortSignal) => Promise<Plan> }} change
 */
export async function review({ title, verb, fields, dryRun }) {
  /** @type {Plan | undefined} */
  let plan;
  /** @type {Promise<boolean> | undefined} */
  let applying;
  let running = new AbortController();
  const [effects, notice] = [h("div", { class: "effects", "aria-live": "polite" }), h("p", { class: "error" })];
  const form = h("fieldset", { class: "stack", oninput: () => check(pause) }, fields);
  /** @type {(done: boolean) => void} */
  let close;
  const action = button(verb, apply, { class: "primary" });

  /** @param {Plan} [next] */
  function offer(next) {
    plan = next;
    set(fill(action, plan?.verb ?? verb), { "aria-disabled": !plan?.apply && "true" });
  }

  /** @param {number} delay */
  async function check(delay) {
    running.abort();
    const { signal } = (running = new AbortController());
    offer();
    fill(effects, h("p", { class: "muted" }, "Working out what would change…"));
    if (delay) fill(notice);
    await new Promise((resolve) => setTimeout(resolve, delay));
    try {
      const planned = await dryRun(signal);
      if (signal.aborted) return;
      offer(planned);
      fill(effects, planned.effects);
    } catch (error) {
      if (signal.aborted || wasCancelled(error)) return;
      fill(effects);
      fill(notice, error instanceof NoAnswer ? "parqflow does not answer." : sentence(messageOf(error)));
    }
  }

  /** @param {() => Promise<string>} make */
  async function carryOut(make) {
    form.disabled = true;
    fill(effects, h("p", { class: "muted" }, "Working. Closing this does not stop it."));
    try {
      toast(await make());
      close(true);
      return true;
    } catch (error) {
      if (!form.isConnected) toast(messageOf(error), "bad");
      fill(notice, sentence(messageOf(error)));
      form.disabled = false;
      void check(0);
      return false;
    }
  }
  function apply() {
    return plan?.apply && (applying = carryOut(plan.apply));
  }

  void check(0);
  await dialog(title, (closeWith) => {
    close = closeWith;
    return { body: [form, effects], notice, actions: action };
  });
  running.abort();
  return (await applying) ?? false;
}
