import { h, setText } from "./dom.js";
import { onLive } from "./live.js";
import { copyFrom, iconButton } from "./widgets.js";

/** The line that sends a first row: through the flows if they serve /data, and otherwise straight to a file. */
export function curlLine() {
  const code = h("code");
  const row = { _time: new Date().toISOString().slice(0, 19) + "Z", section: "vat-01", TempPV: 71.5 };
  onLive(({ signedIn, servesData }) => {
    const target = servesData ? "data/plant/vat.parquet?" : "_api/load?target=plant/vat.parquet&";
    const address = new URL(`${target}key=_time,section`, location.href);
    const token = signedIn ? ' -H "Authorization: Bearer $PARQFLOW_TOKEN"' : "";
    const line = `curl${token} -d '${JSON.stringify(row)}' '${address}'`;
    setText(code, line);
  });
  return h(
    "div",
    { class: "command" },
    code,
    iconButton("copy", "Copy the command", () => copyFrom(code)),
  );
}
