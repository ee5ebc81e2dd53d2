// How to get the first row in, from each kind of source.

import { addressOf } from "./address.js";
import { h, refill, setText } from "./dom.js";
import { onLive } from "./live.js";
import { button, copyFrom, iconButton } from "./widgets.js";

/** @import { Child } from "./dom.js" */

/** @param {HTMLElement} code */
const command = (code) =>
  h(
    "div",
    { class: "command" },
    code,
    iconButton("copy", "Copy the command", () => copyFrom(code)),
  );

/** The line that sends a first row: through the flows if they serve /data, and otherwise straight to a file. */
export function curlLine() {
  const code = h("code");
  const row = { _time: new Date().toISOString().slice(0, 19) + "Z", section: "vat-01", TempPV: 71.5 };
  onLive(({ signedIn, servesData }) => {
    const target = servesData ? "data/plant/vat.parquet?" : "_api/load?target=plant/vat.parquet&";
    const address = new URL(`${target}key=_time,section`, location.href);
    const token = signedIn ? ' -H "Authorization: Bearer $PARQFLOW_TOKEN"' : "";
    const line = `curl${token} -d '${JSON.stringify(row)}' '${address}'`;
    setText(code, line);
  });
  return command(code);
}

/** @param {string} text */
const bold = (text) => h("b", {}, text);

/**
 * The steps that wire a source to a file, and the example that has them done.
 * @param {string} node
 * @param {string} settings what to fill in on that node
 * @param {string} file what to fill in on the file's node
 * @param {string} example
 */
const wiring = (node, settings, file, example) => [
  h(
    "ol",
    { class: "steps" },
    h(
      "li",
      {},
      "Under ",
      h("a", { href: addressOf("flows") }, "Flows"),
      ", click ",
      bold(node),
      ` in the palette. ${settings}`,
    ),
    h("li", {}, "Click ", bold("parquet file"), `, which is wired after it. Give it a filename${file}.`),
    h("li", {}, "Press ", bold("Deploy"), "."),
  ),
  h("p", { class: "muted" }, "Or write a whole example, and open that file with Import under Flows:"),
  command(h("code", {}, `parqflow init ${example} -o ${example}.json`)),
];

/**
 * @param {() => unknown} chooseFiles
 * @returns {Record<string, Child>}
 */
function sources(chooseFiles) {
  const perMessage = ", and to keep each message's topic and time, a topic column and a received column";
  return {
    HTTP: [h("p", {}, "Post JSON, CSV or line protocol. This sends a first row:"), curlLine()],
    MQTT: [
      ...wiring("mqtt in", "Give it a topic such as plant/#, and add your broker with +.", perMessage, "mqtt"),
      h(
        "p",
        { class: "muted" },
        "With no broker, take ",
        bold("mqtt listener"),
        " instead, and devices connect straight to parqflow.",
      ),
    ],
    Modbus: wiring(
      "modbus poll",
      "Add the device with +, and list the tags. Probe shows its registers under each byte order.",
      ", and the key time",
      "modbus",
    ),
    "OPC UA": wiring(
      "opcua subscribe",
      "Add the endpoint with +, and name the nodes. Probe lists them.",
      ", and the key time,tag",
      "opcua",
    ),
    InfluxDB: [
      ...wiring(
        "influxdb archive",
        "Add the database with +, and name the measurement in the query.",
        ", and as its key the time and the tags",
        "influxdb-1",
      ),
      h(
        "p",
        { class: "muted" },
        "There are influxdb-2 and influxdb-3 too. Telegraf can also write here as it does to InfluxDB, at this page's address.",
      ),
    ],
    Files: [
      h(
        "p",
        {},
        "Drop CSV, XLSX or JSON files on this page. You see what they would become before anything is stored.",
      ),
      h("div", {}, button("Choose files", chooseFiles, { class: "primary" })),
      h(
        "p",
        { class: "muted" },
        "To load each file that appears in a folder, write this example and open it with Import under Flows:",
      ),
      command(h("code", {}, "parqflow init watch-folder -o watch-folder.json")),
    ],
  };
}

/**
 * What the Data view shows while there is no dataset.
 * @param {() => unknown} chooseFiles
 */
export function welcome(chooseFiles) {
  const guides = sources(chooseFiles);
  const [choices, guide] = [
    h("div", { class: "switcher", role: "group", "aria-label": "Sources" }),
    h("div", { class: "stack" }),
  ];
  /** @param {string} chosen */
  function show(chosen) {
    const choice = (/** @type {string} */ name) =>
      button(name, () => show(name), { name, "aria-pressed": String(name === chosen) });
    refill(choices, Object.keys(guides).map(choice));
    refill(guide, guides[chosen]);
  }
  show("HTTP");
  const lead = h(
    "p",
    { class: "muted" },
    "Where do your readings come from? The first row appears here as soon as it arrives.",
  );
  return h("div", { class: "welcome" }, h("h1", {}, "No data yet"), lead, choices, h("div", { class: "card" }, guide));
}
