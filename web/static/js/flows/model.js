// The flows as they are being edited: changes to a known revision, with their history and what is selected.

import { copy, isTab, newID, parse, portType, removeNodes, same, toFile, withPorts } from "./format.js";
import { placeMissing } from "./geometry.js";
import { History } from "./history.js";
import { conflictsOf, merge } from "./merge.js";
import { masked, seal } from "./secrets.js";
import { defaultsOf, outputsOf, specOf } from "./specs.js";

/** @import { FlowNode } from "./format.js" */
/** @import { Chooser } from "./merge.js" */
/** @import { Spec } from "./specs.js" */
/** @typedef {{ from: string, port: number, to: string }} Wire */
/** @typedef {{ severity: "error" | "risk" | "unsupported", node?: string, tab?: string, label?: string, message: string }} Finding */
/** @typedef {{ rev: string, flows: FlowNode[] }} Revision a flow file as the server gives it */
/** @typedef {{ tab: string, edits?: { rev: string, base: string, text: string } }} Draft */

/**
 * What listeners are told. "typing" is an edit made in a form, and "merge" one that the user has not made.
 * @typedef {"edit" | "typing" | "merge" | "selection" | "findings"} Change
 */

/** @param {Change} change */
export const changesFlows = (change) => change !== "selection" && change !== "findings";

export class Model {
  /**
   * A node stays the same object for as long as it exists, so forms and gestures may hold on to it.
   * @type {FlowNode[]}
   */
  nodes = [];
  /** @type {Map<string, FlowNode>} */
  byID = new Map();
  /** The revision of the running flows that the edits are based on. */
  rev = "";
  /** The tab in view. It is blank for nodes that belong to none. */
  tab = "";
  /** @type {Set<string>} */
  selected = new Set();
  /** @type {Wire | undefined} */
  wire;
  /** @type {Finding[]} */
  findings = [];

  history = new History();

  /** The JSON of the nodes. */
  #text = "[]";
  /**
   * The nodes of `rev`, and their JSON.
   * @type {{ nodes: FlowNode[], text: string }}
   */
  #base = { nodes: [], text: "[]" };
  /** @type {Set<(change: Change) => void>} */
  #listeners = new Set();

