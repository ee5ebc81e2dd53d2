// Builds elements. Strings become text nodes and nothing is ever parsed as markup, so users' text stays text.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[] | (Leaf | Leaf[])[]} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => void)>} Attributes */

/**
 * Sets attributes. A function under "onclick" becomes a listener; false and null remove the attribute.
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 */
export function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value === false || value == null) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : String(value));
  }
  return element;
}

/**
 * Replaces an element's children.
 * @template {Element} E
 * @param {E} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  const leaves = children.flat(2).filter((child) => child !== false && child != null);
  element.replaceChildren(...leaves.map((child) => (child instanceof Node ? child : String(child))));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} [attributes]
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(set(document.createElement(tag), attributes), ...children);
}

/**
 * @template {keyof SVGElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} [attributes]
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(set(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes), ...children);
}

/**
 * Changes text only when it differs, which keeps a selection and spares a layout.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * Replaces an element's children and keeps the keyboard's place. A control is known again by its label and by the
 * data-key of what it is in, such as a row. Where that is gone, the focus stays on `element`, never on another row.
 * @param {Element} element
 * @param {Child[]} children
 */
export function refill(element, ...children) {
  const focused = document.activeElement;
  if (!focused || focused === element || !element.contains(focused)) return void fill(element, ...children);
  const identity = (/** @type {Element} */ control) =>
    JSON.stringify([
      control.closest("[data-key]")?.getAttribute("data-key"),
      control.getAttribute("name") ?? control.getAttribute("aria-label") ?? control.getAttribute("href"),
      control.tagName,
    ]);
  const wanted = identity(focused);
  const alike = () => [...element.querySelectorAll(focused.tagName)].filter((control) => identity(control) === wanted);
  const place = alike().indexOf(focused);
  fill(element, ...children);
  const next = alike().find((control, i) => i === place && !control.matches(":disabled"));
  /** @type {HTMLElement} */ (next ?? set(element, { tabindex: -1 })).focus({ preventScroll: true });
  const [from, to] = /** @type {HTMLInputElement[]} */ ([focused, next]);
  if (from.selectionStart != null && to?.selectionStart != null)
    to.setSelectionRange(from.selectionStart, from.selectionEnd);
}

/**
 * Returns a function that refills `element` only when its data has changed.
 * @template T
 * @param {Element} element
 * @param {(data: T) => Child} draw
 */
export function redrawer(element, draw) {
  let drawn = "";
  return (/** @type {T} */ data) => {
    const text = JSON.stringify(data);
    if (text === drawn) return;
    drawn = text;
    refill(element, draw(data));
  };
}
