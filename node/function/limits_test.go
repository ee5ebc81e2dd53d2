package function

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/flowtest"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/testing/bench/plant"
)

func TestMain(m *testing.M) {
	_ = os.Setenv("GOMEMLIMIT", "256MiB") // for memlimit; the collector has read it already
	m.Run()
}

func TestOneOperationCannotTakeAllTheMemory(t *testing.T) {
	const long = `const s = "x".repeat(1e6); `
	for _, code := range []string{
		`"x".repeat(5e8)`, `"".padStart(5e8)`, `"".padEnd(5e8, "ab")`,
		`Buffer.alloc(1e9, 1)`, `Buffer.from({length: 1e9})`, `new Float64Array(1e7)`, `new ArrayBuffer(1e9)`,
		`let s = "x"; for (;;) s += s`, `let s = "x"; for (;;) try { s = s + "," + s } catch {}`,
		"let s = 'x'; for (;;) s = `${s}${s}`", `let s = "x"; for (;;) s = s.concat(s)`,
		`let a = [1]; for (;;) a = a.concat(a)`, `let a = [1]; for (;;) a = [...a, ...a]`,
		`Array(1e9).fill(0)`, `Array(1e9).join("ab")`, `String(Array(1e9))`, `Array.from({length: 1e9})`, `[...Array(1e9)]`, `[...Array(1e9).keys()]`,
		`const bySecond = []; bySecond[1.8e9] = 1; JSON.stringify({bySecond})`,
		long + `Array(9999).fill(s).join()`, long + `JSON.stringify(Array(9999).fill({s}))`, long + `return {payload: Array(9999).fill(s)}`,
		long + `s.replaceAll("x", s)`, long + `s.replace(/x/g, s)`, long + `s.repeat(9).split("")`, `Array(9999).fill(Array(9999).fill(0)).flat()`,
		`const all = []; for (;;) all.push("0123456789".repeat(1e4))`,
	} {
		f := flowtest.Start(t, flowOf("if (msg.bad) { "+code+" } else return {payload: 'fine'}", "timeout", "60"))
		if err := f.Send("in", `{"bad":true}`); err == nil {
			t.Errorf("%s was let through", code)
		} else {
			expectError(t, fmt.Errorf("%s: %w", code, err), "MiB of memory")
		}
		send(t, f, `{}`)
		expectPayload(t, f, `"fine"`)
		f.Stop()
	}
}

func TestAnIdleFunctionKeepsNoPartOfItsLastMessage(t *testing.T) {
	live := func() int64 {
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	for _, code := range []string{
		`msg.payload = msg.payload.map((row) => ({...row, more: 1})); return msg`,
		`const rows = msg.payload; for (const row of rows) row.more = 1; await null; return {payload: rows}`,
	} {
		f := flowtest.Start(t, strings.Replace(flowOf(code), `["out"]`, "[]", 1))
		send(t, f, `{"payload":[]}`)
		before := live()
		send(t, f, value.NewObject("payload", value.Raw(plant.Rows{To: 10_000}.JSON())))
		// The sender hears of the outcome while the code's last turn is still returning.
		kept := live() - before
		for deadline := time.Now().Add(time.Minute); kept > 1<<20 && time.Now().Before(deadline); kept = live() - before {
			time.Sleep(10 * time.Millisecond)
		}
		if kept > 1<<20 {
			t.Errorf("%s: %d KiB stay in memory", code, kept>>10)
		}
	}
}

func TestSizeChecksChangeNoResult(t *testing.T) {
	f := flowtest.Start(t, flowOf(`let a = 1, s = "s", calls = 0; const next = () => ++calls, rows = [0, 0], loop = [1];
		loop.push(loop); rows[next()] += a; s += a + a;
		let thrown; try { JSON.stringify(loop) } catch (e) { thrown = e.name }
		const long = "x,".padEnd(2e6, "y");
		return {payload: [a + a, s, rows, calls, thrown, loop.join(), Math.max(...rows), [..."ab", ...new Set([1])], new Uint8Array(...[2]).length,
			long.split(",").length, long.replaceAll(",", "z".repeat(99)).length, Buffer.alloc(5, "ab").toString(), 1n + BigInt(a)]}`))
	send(t, f, `{}`)
	expectPayload(t, f, `[2,"s2",[0,1],1,"TypeError","1,",1,["a","b",1],2,2,2000098,"ababa",2]`)
}

func TestRegularExpressionThatBacktracksIsStopped(t *testing.T) {
	t.Parallel()
	f := flowtest.Start(t, flowOf(`/^(\w+\s?)*(\d)\2$/.test("a".repeat(60) + "!")`, "timeout", "3600"))
	expectError(t, f.Send("in", `{}`), "avoid nested repeats")
}

const twoFlows = `[
	{"id":"in","type":"test in","z":"a","wires":[["f"]]}, {"id":"f","type":"function","z":"a","timeout":%v,"func":%q},
	{"id":"other","type":"test in","z":"b","wires":[["g"]]},
	{"id":"g","type":"function","z":"b","func":"flow.set('n', 1); return msg","wires":[["out"]]}, {"id":"out","type":"test out","z":"b"}]`

func TestEndlessFunctionHoldsUpNoOtherFlow(t *testing.T) {
	f := flowtest.Start(t, fmt.Sprintf(twoFlows, 3600, `node.status("busy"); while (!env.get("LET_GO")) flow.set("spins", Math.random())`))
	t.Cleanup(func() { _ = os.Unsetenv("LET_GO") })
	endless := f.Emit("in", `{}`)
	f.Eventually("the loop", func() bool { return f.Status("f").Text == "busy" })
	for range 20 {
		if err := f.Send("other", `{}`); err != nil {
			t.Error(err)
		}
	}
	_ = os.Setenv("LET_GO", "yes")
	if err := f.Wait(endless); err != nil {
		t.Error(err)
	}
}

func TestStreamIntoAnEndlessFunctionLeavesRoom(t *testing.T) {
	f := flowtest.StartWith(t, fmt.Sprintf(twoFlows, 0.3, `for (;;);`), flow.Options{MemoryLimit: 1 << 20})
	var tickets []*flow.Ticket
	for range 400 {
		tickets = append(tickets, f.Emit("in", `{}`))
	}
	expectError(t, f.Wait(tickets[50]), "left no room")
	f.Abort()
}

func TestCodeInContextOutlivesADeployAndDataAChangeOfRunGroup(t *testing.T) {
	const set = `context.set("rows", [1]); global.set("lib", {twice: (x) => 2 * x})`
	f := flowtest.Start(t, flowOf(set))
	send(t, f, `{}`)
	f.Redeploy(flowOf(`context.get("rows").push(global.get("lib").twice(1))`))
	send(t, f, `{}`)
	f.Redeploy(flowOf(`return {payload: context.get("rows")}`))
	send(t, f, `{}`)
	expectPayload(t, f, "[1,2]")
}

func TestTimersOfCodeThatWasStoppedDoNotRun(t *testing.T) {
	f := flowtest.Start(t, flowOf(`setTimeout(() => node.send(msg), 5); if (msg.bad) "x".repeat(1e9)`))
	expectError(t, f.Send("in", `{"bad":true,"payload":"stopped"}`), "MiB of memory")
	send(t, f, `{"payload":"fine"}`)
	expectPayload(t, f, `"fine"`)
}