  /**
   * @param {(change: Change) => void} listener
   * @returns {() => void} stops it
   */
  listen(listener) {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** @param {Change} change */
  announce(change) {
    for (const listener of this.#listeners) listener(change);
  }

  get dirty() {
    return this.#text !== this.#base.text && !same(this.nodes, this.#base.nodes);
  }

  get hasTypedSecrets() {
    return !same(this.nodes, masked(this.nodes));
  }

  /**
   * A node as it is deployed.
   * @param {string} id
   */
  deployed(id) {
    return this.#base.nodes.find((node) => node.id === id);
  }

  /**
   * Starts from a draft's edits and their revision, or else from the running flows.
   * @param {Revision} running
   * @param {Draft} [draft]
   */
  open({ rev, flows }, { tab, edits } = { tab: "" }) {
    this.tab = tab;
    this.#setBase(edits ? parse(edits.base) : this.arranged(copy(flows)), edits?.rev ?? rev);
    if (edits) this.history.record({ from: edits.base, to: edits.text });
    this.#adopt(parse(edits?.text ?? this.#base.text), "edit");
  }

  /** @returns {Draft} */
  draft() {
    return {
      tab: this.tab,
      edits: this.dirty ? { rev: this.rev, base: this.#base.text, text: this.#text } : undefined,
    };
  }

  /**
   * @param {FlowNode[]} nodes
   * @param {string} rev
   */
  #setBase(nodes, rev) {
    [this.#base, this.rev] = [{ nodes, text: JSON.stringify(nodes) }, rev];
  }

  /** @param {Revision} running */
  #sides({ flows }) {
    return { base: this.#base.nodes, mine: this.nodes, theirs: this.arranged(copy(flows)) };
  }

  /** @param {Revision} running */
  conflictsWith(running) {
    return conflictsOf(this.#sides(running));
  }

  /**
   * Puts the edits on top of another revision. Undo then gives the versions that were not chosen.
   * @param {Revision} running
   * @param {Chooser} [choose]
   */
  rebase(running, choose = () => "mine") {
    const sides = this.#sides(running);
    const chosen = merge(sides, choose);
    const others = merge(sides, (conflict) => (choose(conflict) === "mine" ? "theirs" : "mine"));
    this.history.record({ from: JSON.stringify(others), to: JSON.stringify(chosen) });
    this.#setBase(sides.theirs, running.rev);
    this.#adopt(chosen, "merge");
  }

  /**
   * Takes an earlier state of the edits as the one that runs. Later edits stay.
   * @param {FlowNode[]} sent
   * @param {string} rev
   */
  confirm(sent, rev) {
    const theirs = this.arranged(toFile(sent, masked));
    this.#setBase(theirs, rev);
    this.#adopt(
      merge({ base: sent, mine: this.nodes, theirs }, () => "mine"),
      "merge",
    );
  }

  /** Goes back to the flows that the edits are based on, as a step of history. */
  discard() {
    this.history.record({ from: this.#text, to: this.#base.text });
    this.#adopt(copy(this.#base.nodes), "edit");
  }

  /**
   * Turns the nodes of a file into those that the editor works on.
   * @param {FlowNode[]} flows
   */
  arranged(flows) {
    const nodes = withPorts(flows);
    const wired = new Set(nodes.flatMap((node) => node.wires?.flat() ?? []));
    for (const node of nodes) if (wired.has(node.id)) node.wires ??= [];
    placeMissing(nodes.filter((node) => this.isDrawn(node)));
    return nodes;
  }

  /**
   * The flow file.
   * @param {Parameters<typeof toFile>[1]} withSecrets
   */
  save(withSecrets) {
    return toFile(this.nodes, withSecrets);
  }

  /**
   * Makes a change as one step of history, or not at all if it throws. Keystrokes in one field share a step.
   * @param {() => unknown} change
   * @param {unknown} [typingIn] names the field
   */
  edit(change, typingIn) {
    try {
      change();
    } catch (error) {
      this.#adopt(parse(this.#text), "edit");
      throw error;
    }
    seal(this.nodes);
    const from = this.#text;
    this.#text = JSON.stringify(this.nodes);
    this.history.record({ from, to: this.#text }, typingIn);
    this.#reindex(typingIn ? "typing" : "edit");
  }

  undo() {
    this.#apply(this.history.undo());
  }
  redo() {
    this.#apply(this.history.redo());
  }

  /** @param {import("./history.js").Step} [step] */
  #apply(step) {
    if (!step) return;
    const sides = { base: parse(step.from), mine: parse(step.to), theirs: this.nodes };
    this.wire = undefined;
    this.#adopt(same(sides.base, this.nodes) ? sides.mine : merge(sides, () => "mine"), "edit");
  }

  /**
   * Replaces the nodes, and reuses their objects.
   * @param {FlowNode[]} nodes
   * @param {Change} change
   */
  #adopt(nodes, change) {
    this.nodes = nodes.map((next) => {
      const node = this.byID.get(next.id) ?? next;
      if (same(node, next)) return node;
      for (const name of Object.keys(node)) delete node[name];
      return Object.assign(node, next);
    });
    this.#text = JSON.stringify(this.nodes);
    this.#reindex(change);
  }

  /** @param {Change} change */
  #reindex(change) {
    this.byID = new Map(this.nodes.map((node) => [node.id, node]));
    this.selected = new Set([...this.selected].filter((id) => this.byID.has(id)));
    const tabs = this.tabs();
    if (!tabs.some((tab) => tab.id === this.tab)) this.tab = tabs[0].id;
    this.announce(change);
  }

  /** The tabs, then the subflows. A tab is made up for nodes that belong to none. */
  tabs() {
    const real = this.nodes.filter(isTab).sort((a, b) => +(a.type === "subflow") - +(b.type === "subflow"));
    const strays = !real.length || this.nodes.some((node) => this.isDrawn(node) && this.tabOf(node) === "");
    return /** @type {FlowNode[]} */ (strays ? [{ id: "", type: "tab", label: "Flow" }, ...real] : real);
  }

  /** @param {FlowNode} node */
  tabOf(node) {
    return node.z && this.byID.has(node.z) ? node.z : "";
  }

  /** @param {FlowNode} node */
  spec(node) {
    return specOf(node, this.byID);
  }

  /**
   * Whether a node has a place on a canvas, which tabs, groups and config nodes have not.
   * @param {FlowNode} node
   */
  isDrawn(node) {
    if (isTab(node) || node.type === "group") return false;
    const { category } = this.spec(node);
    return category === "unknown" ? "x" in node || "wires" in node : category !== "config";
  }

  /** The nodes of the tab in view. */
  visible() {
    return this.nodes.filter((node) => this.isDrawn(node) && this.tabOf(node) === this.tab);
  }

  /**
   * The nodes that use a config node or a subflow.
   * @param {string} id
   */
  usersOf(id) {
    const uses = (/** @type {FlowNode} */ node) =>
      node.type === `subflow:${id}` ||
      Object.entries(node).some(([name, v]) => v === id && !["id", "z"].includes(name));
    return this.nodes.filter(uses);
  }

  selection() {
    return this.nodes.filter((node) => this.selected.has(node.id));
  }

  /**
   * @param {string[]} ids
   * @param {Wire} [wire]
   */
  select(ids, wire) {
    [this.selected, this.wire] = [new Set(ids), wire];
    this.announce("selection");
  }

  /** @param {string} tab */
  showTab(tab) {
    [this.tab, this.selected, this.wire] = [tab, new Set(), undefined];
    this.announce("edit");
  }

  // The methods below change the flows. Call them inside edit().

  /**
   * @param {Spec} spec
   * @param {{ x: number, y: number }} [place] none for a config node
   */
  add(spec, place) {
    /** @type {FlowNode} */
    const node = { id: newID(), type: spec.type, ...defaultsOf(spec) };
    this.nodes.push(node);
    if (place) {
      Object.assign(node, this.tab && { z: this.tab }, place);
      node.wires = Array.from({ length: outputsOf(node, spec) }, () => []);
      [this.selected, this.wire] = [new Set([node.id]), undefined];
    }
    return node;
  }

  /** @param {Wire} wire */
  connect({ from, port, to }) {
    const source = this.byID.get(from);
    if (!source || from === to) return;
    const length = Math.max(port + 1, source.wires?.length ?? 0);
    source.wires = Array.from({ length }, (_, i) => source.wires?.[i] ?? []);
    if (!source.wires[port].includes(to)) source.wires[port].push(to);
  }

  /** @param {Wire} wire */
  disconnect({ from, port, to }) {
    const wires = this.byID.get(from)?.wires;
    if (wires?.[port]) wires[port] = wires[port].filter((id) => id !== to);
    this.wire = undefined;
  }

  /**
   * Removes nodes, with all that `removeNodes` takes along. The ports of a subflow go only with it.
   * @param {string[]} ids
   */
  remove(ids) {
    const removable = ids.filter((id) => this.byID.get(id)?.type !== portType);
    this.nodes = removeNodes(this.nodes, removable);
  }
}
