// Intl.DateTimeFormat, Intl.NumberFormat and the toLocale methods, for the locales in locales.js.

const host = require("./host");
const { localeOf, american } = require("./locales");

/** @typedef {{type: string, value: string}} Part */
/** @typedef {Record<string, any>} Options */
/** @typedef {string | string[] | undefined} Tag */

const dateFields = ["weekday", "year", "month", "day"];
const timeFields = ["hour", "minute", "second", "fractionalSecondDigits"];
const numericDate = { year: "numeric", month: "numeric", day: "numeric" };
const numericTime = { hour: "numeric", minute: "numeric", second: "numeric" };

/** @type {Record<string, Options>} */
const dateStyles = {
  short: numericDate,
  medium: { ...numericDate, month: "short" },
  long: { ...numericDate, month: "long" },
  full: { ...numericDate, month: "long", weekday: "long" },
};

/** @type {Record<string, Options>} */
const timeStyles = {
  short: { hour: "numeric", minute: "numeric" },
  medium: numericTime,
  long: { ...numericTime, timeZoneName: "short" },
  full: { ...numericTime, timeZoneName: "short" },
};

/** @param {string} value @returns {Part} */
const literal = (value) => ({ type: "literal", value });

/** @param {number} n @param {boolean} padded */
const digits = (n, padded) => String(n).padStart(padded ? 2 : 1, "0");

/** @param {Options} options @param {string[]} fields */
const hasAny = (options, fields) => fields.some((field) => options[field] !== undefined);

/** @param {string} style @param {number} index @param {string} names @param {string} [shortNames] */
function nameOf(style, index, names, shortNames) {
  const name = names.split(" ")[index];
  if (style === "narrow") return name[0].toUpperCase();
  return style === "long" ? name : (shortNames?.split(" ")[index] ?? name.slice(0, 3));
}

/** @param {string} token @param {Date} wall Shows the zone's time as UTC. @param {any} locale @param {Options} options @returns {Part} */
function dateField(token, wall, locale, options) {
  const type = { W: "weekday", Y: "year", M: "month", D: "day" }[token[0]] ?? "";
  const style = options[type];
  const padded = token.length === 2 || style === "2-digit";
  if (type === "weekday") return { type, value: nameOf(style ?? "long", wall.getUTCDay(), locale.weekdays, locale.shortWeekdays) };
  if (type === "year") return { type, value: String(wall.getUTCFullYear()).slice(padded ? -2 : 0) };
  if (type === "day") return { type, value: digits(wall.getUTCDate(), padded) };
  if (!/long|short|narrow/.test(style)) return { type, value: digits(wall.getUTCMonth() + 1, padded) };
  return { type, value: nameOf(style, wall.getUTCMonth(), locale.months, locale.shortMonths) };
}

/** A field that is not asked for is left out with the text after it. @param {Date} wall @param {any} locale @param {Options} options */
function dateParts(wall, locale, options) {
  const textual = { long: locale.long, short: locale.short, narrow: locale.short }[String(options.month)];
  const layout = textual ?? (options.dateStyle === "short" ? locale.brief : undefined) ?? locale.numeric;
  /** @type {Part[]} */
  const parts = [];
  for (const [, token, after] of layout.matchAll(/([WYMD]+)([^WYMD]*)/g)) {
    const field = dateField(token, wall, locale, options);
    if (options[field.type]) parts.push(field, literal(after));
  }
  return parts.slice(0, -1);
}

/** @param {any} locale @param {Options} options */
function hourCycle(locale, options) {
  if (options.hour12 === false) return locale.clock === "h12" ? "h24" : "h23";
  return options.hour12 ? "h12" : (options.hourCycle ?? (locale.clock === "h12" ? "h12" : "h23"));
}

/** @param {Date} wall @param {any} locale @param {Options} options */
function timeParts(wall, locale, options) {
  const [cycle, hours] = [hourCycle(locale, options), wall.getUTCHours()];
  const twelve = cycle === "h11" || cycle === "h12";
  const hour = { h11: hours % 12, h12: hours % 12 || 12, h24: hours || 24 }[String(cycle)] ?? hours;
  const fields = [
    { type: "hour", value: digits(hour, options.hour === "2-digit" || (!twelve && locale.clock !== "H")) },
    { type: "minute", value: digits(wall.getUTCMinutes(), hasAny(options, ["hour", "second"])) },
    { type: "second", value: digits(wall.getUTCSeconds(), hasAny(options, ["minute"])) },
  ];
  const parts = fields.flatMap((field) => (options[field.type] ? [literal(locale.colon), field] : [])).slice(1);
  if (options.fractionalSecondDigits) {
    parts.push(literal(locale.point), { type: "fractionalSecond", value: wall.toISOString().slice(-4, options.fractionalSecondDigits - 4) });
  }
  if (twelve && options.hour) parts.push(literal(" "), { type: "dayPeriod", value: locale.periods[Number(hours >= 12)] });
  return parts;
}

/** @param {number} offset In seconds. @param {string} abbreviation @param {any} locale @param {string} style */
function zoneName(offset, abbreviation, locale, style) {
  const known = locale === american ? /^(UTC|GMT|[ECMP][SD]T|AK[SD]T|HST)$/ : /^(UTC|GMT|BST|[CEW]ES?T)$/;
  if (!style.endsWith("Offset") && known.test(abbreviation)) return abbreviation;
  const [long, minutes] = [style === "longOffset", Math.abs(offset) / 60];
  const rest = long || minutes % 60 ? `:${digits(minutes % 60, true)}` : "";
  return `GMT${offset < 0 ? "-" : "+"}${digits(Math.floor(minutes / 60), long)}${rest}`;
}

