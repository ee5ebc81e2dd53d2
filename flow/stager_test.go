package flow_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/flowtest"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/order"
)

// flushRows sends what the "collect" node n1 has gathered, as a timer of its own would.
func flushRows(f *flowtest.Flow) {
	n := f.Node("n1")
	n.Post(func() {
		values := n.Context(flow.ScopeFlow).Write()
		rows, _ := values.Get("rows")
		values.Delete("rows")
		n.Send(flow.NewMsg("payload", rows))
	})
}

var collector = chain(`"type":"collect","count":99`, `"type":"receipts"`)

// flushed has a timer send two collected rows, and returns that write once saved context holds it.
func flushed(t *testing.T, out writes, state string) (*flowtest.Flow, write) {
	f := flowtest.StartWith(t, collector, flow.Options{StateDir: state, Services: []any{out}})
	must(t, f.Send("in", payload(1)))
	must(t, f.Send("in", payload(2.5)))
	flushRows(f)
	live := <-out
	f.Eventually("the save", func() bool {
		saved, _ := os.ReadFile(filepath.Join(state, "inbox", "state"))
		return strings.Contains(string(saved), `"writes"`)
	})
	return f, live
}

func TestTimerFlushIsRepeatedWithItsReceiptAndLeavesContext(t *testing.T) {
	t.Parallel()
	out := make(writes, 1)
	f, live := flushed(t, out, t.TempDir())
	f.Crash()
	again := <-out
	if again.Position != live.Position || again.Writer != live.Writer || !live.MayRepeat || !again.Repeat {
		t.Errorf("the write had %+v, and its repeat has %+v", live.Receipt, again.Receipt)
	}
	if got := value.Text(again.Payload()); got != "[1,2.5]" || !again.Received().Equal(live.Received()) {
		t.Errorf("the repeat has %s, from %v", got, again.Received())
	}
	again.Done(nil)
	f.Restart()
	must(t, f.Send("in", payload(3)))
	flushRows(f)
	next := <-out
	next.Done(nil)
	if value.Text(next.Payload()) != "[3]" || !next.Position.After(live.Position) {
		t.Errorf("the next write has %s and %+v", value.Text(next.Payload()), next.Receipt)
	}
}

func TestTimerFlushIsSetAsideIfItsWriterIsGone(t *testing.T) {
	t.Parallel()
	out, state := make(writes, 1), t.TempDir()
	f, _ := flushed(t, out, state)
	f.Abort()
	f = flowtest.StartWith(t, strings.Replace(collector, `"receipts"`, `"pass"`, 1), flow.Options{StateDir: state})
	f.Eventually("a reject", func() bool { return len(f.Rejects()) == 1 })
	if got := string(f.Rejects()[0].Payload); got != "[1,2.5]" {
		t.Errorf("%s was set aside", got)
	}
}

func TestLaterWritesDoNotOvertakeATimerFlush(t *testing.T) {
	t.Parallel()
	f := flowtest.Start(t, chain(`"type":"collect","count":2`, `"type":"test out","stores":true`))
	must(t, f.Send("in", payload(1)))
	flushRows(f)
	f.Emit("in", payload(2))
	f.Emit("in", payload(3))
	f.Expect("out", `{"payload":[1]}`)
	f.Expect("out", `{"payload":[2,3]}`)
}

type sharedCounter struct{ counter *order.Counter }

func (s sharedCounter) Counter() *order.Counter { return s.counter }

func TestTheFloorStaysAtATimerFlushThoughTheInboxIsNewer(t *testing.T) {
	flows := strings.Replace(collector, "[", `[{"id":"other","type":"test in","wires":[["held"]]},{"id":"held",`+heldFile+`},`, 1)
	synctest.Test(t, func(t *testing.T) {
		out, counter := make(writes, 1), order.NewCounter(disk.OS, t.TempDir())
		t.Cleanup(counter.Close)
		f := flowtest.Start(t, flows, out, sharedCounter{counter})
		must(t, f.Send("in", payload(1)))
		flushRows(f)
		flush := <-out
		f.Accept("other", payload(2))
		held := f.Next("held")
		time.Sleep(5 * time.Second)
		if floor, _ := counter.Floor(); floor != flush.Position {
			t.Errorf("the floor is %v, and the flush may be repeated at %v", floor, flush.Position)
		}
		held.Done(nil)
		flush.Done(nil)
	})
}
