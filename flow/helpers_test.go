package flow_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/flowtest"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/flow/watch"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// script is what the "script" nodes of a test do, by their name.
type script map[string]func(n *flow.Node, m *flow.Msg) error

func register[C, N any](kind string, build func(*flow.Node, *C) (N, error)) {
	flow.Register(flow.Spec{Type: kind, Category: "test", Inputs: 1, Outputs: 1}, build)
}

func init() {
	register("pass", func(n *flow.Node, _ *struct{}) (flow.HandlerFunc, error) {
		return func(m *flow.Msg) error { n.Send(m); return nil }, nil
	})
	register("retainsNothing", func(n *flow.Node, _ *struct{}) (flow.HandlerFunc, error) {
		n.MarkRetainsNothing()
		return func(m *flow.Msg) error {
			if m.Has("fail") {
				return errBad
			}
			n.Send(m)
			return nil
		}, nil
	})
	register("script", func(n *flow.Node, _ *struct{}) (flow.HandlerFunc, error) {
		scripts, _ := flow.Service[script](n)
		return func(m *flow.Msg) error { return scripts[n.Name()](n, m) }, nil
	})
	register("gather", func(n *flow.Node, c *counted) (*gather, error) { return &gather{node: n, count: c.Count}, nil })
	register("collect", newCollect)
	register("changed", newChanged)
	register("watcher", func(n *flow.Node, c *struct {
		Kind     int      `flow:"kind"`
		Scope    []string `flow:"scope"`
		Group    bool     `flow:"group"`
		Fallback bool     `flow:"fallback"`
	}) (flow.HandlerFunc, error) {
		n.Watch(watch.Filter{Kind: watch.Kind(c.Kind), Only: c.Scope, Group: c.Group, Fallback: c.Fallback})
		return func(m *flow.Msg) error { n.Send(m); return nil }, nil
	})
}

type counted struct {
	Count int `flow:"count,required"`
}

// gather holds messages and sends their payloads as one, like a join.
type gather struct {
	node  *flow.Node
	count int
	held  []*flow.Msg
}

func (g *gather) Input(m *flow.Msg) error {
	m.Hold()
	g.held = append(g.held, m)
	if len(g.held) == g.count {
		g.Release()
	}
	return nil
}

func (g *gather) Release() {
	if len(g.held) == 0 {
		return
	}
	var payloads []any
	for _, m := range g.held {
		payloads = append(payloads, m.Payload())
	}
	g.node.Send(flow.Merge(value.NewObject("payload", payloads), g.held...))
	for _, m := range g.held {
		m.Done(nil)
	}
	g.held = nil
}

// newCollect batches payloads in flow context, as people do in a function node.
func newCollect(n *flow.Node, c *counted) (flow.HandlerFunc, error) {
	return func(m *flow.Msg) error {
		values := n.Context(flow.ScopeFlow).Write()
		stored, _ := values.Get("rows")
		rows, _ := stored.([]any)
		rows = append(rows, m.Payload())
		if len(rows) == c.Count {
			n.Send(m.Derive(value.NewObject("payload", rows)))
			rows = []any{}
		}
		values.Set("rows", rows)
		return nil
	}, nil
}

// newChanged passes a payload on only if it differs from the one before, like rbe.
func newChanged(n *flow.Node, _ *struct{}) (flow.HandlerFunc, error) {
	return func(m *flow.Msg) error {
		if last, _ := n.Context(flow.ScopeNode).Read().Get("last"); !value.Equal(last, m.Payload()) {
			n.Context(flow.ScopeNode).Write().Set("last", m.Payload())
			n.Send(m)
		}
		return nil
	}, nil
}

// heldFile is a node that counts as a file, and whose writes the test finishes.
const heldFile = `"type":"test out","stores":true,"hold":true`

// chain returns a flow in which "in" is wired through the given nodes, named n1, n2..., the last being "out".
func chain(nodes ...string) string {
	text, id := `[`, "in"
	previous := `"type":"test in"`
	for i, node := range nodes {
		next := fmt.Sprint("n", i+1)
		if i == len(nodes)-1 {
			next = "out"
		}
		text += fmt.Sprintf(`{"id":%q,%s,"wires":[[%q]]},`, id, previous, next)
		id, previous = next, node
	}
	return text + fmt.Sprintf(`{"id":%q,%s}]`, id, previous)
}

func payload(v any) *value.Object { return value.NewObject("payload", v) }

// impatient runs a flow that gives up on stalled messages quickly.
// Call it under [synctest.Test], where a busy machine cannot look like a stall.
func impatient(t *testing.T, flows string, options flow.Options) *flowtest.Flow {
	t.Helper()
	options.Stall = 30 * time.Millisecond
	return flowtest.StartWith(t, flows, options)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

// wantOpen fails if the ticket settles by the time that the loop has handled all that is queued.
func wantOpen(t *testing.T, f *flowtest.Flow, ticket *flow.Ticket) {
	t.Helper()
	_ = f.Press("")
	select {
	case <-ticket.Done():
		t.Fatalf("the outcome settled early, with %v", ticket.Err())
	default:
	}
}

func wantBacklog(f *flowtest.Flow, entries int64) {
	f.Eventually(fmt.Sprint(entries, " entries in the inbox"), func() bool { return f.Backlog().Entries == entries })
}

func briefly(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

var (
	errBad  = errors.New("bad row")
	errFull = flow.Temporary(errors.New("disk full"))
)
