// The Buffer of Node.js.

const host = require("./host");

/** @typedef {string | number | Uint8Array} Needle */

/** @param {string} name @param {number} given @param {number} least @param {number} most */
function checkRange(name, given, least, most) {
  if (!(given >= least && given <= most)) {
    throw new RangeError(`The value of "${name}" is out of range. It must be >= ${least} and <= ${most}. Received ${given}`);
  }
}

/** @param {Uint8Array} bytes @param {number} offset @param {number} size */
function viewAt(bytes, offset, size) {
  if (bytes.length < size) throw new RangeError("Attempt to access memory outside buffer bounds");
  checkRange("offset", offset, 0, bytes.length - size);
  return new DataView(bytes.buffer, bytes.byteOffset + offset, size);
}

/** @param {Needle} value @param {string} [encoding] */
const bytesOf = (value, encoding) => (typeof value === "number" ? Uint8Array.of(value) : Buffer.from(value, encoding));

class Bytes extends Uint8Array {
  /** @param {string} [encoding] @param {number} [start] @param {number} [end] @returns {string} */
  toString(encoding, start, end) {
    return host.toText(start === undefined && end === undefined ? this : this.subarray(Math.max(start ?? 0, 0), Math.max(end ?? this.length, 0)), encoding);
  }

  toJSON() {
    return { type: "Buffer", data: Array.from(this) };
  }

  /** Unlike that of an array, the slice shares its bytes. @param {number} [start] @param {number} [end] */
  slice(start, end) {
    return this.subarray(start, end);
  }

  /** @param {Uint8Array} other */
  equals(other) {
    return Buffer.compare(this, other) === 0;
  }

  /** @param {Uint8Array} other */
  compare(other) {
    return Buffer.compare(this, other);
  }

  /** @param {Uint8Array} target */
  copy(target, at = 0, start = 0, end = this.length) {
    const part = this.subarray(start, Math.min(end, start + Math.max(target.length - at, 0)));
    if (part.length > 0) target.set(part, at);
    return part.length;
  }

  /** @param {string} text @param {...(number | string)} rest The offset, length and encoding, each optional. */
  write(text, ...rest) {
    const encoding = typeof rest.at(-1) === "string" ? String(rest.pop()) : undefined;
    return Buffer.from(text, encoding).copy(this, Number(rest[0] ?? 0), 0, Number(rest[1] ?? this.length));
  }

  /** @param {Needle} value @param {...(number | string | undefined)} rest The start, end and encoding, each optional. */
  fill(value, ...rest) {
    const pattern = bytesOf(value, typeof rest.at(-1) === "string" ? String(rest.pop()) : undefined);
    const part = this.subarray(Number(rest[0] ?? 0), Number(rest[1] ?? this.length));
    part.set(pattern.length > 0 ? pattern.subarray(0, part.length) : new Uint8Array(part.length));
    for (let filled = pattern.length; filled > 0 && filled < part.length; filled *= 2) part.copyWithin(filled, 0, filled);
    return this;
  }

  /** @param {Needle} value @param {number | string} [from] @param {string} [encoding] @returns {number} */
  indexOf(value, from = 0, encoding) {
    if (typeof from === "string") return this.indexOf(value, 0, from);
    return this.toString("latin1").indexOf(host.toText(bytesOf(value, encoding), "latin1"), from < 0 ? from + this.length : from);
  }

  /** @param {Needle} value @param {number} [from] @param {string} [encoding] */
  lastIndexOf(value, from = this.length, encoding) {
    return this.toString("latin1").lastIndexOf(host.toText(bytesOf(value, encoding), "latin1"), from < 0 ? from + this.length : from);
  }

  /** @param {Needle} value @param {number | string} [from] @param {string} [encoding] */
  includes(value, from, encoding) {
    return this.indexOf(value, from, encoding) >= 0;
  }
}

/** @type {Record<string, any>} */
const prototype = Bytes.prototype;

/** Adds a method under both spellings of UInt. @param {string} name @param {(this: Bytes, ...args: any[]) => any} value */
function addMethod(name, value) {
  for (const spelling of [name, name.replace("Uint", "UInt")]) {
    Object.defineProperty(prototype, spelling, { value, writable: true, configurable: true });
  }
}

/** @param {number} value @param {number} size @param {boolean} signed */
function checkFits(value, size, signed) {
  const span = 2 ** (8 * size);
  checkRange("value", value || 0, signed ? -span / 2 : 0, (signed ? span / 2 : span) - 1);
}

const sizes = { Int8: 1, Uint8: 1, Int16: 2, Uint16: 2, Int32: 4, Uint32: 4, Float32: 4, Float64: 8, BigInt64: 8, BigUint64: 8 };

