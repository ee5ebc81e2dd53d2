// The frame of the page: navigation, the pulse of the server, and the three views.

import { readAddress } from "./address.js";
import { get, Refusal } from "./api.js";
import { dataView } from "./data/view.js";
import { fill, h, set, setText } from "./dom.js";
import { flowsView } from "./flows/view.js";
import { ago, count, plural, rate, stamp } from "./format.js";
import { keepPolling, onLive, onSilence } from "./live.js";
import { problemsView } from "./problems/view.js";
import { signIn, signOut } from "./signin.js";
import { attempt, button, dot, toasts } from "./widgets.js";

/**
 * A view is built once and keeps its state while hidden. `show` gets the rest of the address.
 * @typedef {{ element: HTMLElement, show: (place: string, query: URLSearchParams) => unknown }} View
 */

const titles = { flows: "Flows", data: "Data", problems: "Problems" };

function pulse() {
  const [light, text] = [dot("idle"), h("span")];
  const say = (/** @type {string} */ tone, /** @type {string} */ words) => {
    set(light, { "data-tone": tone });
    setText(text, words);
  };
  onLive((live, perSecond) => {
    const rows = perSecond((l) => l.rowsWritten);
    if (live.health) say("bad", "Writes are failing");
    else if (rows > 0) say("good", `Storing ${rate(rows)} rows/s`);
    else if (live.queued > 0) say("good", `Receiving; ${plural(live.queued, "message")} for the next write`);
    else say("idle", live.lastWrite ? `Last write ${ago(live.lastWrite)}` : "Waiting for data");
  });
  onSilence(() => say("bad", "No answer"));
  return h("div", { class: "pulse" }, light, text);
}

/** Says across the page that the server does not answer, or cannot write. */
function alarm() {
  const element = h("div", { class: "alarm", role: "alert" });
  onLive(({ health }) => setText(element, health ? `Writes are failing: ${health}` : ""));
  onSilence((error, lastHeard) => {
    const since = lastHeard ? ` What you see is from ${stamp(lastHeard).slice(0, 19)}.` : "";
    const reason = error instanceof Refusal ? `parqflow refuses: ${error.message}` : error.message;
    setText(element, `${reason}${since} The page keeps trying.`);
  });
  return element;
}

function problemBadge() {
  const badge = h("span", { class: "badge live", hidden: true });
  onLive((live) => {
    const failing = new Set([
      ...Object.keys(live.nodes).filter((id) => live.nodes[id].fill === "red"),
      ...Object.keys(live.errors).filter((id) => live.errors[id].current),
    ]);
    const total = live.rejected + failing.size + (live.health ? 1 : 0);
    badge.hidden = total === 0;
    setText(badge, total > 999 ? "999+" : count(total));
  });
  return badge;
}

function start() {
  /** @type {Record<string, View>} */
  const views = { flows: flowsView(), data: dataView(), problems: problemsView() };
  const links = Object.entries(titles).map(([name, title]) =>
    h("a", { href: `#/${name}`, "data-view": name }, title, name === "problems" && problemBadge()),
  );
  const leave = button("Sign out", signOut, { class: "quiet", hidden: true });
  onLive((live) => (leave.hidden = !live.signedIn));
  const brand = h("span", { class: "brand" }, h("img", { src: "_page/logo.svg", alt: "" }), "parqflow");
  const header = h("header", { class: "top" }, brand, h("nav", { "aria-label": "Views" }, links), pulse(), leave);
  fill(
    document.body,
    h("div", {}, header, alarm()),
    h("main", {}, ...Object.values(views).map((view) => view.element)),
    toasts,
  );

  function route() {
    const { view: asked, place, query } = readAddress();
    const current = Object.hasOwn(views, asked) ? asked : "flows";
    for (const [name, view] of Object.entries(views)) view.element.hidden = name !== current;
    for (const link of links) set(link, { "aria-current": link.dataset.view === current && "page" });
    document.title = `${titles[/** @type {keyof typeof titles} */ (current)]} · parqflow`;
    void attempt(() => views[current].show(place, query));
  }
  addEventListener("hashchange", route);
  route();
  void keepPolling();
}

addEventListener("signedout", signIn);
await get("live", {}, { timeout: 4000 }).catch((error) => (error.status === 401 ? signIn() : undefined));
start();
