package flow

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/flow/debuglog"
)

const debugTextLimit = 4 << 10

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
		n.record(debuglog.Event{Level: "error", Kind: "string", Text: text})
	} else if level >= slog.LevelWarn {
		n.record(debuglog.Event{Level: "warn", Kind: "string", Text: text})
	}
}

// Debug shows a value in the debug panel. It is sampled, so under load most calls do not call pick.
func (n *Node) Debug(topic, property string, pick func() any) {
	if n.meter.debugs.Allow() {
		v := pick()
		n.record(debuglog.Event{
			Level: "debug", Topic: shorten(topic, statusLimit), Property: property,
			Kind: value.Kind(v), Text: shorten(value.Text(v), debugTextLimit),
		})
	}
}

func (n *Node) record(e debuglog.Event) {
	e.Time, e.Node, e.Name = time.Now(), n.id, n.String()
	n.rt.debug.Add(e)
}

// DebugLog returns the lines of the debug panel.
func (rt *Runtime) DebugLog() *debuglog.Log { return &rt.debug }
