// Keeps secrets out of the flows that the editor holds, and so out of history, drafts and exports.
//
// In place of a stored secret the server sends the mask, and takes it back to mean "as it is". A secret that is typed or
// imported gives way to a ticket, for which only this module has the text, and only until the page is closed.

import { copy, isUnparsed, newID } from "./format.js";
import { specs } from "./specs.js";

/** @import { FlowNode } from "./format.js" */
/** @typedef {{ name: string, text: unknown, set: (text: unknown) => void }} Place */

export const mask = "__PWRD__";

/** @type {Map<unknown, unknown>} */
const typed = new Map();

/**
 * Whether a value is the mask or a ticket.
 * @param {unknown} value
 */
export const isSealed = (value) => typeof value === "string" && /^__PWRD_([0-9a-f]{16})?_$/.test(value);

/**
 * Whether a value is a ticket whose secret is gone.
 * @param {unknown} value
 */
export const isLost = (value) => isSealed(value) && value !== mask && !typed.has(value);

/**
 * The secret of a ticket. Any other value is returned as it is.
 * @param {unknown} value
 */
export const unseal = (value) => typed.get(value) ?? value;

const secretHeader = /auth|cookie|key|passw|secret|token/i;

/** @type {(holder: Record<string, unknown>, key: string, name?: string) => Place} */
const placeIn = (holder, key, name = key) => ({ name, text: holder[key], set: (text) => (holder[key] = text) });

/**
 * The place of an HTTP header's value, if that is a credential.
 * @param {Record<string, any> | null} header
 * @returns {Place[]}
 */
function secretOfHeader(header) {
  if (!header || ["msg", "env"].includes(header.valueType)) return [];
  const name = header.keyType === "other" ? header.keyValue : header.keyType;
  const place = placeIn(header, header.valueType === "other" ? "valueValue" : "valueType", `header ${name}`);
  return secretHeader.test(name) || isSealed(place.text) ? [place] : [];
}

/**
 * The place of the text that a change node's rule sets, if that is a credential in a header.
 * @param {Record<string, any> | null} rule
 * @returns {Place[]}
 */
function secretOfRule(rule) {
  if (!rule) return [];
  const isSecret = String(rule.p).startsWith("headers") && secretHeader.test(rule.p) && rule.tot === "str";
  return isSecret || isSealed(rule.to) ? [placeIn(rule, "to", rule.p)] : [];
}

/**
 * The places of the password, and of the parameters that carry credentials, in a property that is a URL.
 * @param {FlowNode} node
 * @param {string} key
 * @param {string} url
 * @returns {Place[]}
 */
function secretsInURL(node, key, url) {
  /** @type {(name: string, divide: RegExp) => Place[]} */
  const part = (name, divide) => {
    const set = (/** @type {unknown} */ text) =>
      (node[key] = String(node[key]).replace(divide, (_all, before, _old, rest) => before + text + rest));
    return divide.test(url) ? [{ name: `${name} in ${key}`, text: url.match(divide)?.[2], set }] : [];
  };
  const parameters = /^\w[\w.+-]*:\/\/\S*\?\S*$/.test(url) ? [...url.matchAll(/[?&]([\w.-]+)=([^&#{$][^&#]*)/g)] : [];
  const secret = parameters.filter(
    ([, name, text]) =>
      /(^auth|api.?key|password|secret|token)$/i.test(name) ||
      (name === "p" && /\/(query|write)\?/.test(url)) ||
      isSealed(text),
  );
  return [
    ...part("password", /^(\w[\w.+-]*:\/\/[^/\s:]*:)([^/\s]+)(@\S*)$/),
    ...secret.flatMap(([, name]) => part(name, new RegExp(`^(.*?[?&]${name.replaceAll(".", "\\.")}=)([^&#]*)(.*)$`))),
  ];
}

/**
 * Finds a node's secrets, by the rules by which the server masks them.
 * @param {FlowNode} node
 * @returns {Place[]}
 */
function secretsOf(node) {
  const properties = specs.get(node.type)?.properties;
  const property = (/** @type {string} */ key) => properties?.find(({ name }) => name === key);
  const own = Object.entries(node).flatMap(([key, value]) => {
    if (properties ? property(key)?.secret : /(password|passphrase|secret|token|apikey)$/i.test(key))
      return placeIn(node, key);
    // A list of variables that is not JSON yet may hold a secret anywhere.
    if (isUnparsed(value) && (isSealed(value.unparsed) || value.unparsed.includes('"cred"')))
      return placeIn(value, "unparsed", key);
    return typeof value === "string" ? secretsInURL(node, key, value) : [];
  });
  const credentials = Object.keys(typeof node.credentials === "object" ? { ...node.credentials } : {})
    .filter((key) => !property(key)?.credential || property(key)?.secret)
    .map((key) => placeIn(node.credentials, key));
  const variables = (Array.isArray(node.env) ? node.env : [])
    .filter((variable) => variable?.type === "cred")
    .map((variable) => placeIn(variable, "value", `env ${variable.name}`));
  const headers = Array.isArray(node.headers) ? node.headers.flatMap(secretOfHeader) : [];
  const rules = Array.isArray(node.rules) ? node.rules.flatMap(secretOfRule) : [];
  const isReference = (/** @type {unknown} */ text) => /^\$(\{[^\s{}()]+\}|\([^\s{}()]+\))$/.test(String(text));
  return [...own, ...credentials, ...variables, ...headers, ...rules].filter(
    ({ text }) => text != null && text !== "" && !isReference(text),
  );
}

/**
 * Puts a ticket in the place of each secret that is in clear.
 * @param {FlowNode[]} nodes
 */
export function seal(nodes) {
  for (const { text, set } of nodes.flatMap(secretsOf)) {
    if (isSealed(text)) continue;
    const ticket = `__PWRD_${newID()}_`;
    typed.set(ticket, text);
    set(ticket);
  }
}

/**
 * @param {FlowNode[]} nodes
 * @param {(sealed: unknown) => unknown} replace
 */
function withSecrets(nodes, replace) {
  const copies = copy(nodes);
  for (const { text, set } of copies.flatMap(secretsOf)) set(replace(text));
  return copies;
}

/**
 * A copy for anyone to read, with the mask for each secret.
 * @param {FlowNode[]} nodes
 */
export const masked = (nodes) => withSecrets(nodes, () => mask);

/**
 * A copy for the server, with the secrets that were typed.
 * @param {FlowNode[]} nodes
 */
export const unsealed = (nodes) => withSecrets(nodes, unseal);

/**
 * The names of a node's secrets that were typed before the page was loaded.
 * @param {FlowNode} node
 */
export const lostSecrets = (node) => secretsOf(node).flatMap(({ name, text }) => (isLost(text) ? [name] : []));
