package flow_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/flowtest"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/order"
)

// write is what a node that stores sees of a message.
type write struct {
	*flow.Msg
	order.Receipt
}

// writes is the service through which "receipts" nodes hand their messages to the test.
type writes chan write

func init() {
	register("receipts", func(n *flow.Node, _ *struct{}) (flow.HandlerFunc, error) {
		n.MarkStoring()
		out, _ := flow.Service[writes](n)
		return func(m *flow.Msg) error {
			m.Hold()
			out <- write{m, m.Receipt()}
			return nil
		}, nil
	})
}

func TestReplayComesFirstWithItsTimeAndReceipt(t *testing.T) {
	out := make(writes, 10)
	f := flowtest.Start(t, chain(`"type":"script","name":"twice"`, `"type":"receipts"`), out, script{"twice": func(n *flow.Node, m *flow.Msg) error {
		n.Send(m.Clone())
		n.Send(m)
		return nil
	}})
	f.Accept("in", payload("old"))
	live := []write{<-out, <-out}
	f.Crash()
	f.Emit("in", payload("new"))
	for _, before := range live {
		replay := <-out
		same := replay.Writer == before.Writer && replay.Position == before.Position && replay.Received().Equal(before.Received())
		if !same || before.Repeat || !replay.Repeat || !replay.Repeated() || !replay.KeepsPlace || replay.Run == before.Run {
			t.Fatalf("live %+v, replay %+v", before.Receipt, replay.Receipt)
		}
		replay.Done(nil)
	}
	for range 2 {
		fresh := <-out
		if fresh.Payload() != "new" || !fresh.Position.After(live[0].Position) || fresh.KeepsPlace || fresh.Repeated() || !fresh.Awaited() {
			t.Fatalf("got %v with %+v", fresh.Payload(), fresh.Receipt)
		}
		fresh.Done(nil)
	}
	wantBacklog(f, 0)
}

func TestJoinOfSecuredMessagesReplaysAsTheSameWrite(t *testing.T) {
	out := make(writes, 10)
	f := flowtest.Start(t, chain(`"type":"gather","count":2`, `"type":"receipts"`), out)
	must(t, f.Emit("in", payload(1)).Secure(t.Context()))
	f.Emit("in", payload(2))
	live := <-out
	f.Accept("in", payload(3))
	f.Crash()
	replay := <-out
	if len(live.Messages) != 2 || !slices.Equal(live.Messages, replay.Messages) {
		t.Fatalf("live %v, replay %v", live.Messages, replay.Messages)
	}
	replay.Done(nil)
	f.Accept("in", payload(4))
	(<-out).Done(nil)
}

func TestWaitingMessageNeverOvertakesAnAcknowledgedOne(t *testing.T) {
	f := flowtest.Start(t, `[{"id":"slow","type":"test in","wires":[["a"]]},{"id":"a","type":"pass","wires":[["b"]]},{"id":"b","type":"pass","wires":[["out"]]},
		{"id":"quick","type":"test in","wires":[["out"]]},{"id":"out","type":"test out"}]`)
	for i := range 100 {
		f.Accept("slow", payload(2*i))
		f.Emit("quick", payload(2*i+1))
	}
	for i := range 200 {
		f.Expect("out", payload(i))
	}
}

func TestTemporaryFailureIsRetriedInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out := make(writes, 10)
		f := flowtest.Start(t, chain(`"type":"receipts"`), out)
		f.Accept("in", payload(1))
		f.Accept("in", payload(2))
		first, second := <-out, <-out
		f.Node("out").Post(func() { // both, before the first retry
			second.Done(errFull)
			first.Done(errFull)
		})
		f.Eventually("bad health", func() bool { return f.Health() != nil })
		wantError(t, f.Health(), "disk full")
		f.Accept("in", payload(3))
		f.Eventually("the third message", func() bool { return f.Node("out").Stats().Received == 3 })
		(<-out).Done(errFull)
		for want := range int64(3) {
			retry := <-out
			if retry.Payload() != want+1 || !retry.Repeat || want == 0 && retry.Serial != first.Serial {
				t.Fatalf("got %v with %+v, want %d", retry.Payload(), retry.Receipt, want+1)
			}
			retry.Done(nil)
		}
		wantBacklog(f, 0)
		must(t, f.Health())
	})
}

func TestUnusableMessageIsSetAsideAndTheStreamGoesOn(t *testing.T) {
	f := flowtest.Start(t, chain(heldFile))
	f.Accept("in", `{"topic":"vat/1","payload":{"v":1.0}}`)
	f.Accept("in", payload("kept by the node"))
	f.Accept("in", payload("good"))
	f.Next("out").Done(errBad)
	f.Next("out").Done(flow.Kept(errBad))
	f.Next("out").Done(nil)
	wantBacklog(f, 0)
	rejects := f.Rejects()
	if len(rejects) != 1 || rejects[0].Topic != "vat/1" || rejects[0].Reason != "bad row" || string(rejects[0].Payload) != `{"v":1.0}` {
		t.Fatalf("set aside %+v", rejects)
	}

	go func() {
		if again := f.Next("out"); again.Retried() {
			again.Done(errBad)
		}
	}()
	if err := f.Retry(t.Context(), flow.Retry{NodeID: rejects[0].NodeID, Origin: rejects[0].Origin.Encode()})(); !errors.Is(err, errBad) || len(f.Rejects()) != 1 {
		t.Fatalf("resending gave %v, and %d are set aside", err, len(f.Rejects()))
	}
}

