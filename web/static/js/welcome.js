import { h } from "./dom.js";
import { onLive } from "./live.js";
import { copyFrom, iconButton } from "./widgets.js";

/** The line that sends a first row to the built-in flow. */
export function curlLine() {
  const code = h("code");
  const row = { _time: new Date().toISOString().slice(0, 19) + "Z", section: "vat-01", TempPV: 71.5 };
  const address = new URL("data/plant/vat.parquet?key=_time,section", location.href);
  onLive(({ signedIn }) => {
    const token = signedIn ? ' -H "Authorization: Bearer $PARQFLOW_TOKEN"' : "";
    const line = `curl${token} -d '${JSON.stringify(row)}' '${address}'`;
    if (code.textContent !== line) code.textContent = line;
  });
  return h(
    "div",
    { class: "command" },
    code,
    iconButton("copy", "Copy the command", () => copyFrom(code)),
  );
}
