// The part of the address after "#", which says what is in view: #/VIEW/PLACE?QUERY.

import { url } from "./api.js";

/** @import { Query } from "./api.js" */

/**
 * The address of a view, for a link.
 * @param {string} view
 * @param {string} [place]
 * @param {Query} [query]
 */
export const addressOf = (view, place = "", query) =>
  url(place ? `#/${view}/${encodeURIComponent(place).replaceAll("%2F", "/")}` : `#/${view}`, query);

/** What the address asks for. */
export function readAddress() {
  const [, view = "", place = "", query] = location.hash.match(/^#\/(\w+)\/?([^?]*)(.*)/) ?? [];
  try {
    return { view, place: decodeURIComponent(place), query: new URLSearchParams(query) };
  } catch {
    return { view, place, query: new URLSearchParams(query) };
  }
}
