// The dialog that shows what a file would become, and loads it.

import { get, latest, longTimeout, messageOf, NoAnswer, post } from "../api.js";
import { fill, h, set, setText } from "../dom.js";
import { poll } from "../live.js";
import { button, dialog, labelled, toast } from "../widgets.js";
import { optionFields } from "./options.js";
import { sentence } from "./panel.js";
import { previewOf, resultOf } from "./preview.js";
import { upload } from "./upload.js";

/** @import { Loaded } from "./preview.js" */
/** @typedef {{ target?: string, options?: Record<string, string> }} Choices */

/** The options that a dataset remembers. */
const remembered = ["key", "partition", "timezone"];

/** The preview follows once typing has paused for this long, in milliseconds. */
const typingPause = 600;

/** @param {File} file */
const nameFor = (file) => `${file.name.replace(/(\.\w+)?(\.gz)?$/, "")}.parquet`;

/**
 * The fields that say where a file goes, and how.
 * @param {File} file
 * @param {Choices} choices
 */
async function loadForm(file, choices) {
  const { fields, values } = await optionFields(choices.options);
  const [names, status, askNames] = [h("datalist", { id: "load-targets" }), h("small"), latest()];
  const target = h("input", {
    name: "target",
    value: choices.target ?? nameFor(file),
    list: names.id,
    autocomplete: "off",
  });
  const first = fields.filter(({ name }) => remembered.includes(name));
  const rest = fields.filter((field) => !first.includes(field)).map(({ element }) => element);
  /** @type {Record<string, string>} */
  let filledIn = {};
  let described = "";

  async function suggest() {
    /** @type {{ items: { name: string }[] } | undefined} */
    const found = await askNames("datasets", { search: target.value, limit: 20 }).catch(() => undefined);
    if (found) fill(names, ...found.items.map(({ name }) => h("option", { value: name })));
  }
  set(target, { oninput: suggest });
  const targetField = labelled("Append to", target);
  targetField.append(status, names);
  return {
    main: h("div", { class: "columns" }, targetField, ...first.map(({ element }) => element)),
    more: h("details", {}, h("summary", {}, "More options"), h("div", { class: "columns" }, rest)),
    query: () => ({ ...values(), source: file.name, target: target.value }),
    /** What the next file starts from: the same, if the user chose the dataset. */
    choices: () => (target.value === nameFor(file) ? {} : { target: target.value, options: values() }),
    /**
     * Fills in what the target remembers, in place of what an earlier target did.
     * @param {AbortSignal} signal
     */
    async followTarget(signal) {
      const asked = target.value;
      if (asked === described) return;
      /** @type {Record<string, string> | null} */
      const stored = await get("remembered", { target: asked }, { signal });
      for (const { name, input } of first) {
        if (stored?.[name] || input.value === filledIn[name]) input.value = stored?.[name] ?? "";
      }
      [filledIn, described] = [stored ?? {}, asked];
      setText(
        status,
        stored ? "It exists, so its key, partition and zone are filled in." : "A new dataset under the data folder.",
      );
    },
  };
}

/**
 * Resolves to what was stored, if the user went through with it, and to the choices that were made.
 * @param {File} file
 * @param {string} title
 * @param {Choices} choices
 */
async function loadFile(file, title, choices) {
  const form = await loadForm(file, choices);
  const [result, notice] = [h("div", { class: "stack", "aria-live": "polite" }), h("p")];
  const fields = h("fieldset", { class: "stack load", onchange: follow, oninput }, form.main, result, form.more);
  const cancel = new AbortController();
  let reading = new AbortController();
  /** @type {Promise<Loaded | undefined> | undefined} */
  let loading;
  /** The fields that the preview is of. */
  let asked = "";
  const say = (text = "", tone = "muted") => set(fill(notice, text), { class: tone });

  /** Resolves to whether the file can be loaded as the fields are now. */
  async function preview() {
    reading.abort();
    const { signal } = (reading = new AbortController());
    asked = "";
    say("Reading the file…");
    try {
      await form.followTarget(signal);
      asked = JSON.stringify(form.query());
      fill(result, previewOf(await post("preview", form.query(), file, { signal, timeout: longTimeout })));
      say();
      return true;
    } catch (error) {
      if (signal.aborted) return false;
      fill(result);
      say(error instanceof NoAnswer ? "parqflow does not answer." : sentence(messageOf(error)), "error");
      return false;
    }
  }
  let previewed = preview();
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let typing;
  /** Previews the fields as they are, unless that has been done. */
  function follow() {
    clearTimeout(typing);
    if (!cancel.signal.aborted && asked !== JSON.stringify(form.query())) previewed = preview();
  }
  function oninput() {
    clearTimeout(typing);
    typing = setTimeout(follow, typingPause);
  }

  const warnings = () => [...result.querySelectorAll(".note")].map((note) => note.textContent);

  /** @param {() => void} close */
  async function load(close) {
    follow();
    const seen = warnings();
    // A file that the preview refuses is never sent, since its rows would all be set aside.
    if (!(await previewed) && !(await (previewed = preview()))) return;
    if (cancel.signal.aborted) return;
    if (warnings().some((text) => !seen.includes(text)))
      return void say("Read the warning, then press Load again.", "error");
    fields.disabled = true;
    say("Loading…");
    loading = upload(file, form.query(), cancel.signal, () =>
      say("The connection was lost. Asking what became of the file…", "error"),
    );
    try {
      if (await loading) close();
    } catch (error) {
      if (cancel.signal.aborted) return;
      [loading, fields.disabled] = [undefined, false];
      say(messageOf(error), "error");
    }
  }

  const isFinished = await dialog(title, (close) => ({
    wide: true,
    body: fields,
    notice,
    actions: button("Load", () => load(() => close(true)), { class: "primary" }),
  }));
  reading.abort();
  cancel.abort();
  const loaded = await loading;
  if (loading && !loaded) toast("Cancelled. Nothing was stored.");
  return { loaded, isTooLate: !isFinished, choices: form.choices() };
}

/**
 * Offers each file in turn, and resolves to the name of the last dataset that took rows.
 * @param {File[]} files
 */
export async function loadFiles(files) {
  /** @type {Choices} */
  let choices = {};
  let dataset;
  for (const [i, file] of files.entries()) {
    const title = `Load ${file.name}${files.length > 1 ? ` (${i + 1} of ${files.length})` : ""}`;
    const done = await loadFile(file, title, choices);
    const { loaded } = done;
    if (!loaded) continue;
    [dataset, choices] = [loaded.dataset, done.choices];
    void poll();
    await dialog(`${file.name} is stored in ${dataset}`, () => ({
      body: [
        done.isTooLate && h("p", { class: "note", "data-tone": "warn" }, "It was too late to cancel."),
        ...resultOf(loaded),
      ],
      cancel: i + 1 < files.length ? "Next file" : "Close",
      actions: null,
    }));
  }
  return dataset;
}
