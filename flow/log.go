package flow

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/parqflow/parqflow/flow/value"
)

const (
	debugHistory   = 200
	debugTextLimit = 4 << 10
)

// Logf writes to the server's log, and from slog.LevelWarn up to the debug panel too. A node that logs
// without pause is sampled. It is safe from any goroutine.
func (n *Node) Logf(level slog.Level, format string, args ...any) {
	if n.rt == nil || !n.rt.log.Enabled(context.Background(), level) {
		return
	}
	limit := n.meter.logs
	if level >= slog.LevelError {
		limit = n.meter.errors
	}
	if !limit.Allow() {
		n.meter.unlogged.Add(1)
		return
	}
	text := shorten(fmt.Sprintf(format, args...), debugTextLimit)
	attributes := []any{"node", n.String()}
	if skipped := n.meter.unlogged.Swap(0); skipped > 0 {
		attributes = append(attributes, "skipped", skipped)
	}
	n.rt.log.Log(context.Background(), level, text, attributes...)
	if level >= slog.LevelError {
		n.record(DebugEvent{Level: "error", Kind: "string", Text: text})
	} else if level >= slog.LevelWarn {
		n.record(DebugEvent{Level: "warn", Kind: "string", Text: text})
	}
}

// DebugEvent is a line in the debug panel.
type DebugEvent struct {
	Seq  uint64    `json:"seq"`
	Time time.Time `json:"time"`
	Node string    `json:"node"`
	Name string    `json:"name"`
	// Level is debug, warn or error.
	Level    string `json:"level"`
	Topic    string `json:"topic,omitempty"`
	Property string `json:"property,omitempty"`
	// Kind is the value's value.Kind, and Text its start: a string as it is, anything else as JSON.
	Kind string `json:"kind"`
	Text string `json:"text"`
}

// Debug shows a value in the debug panel. It is sampled, so under load most calls do not call pick.
func (n *Node) Debug(topic, property string, pick func() any) {
	if n.meter.debugs.Allow() {
		v := pick()
		n.record(DebugEvent{
			Level: "debug", Topic: shorten(topic, statusLimit), Property: property,
			Kind: value.Kind(v), Text: shorten(value.Text(v), debugTextLimit),
		})
	}
}

type debugLog struct {
	mu     sync.Mutex
	last   uint64
	events []DebugEvent
}

func (n *Node) record(e DebugEvent) {
	e.Time, e.Node, e.Name = time.Now(), n.id, n.String()
	d := &n.rt.debug
	d.mu.Lock()
	defer d.mu.Unlock()
	d.last++
	e.Seq = d.last
	d.events = append(d.events[max(0, len(d.events)-debugHistory+1):], e)
}

// DebugSince returns the recent debug events whose Seq is above seq, oldest first.
func (rt *Runtime) DebugSince(seq uint64) []DebugEvent {
	d := &rt.debug
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(d.events), func(e DebugEvent) bool { return e.Seq <= seq })
}
