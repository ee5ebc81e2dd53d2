package flow_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/flowtest"
)

func init() {
	flow.Register(flow.Spec{Type: "slow", Inputs: 1, Outputs: 1}, func(n *flow.Node, c *struct {
		Uses string `flow:"uses"`
	}) (flow.HandlerFunc, error) {
		n.MayRunLong()
		n.UsesContext(c.Uses)
		return func(m *flow.Msg) error {
			code, _ := flow.Service[script](n)
			return code[n.ID()](n, m)
		}, nil
	})
	register("unordered", func(*flow.Node, *struct{}) (unordered, error) { return unordered{}, nil })
}

type unordered struct{}

func (unordered) IgnoresOrder()         {}
func (unordered) Input(*flow.Msg) error { return nil }

// blocker is slow code that passes a message on, but one with the payload "block" only when it is let go.
type blocker struct{ entered, letGo chan struct{} }

func newBlocker() blocker { return blocker{make(chan struct{}, 1), make(chan struct{})} }

func (b blocker) run(n *flow.Node, m *flow.Msg) error {
	if m.Payload() == "block" {
		b.entered <- struct{}{}
		<-b.letGo
	}
	n.Send(m)
	return nil
}

func TestSlowCodeHoldsUpOnlyItsRunGroup(t *testing.T) {
	b := newBlocker()
	f := flowtest.Start(t, `[
		{"id":"in","type":"test in","wires":[["a"]]}, {"id":"a","type":"slow","uses":"flow","wires":[["file","outlet"]]},
		{"id":"wired","type":"test in","wires":[["file"]]}, {"id":"file","type":"test out","stores":true},
		{"id":"sharing","type":"test in","wires":[["b"]]}, {"id":"b","type":"slow","uses":"flow","wires":[["shared"]]}, {"id":"shared","type":"test out"},
		{"id":"apart","type":"test in","wires":[["c"]]}, {"id":"c","type":"slow","note":"the flow, global","wires":[["outlet","own"]]},
		{"id":"outlet","type":"unordered"}, {"id":"own","type":"test out"}]`,
		script{"a": b.run, "b": b.run, "c": b.run})
	f.Emit("in", payload("block"))
	<-b.entered
	f.Accept("wired", payload(1))
	f.Emit("in", payload(2))
	f.Emit("wired", payload(3))
	f.Emit("sharing", payload(4))

	must(t, f.Send("apart", payload(5)))
	f.Expect("own", payload(5))
	if early := len(f.Take("file")) + len(f.Take("shared")); early > 0 {
		t.Errorf("%d messages overtook the slow code", early)
	}
	close(b.letGo)
	for _, want := range []any{"block", 1, 2, 3} {
		f.Expect("file", payload(want))
	}
	f.Expect("shared", payload(4))
}

func TestFlowsThatShareALastNodeKeepTheirOrder(t *testing.T) {
	b := newBlocker()
	f := flowtest.Start(t, `[{"id":"in","type":"test in","wires":[["a"]]}, {"id":"a","type":"slow","wires":[["out"]]},
		{"id":"other","type":"test in","wires":[["out"]]}, {"id":"out","type":"test out"},
		{"id":"apart","type":"test in"}]`, script{"a": b.run})
	f.Emit("in", payload("block"))
	<-b.entered
	f.Emit("other", payload(1))
	must(t, f.Send("apart", `{}`))
	close(b.letGo)
	f.Expect("out", payload("block"))
	f.Expect("out", payload(1))
}

func TestStreamOfBriefCodeGivesWay(t *testing.T) {
	b := newBlocker()
	var served atomic.Bool
	f := flowtest.Start(t, `[{"id":"in","type":"test in","wires":[["a"]]}, {"id":"a","type":"slow"},
		{"id":"apart","type":"test in","wires":[["out"]]}, {"id":"out","type":"test out"}]`,
		script{"a": func(n *flow.Node, m *flow.Msg) error {
			if !served.Load() {
				time.Sleep(3 * time.Millisecond) // the whole backlog would outlast the test's patience
			}
			return b.run(n, m)
		}})
	f.Emit("in", payload("block"))
	var last *flow.Ticket
	for range 10_000 {
		last = f.Emit("in", `{}`)
	}
	close(b.letGo)
	f.Eventually("the backlog to start", func() bool { return f.Node("a").Stats().Received > 1 })
	must(t, f.Send("apart", `{}`))
	if f.Node("a").Stats().Received > 10_000 {
		t.Error("the other flow waited for the whole backlog")
	}
	served.Store(true)
	must(t, f.Wait(last))
}

func TestRowsThatSlowCodeCollectsSurvive(t *testing.T) {
	collect := func(n *flow.Node, m *flow.Msg) error {
		time.Sleep(30 * time.Millisecond) // longer than a time slice
		values := n.Context(flow.ScopeNode).Write()
		values.Set("rows", fmt.Sprint(values.Text("rows"), m.Payload()))
		if m.Payload() == "." {
			n.Send(m.Derive(payload(values.Text("rows"))))
		}
		return nil
	}
	flows := chain(`"type":"slow"`, `"type":"test out","stores":true`)
	f := flowtest.Start(t, flows, script{"n1": collect})
	for i, interrupt := range []func(){f.Crash, f.Restart, func() { f.Redeploy(flows) }, f.Crash} {
		must(t, f.Send("in", payload(2*i)))
		f.Accept("in", payload(2*i+1))
		interrupt()
	}
	must(t, f.Send("in", payload(".")))
	f.Expect("out", payload("01234567."))
}

func TestDeployGoesOnWithoutCodeThatOutlastsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		flows := chain(`"type":"slow"`, `"type":"test out","stores":true`)
		runs := 0
		f := flowtest.StartWith(t, flows, flow.Options{Stall: 10 * time.Millisecond, Services: []any{script{"n1": func(n *flow.Node, m *flow.Msg) error {
			runs++
			if runs == 1 {
				time.Sleep(400 * time.Millisecond)
			}
			n.Send(m)
			return nil
		}}}})
		f.Accept("in", payload(1))
		f.Accept("in", payload(2))
		f.Redeploy(flows)
		f.Expect("out", payload(1))
		wantBacklog(f, 0)
		if rest := f.Take("out"); len(rest) == 0 || rest[len(rest)-1].Payload() != int64(2) {
			t.Errorf("then came %v", rest)
		}
	})
}

func TestSlowCodeCannotUseContextThatItDoesNotDeclare(t *testing.T) {
	f := flowtest.Start(t, chain(`"type":"slow"`, `"type":"test out"`), script{"n1": func(n *flow.Node, _ *flow.Msg) error {
		n.Context(flow.ScopeGlobal).Read()
		return nil
	}})
	wantError(t, f.Send("in", `{}`), "must declare it")
}
