// URL and URLSearchParams.

const host = require("./host");

/** @param {string} text */
const encode = (text) =>
  encodeURIComponent(text)
    .replace(/[!'()~]/g, (c) => `%${c.charCodeAt(0).toString(16).toUpperCase()}`)
    .replaceAll("%20", "+");

/** @param {string} text */
const decode = (text) =>
  text.replaceAll("+", " ").replace(/(%[\da-f]{2})+/gi, (run) => host.toText(new Uint8Array(host.toBytes(run.replaceAll("%", ""), "hex"))));

/** @param {string} query @returns {string[][]} */
const pairsOf = (query) =>
  query
    .replace(/^\?/, "")
    .split("&")
    .filter(Boolean)
    .map((pair) => {
      const [name, ...rest] = pair.split("=");
      return [decode(name), decode(rest.join("="))];
    });

class URLSearchParams {
  /** @type {string[][]} */
  #pairs;

  /** @param {string | Iterable<any[]> | object} [from] */
  constructor(from = "") {
    const pairs = typeof from === "string" ? pairsOf(from) : Symbol.iterator in from ? [...from] : Object.entries(from);
    this.#pairs = pairs.map((pair) => pair.map(String));
  }

  get size() {
    return this.#pairs.length;
  }

  /** @param {string} name */
  getAll(name) {
    return this.#pairs.filter((pair) => pair[0] === name).map((pair) => pair[1]);
  }

  /** @param {string} name */
  get(name) {
    return this.getAll(name)[0] ?? null;
  }

  /** @param {string} name */
  has(name) {
    return this.get(name) !== null;
  }

  /** @param {string} name @param {unknown} value */
  append(name, value) {
    this.#pairs.push([String(name), String(value)]);
  }

  /** @param {string} name @param {unknown} value */
  set(name, value) {
    const first = this.#pairs.findIndex((pair) => pair[0] === name);
    this.delete(name);
    this.#pairs.splice(first < 0 ? this.size : first, 0, [String(name), String(value)]);
  }

  /** @param {string} name */
  delete(name) {
    this.#pairs = this.#pairs.filter((pair) => pair[0] !== name);
  }

  sort() {
    this.#pairs.sort(([a], [b]) => (a < b ? -1 : Number(a > b)));
  }

  /** @param {(value: string, name: string) => void} visit */
  forEach(visit) {
    for (const [name, value] of this.#pairs) visit(value, name);
  }

  keys() {
    return this.#pairs.map((pair) => pair[0]).values();
  }

  values() {
    return this.#pairs.map((pair) => pair[1]).values();
  }

  entries() {
    return this.#pairs.values();
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  toString() {
    return this.#pairs.map((pair) => pair.map(encode).join("=")).join("&");
  }
}

/** @type {Record<string, string>} */
const defaultPorts = { http: "80", ws: "80", https: "443", wss: "443", ftp: "21" };

class URL {
  #query = "";

  /** @param {string | URL} url @param {string | URL} [base] */
  constructor(url, base = "") {
    const parts = host.resolveURL(String(url), String(base));
    const [, hostname, port = ""] = /^(.*?)(?::(\d+))?$/.exec(parts.host) ?? [];
    this.protocol = `${parts.scheme}:`;
    this.username = parts.username;
    this.password = parts.password;
    this.hostname = hostname;
    this.port = port === defaultPorts[parts.scheme] ? "" : port;
    this.pathname = parts.path || (parts.scheme in defaultPorts ? "/" : "");
    this.hash = parts.fragment && `#${parts.fragment}`;
    this.searchParams = new URLSearchParams();
    this.search = parts.query;
  }

  /** The query keeps its own spelling until searchParams changes. */
  get search() {
    const current = String(this.searchParams);
    const query = current === String(new URLSearchParams(this.#query)) ? this.#query : current;
    return query && `?${query}`;
  }

  set search(text) {
    this.#query = text.replace(/^\?/, "").replaceAll(" ", "%20");
    this.searchParams = new URLSearchParams(text);
  }

  get host() {
    return this.port ? `${this.hostname}:${this.port}` : this.hostname;
  }

  get origin() {
    return `${this.protocol}//${this.host}`;
  }

  get href() {
    const user = this.username + (this.password && `:${this.password}`);
    return `${this.protocol}//${user && `${user}@`}${this.host}${this.pathname}${this.search}${this.hash}`;
  }

  toString() {
    return this.href;
  }

  toJSON() {
    return this.href;
  }
}

module.exports = { URL, URLSearchParams };
