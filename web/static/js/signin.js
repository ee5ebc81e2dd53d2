// Signing in and out. The token is sent once; from then on a cookie stands for it.

import { get, messageOf, Refusal, request } from "./api.js";
import { fill, h } from "./dom.js";
import { onLive, poll } from "./live.js";
import { labelled } from "./widgets.js";

/** @type {{ signedIn: Promise<void>, close: () => void } | undefined} */
let asking;

// Another tab of this browser may have signed in.
onLive(() => asking?.close());

/** @param {unknown} error */
const isUnauthorized = (error) => error instanceof Refusal && error.status === 401;

/**
 * Starts a session, or throws what to tell the user.
 * @param {string} token
 */
async function startSession(token) {
  // Basic carries any text, where Bearer takes only ASCII.
  const credentials = btoa(String.fromCharCode(...new TextEncoder().encode(`:${token}`)));
  try {
    await request("_api/session", { method: "POST", headers: { Authorization: `Basic ${credentials}` } });
  } catch (error) {
    const hint = /[^!-~]|^["']/.test(token) ? " Check it for quotes or spaces that came along when it was copied." : "";
    if (isUnauthorized(error)) throw new Error(`That is not the token.${hint}`, { cause: error });
    throw error instanceof Refusal ? error : new Error("parqflow does not answer.");
  }
  await get("live").catch((error) => {
    if (isUnauthorized(error))
      throw new Error("The token is right, but this browser must also take the page's cookie.");
  });
}

/** Asks for the token over the page, so that edits under it are kept, and resolves once it was accepted. */
export function signIn() {
  if (asking) return asking.signedIn;
  const token = h("input", { type: "password", name: "token", autocomplete: "current-password", required: true });
  const problem = h("p", { class: "error", role: "alert" });
  const help = "The value of PARQFLOW_TOKEN, or else the text of .parqflow/token in the data folder.";
  const ended =
    document.querySelector("main") && h("p", {}, "Your session has ended. Sign in to go on where you were.");
  const form = h(
    "form",
    { onsubmit },
    h("h2", {}, "Sign in to parqflow"),
    h("div", { class: "dialog-body" }, ended, labelled("Token", token, help), problem),
    h("footer", {}, h("button", { class: "primary" }, "Sign in")),
  );
  const onclose = () => box.isConnected && box.showModal();
  /** @type {HTMLDialogElement} */
  const box = h("dialog", { class: "sign-in", "aria-label": "Sign in", onclose }, form);

  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    fill(problem);
    try {
      await startSession(token.value.trim());
      asking?.close();
      await poll();
    } catch (error) {
      fill(problem, messageOf(error));
      token.select();
    }
  }
  const { promise, resolve } = /** @type {PromiseWithResolvers<void>} */ (Promise.withResolvers());
  function close() {
    box.close();
    box.remove();
    asking = undefined;
    resolve();
  }
  asking = { signedIn: promise, close };
  document.body.append(box);
  box.showModal();
  return promise;
}

export async function signOut() {
  await request("_api/session", { method: "DELETE" });
  document.body.replaceChildren();
  location.reload();
}
