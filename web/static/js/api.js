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

/** No whole reply came in time. A request that changes something may have been carried out all the same. */
export class NoAnswer extends Error {
  constructor(method = "GET") {
    super(`parqflow does not answer.${method === "GET" ? "" : " It may or may not have done this."}`);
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
 * @typedef {object} Patience
 * @property {AbortSignal} [signal] cancels the request
 * @property {number} [timeout] in milliseconds, until the whole reply is in
 */

/** The timeout of work that grows with the data, such as loading a file or rewriting a dataset. */
export const longTimeout = 30 * 60_000;
const usualTimeout = 20_000;

/**
 * Sends a request and returns its JSON reply. Addresses are relative, so the page also works under a proxy's prefix.
 * It throws a Refusal, a NoAnswer, or what `wasCancelled` knows.
 * @param {string} address
 * @param {RequestInit & Patience} [options]
 * @param {(text: string) => unknown} [parse]
 * @returns {Promise<any>}
 */
export async function request(address, { signal, timeout = usualTimeout, ...options } = {}, parse = JSON.parse) {
  const limit = AbortSignal.timeout(timeout);
  let response, text;
  try {
    response = await fetch(address, { ...options, signal: signal ? AbortSignal.any([signal, limit]) : limit });
    text = await response.text();
  } catch {
    throw signal?.aborted ? signal.reason : new NoAnswer(options.method);
  }
  if (response.ok) return response.status === 204 ? undefined : parse(text);
  if (response.status === 401) {
    dispatchEvent(new Event("signedout"));
    throw new Refusal(401, { error: "Your session has ended. Sign in, and then try again." });
  }
  if (response.headers.get("Content-Type")?.includes("json")) throw new Refusal(response.status, JSON.parse(text));
  // parqflow refuses in JSON, so this is a proxy speaking.
  throw response.status >= 502 ? new NoAnswer(options.method) : new Refusal(response.status, {});
}

/**
 * @param {string} path under the admin API
 * @param {Query} [query]
 * @param {Patience} [patience]
 */
export const get = (path, query, patience) => request(url(`_api/${path}`, query), patience);

/**
 * @param {string} path under the admin API
 * @param {Query} [query]
 * @param {BodyInit} [body]
 * @param {Patience} [patience]
 */
export const post = (path, query, body, patience) =>
  request(url(`_api/${path}`, query), { method: "POST", body, ...patience });

/** Returns a function like `get` whose every call cancels the one before, so that an old reply never wins. */
export function latest() {
  let running = new AbortController();
  return (/** @type {string} */ path, /** @type {Query} */ query) => {
    running.abort();
    running = new AbortController();
    return get(path, query, { signal: running.signal });
  };
}

/** @param {unknown} error */
export const wasCancelled = (error) => error instanceof Error && error.name === "AbortError";

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
