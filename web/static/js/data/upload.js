// Sends a file to be stored, and finds out what became of it even if the reply is lost or the user cancels.

import { get, longTimeout, post, Refusal } from "../api.js";

/** @import { Query } from "../api.js" */
/** @import { Loaded } from "./preview.js" */

/** How long to wait before asking a server that does not answer again, in milliseconds. */
const askAgain = 2000;

/**
 * Stops a load and returns how it ended, for however long the server takes to come back.
 * @param {string} load
 * @returns {Promise<{ loaded?: Loaded, error?: string, unseen?: boolean }>}
 */
async function outcomeOf(load) {
  for (;;) {
    const outcome = await post("load/stop", { load }).catch(() => undefined);
    if (outcome) return outcome;
    await new Promise((resolve) => setTimeout(resolve, askAgain));
  }
}

/**
 * Resolves to what was stored, or to nothing for a load that was cancelled in time. An error says whether anything was stored.
 * @param {File} file
 * @param {Query} query
 * @param {AbortSignal} signal cancels it
 * @param {() => void} onSilence is called if the connection is lost
 * @returns {Promise<Loaded | undefined>}
 */
export async function upload(file, query, signal, onSilence) {
  const load = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const { started } = await get("live");
  try {
    return await post("load", { ...query, load }, file, { signal, timeout: longTimeout });
  } catch (error) {
    // A conflict is the answer to a browser that has sent the file again by itself.
    if (error instanceof Refusal && error.status !== 409)
      throw new Error(`Not loaded: ${error.message}`, { cause: error });
  }
  if (!signal.aborted) onSilence();
  const { loaded, error, unseen } = await outcomeOf(load);
  if (loaded) return loaded;
  if (unseen && (await get("live")).started !== started) {
    throw new Error(
      "parqflow was restarted meanwhile. It has stored all of the file or none of it; look at the dataset before you load it again.",
    );
  }
  if (signal.aborted) return undefined;
  throw new Error(`The connection was lost, and nothing was stored.${error ? ` (${error})` : ""}`);
}
