// Small parts that every view uses.

import { messageOf, wasCancelled } from "./api.js";
import { h, set } from "./dom.js";
import { icon } from "./icons.js";

/** @import { Attributes, Child } from "./dom.js" */

/**
 * A button that reports a failure of its action, and cannot be pressed again while the action runs.
 * @param {Child} label
 * @param {() => unknown} action
 * @param {Attributes} [attributes]
 */
export function button(label, action, attributes = {}) {
  const element = h("button", { type: "button", ...attributes, onclick }, label);
  async function onclick() {
    if (element.hasAttribute("aria-busy")) return;
    set(element, { "aria-busy": "true" });
    await attempt(action);
    set(element, { "aria-busy": false });
  }
  return element;
}

/**
 * @param {string} name
 * @param {string} label
 * @param {() => unknown} action
 * @param {Attributes} [attributes]
 */
export const iconButton = (name, label, action, attributes) =>
  button(icon(name), action, { class: "quiet square", title: label, "aria-label": label, ...attributes });

/**
 * Runs an action and shows its failure.
 * @param {() => unknown} action
 */
export async function attempt(action) {
  try {
    await action();
  } catch (error) {
    if (!wasCancelled(error)) toast(messageOf(error), "bad");
  }
}

/** Where toasts appear. */
export const toasts = h("div", { class: "toasts", role: "status", popover: "manual" });

/**
 * @param {string} text
 * @param {"good" | "bad"} [tone]
 */
export function toast(text, tone = "good") {
  const element = h("div", { class: "toast", onclick: () => element.remove() }, dot(tone), h("span", {}, text));
  toasts.replaceChildren(element);
  // Showing it anew puts it above an open dialog.
  toasts.togglePopover?.(false);
  toasts.togglePopover?.(true);
  setTimeout(() => element.remove(), tone === "bad" ? 12_000 : 4_000);
}

/** @param {string} tone */
export const dot = (tone) => h("span", { class: "dot", "data-tone": tone, "aria-hidden": "true" });

/**
 * @typedef {object} DialogParts
 * @property {Child} body
 * @property {Child} actions
 * @property {Child} [notice] stays in view however far the body is scrolled
 * @property {string} [cancel] the label of the button that closes it with no answer
 * @property {boolean} [wide]
 */

/**
 * Opens a modal dialog. `build` is given the function that closes it with an answer.
 * @template T
 * @param {string} title
 * @param {(close: (answer?: T) => void) => DialogParts} build
 * @returns {Promise<T | undefined>}
 */
export function dialog(title, build) {
  return new Promise((resolve) => {
    const close = (/** @type {T | undefined} */ answer) => {
      resolve(answer);
      element.close();
      element.remove();
    };
    const { body, actions, notice, cancel = "Cancel", wide } = build(close);
    const element = h(
      "dialog",
      { class: wide && "wide", "aria-label": title, onclose: () => close(undefined), onkeydown },
      h("h2", {}, title),
      h("div", { class: "dialog-body" }, body),
      h("div", { class: "dialog-notice", role: "alert" }, notice),
      h(
        "footer",
        {},
        button(cancel, () => close(undefined)),
        actions,
      ),
    );
    /** @param {KeyboardEvent} event */
    function onkeydown(event) {
      if (wide || event.key !== "Enter" || !(event.target instanceof HTMLInputElement)) return;
      event.preventDefault();
      /** @type {HTMLElement | null} */ (element.querySelector("footer .primary"))?.click();
    }
    document.body.append(element);
    element.showModal();
  });
}

/**
 * @param {string} title
 * @param {string} text
 * @param {string} verb
 * @returns {Promise<boolean | undefined>}
 */
export const confirm = (title, text, verb) =>
  dialog(title, (close) => ({ body: h("p", {}, text), actions: button(verb, () => close(true), { class: "danger" }) }));

/**
 * A control with its label above it.
 * @param {string} label
 * @param {Child} control
 * @param {string} [help]
 */
export const labelled = (label, control, help) =>
  h("label", { class: "field" }, h("span", {}, label), control, help ? h("small", {}, help) : null);

/**
 * @param {(string | [value: string, label: string])[]} choices
 * @param {string} value
 * @param {(value: string) => unknown} change
 * @param {Attributes} [attributes]
 */
export function select(choices, value, change, attributes) {
  const pairs = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
  if (!pairs.some(([choice]) => choice === value)) pairs.push([value, value]);
  const options = pairs.map(([choice, label]) => h("option", { value: choice, selected: choice === value }, label));
  const element = h("select", { ...attributes, onchange: () => change(element.value) }, options);
  return element;
}

/**
 * @param {{ title: Child, numeric?: boolean }[]} columns
 * @param {Child[][]} rows
 */
export function table(columns, rows) {
  const align = (/** @type {number} */ i) => ({ class: columns[i].numeric && "number" });
  const head = columns.map((column, i) => h("th", { scope: "col", ...align(i) }, column.title));
  const body = rows.map((cells) => h("tr", {}, ...cells.map((cell, i) => h("td", align(i), cell))));
  return h(
    "div",
    { class: "scroll", tabindex: 0 },
    h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body)),
  );
}

/**
 * A labelled figure.
 * @param {string} label
 * @param {Child} value
 */
export const figure = (label, value) => h("div", { class: "figure" }, h("dt", {}, label), h("dd", {}, value));

/**
 * @param {Child} title
 * @param {Child} tools
 * @param {Child[]} body
 */
export const card = (title, tools, ...body) =>
  h("section", { class: "card" }, h("header", {}, h("h2", {}, title), h("div", { class: "row" }, tools)), ...body);

/**
 * Copies text. The Clipboard API is missing on plain HTTP, so this selects it and asks the browser to copy that.
 * @param {HTMLElement} element
 */
export function copyFrom(element) {
  if (element instanceof HTMLTextAreaElement) element.select();
  else getSelection()?.selectAllChildren(element);
  if (document.execCommand("copy")) toast("Copied.");
}
