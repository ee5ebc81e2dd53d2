const whole = new Intl.NumberFormat("en");
const brief = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number} n */
export const count = (n) => whole.format(n);

/**
 * @param {number} n
 * @param {string} noun
 */
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} perSecond */
export const rate = (perSecond) => brief.format(perSecond < 10 ? Number(perSecond.toFixed(1)) : Math.round(perSecond));

/** @param {number} n */
export function bytes(n) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(n, 1)) / 3));
  return `${Number((n / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

/** @param {number} seconds */
export function span(seconds) {
  if (seconds < 60) return `${Math.round(seconds)} s`;
  if (seconds < 3600) return `${Math.round(seconds / 60)} min`;
  if (seconds < 2 * 86400) return `${Math.round(seconds / 3600)} h`;
  return plural(Math.round(seconds / 86400), "day");
}

let clockAhead = 0;

/**
 * Ages are told by the server's clock, since a gateway's is often wrong.
 * @param {number} now
 */
export function setServerTime(now) {
  clockAhead = now - Date.now();
}

/** @param {number | undefined} time milliseconds since 1970 */
export function ago(time) {
  if (!time) return "never";
  const seconds = (Date.now() + clockAhead - time) / 1000;
  return seconds < 3 ? "just now" : `${span(seconds)} ago`;
}

/**
 * How far the browser's zone is ahead of UTC at a time, in milliseconds.
 * @param {number} time
 */
export const zoneOffset = (time) => -new Date(time).getTimezoneOffset() * 60_000;

/**
 * Spells a time as 2026-07-13 06:30:00.250.
 * @param {number} time milliseconds since 1970
 * @param {boolean} [utc]
 */
export function stamp(time, utc = false) {
  const date = new Date(time + (utc ? 0 : zoneOffset(time)));
  return Number.isNaN(date.getTime()) ? "" : date.toISOString().replace("T", " ").slice(0, -1);
}

/**
 * Spells a span of time to the second, naming the day once where that is enough.
 * @param {number | undefined} from
 * @param {number | undefined} to
 * @param {boolean} [utc]
 */
export function timeRange(from, to, utc = false) {
  if (from === undefined || to === undefined) return "";
  const [start, end] = [stamp(from, utc).slice(0, 19), stamp(to, utc).slice(0, 19)];
  return `${start} to ${start.slice(0, 10) === end.slice(0, 10) ? end.slice(11) : end}`;
}

/**
 * Spells a name such as timeColumn as "Time column".
 * @param {string} name
 */
export function titleOf(name) {
  const words = name.replaceAll(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`);
  return words[0].toUpperCase() + words.slice(1);
}
