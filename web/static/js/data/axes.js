// Where an axis has its ticks, and what they say.

import { stamp, zoneOffset } from "../format.js";

/** @typedef {{ at: number, label: string }} Tick */

const [second, minute, hour, day] = [1000, 60_000, 3_600_000, 86_400_000];
const timeSteps = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500],
  ...[1, 2, 5, 10, 15, 30].map((n) => n * second),
  ...[1, 2, 5, 10, 15, 30].map((n) => n * minute),
  ...[1, 2, 3, 6, 12].map((n) => n * hour),
  ...[1, 2, 7, 14, 30, 91, 182, 365].map((n) => n * day),
];

/**
 * The multiples of `step` from `low` to `high`.
 * @param {number} low
 * @param {number} high
 * @param {number} step
 */
function multiples(low, high, step) {
  const first = Math.ceil(low / step);
  const length = Math.min(50, Math.floor(high / step) - first + 1);
  return Array.from({ length }, (_, i) => (first + i) * step);
}

/**
 * Ticks at round values.
 * @param {number} low
 * @param {number} high
 * @param {number} room about how many fit
 * @returns {Tick[]}
 */
export function valueTicks(low, high, room) {
  const rough = (high - low) / (room + 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((n) => n * power >= rough) ?? 10);
  const digits = Math.ceil(Math.log10(Math.max(Math.abs(low), Math.abs(high)) / step)) + 1;
  const spell = new Intl.NumberFormat("en", {
    notation: step >= 1e12 || step < 1e-5 ? "scientific" : "standard",
    maximumSignificantDigits: Math.min(17, Math.max(1, digits || 1)),
  });
  return multiples(low, high, step).map((at) => ({ at, label: spell.format(at || 0) }));
}

/**
 * At most `room` ticks at round times. Midnight shows the date.
 * @param {number} from
 * @param {number} to
 * @param {number} room
 * @param {string} zone
 * @returns {Tick[]}
 */
export function timeTicks(from, to, room, zone) {
  const rough = (to - from) / room;
  const step = timeSteps.find((size) => size >= rough) ?? Math.ceil(rough / (365 * day)) * 365 * day;
  const offset = (/** @type {number} */ time) => zoneOffset(time, zone);
  const end = step < second ? 23 : step < minute ? 19 : 16;
  return multiples(from + offset(from), to + offset(to), step).map((wall) => {
    const text = stamp(wall, "UTC");
    return {
      at: wall - offset(wall - offset(wall)),
      label: wall % day === 0 ? text.slice(0, 10) : text.slice(11, end),
    };
  });
}
