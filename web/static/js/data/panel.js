// The loading of one card of the Data view.

import { latest, messageOf, Refusal, wasCancelled } from "../api.js";
import { h, refill, set } from "../dom.js";

/** @import { Query } from "../api.js" */

/**
 * Returns a function that asks the server and draws its answer. While the answer to a new question is on its way, the
 * body is dimmed, and it never shows the answer to another question as if it were this one's.
 * The function throws where asking again may help.
 * @template T
 * @param {HTMLElement} body
 * @param {string} path
 * @param {(answer: T) => void} draw
 * @param {() => void} [clear] empties what `draw` has filled outside the body
 */
export function loader(body, path, draw, clear) {
  const ask = latest();
  let [question, drawn] = ["", ""];
  return async (/** @type {Query} */ query) => {
    const asked = JSON.stringify(query);
    if (asked !== question) set(body, { "aria-busy": "true" });
    try {
      const answer = await ask(path, query);
      const text = asked + JSON.stringify(answer);
      if (text !== drawn) draw(answer);
      [question, drawn] = [asked, text];
      set(body, { "aria-busy": false });
    } catch (error) {
      if (wasCancelled(error)) return;
      const isFinal = error instanceof Refusal && error.status < 500 && error.status !== 401;
      if (error instanceof Refusal || asked !== question) {
        const tone = error instanceof Refusal && error.status === 422 ? "empty" : "empty error";
        refill(body, h("p", { class: tone }, sentence(messageOf(error))));
        clear?.();
        [question, drawn] = [asked, ""];
      }
      set(body, { "aria-busy": false });
      if (!isFinal) throw error;
    }
  };
}

/**
 * Gives a message of the server's a capital, unless it starts with a name.
 * @param {string} message
 */
export const sentence = (message) =>
  message.replace(
    /^(a|the|no|nothing|these|this|every|buckets|column) /,
    (word) => word[0].toUpperCase() + word.slice(1),
  );
