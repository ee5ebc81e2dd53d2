/** @typedef {Record<string, string | number | string[] | undefined>} Query */

/** A reply with an error status. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {any} body
   */
  constructor(status, body) {
    super(body.error ?? `The server answered ${status}.`);
    this.status = status;
    this.body = body;
  }
}

/**
 * @param {string} path
 * @param {Query} [query] a list repeats its name; what is undefined or empty is left out
 */
export function url(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    value === undefined || value === "" ? [] : [value].flat().map((one) => [name, String(one)]),
  );
  return pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path;
}

/**
 * Sends a request and returns its JSON reply. Addresses are relative, so the page also works under a proxy's prefix.
 * @param {string} address
 * @param {RequestInit} [options]
 * @param {(text: string) => unknown} [parse]
 * @returns {Promise<any>}
 */
export async function request(address, options, parse = JSON.parse) {
  const response = await fetch(address, options).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("parqflow does not answer.");
  });
  if (response.ok) return response.status === 204 ? undefined : parse(await response.text());
  if (response.status === 401) dispatchEvent(new Event("signedout"));
  throw new Refusal(response.status, await response.json().catch(() => ({})));
}

/**
 * @param {string} path under the admin API
 * @param {Query} [query]
 * @param {AbortSignal} [signal]
 */
export const get = (path, query, signal) => request(url(`_api/${path}`, query), { signal });

/**
 * @param {string} path under the admin API
 * @param {Query} [query]
 * @param {BodyInit} [body]
 */
export const post = (path, query, body) => request(url(`_api/${path}`, query), { method: "POST", body });

/** Returns a function like `get` whose every call cancels the one before, so that an old reply never wins. */
export function latest() {
  let running = new AbortController();
  return (/** @type {string} */ path, /** @type {Query} */ query) => {
    running.abort();
    running = new AbortController();
    return get(path, query, running.signal);
  };
}

/** @param {unknown} error */
export const wasCancelled = (error) => error instanceof Error && error.name === "AbortError";

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
