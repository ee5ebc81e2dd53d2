// Keeps edits that are not deployed in the browser. Each browser tab has its own draft, which survives a reload.
// A tab that is closed leaves its draft to the next one that is opened.

import { newID } from "./format.js";
import { changesFlows } from "./model.js";

/** @import { Draft, Model } from "./model.js" */

/** The key has the format's version, and the path, since servers behind one proxy share the browser's storage. */
const key = `parqflow draft v1 ${location.pathname} `;
/** Where this page leaves its draft. */
const leftKey = key + newID();

/**
 * Runs a use of storage, which may be full or switched off, and reports whether it worked.
 * @param {() => unknown} use
 */
function tryStorage(use) {
  try {
    use();
    return true;
  } catch {
    return false;
  }
}

/** @returns {(Draft & { leftKey: string }) | undefined} */
const ownDraft = () => JSON.parse(sessionStorage.getItem(key) ?? "null") ?? undefined;

/** @param {Draft} draft */
const store = (draft) => sessionStorage.setItem(key, JSON.stringify({ ...draft, leftKey }));

/** Makes the draft from before a reload this page's own, or else one that a closed tab has left. */
function claim() {
  const own = ownDraft();
  const from = own?.edits ? own.leftKey : Object.keys(localStorage).find((name) => name.startsWith(key));
  if (!from) return;
  store(own?.edits ? own : JSON.parse(localStorage[from]));
  localStorage.removeItem(from);
}

/**
 * Saves the model's draft after each change, and asks before the page is left if that would lose something.
 * @param {Model} model
 * @returns {Draft | undefined} the draft to go on with
 */
export function keepDraft(model) {
  let [draft, saved] = [/** @type {Draft | undefined} */ (undefined), true];
  tryStorage(() => {
    claim();
    draft = ownDraft();
  });
  model.listen((change) => {
    if (!changesFlows(change)) return;
    saved = tryStorage(() => store(model.draft()));
    // An older draft would bring back edits that were undone since.
    if (!saved) tryStorage(() => sessionStorage.removeItem(key));
  });
  addEventListener("pagehide", () => {
    tryStorage(() => ownDraft()?.edits && localStorage.setItem(leftKey, sessionStorage[key]));
  });
  addEventListener("pageshow", () => tryStorage(() => localStorage.removeItem(leftKey)));
  addEventListener("beforeunload", (event) => {
    if (model.dirty && (!saved || model.hasTypedSecrets)) event.preventDefault();
  });
  return draft;
}