/** @param {Date | number} date @param {Tag} tag @param {Options} given @returns {Part[]} */
function formatToParts(date, tag, given) {
  const options = { ...given, ...dateStyles[given.dateStyle], ...timeStyles[given.timeStyle] };
  const locale = localeOf(tag);
  const [offset, abbreviation] = host.zoneAt(options.timeZone, Number(date));
  const wall = new Date(Number(date) + offset * 1000);
  const [day, time] = [dateParts(wall, locale, options), timeParts(wall, locale, options)];
  const join = options.month === "long" ? locale.at : options.month === "short" && !/^sv/.test(String(tag)) ? ", " : locale.join;
  const parts = day.length > 0 && time.length > 0 ? [...day, literal(hasAny(options, dateFields.slice(1)) ? join : " "), ...time] : [...day, ...time];
  if (!options.timeZoneName) return parts;
  const zone = { type: "timeZoneName", value: zoneName(offset, abbreviation, locale, options.timeZoneName) };
  return [...parts, literal(time.length > 0 ? " " : locale.join), zone];
}

/** Adds the usual fields unless the options name one of those that count. @param {Options | undefined} options @param {string[]} counted @param {Options} usual */
const withFields = (options, counted, usual) => (hasAny(options ?? {}, [...counted, "dateStyle", "timeStyle"]) ? { ...options } : { ...options, ...usual });

/** @param {string[]} counted @param {Options} usual @returns {(date: Date | number, tag: Tag, options?: Options) => string} */
const dateFormatter = (counted, usual) => (date, tag, options) =>
  Number.isNaN(Number(date)) ? "Invalid Date" : formatToParts(date, tag, withFields(options, counted, usual)).map((part) => part.value).join("");

/** @param {Tag} tag @param {Options} [options] */
function DateTimeFormat(tag, options) {
  const fields = [...dateFields, ...timeFields];
  return {
    format: (/** @type {Date | number} */ date = Date.now()) => dateFormatter(fields, numericDate)(date, tag, options),
    formatToParts: (/** @type {Date | number} */ date = Date.now()) => formatToParts(date, tag, withFields(options, fields, numericDate)),
    resolvedOptions: () => ({ locale: [tag].flat()[0] ?? "en-US", ...options, timeZone: options?.timeZone ?? host.localZone() }),
  };
}

/** Rounds half up by the digits that n shows, so 1.005 gives 1.01. @param {number} n @param {number} places @returns {string[]} */
function roundedDigits(n, places) {
  const [mantissa, exponent] = n.toExponential().split("e");
  const text = BigInt(Math.round(Number(`${mantissa}e${Number(exponent) + places}`))).toString().padStart(places + 1, "0");
  return [text.slice(0, text.length - places), text.slice(text.length - places)];
}

/** @type {Record<string, string>} */
const currencySigns = { USD: "$", EUR: "€", GBP: "£", JPY: "¥", INR: "₹", BRL: "R$" };

/** @param {number} number @param {Tag} tag @param {Options} [options] */
function numberText(number, tag, options = {}) {
  const locale = localeOf(tag);
  const { style, currency, maximumSignificantDigits: significant, minimumIntegerDigits = 1 } = options;
  const exact = Number(number) * (style === "percent" ? 100 : 1);
  if (!Number.isFinite(exact)) return String(exact).replace("Infinity", "∞");
  const n = significant ? Number(exact.toPrecision(significant)) : exact;
  const usual = style === "currency" && currency !== "JPY" ? 2 : 0;
  const least = options.minimumFractionDigits ?? Math.min(usual, options.maximumFractionDigits ?? usual);
  const most = options.maximumFractionDigits ?? Math.max(least, style === "currency" || style === "percent" ? usual : significant ? 12 : 3);
  const [integer, decimals] = roundedDigits(Math.abs(n), most);
  const whole = integer.padStart(minimumIntegerDigits, "0");
  const grouped = options.useGrouping !== false && whole.length >= locale.groupFrom ? whole.replace(/\B(?=(\d{3})+$)/g, locale.group) : whole;
  const fraction = decimals.replace(/0+$/, "").padEnd(least, "0");
  const layout = { percent: locale.percent, currency: currencySigns[currency] ? locale.money : locale.money.replace("$#", () => "$\u00a0#") }[String(style)] ?? "#";
  const fill = (/** @type {string} */ mark) => (mark === "$" ? (currencySigns[currency] ?? currency) : grouped + (fraction && locale.point + fraction));
  return (n < 0 ? locale.minus : "") + layout.replace(/[#$]/g, fill);
}

/** @param {Tag} tag @param {Options} [options] */
function NumberFormat(tag, options) {
  return { format: (/** @type {number} */ number) => numberText(number, tag, options) };
}

/** @param {Tag} tag @param {Options} [options] */
function Collator(tag, options) {
  return { compare: (/** @type {unknown} */ a, /** @type {unknown} */ b) => String(a).localeCompare(String(b), tag, options) };
}

module.exports = {
  Intl: { Collator, DateTimeFormat, NumberFormat },
  numberText,
  dateText: dateFormatter(dateFields, numericDate),
  timeText: dateFormatter(timeFields, numericTime),
  dateTimeText: dateFormatter([...dateFields, ...timeFields], { ...numericDate, ...numericTime }),
};
