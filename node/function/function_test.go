package function

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/flowtest"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/testing/bench/plant"
	_ "github.com/parqflow/parqflow/node/core"
	_ "github.com/parqflow/parqflow/node/timing"
)

// flowOf wires a function between "in" and "out", which counts as a file. Properties come as name, value.
func flowOf(code string, properties ...any) string {
	n := value.NewObject(append([]any{"id", "f", "type", "function", "func", code, "wires", value.Raw(`[["out"]]`)}, properties...)...)
	return fmt.Sprintf(`[{"id":"in","type":"test in","wires":[["f"]]}, %s, {"id":"out","type":"test out","stores":true}]`, value.Text(n))
}

func send(t *testing.T, f *flowtest.Flow, msg any) {
	t.Helper()
	if err := f.Send("in", msg); err != nil {
		t.Fatal(err)
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}

func expectPayload(t *testing.T, f *flowtest.Flow, want string) {
	t.Helper()
	if got := string(value.Encoder{KeepFloats: true}.Append(nil, f.Next("out").Payload())); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

type countedLazy struct{ parses *atomic.Int32 }

func (c countedLazy) Value() any                   { c.parses.Add(1); return []any{} }
func (c countedLazy) AppendJSON(dst []byte) []byte { return append(dst, "[]"...) }

func TestPayloadThatIsNotReadIsNotParsed(t *testing.T) {
	for _, code := range []string{
		`msg.filename = "a.parquet"; return msg`,
		`const copy = RED.util.cloneMessage(msg); copy.filename = "a.parquet"; node.send(copy)`,
		`await null; if ("payload" in msg) msg.filename = "a.parquet"; return [[msg]]`,
	} {
		f, payload := flowtest.Start(t, flowOf(code)), countedLazy{new(atomic.Int32)}
		send(t, f, value.NewObject("payload", payload))
		if m := f.Expect("out", `{"filename":"a.parquet"}`); m.Payload() != any(payload) || payload.parses.Load() != 0 {
			t.Errorf("%s: the payload became %T after %d parses", code, m.Payload(), payload.parses.Load())
		}
	}
}

func TestIntegersThatAreOnlyCopiedStayExact(t *testing.T) {
	const rows = `[{"t":1783922400123456789},{"t":1783922400123456790},{"t":-1783922400123456789},` +
		`{"t":9223372036854775807},{"t":9223372036854775806},{"t":18446744073709551615},{"t":18446744073709551614}]`
	for _, code := range []string{
		`msg.payload.length; return msg`,
		`return {payload: msg.payload.map((r) => ({t: r.t}))}`,
		`return {payload: msg.payload.map((r) => ({...r}))}`,
		`return {payload: msg.payload.map(({t}) => [t]).flat().map((t) => Object.fromEntries([["t", t]]))}`,
		`return {payload: msg.payload.map((r) => { flow.set("t", r.t); return {t: flow.get("t")} })}`,
		`return {payload: JSON.parse(msg.text)}`,
	} {
		f := flowtest.Start(t, flowOf(code))
		send(t, f, value.NewObject("payload", value.Raw(rows), "text", rows))
		expectPayload(t, f, rows)
	}
}

func TestLargeIntegersAreNumbers(t *testing.T) {
	f := flowtest.Start(t, flowOf(`const [a, b, max] = msg.payload;
		return {payload: [typeof a, Math.floor(a / 1e6), b - a, a < b, "" + a, JSON.stringify(b), a + a + a + a + a + a > 1e19, max + 1 > 0, BigInt(a) + 1n]}`))
	send(t, f, value.NewObject("payload", []any{int64(1783922400123456789), int64(1783922400123456790), int64(math.MaxInt64)}))
	expectPayload(t, f, `["number",1783922400123,1,true,"1783922400123456789","1783922400123456790",true,true,1783922400123456790]`)
}

func TestObjectsThatTheCodeMakesAreOrdinary(t *testing.T) {
	f := flowtest.Start(t, flowOf(`const row = {...msg.payload, b: 2};
		Object["fre" + "eze"](row).b = 3;
		return {payload: [row, row.inner === msg.payload.inner]}`))
	send(t, f, `{"payload":{"inner":{"x":1}}}`)
	expectPayload(t, f, `[{"inner":{"x":1},"b":2},true]`)
}

func TestLinkCallHoldsItsMessageThroughAStop(t *testing.T) {
	for _, code := range []string{
		`return await node.linkcall("slow", msg, {timeout: 7200000})`,
		`const {linkcall} = node; linkcall("slow", msg, {timeout: 7200000}).then((reply) => node.send(reply))`,
	} {
		f := flowtest.Start(t, strings.TrimSuffix(flowOf(code), "]")+`,{"id":"slow","type":"link in","wires":[["wait"]]},
			{"id":"wait","type":"delay","timeout":1,"timeoutUnits":"hours","wires":[["back"]]},{"id":"back","type":"link out","mode":"return"}]`)
		ticket := f.Emit("in", `{"payload":1}`)
		f.Eventually("the call", func() bool { return f.Node("wait").Stats().Received == 1 })
		f.Stop()
		if err := f.Wait(ticket); err != nil {
			t.Errorf("%s: %v", code, err)
		}
		expectPayload(t, f, "1")
	}
}

func TestFloatsThatAreNotReadStayFloats(t *testing.T) {
	f := flowtest.Start(t, flowOf(`msg.payload.b = 1.5 * 2; return msg`))
	send(t, f, `{"payload":{"a":20.0}}`)
	expectPayload(t, f, `{"a":20.0,"b":3}`)
}

func TestFailureEndsOnlyItsMessage(t *testing.T) {
	for code, want := range map[string]string{
		`while (true) {}`: "timed out after 500ms",
		`for (;;) try { for (;;); } catch (e) {} finally {}`:     "timed out",
		`await null; for (;;);`:                                  "timed out",
		`setTimeout(() => { for (;;); })`:                        "timed out",
		`(function again() { Promise.resolve().then(again) })()`: "timed out",
		`return {get payload() { for (;;); }}`:                   "timed out",
		`throw {get a() { for (;;); }}`:                          "timed out",
		`(function down() { down() })()`:                         "Maximum call stack size exceeded",
		`throw new Error("boom")`:                                "Error: boom",
		`throw null`:                                             "null",
		`Promise.reject(new Error("forgotten")); return msg`:     "forgotten",
		`setTimeout(async () => { throw "in a timer" })`:         "in a timer",
		`await new Promise(() => {})`:                            "a promise that nothing resolves",
		`msg.self = msg; return msg`:                             "contains itself",
		`return {payload: new Array(2 ** 31)}`:                   "would take more than",
		`return "text"`:                                          "type string",
		`node.send([[Buffer.from("a")]])`:                        "type buffer",
		`node.error("refused", msg)`:                             "refused",
		`require("fs")`:                                          "require is not defined (line 1",
	} {
		t.Run(code, func(t *testing.T) {
			t.Parallel()
			timeout := ""
			if strings.Contains(want, "timed out") || strings.Contains(want, "nothing resolves") {
				timeout = "0.5"
			}
			f := flowtest.Start(t, flowOf("if (msg.bad) { "+code+" } else return {payload: 'fine'}", "timeout", timeout))
			expectError(t, f.Send("in", `{"bad":true}`), want)
			f.Take("out")
			send(t, f, `{}`)
			expectPayload(t, f, `"fine"`)
		})
	}
}

func TestCodeReachesNothingOutside(t *testing.T) {
	sourceMap := filepath.Join(t.TempDir(), "not-a-map")
	if err := os.WriteFile(sourceMap, []byte("reading this as a source map would fail"), 0o600); err != nil {
		t.Fatal(err)
	}
	comment := "//# sourceMappingURL=" + filepath.ToSlash(sourceMap)
	f := flowtest.Start(t, flowOf(fmt.Sprintf(`eval(%q);
		let error; try { flow.get("a b") } catch (e) { error = e }
		return {payload: [typeof require, typeof process, typeof fetch, typeof host, Function("return typeof process")(), Object.keys(error)]}
		%s`, comment, comment)))
	send(t, f, `{}`)
	expectPayload(t, f, `["undefined","undefined","undefined","undefined","undefined",[]]`)
}

func TestCheckGivesTheLineOfASyntaxError(t *testing.T) {
	for flows, want := range map[string]string{
		flowOf("let a = 1;\nlet b = = 2;\nreturn msg;"): "On Message has a syntax error in line 2: Unexpected token =: let b = = 2;",
		flowOf("let a;\n\nlet a;"):                      "line 3: Identifier 'a' has already been declared",
		flowOf("if (msg) {\nreturn msg;"):               "at its end, line 2",
		flowOf("", "initialize", "\n\n\nfoo(;"):         "On Start has a syntax error in line 4",
		flowOf("", "finalize", "'open"):                 "On Stop has a syntax error in line 1",
	} {
		report := flow.Check([]byte(flows))
		if got := fmt.Sprint(report.Findings); report.Count(flow.SeverityError) != 1 || !strings.Contains(got, want) {
			t.Errorf("got %s, want the error %q", got, want)
		}
	}
}

func TestModulesAreUnsupported(t *testing.T) {
	f := flowtest.Start(t, flowOf("return msg", "libs", value.Raw(`[{"var":"fs","module":"fs"}]`)))
	expectError(t, f.Send("in", `{}`), `imports the module "fs"`)
}

func TestOnStartFailureFailsMessages(t *testing.T) {
	for _, code := range []string{`throw "no config"`, `await new Promise((go) => setTimeout(go, 20)); throw "no config"`} {
		f := flowtest.Start(t, flowOf("return msg", "initialize", code))
		expectError(t, f.Send("in", `{}`), "On Start failed: no config")
		expectError(t, f.Send("in", `{}`), "On Start failed: no config")
	}
}

func TestOnStartSendsAndOnStopRuns(t *testing.T) {
	flows := flowOf("", "initialize", `node.send({payload: context.get("stops") || 0})`, "finalize", `context.set("stops", (context.get("stops") || 0) + 1)`)
	f := flowtest.Start(t, flows)
	expectPayload(t, f, "0")
	f.Redeploy(flows + " ")
	expectPayload(t, f, "1")
}

func TestTimersHoldTheOutcome(t *testing.T) {
	for _, code := range []string{
		`setTimeout(() => node.send(msg), 30)`,
		`const t = setInterval(() => { clearInterval(t); setTimeout(node.send, 10, msg) }, 10)`,
		`(async () => { for (const ms of [10, 10]) await new Promise((go) => setTimeout(go, ms)); node.send(msg) })()`,
	} {
		f := flowtest.Start(t, flowOf(code))
		send(t, f, `{}`)
		if len(f.Take("out")) != 1 {
			t.Errorf("%s: the outcome settled before the message was sent", code)
		}
	}
}

func TestDoneAndClearingEndTheWait(t *testing.T) {
	f := flowtest.Start(t, flowOf(`clearTimeout(context.get("t")); context.set("t", setTimeout(() => {}, 3600e3)); if (msg.done) node.done()`))
	first := f.Emit("in", `{}`)
	send(t, f, `{"done":true}`)
	if err := f.Wait(first); err != nil {
		t.Fatal(err)
	}
}

func TestStopSendsWhatTimersHoldButRaisesNoAlarm(t *testing.T) {
	f := flowtest.Start(t, flowOf(`if (msg.alarm) node.send({payload: "seen"});
		setTimeout(() => node.send({payload: msg.alarm ? "alarm" : "delayed"}), 3600e3);
		setInterval(() => {}, 1000)`))
	f.Accept("in", `{}`)
	f.Accept("in", `{"alarm":true}`)
	expectPayload(t, f, `"seen"`)
	f.Restart()
	expectPayload(t, f, `"delayed"`)
	f.Stop()
	if len(f.Take("out")) != 0 {
		t.Error("an alarm went off, or a message was replayed")
	}
}

// BenchmarkRows takes 10,000 rows from JSON text through a function and back to text.
func BenchmarkRows(b *testing.B) {
	rows := value.Raw(plant.Rows{To: 10_000}.JSON())
	for name, code := range map[string]string{
		"map":    `msg.payload = msg.payload.map((row) => ({time: row._time, vat: row.section, fahrenheit: row.TempPV * 1.8 + 32, hot: row.TempPV > 70}))`,
		"spread": `msg.payload = msg.payload.map((row) => ({...row, fahrenheit: row.TempPV * 1.8 + 32}))`,
		"change": `for (const row of msg.payload) row.fahrenheit = row.TempPV * 1.8 + 32`,
		"filter": `msg.payload = msg.payload.filter((row) => row.TempPV > 70)`,
		"sum":    `let sum = 0; for (const row of msg.payload) sum += row.TempPV; msg.payload = {sum}`,
	} {
		b.Run(name, func(b *testing.B) {
			f := flowtest.Start(b, strings.Replace(flowOf(code+"; return msg"), `"stores":true`, `"hold":true`, 1))
			var text []byte
			for b.Loop() {
				f.Emit("in", value.NewObject("payload", rows))
				m := f.Next("out")
				text = value.Encoder{Reformat: true}.Append(text[:0], m.Payload())
				m.Done(nil)
			}
		})
	}
}

func BenchmarkSmallMessage(b *testing.B) {
	f := flowtest.Start(b, strings.Replace(flowOf(`msg.payload = {f: msg.payload.c * 1.8 + 32}; return msg`), `["out"]`, "[]", 1))
	for b.Loop() {
		if err := f.Send("in", value.NewObject("payload", value.Raw(`{"c":21.5}`))); err != nil {
			b.Fatal(err)
		}
	}
}
