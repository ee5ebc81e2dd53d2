// The parts of the util module of Node.js that functions use.

const host = require("./host");
const { Buffer } = require("./buffer");

/** Shows a value on one line. @param {any} value @returns {string} */
function inspect(value, depth = 0) {
  if (typeof value === "string") return `'${value}'`;
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function") return `[Function: ${value.name}]`;
  if (value instanceof Date) return value.toISOString();
  if (Buffer.isBuffer(value)) return `<Buffer${value.toString("hex").replace(/../g, " $&")}>`;
  if (value === null || typeof value !== "object" || value instanceof Error || value instanceof RegExp) return String(value);
  const isArray = Array.isArray(value);
  if (depth > 2) return isArray ? "[Array]" : "[Object]";
  const label = (/** @type {string} */ key) => (isArray ? "" : `${/^[A-Za-z_]\w*$/.test(key) ? key : inspect(key)}: `);
  const members = Object.entries(value).map(([key, member]) => label(key) + inspect(member, depth + 1));
  const inside = members.length > 0 ? ` ${members.join(", ")} ` : "";
  return isArray ? `[${inside}]` : `{${inside}}`;
}

/** @param {any} value */
const show = (value) => (typeof value === "string" ? value : inspect(value));

/** @type {Record<string, (value: any) => unknown>} */
const placeholders = { s: show, d: Number, i: parseInt, f: parseFloat, j: JSON.stringify, o: inspect, O: inspect };

/** @param {...any} args */
function format(...args) {
  /** @param {string} whole @param {string} letter */
  const fill = (whole, letter) => (letter === "%" ? "%" : args.length > 0 ? String(placeholders[letter](args.shift())) : whole);
  const first = typeof args[0] === "string" ? [args.shift().replace(/%([sdifjoO%])/g, fill)] : [];
  return [...first, ...args.map(show)].join(" ");
}

/** @param {Function} fn @returns {(...args: any[]) => Promise<any>} */
function promisify(fn) {
  if (fn === setTimeout) return (delay, result) => new Promise((resolve) => setTimeout(resolve, delay, result));
  return (...args) =>
    new Promise((resolve, reject) => {
      fn(...args, (/** @type {unknown} */ error, /** @type {unknown} */ result) => (error ? reject(error) : resolve(result)));
    });
}

class TextEncoder {
  encode(text = "") {
    return new Uint8Array(host.toBytes(text));
  }
}

class TextDecoder {
  constructor(encoding = "utf-8") {
    this.encoding = encoding;
  }

  /** @param {ArrayBuffer | Uint8Array} bytes */
  decode(bytes) {
    return Buffer.from(bytes).toString(this.encoding);
  }
}

/** @param {Function} type */
const is = (type) => (/** @type {unknown} */ value) => value instanceof type;

const util = {
  format,
  promisify,
  TextEncoder,
  TextDecoder,
  inspect: (/** @type {unknown} */ value) => inspect(value),
  isArray: Array.isArray,
  isDeepStrictEqual: RED.util.compareObjects,
  types: { isDate: is(Date), isRegExp: is(RegExp), isPromise: is(Promise), isMap: is(Map), isSet: is(Set) },
};

module.exports = { util, promisify };
