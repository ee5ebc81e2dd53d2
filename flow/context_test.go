package flow_test

import (
	"math"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/flowtest"
	"github.com/parqflow/parqflow/flow/value"
)

func TestContextSurvivesARestartWithItsTypes(t *testing.T) {
	stored := value.NewObject(
		"integer", int64(1<<62+1), "float", 2.0, "infinite", math.Inf(-1), "buffer", []byte{0, 255},
		"date", time.Unix(1_800_000_000, 123).UTC(), "lookalike", value.NewObject("$date", []any{int64(1), int64(2)}),
		"nested", []any{nil, value.NewObject("b", []byte("x"))}, "raw", value.Raw(`{"$buffer":"AA=="}`),
	)
	for _, scope := range []string{"node", "flow", "global"} {
		f := flowtest.Start(t, chain(`"type":"script","name":"s"`, `"type":"test out"`), script{"s": func(n *flow.Node, m *flow.Msg) error {
			if m.Payload() == "set" {
				n.ContextValues(scope, 0, true).Set("v", stored.Clone())
				return nil
			}
			v, _ := n.ContextValues(scope, 0, false).Get("v")
			n.Send(m.Derive(payload(value.Clone(v))))
			return nil
		}})
		must(t, f.Send("in", payload("set")))
		f.Restart()
		must(t, f.Send("in", payload("get")))
		restored := f.Expect("out", payload(stored)).Payload().(*value.Object)
		if float, _ := restored.Get("float"); float != 2.0 {
			t.Errorf("2.0 came back as %T", float)
		}
	}
}

func TestRowsCollectedInContextSurviveAKill(t *testing.T) {
	sources := map[string]func(*flowtest.Flow, int){
		"inbox":   func(f *flowtest.Flow, i int) { f.Accept("in", payload(i)) },
		"waiting": func(f *flowtest.Flow, i int) { must(t, f.Send("in", payload(i))) },
	}
	for name, send := range sources {
		t.Run(name, func(t *testing.T) {
			f := flowtest.Start(t, chain(`"type":"collect","count":4`, heldFile))
			send(f, 1)
			wantBacklog(f, 0) // it is in saved context
			send(f, 2)
			f.Crash()
			send(f, 3)
			f.Crash()
			f.Accept("in", payload(4))
			f.Expect("out", `{"payload":[1,2,3,4]}`)
			f.Crash()
			f.Expect("out", `{"payload":[1,2,3,4]}`).Done(nil)
			wantBacklog(f, 0)
		})
	}
}

func TestMessageOnTheWayToACollectorWithNoWireIsSecured(t *testing.T) {
	flows := chain(`"type":"gather","count":2`, `"type":"collect","count":99`)
	f := flowtest.Start(t, flows[:len(flows)-1]+`,{"id":"file",`+heldFile+`}]`)
	f.Emit("in", payload(1))
	must(t, f.Send("in", payload(2)))
	wantBacklog(f, 0)
	must(t, f.Emit("in", payload(3)).Secure(t.Context()))
	if f.Backlog().Entries != 1 {
		t.Fatal("it is not in the inbox")
	}
}

func TestFailedWriteOfCollectedRowsIsRetriedAlthoughItsSenderIsTold(t *testing.T) {
	f := flowtest.Start(t, chain(`"type":"collect","count":2`, heldFile))
	must(t, f.Send("in", payload(1)))
	ticket := f.Emit("in", payload(2))
	f.Next("out").Done(errFull)
	wantError(t, f.Wait(ticket), "disk full")
	f.Expect("out", `{"payload":[1,2]}`).Done(nil)
}

// saveTime is long enough for a snapshot that wrongly would be saved.
const saveTime = 1300 * time.Millisecond

func TestSavedStateNeverFiltersOutAReplay(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := flowtest.Start(t, chain(`"type":"changed"`, heldFile))
		f.Accept("in", payload(1))
		f.Next("out")
		time.Sleep(saveTime)
		f.Crash()
		f.Expect("out", payload(1)).Done(nil)
		wantBacklog(f, 0)
		f.Crash()
		f.Accept("in", payload(1))
		f.Accept("in", payload(2))
		f.Expect("out", payload(2)).Done(nil)
	})
}

// TestKillsLoseNothing runs rows through a filter, a pause, a join and a collector, with kills and
// redeploys at random.
func TestKillsLoseNothing(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	stored := map[int64]bool{}
	random := rand.New(rand.NewPCG(7, 7))
	later := func(n *flow.Node, m *flow.Msg, then func()) error {
		m.Hold()
		n.After(3*time.Millisecond, func() { then(); m.Done(nil) })
		return nil
	}
	flows := chain(`"type":"changed"`, `"type":"script","name":"pause"`, `"type":"gather","count":3`, `"type":"collect","count":4`, `"type":"script","name":"write"`, `"type":"test out","stores":true`)
	f := flowtest.Start(t, flows, script{
		"pause": func(n *flow.Node, m *flow.Msg) error { return later(n, m, func() { n.Send(m) }) },
		"write": func(n *flow.Node, m *flow.Msg) error {
			return later(n, m, func() {
				mu.Lock()
				defer mu.Unlock()
				for _, group := range m.Payload().([]any) {
					for _, row := range group.([]any) {
						stored[row.(int64)] = true
					}
				}
			})
		},
	})
	const rows = 1500
	for i := range rows + 24 {
		if random.IntN(2) == 0 {
			f.Accept("in", payload(i))
		} else {
			must(t, f.Emit("in", payload(i)).Secure(t.Context()))
		}
		if i >= rows {
			continue // these push the last ones through
		}
		switch random.IntN(200) {
		case 0, 1:
			f.Crash()
		case 2:
			f.Redeploy(flows)
		case 3, 4, 5:
			time.Sleep(110 * time.Millisecond) // a tick, at which context may be saved
		}
	}
	f.Stop()
	for i := range int64(rows) {
		if !stored[i] {
			t.Fatalf("row %d was lost", i)
		}
	}
}
