// How each locale writes dates and numbers. In a layout, Y is the year, M the
// month, D the day and W the weekday; a doubled letter has a leading zero.

/**
 * @typedef {object} Locale
 * @property {string} numeric The layout of a date in digits.
 * @property {string} [brief] That of dateStyle "short", with a two-digit year as YY.
 * @property {string} short With the month's short name.
 * @property {string} long With its full name.
 * @property {string} join Between date and time.
 * @property {string} at The same, after a long date.
 * @property {string} colon Between hours and minutes.
 * @property {"h12" | "H" | "HH"} clock
 * @property {string[]} periods
 * @property {string} months Names, with spaces between them.
 * @property {string} weekdays From Sunday.
 * @property {string} [shortMonths] If they are not the first three letters.
 * @property {string} [shortWeekdays]
 * @property {string} group
 * @property {string} point
 * @property {number} groupFrom The fewest digits that are grouped.
 * @property {string} minus
 * @property {string} percent With # for the number.
 * @property {string} money With # for the number and $ for the currency.
 */

const space = "\u00a0";

/** @type {Locale} */
const us = {
  numeric: "W, M/D/Y", brief: "M/D/YY", short: "W, M D, Y", long: "W, M D, Y", join: ", ", at: " at ", colon: ":", clock: "h12", periods: ["AM", "PM"],
  months: "January February March April May June July August September October November December",
  weekdays: "Sunday Monday Tuesday Wednesday Thursday Friday Saturday",
  group: ",", point: ".", groupFrom: 4, minus: "-", percent: "#%", money: "$#",
};

/** @type {Locale} */
const british = {
  ...us, numeric: "W, DD/MM/Y", brief: undefined, short: "W, D M Y", long: "W, D M Y", clock: "HH", periods: ["am", "pm"],
  shortMonths: "Jan Feb Mar Apr May Jun Jul Aug Sept Oct Nov Dec",
};

/** @type {Locale} */
const continental = {
  ...us, numeric: "W DD/MM/Y", brief: undefined, short: "W D M Y", long: "W D M Y", at: " ", clock: "HH",
  group: ".", point: ",", percent: `#${space}%`, money: `#${space}$`,
};

/** @type {Locale} */
const german = {
  ...continental, numeric: "W, D.M.Y", brief: "DD.MM.YY", short: "W, D. M Y", long: "W, D. M Y", at: " um ",
  months: "Januar Februar März April Mai Juni Juli August September Oktober November Dezember",
  shortMonths: "Jan. Feb. März Apr. Mai Juni Juli Aug. Sept. Okt. Nov. Dez.",
  weekdays: "Sonntag Montag Dienstag Mittwoch Donnerstag Freitag Samstag", shortWeekdays: "So. Mo. Di. Mi. Do. Fr. Sa.",
};

/** @type {Locale} */
const spanish = {
  ...continental, numeric: "W, D/M/Y", brief: "D/M/YY", short: "W, D M Y", long: "W, D de M de Y", at: " a las ", clock: "H", periods: ["a. m.", "p. m."], groupFrom: 5,
  months: "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
  shortMonths: "ene feb mar abr may jun jul ago sept oct nov dic", weekdays: "domingo lunes martes miércoles jueves viernes sábado",
};

/** @type {Locale} */
const portuguese = {
  ...continental, numeric: "W, DD/MM/Y", short: "W, D de M de Y", long: "W, D de M de Y", at: " às ", percent: "#%", money: `$${space}#`,
  months: "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
  shortMonths: "jan. fev. mar. abr. mai. jun. jul. ago. set. out. nov. dez.",
  weekdays: "domingo segunda-feira terça-feira quarta-feira quinta-feira sexta-feira sábado", shortWeekdays: "dom. seg. ter. qua. qui. sex. sáb.",
};

/** @type {Locale} */
const norwegian = { ...continental, numeric: "W D.M.Y", brief: "DD.MM.Y", group: space, minus: "\u2212" };

