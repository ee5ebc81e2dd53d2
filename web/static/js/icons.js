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
  http: "M8 2.5a5.5 5.5 0 100 11 5.5 5.5 0 000-11c-3 3-3 8 0 11 3-3 3-8 0-11M2.5 8h11",
  parquet: "M2.5 3h11v10h-11zM2.5 6h11M6.2 6v7M9.8 6v7",
  file: "M4 2.5h5l3 3v8H4zM9 2.5v3h3",
  watch: "M1.8 8C4.5 3 11.5 3 14.2 8 11.5 13 4.5 13 1.8 8M8 7a1 1 0 100 2 1 1 0 000-2",
  inject: "M5 3l8 5-8 5z",
  debug: "M3 4.5L6.5 8 3 11.5M8.5 12H13",
  catch: "M8 2.5L14 13H2zM8 6.8v2.4M8 11.2v-.1",
  complete: "M3 8.5l3.5 3.5L13 4.5",
  status: "M2 8h2.5l2-4.5 3 9 2-4.5H14",
  link: "M6.5 5H5a3 3 0 000 6h1.5M9.5 5H11a3 3 0 010 6H9.5M5.8 8h4.4",
  junction: "M2 8h4M10 8h4M8 6a2 2 0 100 4 2 2 0 000-4",
  comment: "M2.5 3h11v7.5H7L4.5 13v-2.5h-2z",
  change: "M3 5.5h10l-2.5-2.5M13 10.5H3L5.5 13",
  switch: "M2.5 8H6l4-4h3.5M6 8l4 4h3.5",
  delay: "M8 2.5a5.5 5.5 0 100 11 5.5 5.5 0 000-11M8 5v3l2 1.5",
  trigger: "M2 12h3.5V4h5v8H14",
  range: "M2.5 4.5v7M13.5 4.5v7M2.5 8h11",
  rbe: "M2.5 3h11L9.5 8.5V13l-3-1.5v-3z",
  template: "M3.5 5V3.5h9V5M8 3.5v9M6 12.5h4",
  unknown: "M5.5 6a2.5 2.5 0 114 2C8.5 8.7 8 9 8 10M8 13v-.1",
};

/** @typedef {keyof typeof strokes} IconName */

/**
 * The icon of a node: that of the first word of its type, or else that of its category.
 * @param {{ type: string, category: string }} spec
 */
export function nodeIcon({ type, category }) {
  const word = type === "parquet upload" ? "upload" : type.split(" ")[0];
  return category !== "unknown" && Object.hasOwn(strokes, word) ? word : category;
}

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
