// Asks which version of a node to keep, where there are two.

import { fill, h } from "../dom.js";
import { titleOf } from "../format.js";
import { button, dialog } from "../widgets.js";
import { same } from "./format.js";
import { settingsOf } from "./merge.js";
import { masked } from "./secrets.js";
import { labelOf, specs } from "./specs.js";

/** @import { FlowNode } from "./format.js" */

/**
 * @typedef {object} Question
 * @property {string} id
 * @property {FlowNode} [mine] missing where it was deleted, as is `theirs`
 * @property {FlowNode} [theirs]
 * @property {string} [note]
 * @property {[value: string, label: string][]} answers
 */

/** @param {unknown} value */
const spell = (value) => (typeof value === "string" ? value : (JSON.stringify(value, null, 1) ?? ""));

/**
 * The settings in which two versions differ, side by side.
 * @param {FlowNode[]} versions
 * @param {string[]} titles
 */
function differences(versions, titles) {
  const [mine, theirs] = versions.map(settingsOf);
  const names = Object.keys({ ...mine, ...theirs }).filter((name) => !same(mine[name], theirs[name]));
  const label = (/** @type {string} */ name) =>
    specs.get(mine.type)?.properties.find((property) => property.name === name)?.label ?? titleOf(name || "?");
  const cells = (/** @type {string} */ name) => [
    h("b", {}, label(name)),
    ...masked(versions).map((node, i) => h("div", {}, h("small", {}, titles[i]), h("pre", {}, spell(node[name])))),
  ];
  return h("div", { class: "differences" }, names.flatMap(cells));
}

/**
 * @param {{ title: string, text: string, theirs: string, verb: string }} words `theirs` names the other version
 * @param {Question[]} questions
 * @returns {Promise<Map<string, string> | undefined>} the answers by id, or nothing if the user cancels
 */
export function chooseVersions(words, questions) {
  /** @type {Map<string, string>} */
  const answers = new Map();
  const notice = h("p", { class: "error" });
  /** @type {(id: string, value: string) => void} */
  const answer = (id, value) => {
    answers.set(id, value);
    if (answers.size === questions.length) fill(notice);
  };
  /** @param {Question} question */
  function ask({ id, mine, theirs, note, answers: offered }) {
    const node = /** @type {FlowNode} */ (mine ?? theirs);
    const radio = (/** @type {string} */ value) =>
      h("input", { type: "radio", name: id, value, onchange: () => answer(id, value) });
    return h(
      "fieldset",
      { class: "field version" },
      h("legend", {}, labelOf(node), " ", h("span", { class: "tag" }, node.type.split(":")[0])),
      note && h("p", { class: "muted" }, note),
      mine && theirs && differences([mine, theirs], ["Mine", words.theirs]),
      h(
        "div",
        { class: "row answers" },
        offered.map(([value, label]) => h("label", { class: "row" }, radio(value), label)),
      ),
    );
  }
  return dialog(words.title, (close) => {
    const done = () => (answers.size < questions.length ? fill(notice, "Choose a version of each.") : close(answers));
    const body = [h("p", {}, words.text), ...questions.map(ask)];
    return { wide: true, body, notice, actions: button(words.verb, done, { class: "primary" }) };
  });
}
