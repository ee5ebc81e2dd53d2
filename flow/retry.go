package flow

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/errkind"
	"github.com/parqflow/parqflow/internal/order"
)

// Retry is a message that was set aside, to be run again.
type Retry struct {
	// NodeID is the node where it failed. Branches that do not lead there have had the message, and are left out.
	NodeID string
	// Origin is from [order.Origin.Encode]. Without it, the node itself is given Properties.
	Origin     []byte
	Properties *value.Object
	Position   order.Position
	Received   time.Time
	// Run is a new position, which marks what this retry writes.
	Run order.Position
	// Options are write options for this retry. See [Msg.RetryOptions].
	Options map[string]string
}

// retryRun is shared by the outcomes of one retry.
type retryRun struct {
	Retry
	// path has the nodes of graph that lead to the one that failed. If that is gone, any way will do.
	graph   *graph
	path    map[*Node]bool
	reached atomic.Bool
}

// rerunLog has the source messages that the latest retry has sent. A join may have put parts of one into
// several rejections, and it must run once for them all.
type rerunLog struct {
	mu      sync.Mutex
	run     order.Position
	began   time.Time
	tickets map[rerunKey]*Ticket
}

// deadline is when the latest retry stops waiting for messages that are safe in the inbox. Most are through
// by then, so that it can report those that fail again.
func (l *rerunLog) deadline() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.began.Add(time.Second)
}

func (t *Ticket) resolvesBy(deadline time.Time) bool {
	select {
	case <-t.Done():
	case <-time.After(time.Until(deadline)):
	}
	select {
	case <-t.Done():
		return true
	default:
		return false
	}
}

type rerunKey struct {
	node     string
	position order.Position
}

func (l *rerunLog) find(run order.Position, key rerunKey) *Ticket {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.run != run || run.IsZero() {
		return nil
	}
	return l.tickets[key]
}

func (l *rerunLog) add(run order.Position, key rerunKey, t *Ticket) {
	const remembered = 4096 // the rejections of one message lie close together
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.run != run {
		l.began = time.Now()
	}
	if l.tickets == nil || l.run != run || len(l.tickets) >= remembered {
		l.run, l.tickets = run, map[rerunKey]*Ticket{}
	}
	l.tickets[key] = t
}

// Retry sends a message again, in its old place in the order of writes and with its time of arrival.
// Wait returns nil once it is through or safe in the inbox. Otherwise it is not set aside again.
func (rt *Runtime) Retry(ctx context.Context, r Retry) (wait func() error) {
	run, target := &retryRun{Retry: r}, rt.Node(r.NodeID)
	if target != nil {
		run.graph, run.path = target.graph, target.graph.upstream(target)
	}
	tickets, err := rt.resend(ctx, run, target)
	deadline := rt.reruns.deadline()
	return func() error {
		held, reached := false, false
		for _, t := range tickets {
			err = worseFailure(err, t.Secure(ctx))
			held = !t.resolvesBy(deadline) || held
			reached = reached || t.retry.reached.Load()
		}
		if err == nil && !held && target != nil && !reached {
			return errkind.ErrFilteredOut
		}
		return err
	}
}

func (rt *Runtime) resend(ctx context.Context, run *retryRun, target *Node) (tickets []*Ticket, err error) {
	messages := []sourceMessage{{Source: run.NodeID, Position: run.Position, Received: run.Received}}
	if run.Origin != nil {
		if err := json.Unmarshal(run.Origin, &messages); err != nil {
			return nil, fmt.Errorf("the message as it arrived cannot be read: %w", err)
		}
	} else if target != nil && target.handler == nil {
		// It failed at its source, so what was kept is what the source packed.
		payload, _ := run.Properties.Get("payload")
		data, isBuffer := payload.([]byte)
		if !isBuffer {
			data = []byte(value.Text(payload))
		}
		messages[0].Data = data
	}
	for _, message := range messages {
		if rt.Node(message.Source) == nil {
			return tickets, fmt.Errorf("the node %q is no longer in the flows", message.Source)
		}
		key := rerunKey{run.NodeID, message.Position}
		if sent := rt.reruns.find(run.Run, key); sent != nil {
			tickets = append(tickets, sent)
			continue
		}
		size := 2*int64(len(message.Data)) + messageOverhead
		t, err := rt.admit(ctx, message.Source, size, Arrival{Received: message.Received})
		if err != nil {
			return tickets, err
		}
		t.position, t.run, t.retry, t.retried = message.Position, run.Run, run, true
		e := event{kind: eventEmit, msg: &Msg{Object: run.Properties, roots: t.self[:]}}
		if message.Data != nil {
			e.kind, t.data, t.pack = eventUnpack, message.Data, func() []byte { return message.Data }
		}
		rt.reruns.add(run.Run, key, t)
		rt.loop.arrive(e)
		tickets = append(tickets, t)
	}
	return tickets, nil
}

// offRetryPath reports whether m, which is all of one retry, has come to a branch that the retry leaves out.
func (m *Msg) offRetryPath() bool {
	run := m.roots[0].retry
	isOther := func(o *outcome) bool { return o.retry == nil || o.retry.Run != run.Run || o.retry.NodeID != run.NodeID }
	if run == nil || m.route.retried || slices.ContainsFunc(m.roots, isOther) {
		return false
	}
	return m.node.graph == run.graph && !run.path[m.node]
}

// noteReached tells the retries of m when it comes to the node where they failed.
func (m *Msg) noteReached() {
	for _, o := range m.roots {
		if o.retry != nil && o.retry.NodeID == m.node.id {
			o.retry.reached.Store(true)
			m.route.retried = true
		}
	}
}

// RetryOptions returns the write options that the user gave for the retry of m, or nil.
func (m *Msg) RetryOptions() map[string]string {
	for _, o := range m.roots {
		if o.retry != nil {
			return o.retry.Options
		}
	}
	return nil
}
