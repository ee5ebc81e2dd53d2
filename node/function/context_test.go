package function

import (
	"fmt"
	"testing"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/flowtest"
)

const batcher = `class Batcher { rows = []; add(row) { this.rows.push(row) } all() { return this.rows } }; `

// Each collects payloads, and sends them when a message says flush.
var collectors = map[string][]string{
	"get and set":       {`const rows = context.get("rows") || []; if (msg.flush) return {payload: rows}; rows.push(msg.payload); context.set("rows", rows)`, ``},
	"without set":       {`if (msg.flush) return {payload: flow.get("rows")}; flow.get("rows").push(msg.payload)`, `if (!flow.get("rows")) flow.set("rows", [])`},
	"emptied at start":  {`if (msg.flush) return {payload: global.get("s.rows")}; global.get("s.rows").push(msg.payload)`, `global.set("s", {rows: []})`},
	"in a Map":          {`const m = context.get("m") || new Map(); if (msg.flush) return {payload: [...m.values()]}; context.set("m", m.set(m.size, msg.payload))`, ``},
	"after a pause":     {`if (msg.flush) return {payload: context.get("rows")}; await null; context.set("rows", [...context.get("rows") || [], msg.payload])`, ``},
	"in the old style":  {`context.rows = context.rows || []; if (msg.flush) return {payload: context.rows}; context.rows.push(msg.payload)`, ``},
	"in an instance":    {batcher + `const b = context.get("b") || new Batcher(); context.set("b", b); if (msg.flush) return {payload: b.all()}; b.add(msg.payload)`, ``},
	"made at start":     {`if (msg.flush) return {payload: flow.get("s").inner.all()}; flow.get("s").inner.add(msg.payload)`, batcher + `flow.set("s", {inner: new Batcher(), size() {}})`},
	"beside a function": {`const s = context.get("s") || {rows: []}; if (msg.flush) return {payload: s.rows}; s.rows.push(msg.payload); s.timer = setTimeout(() => {}); context.set("s", s)`, ``},
}

func TestRowsInContextSurvive(t *testing.T) {
	for name, code := range collectors {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := flowtest.Start(t, flowOf(code[0], "initialize", code[1]))
			for i, interrupt := range []func(){f.Crash, f.Restart, f.Crash, func() {}} {
				send(t, f, fmt.Sprintf(`{"payload":%d}`, 1783922400123456780+int64(i)))
				interrupt()
			}
			send(t, f, `{"flush":true}`)
			expectPayload(t, f, "[1783922400123456780,1783922400123456781,1783922400123456782,1783922400123456783]")
		})
	}
}

func TestRowsThatNoNewObjectTakesAreSetAside(t *testing.T) {
	for _, code := range []string{
		`const s = context.get("s") || {}; s.b ||= new Batcher(); s.b.add(msg.payload); context.set("s", s)`,
		`const b = context.get("b") || new Batcher(); b.add(msg.payload); context.set("b", b)`,
	} {
		f := flowtest.Start(t, flowOf(batcher+code))
		send(t, f, `{"payload":1}`)
		f.Restart()
		send(t, f, `{"payload":2}`)
		f.Eventually("the rows", func() bool { return len(f.Rejects()) > 0 })
		if rejects := f.Rejects(); len(rejects) != 1 || string(rejects[0].Payload) != "[1]" {
			t.Errorf("%s: set aside %+v", code, rejects)
		}
	}
}

func TestDataComesBackAfterARestartAndCodeDoesNot(t *testing.T) {
	f := flowtest.Start(t, flowOf(`
		const values = {date: new Date(5), buffer: Buffer.from("a"), set: new Set([1]), floats: new Float32Array(1), nan: NaN,
			timer: setTimeout(() => {}), fn() {}, library: {twice(x) {}}, object: new (class {})()};
		if (msg.save) return void Object.entries(values).forEach(([key, v]) => context.set(key, v));
		return {payload: Object.keys(values).map((key) => context.get(key)?.constructor.name ?? "")}`))
	send(t, f, `{"save":true}`)
	f.Restart()
	send(t, f, `{}`)
	expectPayload(t, f, `["Date","Buffer","Set","Float32Array","Number","","","",""]`)
}

func TestOnlyAChangeToContextPutsAMessageInTheInbox(t *testing.T) {
	for code, want := range map[string]bool{
		`msg.site = flow.get("config").sites[0].name; flow.set("mode", "auto")`: false,
		`flow.get("config").sites[0].name += "!"`:                               true,
		`flow.set("mode", "manual")`:                                            true,
	} {
		f, packed := flowtest.Start(t, flowOf(code, "initialize", `flow.set("config", {sites: [{name: "a"}]}); flow.set("mode", "auto")`)), false
		ticket, err := f.Node("in").Emit(t.Context(), flow.Arrival{Properties: flow.NewMsg().Object, Pack: func() []byte { packed = true; return []byte("{}") }})
		if err != nil || f.Wait(ticket) != nil || packed != want {
			t.Errorf("%s: in the inbox: %v, error: %v", code, packed, err)
		}
	}
}
