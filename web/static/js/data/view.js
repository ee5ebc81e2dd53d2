// The Data view: the list of datasets, and one of them in detail.

import { get, messageOf, url } from "../api.js";
import { fill, h, redrawer } from "../dom.js";
import { ago, bytes, count, plural, timeRange } from "../format.js";
import { icon } from "../icons.js";
import { onLive, sparingly } from "../live.js";
import { curlLine } from "../welcome.js";
import { attempt, button, card, figure, table } from "../widgets.js";
import { chartCard } from "./chart.js";
import { loadFile } from "./load.js";
import { rowsCard } from "./rows.js";

/** @typedef {{ name: string, rows: number, bytes: number, from?: number, to?: number, lastWrite: number }} Extent */
/** @typedef {{ name: string, type: string, local: boolean, plottable: boolean, splittable: boolean }} Column */
/** @typedef {Extent & { files: number, key: string[], timeColumn: string, columns: Column[], partitions: Extent[] }} Dataset */

/** @param {string} name */
const linkTo = (name) => `#/data/${encodeURIComponent(name)}`;

/**
 * @param {string} name
 * @param {string} format
 * @param {string} label
 */
const download = (name, format, label) =>
  h("a", { class: "button", href: url("_api/download", { name, format }), download: true }, icon("download"), label);

/** @param {Dataset} dataset */
function summary(dataset) {
  const downloads = h(
    "div",
    { class: "row" },
    download(dataset.name, "parquet", "Parquet"),
    download(dataset.name, "csv", "CSV"),
  );
  return [
    h("header", { class: "title" }, h("h1", {}, dataset.name), downloads),
    h(
      "dl",
      { class: "figures" },
      figure("Rows", count(dataset.rows)),
      figure("Size", `${bytes(dataset.bytes)}${dataset.files > 1 ? ` in ${count(dataset.files)} files` : ""}`),
      figure("Last write", ago(dataset.lastWrite)),
      dataset.from !== undefined && figure("Time range, UTC", timeRange(dataset.from, dataset.to, true)),
    ),
  ];
}

/** @param {Dataset} dataset */
function schemaCard({ columns, key, timeColumn }) {
  const role = (/** @type {string} */ name) => [
    key.includes(name) && h("span", { class: "tag" }, "key"),
    name === timeColumn && h("span", { class: "tag" }, "time"),
  ];
  const rows = columns.map(({ name, type, local }) => [name, `${type}${local ? " (no zone)" : ""}`, role(name)]);
  const head = [{ title: "Column" }, { title: "Type" }, { title: "Role" }];
  return card("Schema", h("span", { class: "muted" }, plural(columns.length, "column")), table(head, rows));
}

/** @param {Dataset} dataset */
function partitionsCard({ partitions, files }) {
  const folders = (/** @type {string} */ name) => name.split("/").filter((part) => part.includes("="));
  const distinct = new Set(partitions.map(({ name }) => folders(name).join("/"))).size === partitions.length;
  const brief = (/** @type {string} */ name) => (distinct && folders(name).join("/")) || name;
  const head = [{ title: "File" }, { title: "Rows", numeric: true }, { title: "Size", numeric: true }];
  const rows = partitions.map((file) => [
    files > 1 ? h("a", { href: linkTo(file.name) }, brief(file.name)) : file.name,
    count(file.rows),
    bytes(file.bytes),
    timeRange(file.from, file.to, true),
    ago(file.lastWrite),
  ]);
  const note = files > partitions.length ? `the newest ${partitions.length} of ${count(files)}` : plural(files, "file");
  return card(
    "Partitions",
    h("span", { class: "muted" }, note),
    table([...head, { title: "Time range, UTC" }, { title: "Last write" }], rows),
  );
}

/** @param {Dataset} dataset */
function detail(dataset) {
  const [head, schema, partitions] = [h("div", { class: "stack" }), h("div"), h("div")];
  const [drawHead, drawSchema] = [redrawer(head, () => summary(dataset)), redrawer(schema, () => schemaCard(dataset))];
  const drawPartitions = redrawer(partitions, () => partitionsCard(dataset));
  const [chart, rows] = [chartCard(dataset), rowsCard(dataset)];
  let shown = "";
  return {
    name: dataset.name,
    parts: [head, chart.element, rows.element, h("div", { class: "pair" }, schema, partitions)],
    /** @param {Dataset} newer */
    async update(newer) {
      dataset = newer;
      const version = JSON.stringify([dataset.rows, dataset.bytes, dataset.lastWrite]);
      drawHead([version, ago(dataset.lastWrite)]);
      drawSchema([dataset.columns, dataset.key]);
      drawPartitions(version);
      if (shown !== (shown = version)) await Promise.all([chart.update(dataset), rows.update(dataset)]);
    },
  };
}

/** @returns {import("../main.js").View} */
export function dataView() {
  let wanted = "";
  /** @type {ReturnType<typeof detail> | undefined} */
  let current;
  const [list, content] = [h("nav", { "aria-label": "Datasets" }), h("div", { class: "content" })];
  const chooser = h("input", { type: "file", hidden: true, onchange: () => take(chooser.files?.[0]) });
  const loader = button([icon("upload"), "Load a file"], () => chooser.click());
  const side = h(
    "aside",
    { class: "datasets" },
    list,
    h("footer", {}, loader, h("small", {}, "or drop CSV or XLSX here")),
  );
  const element = h("div", { class: "view data", ondragover, ondragleave, ondrop }, side, content, chooser);
  const welcome = h(
    "div",
    { class: "welcome" },
    h("h1", {}, "No data yet"),
    h("p", {}, "Send a first row, and it appears here:"),
    curlLine(),
    h(
      "p",
      {},
      "Or drop a CSV or XLSX file on this page, or wire a broker to a file under ",
      h("a", { href: "#/flows" }, "Flows"),
      ".",
    ),
  );

  const drawList = redrawer(list, (/** @type {{ name: string, note: string, chosen: boolean }[]} */ items) =>
    items.map(({ name, note, chosen }) =>
      h("a", { href: linkTo(name), "aria-current": chosen && "true" }, h("b", {}, name), h("small", {}, note)),
    ),
  );

  async function refresh() {
    const asked = wanted;
    /** @type {Extent[]} */
    const datasets = await get("datasets");
    const name = asked || current?.name || datasets.toSorted((a, b) => b.lastWrite - a.lastWrite)[0]?.name;
    const note = (/** @type {Extent} */ d) => `${plural(d.rows, "row")} · ${bytes(d.bytes)} · ${ago(d.lastWrite)}`;
    drawList(datasets.map((d) => ({ name: d.name, note: note(d), chosen: d.name === name })));
    if (!name) return void (welcome.isConnected || fill(content, welcome));
    const dataset = await get("dataset", { name });
    if (asked !== wanted) return;
    if (current?.name !== name) fill(content, (current = detail(dataset)).parts);
    await current.update(dataset);
  }

  /** @param {unknown} error */
  function failed(error) {
    current = undefined;
    fill(content, h("p", { class: "empty error" }, messageOf(error)));
  }

  /** @param {File | undefined} file */
  function take(file) {
    return attempt(async () => {
      const name = file && (await loadFile(file));
      chooser.value = "";
      if (name) location.hash = linkTo(name);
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
    void take(event.dataTransfer?.files[0]);
  }

  const reload = sparingly(() => refresh().catch((error) => error.status && failed(error)));
  onLive(() => element.isConnected && !element.hidden && reload());
  return {
    element,
    show(place) {
      wanted = place;
      return refresh().catch(failed);
    },
  };
}