func TestEntryStaysUntilItIsSetAside(t *testing.T) {
	var working atomic.Bool
	f := flowtest.StartWith(t, chain(`"type":"mystery"`), flow.Options{SetAside: func([]flow.Reject) error {
		if working.Load() {
			return nil
		}
		return errFull
	}})
	f.Accept("in", payload(1))
	f.Eventually("bad health", func() bool { return f.Health() != nil })
	wantBacklog(f, 1)
	working.Store(true)
	wantBacklog(f, 0)
}

func TestEntryOfARemovedSourceIsSetAside(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := impatient(t, chain(heldFile), flow.Options{})
		f.Accept("in", payload(1))
		f.Next("out")
		f.Redeploy(`[]`)
		wantBacklog(f, 0)
		if rejects := f.Rejects(); len(rejects) != 1 || string(rejects[0].Payload) != `{"payload":1}` || !strings.Contains(rejects[0].Reason, "no longer") {
			t.Fatalf("set aside %+v", rejects)
		}
	})
}

func TestBacklogWaitsOnDiskAndSlowsWaitingSources(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var flushes atomic.Int32
		f := flowtest.StartWith(t, chain(heldFile), flow.Options{MemoryLimit: 5000, Flush: func() { flushes.Add(1) }})
		for i := range 50 {
			f.Accept("in", payload(i))
		}
		if _, err := f.Node("in").Emit(briefly(t), flow.Arrival{Properties: payload("late")}); !errors.Is(err, flow.ErrBusy) {
			t.Fatalf("got %v", err)
		}
		f.Eventually("a flush and the oldest entry's age", func() bool { return flushes.Load() > 0 && !f.Backlog().Oldest.IsZero() })
		if b := f.Backlog(); b.InFlight > 5 || b.Entries != 50 {
			t.Fatalf("backlog %+v", b)
		}
		for i := range 50 {
			f.Expect("out", payload(i)).Done(nil)
		}
	})
}

func TestFullMemoryReleasesWhatIsHeld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := impatient(t, chain(`"type":"gather","count":1000`, `"type":"test out","stores":true`), flow.Options{MemoryLimit: 10_000})
		for i := range 30 {
			f.Accept("in", payload(i))
		}
		f.Eventually("the held messages to go on", func() bool { return f.Backlog().Entries < 10 })
	})
}

func TestTimersWaitWhileMemoryIsFull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := impatient(t, chain(`"type":"pass"`, heldFile), flow.Options{MemoryLimit: 10_000})
		n := f.Node("n1")
		var tick func()
		tick = func() { n.Send(flow.NewMsg()); n.After(0, tick) }
		n.Post(tick)
		f.Eventually("memory to fill", func() bool { return f.Backlog().Memory >= 20_000 })
		time.Sleep(50 * time.Millisecond)
		held := f.Take("out")
		if len(held) > 20 {
			t.Fatalf("%d messages were made", len(held))
		}
		for _, m := range held {
			m.Done(nil)
		}
		f.Next("out")
	})
}

func TestNodeThatNeverLetsGoHasItsMessagesSetAside(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := impatient(t, chain(`"type":"test out","hold":true`, heldFile), flow.Options{MemoryLimit: 1000})
		f.Accept("in", payload(1))
		f.Accept("in", payload(2))
		wantBacklog(f, 1)
		if rejects := f.Rejects(); len(rejects) != 1 || !strings.Contains(rejects[0].Reason, "held this message") {
			t.Fatalf("set aside %+v", rejects)
		}
	})
}

func TestStragglersDoNotPinTheInbox(t *testing.T) {
	out := make(writes, 100)
	f := flowtest.StartWith(t, `[{"id":"in","type":"test in","wires":[["file","join"]]},{"id":"file","type":"receipts"},
		{"id":"join","type":"gather","count":1000,"wires":[["joined"]]},{"id":"joined","type":"test out","stores":true},
		{"id":"busy","type":"test in"}]`, flow.Options{InboxLimit: 32 << 10, Stall: time.Minute, Services: []any{out}})
	// Each lands in a segment of its own, and together those would fill the inbox three times.
	const stragglers = 24
	written := map[order.Position]bool{}
	for i := range stragglers {
		f.Accept("in", payload(i))
		w := <-out
		written[w.Position] = true
		w.Done(nil)
		for range 8 {
			f.Accept("busy", payload(strings.Repeat("x", 500)))
		}
	}
	wantBacklog(f, stragglers)
	if early := f.Take("joined"); len(early) > 0 {
		t.Fatal("the join was released")
	}

	f.Crash()
	var repeated atomic.Int32
	go func() {
		for w := range out {
			if written[w.Position] && w.Repeat {
				repeated.Add(1)
			}
			w.Done(nil)
		}
	}()
	f.Stop()
	close(out)
	seen := map[string]bool{}
	for _, m := range f.Take("joined") {
		for _, v := range m.Payload().([]any) {
			seen[fmt.Sprint(v)] = true
		}
	}
	// One that was carried forward keeps its position, by which the file knows it.
	if len(seen) != stragglers || repeated.Load() < stragglers {
		t.Fatalf("%d came through the join, and %d were written again in their old places", len(seen), repeated.Load())
	}
}

func TestRetainedMarkSurvivesOnlyIfAllInputsHaveIt(t *testing.T) {
	f := flowtest.Start(t, chain(`"type":"script","name":"mark"`, `"type":"gather","count":2`, `"type":"test out"`), script{"mark": func(n *flow.Node, m *flow.Msg) error {
		if m.Payload() == true {
			m.MarkRetained()
		}
		n.Send(m.Derive(&value.Object{}))
		return nil
	}})
	for _, both := range []bool{true, false} {
		f.Accept("in", payload(true))
		f.Accept("in", payload(both))
		if got := f.Next("out").Retained(); got != both {
			t.Errorf("retained is %v", got)
		}
	}
}