/** Those with no names of their own have the English ones. @type {Record<string, Locale>} */
const locales = {
  "en": us,
  "en-GB": british,
  "en-IE": { ...british, numeric: "W D/M/Y", brief: "DD/MM/Y", short: "W D M Y", long: "W D M Y" },
  "en-AU": { ...british, brief: "D/M/YY", clock: "h12" },
  "en-NZ": { ...british, numeric: "W, D/MM/Y", brief: "DD/MM/Y", clock: "h12" },
  "en-IN": { ...british, numeric: "W, D/M/Y", brief: "DD/MM/YY", clock: "h12" },
  "en-ZA": { ...british, numeric: "W, Y/MM/DD", short: "W, DD M Y", long: "W, DD M Y", group: space, point: "," },
  "en-CA": { ...us, numeric: "W, Y-MM-DD", brief: undefined, periods: ["a.m.", "p.m."] },
  "de": german,
  "de-AT": { ...german, group: space, money: `$${space}#` },
  "de-CH": { ...german, group: "'", point: ".", percent: "#%", money: `$${space}#` },
  "es": spanish,
  "es-MX": { ...spanish, brief: "DD/MM/YY", clock: "h12", periods: ["a.m.", "p.m."], group: ",", point: ".", groupFrom: 4, percent: "#%", money: "$#" },
  "pt": portuguese,
  "pt-PT": { ...portuguese, brief: "DD/MM/YY", group: space, groupFrom: 5, money: continental.money },
  "fr": {
    ...continental, join: " ", at: " à ", group: "\u202f",
    months: "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    shortMonths: "janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc.",
    weekdays: "dimanche lundi mardi mercredi jeudi vendredi samedi", shortWeekdays: "dim. lun. mar. mer. jeu. ven. sam.",
  },
  "it": {
    ...continental, brief: "DD/MM/YY", at: " alle ore ", groupFrom: 5, percent: "#%",
    months: "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    weekdays: "domenica lunedì martedì mercoledì giovedì venerdì sabato",
  },
  "nl": {
    ...continental, numeric: "W D-M-Y", brief: "DD-MM-Y", at: " om ", periods: ["a.m.", "p.m."], percent: "#%", money: `$${space}#`,
    months: "januari februari maart april mei juni juli augustus september oktober november december",
    shortMonths: "jan feb mrt apr mei jun jul aug sep okt nov dec",
    weekdays: "zondag maandag dinsdag woensdag donderdag vrijdag zaterdag", shortWeekdays: "zo ma di wo do vr za",
  },
  "sv": {
    ...norwegian, numeric: "W Y-MM-DD", brief: undefined, join: " ", at: " kl. ", periods: ["fm", "em"],
    months: "januari februari mars april maj juni juli augusti september oktober november december",
    shortMonths: "jan. feb. mars apr. maj juni juli aug. sep. okt. nov. dec.",
    weekdays: "söndag måndag tisdag onsdag torsdag fredag lördag", shortWeekdays: "sön mån tis ons tors fre lör",
  },
  "nb": norwegian,
  "no": norwegian,
  "da": { ...continental, numeric: "W D.M.Y", brief: "DD.MM.Y", colon: "." },
  "fi": { ...norwegian, brief: undefined, join: " klo ", colon: ".", clock: "H" },
  "pl": { ...continental, numeric: "W, D.MM.Y", group: space, groupFrom: 5, percent: "#%" },
  "cs": { ...continental, numeric: "W D. M. Y", brief: "DD.MM.YY", join: " ", clock: "H", group: space },
  "ru": { ...continental, numeric: "W, DD.MM.Y", group: space },
  "uk": { ...continental, numeric: "W, DD.MM.Y", brief: "DD.MM.YY", group: space, percent: "#%" },
  "tr": { ...continental, numeric: "DD.MM.Y W", brief: "D.MM.Y", join: " ", percent: "%#", money: "$#" },
  "id": { ...continental, numeric: "W, D/M/Y", brief: "DD/MM/YY", colon: ".", percent: "#%", money: "$#" },
  "ja": { ...us, numeric: "Y/M/D W", brief: "Y/MM/DD", join: " ", clock: "H" },
  "zh": { ...us, numeric: "Y/M/D W", brief: undefined, join: " ", clock: "HH" },
};

/** @param {string | string[] | undefined} wanted @returns {Locale} */
function localeOf(wanted) {
  const [language, region = ""] = ([wanted].flat()[0] ?? "en").split(/[-_]/);
  return locales[`${language.toLowerCase()}-${region.toUpperCase()}`] ?? locales[language.toLowerCase()] ?? us;
}

module.exports = { localeOf, american: us };
