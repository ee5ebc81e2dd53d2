// The state of writes, of the disk and of each node.

import { addressOf } from "../address.js";
import { h, set } from "../dom.js";
import { findingNote } from "../flows/inspector.js";
import { bytes, count, plural, span } from "../format.js";
import { card, dot, figure, table } from "../widgets.js";

/** @import { Finding } from "../flows/model.js" */
/** @typedef {{ id: string, type: string, name?: string, status: { fill?: string, text?: string }, failed: number }} NodeStats */

/**
 * @typedef {object} Problems
 * @property {string} [health]
 * @property {{ entries: number, bytes: number, limit: number, damage?: string[] }} backlog
 * @property {number} waiting
 * @property {{ free: number, total: number, daysLeft: number | null, low: boolean }} [disk]
 * @property {NodeStats[]} nodes
 * @property {Record<string, string>} errors the nodes' current ones, by id
 * @property {Finding[]} findings
 * @property {number} dropped
 */

/**
 * @param {string} id
 * @param {string} label
 */
export const nodeLink = (id, label) => h("a", { href: addressOf("flows", id) }, label);

/** @param {number | null} days */
function lasts(days) {
  if (days === null) return "Not known yet";
  if (days < 1) return "Less than a day";
  return days >= 3650 ? "Over ten years" : plural(Math.floor(days), "day");
}

/** @param {Problems} problems */
export function overview({ health, dropped, backlog, waiting, disk, nodes, errors }) {
  const failing = nodes.filter(({ id, status }) => status.fill === "red" || errors[id]).length;
  const alarms = [
    health,
    dropped > 0 &&
      `${plural(dropped, "row")} that had been set aside ${dropped === 1 ? "was" : "were"} dropped for lack of room, and cannot be retried. Deal with the causes below, or raise serve --rejected-limit.`,
    ...(backlog.damage ?? []),
    backlog.bytes > 0.9 * backlog.limit && "The inbox is nearly full, so senders are being slowed.",
    disk?.low && "The disk is running out of room.",
  ];
  return [
    alarms.map((text) => (text ? h("div", { class: "note", "data-tone": "bad" }, text) : null)),
    h(
      "dl",
      { class: "figures live" },
      figure("Writes", h("span", { class: "row" }, dot(health ? "bad" : "good"), health ? "Failing" : "Working")),
      figure("Failing nodes", failing ? h("span", { class: "row" }, dot("bad"), count(failing)) : "None"),
      figure("Backlog", backlog.entries ? plural(backlog.entries, "message") : "None"),
      figure("Oldest unpublished row", waiting ? span(Math.max(1, waiting)) : "None"),
      figure("Free disk", disk ? `${bytes(disk.free)} of ${bytes(disk.total)}` : "Unknown"),
      figure("Disk lasts", lasts(disk?.daysLeft ?? null)),
    ),
  ];
}

/** @param {Problems} problems */
export function nodesCard({ nodes, errors, findings }) {
  const urgency = (/** @type {NodeStats} */ node) => ["yellow", "red"].indexOf(node.status.fill ?? "");
  const rows = nodes
    .map((node) => (errors[node.id] ? { ...node, status: { fill: "red", text: errors[node.id] } } : node))
    .toSorted((a, b) => urgency(b) - urgency(a))
    .map(({ id, type, name, status, failed }) => [
      nodeLink(id, name || type),
      type,
      h("span", { class: "row wrapping" }, set(dot("idle"), { "data-fill": status.fill }), status.text || "No status"),
      failed ? [count(failed), h("span", { class: "unit" }, " failed")] : "",
    ]);
  const head = [{ title: "Node" }, { title: "Type" }, { title: "Status" }, { title: "Failed messages", numeric: true }];
  const notes = findings.map((finding) =>
    findingNote(finding, finding.node && nodeLink(finding.node, finding.label ?? finding.node)),
  );
  return [
    card(
      "Nodes",
      null,
      rows.length
        ? h("div", { class: "statuses live" }, table(head, rows))
        : h("p", { class: "empty" }, "No node has a status to report yet."),
    ),
    notes.length > 0 && card("Risks in the running flows", null, h("div", { class: "notes pad" }, notes)),
  ];
}
