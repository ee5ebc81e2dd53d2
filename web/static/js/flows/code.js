// A box for code: line numbers, indentation, no wrapping, and a mark on the line of an error.

import { fill, h, set, setText } from "../dom.js";
import { iconButton } from "../widgets.js";

/** @typedef {{ part: string, line: number, text: string }} CodeFault `part` is the label of the box */

const indent = "  ";

/**
 * Types text over the selection. Unlike setting the value, this keeps the browser's own undo.
 * @param {string} text
 */
const type = (text) => document.execCommand(text ? "insertText" : "delete", false, text);

/**
 * Where the line of a position starts.
 * @param {string} text
 * @param {number} at
 */
const lineStart = (text, at) => text.slice(0, at).lastIndexOf("\n") + 1;

/**
 * Indents or outdents the lines that the selection touches.
 * @param {HTMLTextAreaElement} area
 * @param {boolean} outwards
 */
function shift(area, outwards) {
  const { value, selectionStart: from, selectionEnd: to } = area;
  if (from === to && !outwards) return void type(indent);
  const start = lineStart(value, from);
  const end = `${value}\n`.indexOf("\n", Math.max(from, to - 1));
  const lines = value.slice(start, end);
  const shifted = outwards ? lines.replaceAll(/^( {1,2}|\t)/gm, "") : lines.replaceAll(/^(?=.)/gm, indent);
  if (shifted === lines) return;
  area.setSelectionRange(start, end);
  type(shifted);
  const caret = Math.max(start, to + shifted.length - lines.length);
  area.setSelectionRange(from === to ? caret : start, caret);
}

/**
 * Starts a line as deep as the one before, or deeper after an opening bracket.
 * @param {HTMLTextAreaElement} area
 */
function breakLine(area) {
  const { value, selectionStart } = area;
  const before = value.slice(lineStart(value, selectionStart), selectionStart);
  type(`\n${before.match(/^[ \t]*/)?.[0]}${/[[({]\s*$/.test(before) ? indent : ""}`);
  area.scrollLeft = 0;
}

/**
 * Takes back a level of indentation before a closing bracket that starts its line.
 * @param {HTMLTextAreaElement} area
 */
function closeBlock(area) {
  const { value, selectionStart: at, selectionEnd } = area;
  const before = value.slice(lineStart(value, at), at);
  if (at === selectionEnd && before.endsWith(indent) && !before.trim()) area.setSelectionRange(at - indent.length, at);
}

/**
 * @param {string} label
 * @param {HTMLTextAreaElement} area
 * @param {string} [help]
 */
export function codeBox(label, area, help) {
  const numbers = h("pre", { class: "line-numbers", "aria-hidden": "true" });
  const sheet = h("div", { class: "sheet" }, h("div", { class: "faulty-line" }), numbers, area);
  const expand = iconButton("fit", `Enlarge ${label}`, () => {
    element.classList.toggle("expanded");
    area.focus();
  });
  /** @type {HTMLElement} */
  const element = h(
    "div",
    { class: "field code", "data-part": label },
    h("div", { class: "row spread" }, h("span", {}, label), expand),
    sheet,
    h("small", { class: "error fault" }),
    h("small", { class: "code-keys" }, "Tab indents. Esc and then Tab moves on."),
    help && h("small", {}, help),
  );
  /** Tab passes through the box until the user works in it. */
  let working = false;

  function number() {
    const lines = area.value.split("\n").length;
    setText(numbers, Array.from({ length: lines }, (_, i) => i + 1).join("\n"));
    area.rows = Math.min(26, Math.max(area.value ? 4 : 2, lines + 1));
  }
  /** @param {boolean} on */
  function work(on) {
    working = on;
    element.classList.toggle("working", on);
  }
  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const { key } = event;
    if (event.isComposing || event.metaKey || key === "Shift") return;
    if (key === "Escape" && (working || element.classList.contains("expanded"))) {
      element.classList.remove("expanded");
      event.stopPropagation();
      event.preventDefault();
      return work(false);
    }
    if (key !== "Tab") work(true);
    if (["}", "]", ")"].includes(key)) closeBlock(area);
    if (!working || !["Tab", "Enter"].includes(key) || event.ctrlKey) return;
    event.preventDefault();
    if (key === "Tab") shift(area, event.shiftKey);
    else breakLine(area);
  }
  set(area, { wrap: "off", spellcheck: "false", autocapitalize: "off", autocorrect: "off", "aria-label": label });
  set(area, { onkeydown, oninput: number, onpointerdown: () => work(true), onblur: () => work(false) });
  set(area, { onscroll: () => sheet.style.setProperty("--scrolled", `${area.scrollTop}px`) });
  number();
  return element;
}

/**
 * Marks the line of each fault in the box that it belongs to, and clears the other boxes.
 * @param {Element} form
 * @param {CodeFault[]} faults
 */
export function markFaults(form, faults) {
  for (const box of /** @type {NodeListOf<HTMLElement>} */ (form.querySelectorAll(".code"))) {
    const fault = faults.find(({ part }) => part === box.dataset.part);
    const [message, area] = [/** @type {HTMLElement} */ (box.querySelector(".fault")), box.querySelector("textarea")];
    const text = fault ? `Line ${fault.line}: ${fault.text}` : "";
    if (text === message.textContent) continue;
    fill(message, text || null);
    set(box, { "data-line": fault?.line });
    box.style.setProperty("--line-number", String(fault?.line ?? 0));
    if (!fault || !area || area === document.activeElement) continue;
    box.closest("details")?.setAttribute("open", "");
    area.scrollTop = fault.line * Number.parseFloat(getComputedStyle(area).lineHeight) - area.clientHeight / 2;
  }
}
