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
  if (seconds < -60) return `${span(-seconds)} ahead`;
  return seconds < 3 ? "just now" : `${span(seconds)} ago`;
}

/** The browser's zone, by its name. */
export const localZone = new Intl.DateTimeFormat().resolvedOptions().timeZone ?? "UTC";

/** @type {Map<string, Intl.DateTimeFormat>} */
const offsetFormats = new Map();

/**
 * How far a zone is ahead of UTC at a time, in milliseconds.
 * @param {number} time
 * @param {string} zone
 */
export function zoneOffset(time, zone) {
  if (zone === "UTC") return 0;
  const format =
    offsetFormats.get(zone) ?? new Intl.DateTimeFormat("en", { timeZone: zone, timeZoneName: "longOffset" });
  offsetFormats.set(zone, format);
  const [, sign, hours = 0, minutes = 0, seconds = 0] = format.format(time).match(/GMT(.)(\d+):(\d+):?(\d+)?/) ?? [];
  return (sign === "+" ? 1000 : -1000) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
}

/**
 * Spells a time as 2026-07-13 06:30:00.250.
 * @param {number} time milliseconds since 1970
 * @param {string} [zone]
 */
export function stamp(time, zone = localZone) {
  const date = new Date(time);
  if (Number.isNaN(date.getTime())) return "";
  return new Date(time + zoneOffset(time, zone)).toISOString().replace("T", " ").slice(0, -1);
}

/**
 * Spells a time with all its digits and its offset, as the tables of rows do.
 * @param {number} time milliseconds since 1970
 * @param {string | undefined} zone undefined for the reading of a clock in no known zone
 * @param {number} [nanos] past the millisecond
 */
export function exactTime(time, zone, nanos = 0) {
  const reading = (stamp(time, zone ?? "UTC") + String(nanos).padStart(6, "0")).replace(/\.?0*$/, "");
  if (!zone) return reading;
  const offset = zoneOffset(time, zone);
  return reading + (offset ? (offset > 0 ? "+" : "-") + stamp(Math.abs(offset), "UTC").slice(11, 16) : "Z");
}

/**
 * Spells a span of time to the second, naming the day once where that is enough.
 * @param {number | undefined} from
 * @param {number | undefined} to
 * @param {string} [zone]
 */
export function timeRange(from, to, zone) {
  if (from === undefined || to === undefined) return "";
  const [start, end] = [stamp(from, zone).slice(0, 19), stamp(to, zone).slice(0, 19)];
  if (start === end) return start;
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
