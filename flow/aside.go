package flow

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/order"
)

// Reject is a message that cannot be used, as it was at the node where it failed.
type Reject struct {
	// NodeID is that node's id, and Node names it for people.
	NodeID, Node string
	Reason       string
	Err          error
	Received     time.Time
	// Topic and Filename are the message's properties of those names.
	Topic, Filename string
	// Payload is a string or buffer as it is, and anything else as JSON.
	Payload []byte
	IsJSON  bool
	// Receipt has its place in the order of writes.
	Receipt order.Receipt
	// Origin is nil where the message cannot be run again from its source.
	Origin order.Origin
}

// rejectQueue hands rejects to [Options.SetAside] in batches. Their messages finish once that has succeeded.
type rejectQueue struct {
	count atomic.Uint64

	mu       sync.Mutex
	rejects  []Reject
	messages []*Msg
	running  bool
}

func (rt *Runtime) setAside(m *Msg, reason error) {
	if rt.options.SetAside == nil {
		m.finish()
		return
	}
	reject := Reject{
		NodeID: m.node.id, Node: m.node.String(), Reason: reason.Error(), Err: reason, Received: m.Received(),
		Topic: m.Text("topic"), Filename: m.Text("filename"), Receipt: m.Receipt(), Origin: m.origin(false),
	}
	reject.Payload, reject.IsJSON = m.rejectedPayload()
	a := &rt.rejects
	a.mu.Lock()
	defer a.mu.Unlock()
	a.rejects, a.messages = append(a.rejects, reject), append(a.messages, m)
	if !a.running {
		a.running = true
		rt.workers.Go(rt.drainRejects)
	}
}

func (m *Msg) rejectedPayload() (data []byte, isJSON bool) {
	switch payload := m.Payload().(type) {
	case nil:
		if m.unpacking() {
			return m.roots[0].data, false
		}
		// A request's headers may hold secrets.
		rest := m.ShallowClone()
		rest.Delete("req")
		return value.AppendJSON(nil, rest), true
	case []byte:
		return payload, false
	case string:
		return []byte(payload), false
	default:
		return value.Encoder{KeepFloats: true}.Append(nil, payload), true
	}
}

func (rt *Runtime) drainRejects() {
	a := &rt.rejects
	for {
		a.mu.Lock()
		rejects, messages := a.rejects, a.messages
		a.rejects, a.messages, a.running = nil, nil, len(rejects) > 0
		a.mu.Unlock()
		if len(rejects) == 0 || !rt.persist("set aside", func() error { return rt.writeRejects(rejects) }) {
			return
		}
		a.count.Add(uint64(len(rejects)))
		rt.loop.push(event{kind: eventCall, fn: func() {
			for _, m := range messages {
				m.finish()
			}
		}})
	}
}

func (rt *Runtime) writeRejects(rejects []Reject) error {
	if err := rt.options.SetAside(rejects); err != nil {
		for i := range rejects {
			rejects[i].Receipt.Repeat = true // some may have been kept
		}
		return fmt.Errorf("unusable messages cannot be set aside, so they wait: %w", err)
	}
	return nil
}

// persist repeats a duty until it succeeds, and reports false if the runtime ends first.
func (rt *Runtime) persist(duty string, attempt func() error) bool {
	for pause := firstRetry; ; pause = min(2*pause, lastRetry) {
		err := attempt()
		rt.noteFault(duty, err)
		if err == nil {
			return true
		}
		select {
		case <-time.After(pause):
		case <-rt.ctx.Done():
			return false
		}
	}
}
