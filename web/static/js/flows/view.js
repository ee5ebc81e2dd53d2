// The Flows view: palette, canvas and side panel, under a bar of tabs and tools.

import { addressOf } from "../address.js";
import { get, post } from "../api.js";
import { h, redrawer, set } from "../dom.js";
import { onLive } from "../live.js";
import { curlLine } from "../welcome.js";
import { attempt, button, iconButton, toast } from "../widgets.js";
import { Canvas } from "./canvas.js";
import { debugPanel } from "./debug.js";
import { Deployer } from "./deploy.js";
import { keepDraft } from "./draft.js";
import { mayDeleteConfig } from "./form.js";
import { isTab, newID } from "./format.js";
import { around, boxOf } from "./geometry.js";
import { addGestures } from "./gestures.js";
import { groupSelection, selectionWithGroups, ungroupSelection } from "./groups.js";
import { inspector } from "./inspector.js";
import { addKeys, zoomToFit } from "./keys.js";
import { Model } from "./model.js";
import { palette } from "./palette.js";
import { labelOf, loadSpecs } from "./specs.js";
import { exportDialog, importDialog } from "./transfer.js";

/** @param {Model} model */
function tabBar(model) {
  const element = h("nav", { class: "tabs", "aria-label": "Tabs" });
  function add() {
    const tab = { id: newID(), type: "tab", label: `Flow ${model.tabs().length + 1}` };
    model.edit(() => model.nodes.push(tab));
    model.showTab(tab.id);
  }
  const draw = redrawer(
    element,
    (/** @type {{ id: string, label: string, current: boolean, off: boolean, faulty: boolean }[]} */ tabs) => [
      tabs.map(({ id, label, current, off, faulty }) =>
        button(label, () => model.showTab(id), {
          class: "tab",
          "aria-current": current && "true",
          "data-off": off,
          "data-faulty": faulty,
        }),
      ),
      iconButton("add", "New tab", add),
    ],
  );
  const revealCurrent = () =>
    element.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
  new ResizeObserver(revealCurrent).observe(element);
  let shown = "";
  model.listen(() => {
    const faulty = model.findings
      .filter(({ severity }) => severity === "error")
      .map(({ node }) => model.byID.get(node ?? "")?.z);
    const describe = (/** @type {import("./format.js").FlowNode} */ tab) => ({
      id: tab.id,
      label: tab.type === "subflow" ? `Subflow: ${labelOf(tab)}` : labelOf(tab),
      current: tab.id === model.tab,
      off: tab.disabled === true,
      faulty: faulty.includes(tab.id),
    });
    draw(model.tabs().map(describe));
    if (model.tab !== shown) revealCurrent();
    shown = model.tab;
  });
  return element;
}

/** @param {Record<string, HTMLElement>} panels by title */
function sidePanel(panels) {
  const tabs = Object.keys(panels).map((title) => button(title, () => show(title), { class: "tab" }));
  /** @param {string} title */
  function show(title) {
    for (const tab of tabs) set(tab, { "aria-current": tab.textContent === title && "true" });
    for (const [name, panel] of Object.entries(panels)) panel.hidden = name !== title;
  }
  show(Object.keys(panels)[0]);
  return {
    element: h(
      "aside",
      { class: "side" },
      h("nav", { class: "tabs", "aria-label": "Panels" }, tabs),
      Object.values(panels),
    ),
    show,
  };
}

/**
 * Offers the curl line for as long as there is no data and the running flows serve /data.
 * @param {Model} model
 */
function firstSteps(model) {
  const close = iconButton("close", "Hide", () => element.remove());
  const title = h("header", { class: "row spread" }, h("b", {}, "No data yet. Send a first row:"), close);
  const element = h("div", { class: "first-steps card", hidden: true }, title, curlLine());
  const servesData = () => model.visible().some((node) => node.type === "http in" && node.url === "/data/*");
  void get("datasets").then(
    ({ all }) => {
      onLive((live) => (all > 0 || live.rowsWritten > 0) && element.remove());
      const update = () => (element.hidden = all > 0 || !servesData());
      model.listen(update);
      update();
    },
    () => element.remove(),
  );
  return element;
}

/**
 * @param {Model} model
 * @param {Deployer} deployer
 * @param {SVGElement} canvas takes the focus from a button that has done its work
 */
function tools(model, deployer, canvas) {
  const [undo, redo] = [iconButton("undo", "Undo", () => model.undo()), iconButton("redo", "Redo", () => model.redo())];
  const deploy = button("Deploy", () => deployer.deploy(), { class: "primary" });
  const discard = button("Discard", discardEdits, { class: "quiet", title: "Go back to the running flows" });
  function discardEdits() {
    model.discard();
    toast("Your edits are discarded. Undo brings them back.");
  }
  const warning = h(
    "div",
    { class: "note outdated", role: "alert", "data-tone": "warn", hidden: true },
    "Someone else has changed nodes that you have changed too.",
    button("Choose which to keep", () => deployer.settle(), { class: "link" }),
  );
  function update() {
    const { history, dirty } = model;
    const usable = new Map([
      [undo, history.canUndo],
      [redo, history.canRedo],
      [discard, dirty],
      [deploy, dirty],
    ]);
    for (const [tool, on] of usable) {
      if (!on && tool === document.activeElement) canvas.focus();
      tool.disabled = !on;
    }
    warning.hidden = !deployer.unmerged;
  }
  model.listen(update);
  update();
  const transfer = [
    button("Import", () => importDialog(model), { class: "quiet" }),
    button("Export", () => exportDialog(model), { class: "quiet" }),
  ];
  return { buttons: h("div", { class: "row" }, undo, redo, transfer, discard, deploy), warning };
}

