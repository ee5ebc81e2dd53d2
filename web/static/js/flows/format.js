// Node-RED's file format, and the few changes that make it simpler to edit.

/**
 * A node as the flow file has it. Whatever else it holds is kept untouched.
 * @typedef {{ id: string, type: string, z?: string, x?: number, y?: number, wires?: string[][] } & Record<string, any>} FlowNode
 */

/** The type of the stand-ins for a subflow's input, outputs and status. They never leave the editor. */
export const portType = "subflow port";

/**
 * Parses JSON. Integers that a double would round keep their digits.
 * @param {string} text
 */
export function parse(text) {
  const keepDigits = /** @type {any} */ (JSON).rawJSON;
  if (!keepDigits || !/\d{16}/.test(text)) return JSON.parse(text);
  /** @type {(key: string, value: unknown, context?: { source?: string }) => unknown} */
  const reviver = (_, value, context) =>
    /^-?\d{16,}$/.test(context?.source ?? "") ? keepDigits(context?.source) : value;
  return JSON.parse(text, reviver);
}

/**
 * @template T
 * @param {T} value
 * @returns {T}
 */
export const copy = (value) => parse(JSON.stringify(value));

/**
 * Whether two values are the same as JSON, whatever the order of their keys.
 * @param {any} a
 * @param {any} b
 * @returns {boolean}
 */
export function same(a, b) {
  if (!a || !b || typeof a !== "object" || typeof b !== "object") return a === b;
  return Array.isArray(a) === Array.isArray(b) && Object.keys({ ...a, ...b }).every((key) => same(a[key], b[key]));
}

/**
 * Whether a property holds text that is not JSON yet. It is kept as it was typed, and blocks a deploy.
 * @param {any} value
 * @returns {value is { unparsed: string, problem: string }}
 */
export const isUnparsed = (value) => typeof value?.unparsed === "string" && typeof value.problem === "string";

export function newID() {
  return Array.from(crypto.getRandomValues(new Uint8Array(8)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** @param {FlowNode} node */
export const isTab = (node) => node.type === "tab" || node.type === "subflow";

/** @param {FlowNode} node */
export const wiresFrom = (node) =>
  (node.wires ?? []).flatMap((ends, port) => ends.map((to) => ({ from: node.id, port, to })));

/**
 * @param {FlowNode} subflow
 * @returns {{ id: string, name: string, port: any, isInput: boolean }[]}
 */
function portsOf(subflow) {
  const describe = (/** @type {string} */ name, /** @type {any} */ port) => ({
    id: `${subflow.id} ${name}`,
    name,
    port,
    isInput: name === "input",
  });
  return [
    ...(subflow.in ?? []).slice(0, 1).map((/** @type {any} */ port) => describe("input", port)),
    ...(subflow.out ?? []).map((/** @type {any} */ port, /** @type {number} */ i) => describe(`output ${i + 1}`, port)),
    ...(subflow.status ? [describe("status", subflow.status)] : []),
  ];
}

/**
 * Adds a node for each port of each subflow, wired like any other, so that the editor knows one kind of wire.
 * @param {FlowNode[]} nodes
 */
export function withPorts(nodes) {
  const byID = new Map(nodes.map((node) => [node.id, node]));
  const added = nodes.flatMap((subflow) => {
    if (subflow.type !== "subflow") return [];
    return portsOf(subflow).map(({ id, name, port, isInput }) => {
      /** @type {FlowNode} */
      const node = { id, type: portType, z: subflow.id, name, x: port.x, y: port.y, wires: [] };
      /** @type {{ id: string, port?: number }[]} */
      const ends = port.wires ?? [];
      if (isInput) byID.set(subflow.id, Object.assign(node, { wires: [ends.map((end) => end.id)] }));
      for (const end of isInput ? [] : ends) {
        const source = byID.get(end.id);
        if (!source) continue;
        source.wires ??= [];
        while (source.wires.length <= (end.port ?? 0)) source.wires.push([]);
        source.wires[end.port ?? 0].push(id);
      }
      return node;
    });
  });
  return [...nodes, ...added];
}

/**
 * Undoes `withPorts`.
 * @param {FlowNode[]} nodes
 */
function withoutPorts(nodes) {
  const standIns = new Map(nodes.filter((node) => node.type === portType).map((node) => [node.id, node]));
  for (const subflow of nodes.filter((node) => node.type === "subflow")) {
    const inside = nodes.filter((node) => node.z === subflow.id);
    for (const { id, port, isInput } of portsOf(subflow)) {
      const standIn = standIns.get(id);
      if (!standIn) continue;
      const leadingHere = (/** @type {FlowNode} */ node) =>
        (node.wires ?? []).flatMap((ends, i) =>
          ends?.includes(id) ? [{ id: node.type === portType ? subflow.id : node.id, port: i }] : [],
        );
      const leaving = (standIn.wires?.[0] ?? []).filter((end) => !standIns.has(end)).map((end) => ({ id: end }));
      Object.assign(port, { x: standIn.x, y: standIn.y, wires: isInput ? leaving : inside.flatMap(leadingHere) });
    }
  }
  const real = nodes.filter((node) => node.type !== portType);
  for (const node of real) node.wires &&= node.wires.map((ends) => ends.filter((end) => !standIns.has(end)));
  return real;
}

/**
 * The flow file of nodes that are being edited.
 * @param {FlowNode[]} editing
 * @param {(nodes: FlowNode[]) => FlowNode[]} withSecrets makes a copy with the secrets as the reader may have them
 */
export function toFile(editing, withSecrets) {
  const nodes = withoutPorts(withSecrets(editing));
  for (const node of nodes)
    for (const [name, value] of Object.entries(node)) if (isUnparsed(value)) node[name] = value.unparsed;
  return nodes;
}

/**
 * Removes the wires and links that lead to nodes which are gone.
 * @param {FlowNode[]} nodes
 * @param {Set<string>} gone
 */
export function dropReferences(nodes, gone) {
  const kept = (/** @type {string[]} */ list) => list.filter((id) => !gone.has(id));
  for (const node of nodes) {
    node.wires &&= node.wires.map(kept);
    for (const name of ["links", "scope", "nodes"]) if (Array.isArray(node[name])) node[name] = kept(node[name]);
  }
}

/**
 * Returns what is left without some nodes, all that is on removed tabs, and the instances of removed subflows.
 * @param {FlowNode[]} nodes
 * @param {string[]} ids
 */
export function removeNodes(nodes, ids) {
  const asked = new Set(ids);
  const goes = (/** @type {FlowNode} */ { id, z = "", type }) =>
    asked.has(id) || asked.has(z) || (type.startsWith("subflow:") && asked.has(type.slice("subflow:".length)));
  const left = nodes.filter((node) => !goes(node));
  dropReferences(left, new Set(nodes.filter(goes).map(({ id }) => id)));
  return left;
}

/**
 * Gives nodes new ids, also wherever they are referred to.
 * @param {FlowNode[]} nodes
 * @param {Map<string, string>} renamed
 * @param {(node: FlowNode) => string[]} configProperties the properties of a node that hold the id of a config node
 */
export function rename(nodes, renamed, configProperties) {
  /** @type {(value: any) => any} */
  const follow = (value) => (Array.isArray(value) ? value.map(follow) : (renamed.get(value) ?? value));
  for (const node of nodes) {
    for (const name of ["id", "z", "g", "wires", "links", "scope", "nodes", ...configProperties(node)]) {
      if (name in node) node[name] = follow(node[name]);
    }
  }
}