for (const [type, size] of Object.entries(sizes)) {
  const name = type.replace("Float32", "Float").replace("Float64", "Double");
  /** @type {Record<string, any>} */
  const { [`get${type}`]: get, [`set${type}`]: set } = DataView.prototype;
  for (const order of size === 1 ? [""] : ["BE", "LE"]) {
    addMethod(`read${name}${order}`, function (offset = 0) {
      return get.call(viewAt(this, offset, size), 0, order === "LE");
    });
    addMethod(`write${name}${order}`, function (value, offset = 0) {
      if (/^(Int|Uint)/.test(type)) checkFits(value, size, type.startsWith("Int"));
      set.call(viewAt(this, offset, size), 0, value, order === "LE");
      return offset + size;
    });
  }
}

// Integers of one to six bytes.
for (const [type, order] of [["Int", "BE"], ["Int", "LE"], ["Uint", "BE"], ["Uint", "LE"]]) {
  /** @param {number} i Counts from the least significant byte. @param {number} size */
  const place = (i, size) => (order === "LE" ? i : size - 1 - i);
  addMethod(`read${type}${order}`, function (offset, size) {
    checkRange("byteLength", size, 1, 6);
    const view = viewAt(this, offset, size);
    let value = 0;
    for (let i = 0; i < size; i++) value += view.getUint8(place(i, size)) * 256 ** i;
    return type === "Int" && value >= 256 ** size / 2 ? value - 256 ** size : value;
  });
  addMethod(`write${type}${order}`, function (value, offset, size) {
    checkRange("byteLength", size, 1, 6);
    checkFits(value, size, type === "Int");
    const view = viewAt(this, offset, size);
    for (let i = 0; i < size; i++) view.setUint8(place(i, size), Math.floor(value / 256 ** i));
    return offset + size;
  });
}

for (const size of [2, 4, 8]) {
  addMethod(`swap${size * 8}`, function () {
    if (this.length % size) throw new RangeError(`Buffer size must be a multiple of ${size * 8}-bits`);
    for (let i = 0; i < this.length; i += size) this.subarray(i, i + size).reverse();
    return this;
  });
}

/** Old code calls this with or without new. @param {any} source @param {any} [encodingOrOffset] @param {number} [length] */
function Buffer(source, encodingOrOffset, length) {
  return typeof source === "number" ? Buffer.alloc(source) : Buffer.from(source, encodingOrOffset, length);
}

Buffer.prototype = prototype;
Object.defineProperty(prototype, "constructor", { value: Buffer });
Object.defineProperty(Buffer, Symbol.species, { value: Bytes });

/** @param {any} source @param {any} [encodingOrOffset] @param {number} [length] @returns {Bytes} */
Buffer.from = (source, encodingOrOffset, length) => {
  if (typeof source === "string") return new Bytes(host.toBytes(source, encodingOrOffset || undefined));
  if (source instanceof ArrayBuffer) return new Bytes(source, encodingOrOffset, length);
  if (typeof source === "object" && source?.length !== undefined) return new Bytes(host.checkCount(source, 1));
  if (source?.type === "Buffer" && Array.isArray(source.data)) return new Bytes(source.data);
  throw new TypeError("Buffer.from needs a string, an array, a Buffer or an ArrayBuffer");
};

/** @param {number} size @param {Needle} [fill] @param {string} [encoding] */
Buffer.alloc = (size, fill, encoding) => {
  checkRange("size", host.checkCount(size, 1), 0, 2 ** 31);
  return fill ? new Bytes(size).fill(fill, encoding ?? "utf8") : new Bytes(size);
};

/** @param {number} size */
Buffer.allocUnsafe = (size) => Buffer.alloc(size);

/** @param {unknown} value */
Buffer.isBuffer = (value) => value instanceof Bytes;

/** @param {string} name */
Buffer.isEncoding = (name) => /^(utf-?8|hex|base64(url)?|latin1|binary|ascii|utf-?16le|ucs-?2)$/i.test(name);

/** @param {string | ArrayBuffer | Uint8Array} value @param {string} [encoding] */
Buffer.byteLength = (value, encoding) => (typeof value === "string" ? host.toBytes(value, encoding) : value).byteLength;

/** @param {Uint8Array} a @param {Uint8Array} b */
Buffer.compare = (a, b) => {
  const [first, second] = [host.toText(a, "hex"), host.toText(b, "hex")];
  return first < second ? -1 : Number(first > second);
};

/** @param {Uint8Array[]} parts @param {number} [length] */
Buffer.concat = (parts, length = parts.reduce((sum, part) => sum + part.length, 0)) => {
  const whole = Buffer.alloc(length);
  parts.reduce((at, part) => at + prototype.copy.call(part, whole, at), 0);
  return whole;
};

module.exports = { Buffer, prototype, wrap: (/** @type {ArrayBuffer} */ bytes) => new Bytes(bytes) };
