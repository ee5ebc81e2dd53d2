// The Upkeep tab: a dataset's columns, retention, key and partition, each with the buttons that change it.

import { h, redrawer, refill } from "../dom.js";
import { bytes, plural } from "../format.js";
import { button, card, figure, table } from "../widgets.js";
import { dropColumn, renameColumn, retypeColumn, setLayout, setRetention } from "./changes.js";
import { loader } from "./panel.js";
import { typeOf } from "./rows.js";
import { change, linkTo } from "./selection.js";

/** @import { Storage } from "./files.js" */
/** @import { Column, Shown } from "./selection.js" */

/**
 * A selection that names a column which is gone would only fail.
 * @param {Shown} shown
 * @param {string} name
 */
function forgetColumn({ selection }, name) {
  const others = (/** @type {string} */ other) => other !== name;
  const filters = selection.filters.filter(([column]) => others(column));
  change({ filters, columns: selection.columns.filter(others), by: selection.by?.filter(others) });
}

/** @param {() => unknown} changed is called after a change */
export function upkeepCards(changed) {
  /** @type {Shown} */
  let shown;
  const [columns, keeping] = [h("div", { class: "columns-card" }), h("div", { class: "stack loads" })];
  const isPart = () => shown.dataset.whole !== shown.dataset.name;

  /** @param {Column} column */
  function actionsFor(column) {
    /** @type {(label: string, ask: typeof dropColumn) => HTMLElement} */
    const action = (label, ask) =>
      button(
        label,
        async () => {
          if (await ask(shown, column)) forgetColumn(shown, column.name);
          return changed();
        },
        { class: "quiet", "aria-label": `${label} ${column.name}` },
      );
    const drop = !shown.dataset.key.includes(column.name) && action("Drop", dropColumn);
    return h("div", { class: "row" }, action("Rename", renameColumn), action("Retype", retypeColumn), drop);
  }

  const drawColumns = redrawer(columns, () => {
    const { selection, dataset } = shown;
    const rows = dataset.columns.map((column) => [
      [
        h("span", {}, column.name, " "),
        dataset.key.includes(column.name) && h("span", { class: "tag" }, "key"),
        column.name === dataset.timeColumn && h("span", { class: "tag" }, "time"),
      ],
      typeOf(column),
      !column.folder && !isPart() && actionsFor(column),
    ]);
    const whole = h("a", { href: linkTo({ ...selection, name: dataset.whole }) }, dataset.whole);
    const note = isPart() ? ["Change them in ", whole] : plural(rows.length, "column");
    const head = [{ title: "Column" }, { title: "Type" }, { title: "Change" }];
    return card("Columns", h("span", { class: "muted" }, note), table(head, rows));
  });

  /** @param {Storage} storage */
  function drawKeeping(storage) {
    /** @type {(name: string, ask: typeof setLayout, disabled?: boolean) => HTMLElement} */
    const edit = (name, ask, disabled) =>
      button("Change…", () => ask(shown, storage).then(changed), {
        "aria-label": `Change the ${name}`,
        disabled: disabled || isPart(),
      });
    const isDivided = shown.dataset.files > 1 || storage.partition.length > 0;
    const explore = h("a", { href: linkTo({ ...shown.selection, tab: "" }) }, "Explore");
    refill(
      keeping,
      card(
        "Retention",
        edit("retention", setRetention, !isDivided),
        h(
          "dl",
          { class: "figures pad" },
          figure("Size now", bytes(storage.bytes)),
          figure("Rows are kept", storage.retain || "For ever"),
          figure("Size limit", storage.retainSize || "None"),
          figure("Summary of removed rows", storage.downsample ? `Every ${storage.downsample}` : "None"),
        ),
        h(
          "p",
          { class: "muted pad" },
          !isDivided && "Retention removes whole files, so give the dataset a partition first. ",
          ["To delete some rows, select them under ", explore, " and press Delete."],
        ),
      ),
      card(
        "Key and partition",
        edit("key or partition", setLayout),
        h(
          "dl",
          { class: "figures pad" },
          figure("Key", shown.dataset.key.join(", ") || "None"),
          figure("Partition", storage.partition.join(", ") || "None"),
        ),
      ),
    );
  }

  const load = loader(keeping, "files", drawKeeping);
  return {
    element: h("div", { class: "stack upkeep" }, columns, keeping),
    /** @param {Shown} newer */
    show(newer) {
      shown = newer;
      drawColumns([shown.dataset.columns, shown.dataset.key, shown.selection]);
      return load({ name: shown.dataset.name, limit: 1 });
    },
  };
}
