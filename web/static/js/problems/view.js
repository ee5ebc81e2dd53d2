// The Problems view: what was turned away, what waits, and how the connections are.

import { latest } from "../api.js";
import { h, redrawer } from "../dom.js";
import { keepFresh } from "../live.js";
import { causesCard } from "./causes.js";
import { nodesCard, overview } from "./status.js";

/** @returns {import("../main.js").View} */
export function problemsView() {
  const [top, nodes] = [h("div", { class: "stack" }), h("div", { class: "stack" })];
  const [drawTop, drawNodes] = [redrawer(top, overview), redrawer(nodes, nodesCard)];
  const [ask, causes] = [latest(), causesCard(refresh)];

  async function refresh() {
    const problems = await ask("problems", {});
    drawTop(problems);
    drawNodes(problems);
  }

  const content = h("div", { class: "content" }, h("h1", {}, "Problems"), top, causes.element, nodes);
  const element = h("div", { class: "view problems" }, content);
  keepFresh(element, (live) => live.now, refresh);
  // At the limit, rows come and go while their count stays the same.
  keepFresh(causes.element, (live) => [live.rejected, Math.floor(live.now / 10_000)], causes.refresh);
  return { element, show: () => Promise.all([refresh(), causes.refresh()]) };
}