/**
 * Selects a node and brings it into view.
 * @param {Canvas} canvas
 * @param {string} id of a node, or of one inside a subflow instance
 */
function reveal(canvas, id) {
  const { model } = canvas;
  const node =
    model.byID.get(id) ?? model.nodes.find((other) => other.type.startsWith("subflow:") && id.startsWith(other.id));
  if (!node) return;
  if (isTab(node)) return model.showTab(node.id);
  if (model.isDrawn(node)) model.showTab(model.tabOf(node));
  model.select([node.id]);
  revealSelection(canvas);
}

/** @param {Canvas} canvas */
function revealSelection({ model, nodes, viewport }) {
  const shape = nodes.get([...model.selected][0]);
  if (shape) viewport.reveal(around([boxOf(shape)], 30));
}

/** @returns {import("../main.js").View} */
export function flowsView() {
  const model = new Model();
  const [canvas, draft] = [new Canvas(model), keepDraft(model)];
  const deployer = new Deployer(model, (errors) => {
    if (!errors.some(({ node }) => model.selected.has(node ?? ""))) {
      model.select([]);
      reveal(canvas, errors[0]?.node ?? "");
    }
    commands.inspect();
  });
  const commands = {
    press: (/** @type {string} */ node) => attempt(() => post("press", { node }).then(() => toast("Injected."))),
    deploy: () => model.dirty && attempt(() => deployer.deploy()),
    async remove() {
      const config = model.selection().find((node) => !model.isDrawn(node));
      if (config && !(await mayDeleteConfig(model, config))) return;
      model.edit(() => (model.wire ? model.disconnect(model.wire) : model.remove(selectionWithGroups(model))));
      canvas.element.focus();
    },
    group() {
      model.edit(() => {
        groupSelection(model);
        canvas.fitGroups();
      });
      canvas.element.focus();
    },
    ungroup() {
      model.edit(() => ungroupSelection(model));
      canvas.element.focus();
    },
    inspect(focus = false) {
      side.show("Edit");
      element.classList.add("side-open");
      revealSelection(canvas); // the panel may have grown over it
      if (focus) /** @type {HTMLElement | null} */ (side.element.querySelector(".form input"))?.focus();
    },
    search() {
      element.classList.add("palette-open");
      pieces.search.focus();
    },
    /** @param {string} id */
    reveal(id) {
      element.classList.add("side-open");
      reveal(canvas, id);
    },
  };
  const pieces = palette(canvas, () => {
    side.show("Edit");
    if (matchMedia("(max-width: 620px)").matches) element.classList.remove("palette-open");
    canvas.element.focus();
  });
  const side = sidePanel({ Edit: inspector(model, commands), Debug: debugPanel(commands.reveal) });
  addGestures(canvas, commands);
  addKeys(canvas, commands);

  const { buttons, warning } = tools(model, deployer, canvas.element);
  const toggle = (/** @type {string} */ name, /** @type {string} */ label, /** @type {string} */ state) =>
    iconButton(name, label, () => element.classList.toggle(state), { class: "quiet square narrow-only" });
  const zoom = [
    iconButton("minus", "Zoom out", () => canvas.viewport.zoom(1 / 1.2)),
    iconButton("fit", "Zoom to fit", () => zoomToFit(canvas)),
    iconButton("add", "Zoom in", () => canvas.viewport.zoom(1.2)),
  ];
  const bar = h(
    "div",
    { class: "bar" },
    toggle("palette", "Palette", "palette-open"),
    tabBar(model),
    buttons,
    toggle("sidebar", "Side panel", "side-open"),
  );
  const stage = h(
    "div",
    { class: "stage" },
    canvas.element,
    warning,
    h("div", { class: "zoom card row" }, zoom),
    firstSteps(model),
  );
  /** @type {HTMLElement} */
  const element = h("div", { class: "view editor", inert: true }, bar, stage, side.element, pieces.element);

  /** @type {Promise<void> | undefined} */
  let loading;
  async function load() {
    try {
      await loadSpecs();
      await deployer.load(draft);
      element.inert = false;
    } catch (error) {
      loading = undefined;
      throw error;
    }
  }
  // A first load that has failed, and has said so, is tried again quietly.
  onLive(() => element.hidden || (loading ??= load()).catch(() => {}));

  return {
    element,
    async show(place) {
      await (loading ??= load());
      if (!place) return;
      commands.reveal(place);
      history.replaceState(null, "", addressOf("flows")); // a reload stays on the tab that is then in view
    },
  };
}
