package timing

import (
	"fmt"
	"slices"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/node/internal/pending"
	"github.com/parqflow/parqflow/node/internal/timeutil"
)

// rateLimit is the delay node in the modes that send at a pace: rate, queue and timed.
type rateLimit struct {
	node            *flow.Node
	config          *delayConfig
	fixed, interval time.Duration
	ticks           timeutil.Ticker
	lastSent        time.Time // where the excess is dropped
	queue           []*rateSlot
	byTopic         map[string]*rateSlot // where a topic's latest message replaces the one that waits
	gauge           depthGauge
}

type rateSlot struct {
	msg   *flow.Msg
	topic string
}

func newRateLimit(n *flow.Node, c *delayConfig) (*rateLimit, error) {
	if c.Rate <= 0 {
		return nil, fmt.Errorf(`property "rate": %v is not more than 0`, c.Rate)
	}
	interval := timeutil.Scale(c.RatePeriods/c.Rate, timeutil.Unit(c.RateUnit))
	r := &rateLimit{node: n, config: c, fixed: interval, interval: interval, byTopic: map[string]*rateSlot{}}
	r.gauge = depthGauge{node: n, depth: func() int { return len(r.queue) }}
	return r, nil
}

func (r *rateLimit) Start() error {
	if r.config.Mode != "rate" {
		r.restart()
	}
	return nil
}

func (r *rateLimit) restart() { r.ticks.Start(r.node, r.interval, r.tick) }

func (r *rateLimit) tick() {
	switch {
	case r.config.Mode == "timed":
		r.send(len(r.queue))
	case len(r.queue) > 0:
		r.send(1)
	case r.config.Mode == "rate":
		r.ticks.Stop()
	}
}

func (r *rateLimit) setInterval(interval time.Duration) {
	if interval != r.interval {
		r.interval = interval
		if r.ticks.Running() {
			r.restart()
		}
	}
}

func (r *rateLimit) Input(m *flow.Msg) error {
	if interval, ok := timeutil.Milliseconds(m, "rate"); ok && r.config.AllowRate {
		r.setInterval(interval)
	}
	// The next node owns the properties once they are sent, so read them first.
	reset, flush, bare := m.Has("reset"), m.Has("flush"), onlyFlushes(m)
	count := flushCount(m, len(r.queue)+1)
	switch {
	case bare || reset && !flush:
	case r.config.Mode != "rate":
		r.keepLatest(m)
	case r.config.Drop:
		r.passOrDrop(m)
	default:
		r.enqueue(m)
	}
	if flush {
		r.flush(min(count, len(r.queue)))
	}
	if reset {
		r.reset(flush)
	}
	return nil
}

func (r *rateLimit) passOrDrop(m *flow.Msg) {
	if r.lastSent.IsZero() || time.Since(r.lastSent) > r.interval {
		r.lastSent = time.Now()
		r.node.Send(m)
	} else {
		r.node.SendTo(1, m)
	}
}

func (r *rateLimit) enqueue(m *flow.Msg) {
	m.Delete("flush")
	if !r.ticks.Running() && !m.Has("reset") {
		r.node.Send(m)
		r.restart()
		return
	}
	at := len(r.queue)
	if front, _ := m.Get("toFront"); front == true {
		at = 0
	}
	m.Hold()
	r.queue = slices.Insert(r.queue, at, &rateSlot{msg: m})
	r.gauge.update()
}

func (r *rateLimit) keepLatest(m *flow.Msg) {
	if !m.Has("topic") {
		m.Set("topic", "_none_")
	}
	topic, _ := m.Get("topic")
	slot := r.byTopic[value.Text(topic)]
	if slot == nil {
		slot = &rateSlot{topic: value.Text(topic)}
		r.byTopic[slot.topic], r.queue = slot, append(r.queue, slot)
	} else {
		r.node.SendTo(1, slot.msg)
		slot.msg.Done(nil)
	}
	m.Hold()
	slot.msg = m
	r.gauge.update()
}

// take removes the first count messages from the queue.
func (r *rateLimit) take(count int) []*flow.Msg {
	taken := make([]*flow.Msg, count)
	for i, slot := range r.queue[:count] {
		taken[i] = slot.msg
		delete(r.byTopic, slot.topic)
	}
	clear(r.queue[:count])
	r.queue = r.queue[count:]
	r.gauge.update()
	return taken
}

func (r *rateLimit) send(count int) {
	for _, m := range r.take(count) {
		m.Delete("flush")
		m.Delete("reset")
		if m.Len() > 1 { // more than its id
			r.node.Send(m)
		}
		m.Done(nil)
	}
}

func (r *rateLimit) flush(count int) {
	r.send(count)
	if r.config.Mode != "rate" {
		return
	}
	r.ticks.Stop()
	if count > 0 || len(r.queue) > 0 {
		r.restart()
	}
}

func (r *rateLimit) reset(flushed bool) {
	pending.Finish(r.take(len(r.queue))...)
	if r.config.Mode == "rate" && !flushed {
		r.ticks.Stop()
		r.lastSent = time.Time{}
	}
	r.setInterval(r.fixed)
}

// Release sends the whole queue.
func (r *rateLimit) Release() { r.send(len(r.queue)) }
