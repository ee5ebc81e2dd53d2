package flow_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/flowtest"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/flow/proppath"
)

const fanOut = `[{"id":"in","type":"test in","wires":[["a","b"]]},{"id":"a",` + heldFile + `},{"id":"b",` + heldFile + `}]`

func TestFanOutWaitsForAllBranchesAndGivesEachACopy(t *testing.T) {
	f := flowtest.Start(t, fanOut)
	ticket := f.Emit("in", `{"payload":{"v":1}}`)
	a, b := f.Next("a"), f.Next("b")
	must(t, proppath.MustParse("payload.v").Set(a.Object, int64(2)))
	if got := value.Text(b.Payload()); got != `{"v":1}` || a.Text("_msgid") != b.Text("_msgid") {
		t.Fatalf("the second branch has %s", value.Text(b.Object))
	}
	a.Done(nil)
	a.Done(errBad)
	wantOpen(t, f, ticket)
	b.Done(nil)
	must(t, f.Wait(ticket))
}

func TestFailureNamesItsNodeAndOutranksOneThatWasKept(t *testing.T) {
	f := flowtest.Start(t, fanOut)
	ticket := f.Emit("in", `{}`)
	f.Next("a").Done(flow.Kept(errBad))
	f.Next("b").Done(errFull)
	failure, ok := errors.AsType[*flow.NodeError](f.Wait(ticket))
	if !ok || failure.ID != "b" || !flow.IsTemporary(failure) || len(f.Rejects()) > 0 {
		t.Fatalf("outcome %v, set aside %v", ticket.Err(), f.Rejects())
	}
}

func TestMergedMessageSettlesAllItsInputs(t *testing.T) {
	f := flowtest.Start(t, chain(`"type":"gather","count":2`, heldFile))
	first, second := f.Emit("in", payload(1)), f.Emit("in", payload(2))
	merged := f.Expect("out", `{"payload":[1,2]}`)
	wantOpen(t, f, first)
	merged.Done(errBad)
	if !errors.Is(f.Wait(first), errBad) || !errors.Is(f.Wait(second), errBad) {
		t.Fatalf("outcomes %v and %v", first.Err(), second.Err())
	}
}

func TestPanicFailsOneMessage(t *testing.T) {
	f := flowtest.Start(t, chain(`"type":"script","name":"s"`), script{"s": func(n *flow.Node, m *flow.Msg) error {
		switch m.Payload() {
		case "here":
			panic("on the loop")
		case "there":
			n.Offload(m, func() { panic("off the loop") })
		}
		return nil
	}})
	wantError(t, f.Send("in", payload("here")), "on the loop")
	wantError(t, f.Send("in", payload("there")), "off the loop")
	must(t, f.Send("in", payload("fine")))
}

func TestSendingAFinishedMessageStartsANewOutcome(t *testing.T) {
	again := make(chan func(), 1)
	f := flowtest.Start(t, chain(`"type":"script","name":"s"`, heldFile), script{"s": func(n *flow.Node, m *flow.Msg) error {
		again <- func() { n.Send(m) }
		return nil
	}})
	must(t, f.Send("in", payload(1)))
	(<-again)()
	late := f.Next("out")
	if late.Awaited() {
		t.Error("nobody waits for it")
	}
	late.Done(errBad)
	f.Eventually("it to be set aside", func() bool { return len(f.Rejects()) == 1 })
}

func TestSecure(t *testing.T) {
	t.Run("waits for a write that is under way", func(t *testing.T) {
		f := flowtest.Start(t, chain(heldFile))
		ticket := f.Emit("in", payload(1))
		if err := ticket.Secure(briefly(t)); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("got %v", err)
		}
		f.Next("out").Done(errBad)
		if err := ticket.Secure(t.Context()); !errors.Is(err, errBad) || f.Backlog().Entries != 0 {
			t.Fatalf("got %v with backlog %+v", err, f.Backlog())
		}
	})
	t.Run("moves a held message into the inbox", func(t *testing.T) {
		f := flowtest.Start(t, chain(`"type":"gather","count":2`, heldFile))
		must(t, f.Emit("in", payload(1)).Secure(t.Context()))
		f.Crash()
		f.Accept("in", payload(2))
		merged := f.Expect("out", `{"payload":[1,2]}`)
		if merged.Awaited() {
			t.Error("nobody waits for it")
		}
		merged.Done(nil)
		wantBacklog(f, 0)
	})
	t.Run("ignores a branch that leads to no file", func(t *testing.T) {
		f := flowtest.Start(t, chain(`"type":"gather","count":2`, `"type":"test out"`))
		must(t, f.Emit("in", payload(1)).Secure(t.Context()))
		if f.Backlog().Entries != 0 {
			t.Fatal("it went into the inbox")
		}
	})
	t.Run("hurries a paced write", func(t *testing.T) {
		flushed := make(chan struct{}, 100)
		f := flowtest.StartWith(t, chain(heldFile), flow.Options{Flush: func() { flushed <- struct{}{} }})
		ticket, err := f.Node("in").Emit(t.Context(), flow.Arrival{Properties: payload(1), Paced: true})
		must(t, err)
		write := f.Next("out")
		go func() { <-flushed; write.Done(nil) }()
		must(t, ticket.Secure(t.Context()))
	})
}

