import { svg } from "./dom.js";

// Strokes on a 16 by 16 grid.
const strokes = {
  add: "M8 3v10M3 8h10",
  minus: "M3 8h10",
  close: "M4 4l8 8M12 4l-8 8",
  undo: "M6 3L3 6l3 3M3 6h6.5a3.5 3.5 0 010 7H7",
  redo: "M10 3l3 3-3 3M13 6H6.5a3.5 3.5 0 000 7H9",
  trash: "M3 4.5h10M6.5 4.5v-2h3v2M4.5 4.5l.5 9h6l.5-9",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  download: "M8 2.5v8M4.5 7L8 10.5 11.5 7M3 13.5h10",
  upload: "M8 10.5v-8M4.5 6L8 2.5 11.5 6M3 13.5h10",
  copy: "M5.5 5.5h8v8h-8zM10.5 5.5v-3h-8v8h3",
  left: "M10 3.5L5.5 8l4.5 4.5",
  right: "M6 3.5L10.5 8 6 12.5",
  first: "M12 3.5L7.5 8l4.5 4.5M4 3.5v9",
  last: "M4 3.5L8.5 8 4 12.5M12 3.5v9",
  up: "M3.5 10L8 5.5l4.5 4.5",
  edit: "M3 13l.7-3L11 2.7 13.3 5 6 12.3z",
  palette: "M2.5 3h11v10h-11zM6 3v10",
  sidebar: "M2.5 3h11v10h-11zM10 3v10",
  common: "M2.5 8h9M8.5 4.5L12 8l-3.5 3.5",
  function: "M11.5 3C8 2 8.5 5 8 8s0 6-3.5 5M5.5 7h5",
  network: "M8 13v-.1M5.2 10.2a4 4 0 015.6 0M2.7 7.4a7.5 7.5 0 0110.6 0",
  sequence: "M3 4h10M3 8h7M3 12h4",
  parser: "M6 3C3.5 3 5.5 8 3 8c2.5 0 .5 5 3 5M10 3c2.5 0 .5 5 3 5-2.5 0-.5 5-3 5",
  storage: "M3 4c0-2 10-2 10 0s-10 2-10 0v8c0 2 10 2 10 0V4M3 8c0 2 10 2 10 0",
  subflow: "M2.5 3h5v4h-5zM8.5 9h5v4h-5zM5 7v4h3.5",
  unknown: "M5.5 6a2.5 2.5 0 114 2C8.5 8.7 8 9 8 10M8 13v-.1",
};

/** @typedef {keyof typeof strokes} IconName */

/**
 * The outline of an icon, or that of a question mark where there is none of that name.
 * @param {string} name
 */
export function iconPath(name) {
  return Object.hasOwn(strokes, name) ? strokes[/** @type {IconName} */ (name)] : strokes.unknown;
}

/** @param {string} name */
export function icon(name) {
  return svg("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: iconPath(name) }));
}
