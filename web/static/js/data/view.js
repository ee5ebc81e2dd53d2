// The Data view: the list of datasets, and one of them in detail.

import { addressOf } from "../address.js";
import { latest, messageOf, Refusal, wasCancelled } from "../api.js";
import { fill, h } from "../dom.js";
import { icon } from "../icons.js";
import { keepFresh } from "../live.js";
import { welcome } from "../welcome.js";
import { attempt, button } from "../widgets.js";
import { detail } from "./detail.js";
import { datasetList } from "./list.js";
import { loadFiles } from "./load.js";
import { linkTo, readSelection, usualStart } from "./selection.js";

/** @import { Selection } from "./selection.js" */

/** Rows that other programs write, and ranges such as the last hour, are followed this often, in milliseconds. */
const recheck = 5000;

const loading = () => h("p", { class: "empty" }, "Loading…");

/** @returns {import("../main.js").View} */
export function dataView() {
  /** @type {Selection | undefined} */
  let selection;
  /** @type {ReturnType<typeof detail> | undefined} */
  let current;
  /** Whether the address names only the dataset. */
  let isBare = false;
  const describe = latest();
  const chooser = h("input", { type: "file", multiple: true, hidden: true, onchange: () => take(chooser.files) });
  const list = datasetList([
    button([icon("upload"), "Load files"], () => chooser.click()),
    h("small", {}, "or drop CSV, XLSX or JSON here"),
  ]);
  const [content, firstSteps] = [h("div", { class: "content" }, loading()), welcome(() => chooser.click())];
  const element = h("div", { class: "view data", ondragover, ondragleave, ondrop }, list.element, content, chooser);

  /** @param {Selection} asked */
  async function showDataset(asked) {
    list.mark(asked.name);
    if (current && current.name !== asked.name) showInstead(loading());
    let dataset;
    try {
      dataset = await describe("dataset", { name: asked.name });
    } catch (error) {
      const isRefused = error instanceof Refusal && error.status !== 401;
      if (isRefused || (!current && !wasCancelled(error)))
        showInstead(h("p", { class: "empty error" }, messageOf(error)));
      throw error;
    }
    if (isBare) {
      [isBare, asked.from] = [false, usualStart(dataset)];
      if (asked.from && !element.hidden) history.replaceState(null, "", linkTo(asked));
    }
    if (!current) {
      current = detail(asked.name, () => attempt(refresh));
      fill(content, current.parts).scrollTo(0, 0);
    }
    await current.show({ selection: asked, dataset });
  }

  /** @param {HTMLElement} part */
  function showInstead(part) {
    current = undefined;
    if (!part.isConnected) fill(content, part);
  }

  async function refresh() {
    if (selection) return void (await Promise.all([showDataset(selection), list.refresh()]));
    const [first] = (await list.refresh()).items;
    if (selection) return;
    if (!first) return showInstead(firstSteps);
    [selection, isBare] = [readSelection(first.name), true];
    if (!element.hidden) history.replaceState(null, "", addressOf("data", first.name));
    await showDataset(selection);
  }

  /** @param {FileList | null | undefined} files */
  function take(files) {
    const chosen = [...(files ?? [])];
    chooser.value = "";
    return attempt(async () => {
      const name = await loadFiles(chosen);
      if (name && name !== selection?.name) location.hash = addressOf("data", name);
    });
  }
  /** @param {DragEvent} event */
  function ondragover(event) {
    event.preventDefault();
    element.classList.toggle("dropping", event.dataTransfer?.types.includes("Files"));
  }
  function ondragleave() {
    element.classList.remove("dropping");
  }
  /** @param {DragEvent} event */
  function ondrop(event) {
    event.preventDefault();
    ondragleave();
    void take(event.dataTransfer?.files);
  }

  let showing = 0;
  keepFresh(
    element,
    (live) => [live.rowsWritten, live.queued, live.lastWrite, Math.floor(live.now / recheck)],
    // A refresh would cancel the questions that the user has just asked, and ask them again.
    () => (showing ? Promise.resolve() : refresh()),
  );
  return {
    element,
    async show(place, query) {
      if (place) [selection, isBare] = [readSelection(place, query), query.size === 0];
      else if (selection) history.replaceState(null, "", linkTo(selection));
      showing++;
      // Each part shows its own failure, and is tried again with the next refresh.
      await refresh().catch(() => {});
      showing--;
    },
  };
}