func TestCyclesEnd(t *testing.T) {
	const cycle = `[{"id":"in","type":"test in","wires":[["a"]]},{"id":"other","type":"test in","wires":[["out"]]},{"id":"out","type":"test out"},`
	t.Run("an endless one starves nobody", func(t *testing.T) {
		var f *flowtest.Flow
		rounds := 0
		f = flowtest.Start(t, cycle+`{"id":"a","type":"script","name":"s","wires":[["a"]]}]`, script{"s": func(n *flow.Node, m *flow.Msg) error {
			rounds++
			if rounds == 1 {
				f.Emit("other", `{}`) // it only queues, since the loop is taken
			} else if rounds == 1000 && len(f.Take("out")) == 0 {
				return errors.New("the other message is still waiting")
			}
			n.Send(m)
			return nil
		}})
		wantError(t, f.Send("in", `{}`), "round a loop")
	})
	t.Run("one that multiplies is cut", func(t *testing.T) {
		f := flowtest.Start(t, cycle+`{"id":"a","type":"pass","wires":[["a","a"]]}]`)
		wantError(t, f.Send("in", `{}`), "multiplying")
	})
	t.Run("one that polls does not hold up a stop", func(t *testing.T) {
		f := flowtest.Start(t, cycle+`{"id":"a","type":"script","name":"s","wires":[["b"]]},{"id":"b","type":"script","name":"wait","wires":[["b","out"]]}]`, script{
			"s": func(n *flow.Node, _ *flow.Msg) error { n.Send(flow.NewMsg()); return nil },
			"wait": func(n *flow.Node, m *flow.Msg) error {
				m.Hold()
				n.After(time.Millisecond, func() { n.Send(m); m.Done(nil) })
				return nil
			},
		})
		must(t, f.Send("in", `{}`))
		for range 30 {
			f.Next("out")
		}
		f.Stop()
		if left := f.Backlog().InFlight; left != 0 {
			t.Fatalf("%d messages are left", left)
		}
	})
}

func BenchmarkEmit(b *testing.B) {
	f := flowtest.Start(b, chain(`"type":"pass"`, `"type":"pass"`, `"type":"pass"`))
	source := f.Node("in")
	b.ReportAllocs()
	for b.Loop() {
		ticket, err := source.Emit(b.Context(), flow.Arrival{Properties: payload("x")})
		if err == nil {
			err = ticket.Wait(b.Context())
		}
		must(b, err)
	}
}

func BenchmarkAccept(b *testing.B) {
	f := flowtest.Start(b, chain(`"type":"pass"`, `"type":"pass"`))
	source, delivery := f.Node("in"), flow.Delivery{Data: []byte(`{"payload":21.5}`)}
	b.ReportAllocs()
	for range b.N {
		must(b, source.Accept(b.Context(), delivery, func(error) {}))
	}
	f.Stop()
}

func TestMessageIsUnreferencedOnlyIfNoNodeCanKeepIt(t *testing.T) {
	const retainsNothing, keeping = `"type":"retainsNothing"`, `"type":"pass"`
	withCatch := strings.Replace(chain(retainsNothing), "[", `[{"id":"catch","type":"watcher"},`, 1)
	for flows, want := range map[string]bool{chain(retainsNothing, retainsNothing): true, chain(retainsNothing, keeping): false, withCatch: false} {
		f := flowtest.Start(t, flows)
		for _, message := range []string{`{}`, `{"fail":true}`} {
			ticket := f.Emit("in", message)
			if err := f.Wait(ticket); ticket.Unreferenced() != (want && err == nil) {
				t.Errorf("%s: unretained is %v after the outcome %v", flows, ticket.Unreferenced(), err)
			}
		}
	}
}
