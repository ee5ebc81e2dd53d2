// Polls the server once a second. The page asks and the server never pushes, so a slow browser slows nothing.

import { get, wasCancelled } from "./api.js";
import { setServerTime } from "./format.js";

/**
 * @typedef {object} NodeState
 * @property {string} [fill] the status dot's colour
 * @property {string} [shape]
 * @property {string} [text]
 * @property {number} messages
 */

/**
 * A node's latest error since the last deploy.
 * @typedef {object} NodeError
 * @property {string} text
 * @property {number} time
 * @property {boolean} current whether it is recent, or no message has come since
 * @property {string} [part] the label of the code that threw it
 * @property {number} [line]
 */

/** @typedef {{ time: string, node: string, name: string, level: string, topic?: string, text: string }} DebugEntry */

/**
 * @typedef {object} Live
 * @property {number} now
 * @property {number} started
 * @property {string} rev
 * @property {string} [health] why writes fail
 * @property {number} rowsWritten
 * @property {number} queued messages that wait for a paced write
 * @property {number} [lastWrite]
 * @property {number} rejected
 * @property {boolean} signedIn
 * @property {boolean} servesData whether the running flows take POST /data/
 * @property {Record<string, NodeState>} nodes
 * @property {Record<string, NodeError>} errors by the id in the flow file
 * @property {DebugEntry[]} debug entries since the last poll
 * @property {number} debugSeq
 */

/** @typedef {(live: Live, perSecond: (pick: (live: Live) => number | undefined) => number) => void} Listener */
/** @typedef {(error: Error, lastHeard: number | undefined) => void} SilenceListener */

const interval = 1000;
/** A server that takes longer counts as not answering. */
const pollTimeout = 4000;
/** One slow reload holds up the next for no longer than this. */
const longestRest = 5000;
/** Rates are averaged over this many polls. */
const windowSize = 6;

/** @type {Live[]} */
let recent = [];
/** @type {Set<Listener>} */
const listeners = new Set();
/** @type {Set<SilenceListener>} */
const silenceListeners = new Set();

/** @param {(live: Live) => number | undefined} pick */
function perSecond(pick) {
  const [first, last] = [recent[0], recent[recent.length - 1]];
  const gain = (pick(last) ?? 0) - (pick(first) ?? 0);
  return gain > 0 ? (gain * 1000) / (last.now - first.now) : 0;
}

/**
 * Calls `listener` after each poll.
 * @param {Listener} listener
 */
export function onLive(listener) {
  listeners.add(listener);
  if (recent.length) listener(recent[recent.length - 1], perSecond);
}

/**
 * Calls `listener` after each poll that fails, with the time of the last that did not.
 * @param {SilenceListener} listener
 */
export function onSilence(listener) {
  silenceListeners.add(listener);
}

let polls = 0;

/** Asks the server now. Call it after an action, so that counts and nodes follow at once. */
export async function poll() {
  const [mine, last] = [++polls, recent.at(-1)];
  const query = { debugAfter: last?.debugSeq, started: last?.started };
  /** @type {Live | Error} */
  const live = await get("live", query, { timeout: pollTimeout }).catch((error) => error);
  if (mine !== polls) return;
  document.body.toggleAttribute("data-stale", live instanceof Error);
  if (live instanceof Error) {
    recent = recent.slice(-1);
    for (const listener of silenceListeners) listener(live, last?.now);
    return;
  }
  recent = live.started === last?.started ? [...recent.slice(1 - windowSize), live] : [live];
  setServerTime(live.now);
  for (const listener of listeners) listener(live, perSecond);
}

/** Polls for as long as the page is open and in view. */
export async function keepPolling() {
  document.addEventListener("visibilitychange", () => document.hidden || poll());
  for (;;) {
    if (!document.hidden) await poll().catch(reportError);
    await new Promise((resolve) => setTimeout(resolve, interval));
  }
}

/**
 * Wraps a reload so that, however often it is asked for, it takes about a twentieth of the server's time at most.
 * It reports whether it ran.
 * @param {() => Promise<unknown>} reload
 */
function sparingly(reload) {
  let notBefore = 0;
  return () => {
    const start = performance.now();
    if (start < notBefore) return false;
    notBefore = Infinity;
    void reload().finally(() => {
      const end = performance.now();
      notBefore = end + Math.min(19 * (end - start), longestRest);
    });
    return true;
  };
}

/**
 * Keeps what an element shows in step with the server. While it is in view, `reload` runs whenever `version` changes.
 * After a reload has failed, the element has the attribute data-stale until one succeeds, and it is tried again.
 * @param {HTMLElement} element
 * @param {(live: Live) => unknown} version any JSON value
 * @param {() => Promise<unknown>} reload
 */
export function keepFresh(element, version, reload) {
  let [shown, wanted] = ["", ""];
  const catchUp = sparingly(async () => {
    const asked = wanted;
    try {
      await reload();
      shown = asked;
      element.removeAttribute("data-stale");
    } catch (error) {
      if (!wasCancelled(error)) element.setAttribute("data-stale", "");
    }
  });
  onLive((live) => {
    wanted = JSON.stringify([live.started, version(live)]);
    if (wanted !== shown && element.checkVisibility()) catchUp();
  });
}
