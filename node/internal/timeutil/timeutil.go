// Package timeutil has the durations and the ticker of nodes that use time.
package timeutil

import (
	"context"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/numeral"
)

// Scale returns so many units of time, no fewer than none and no more than a century.
func Scale(count float64, unit time.Duration) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	return time.Duration(min(max(count*float64(unit), 0), float64(century)))
}

// Sleep waits off the loop, and reports false if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// Ticker calls a function on the loop at a steady interval.
type Ticker struct{ timer *flow.Timer }

// Start begins, or begins again, with a whole interval.
func (r *Ticker) Start(n *flow.Node, interval time.Duration, tick func()) {
	r.Stop()
	interval = max(interval, time.Millisecond)
	due := time.Now()
	var plan func()
	plan = func() {
		due = due.Add(interval)
		if time.Since(due) > 0 { // ticks that a busy loop missed are not made up
			due = time.Now().Add(interval)
		}
		r.timer = n.After(time.Until(due), func() {
			plan()
			tick()
		})
	}
	plan()
}

// Stop ends the ticks.
func (r *Ticker) Stop() {
	r.timer.Stop()
	r.timer = nil
}

// Running reports whether ticks are due.
func (r *Ticker) Running() bool { return r.timer != nil }

// Unit reads the units of the delay and trigger nodes. Node-RED takes any other name for seconds.
func Unit(name string) time.Duration {
	switch strings.TrimSuffix(name, "s") {
	case "millisecond", "m":
		return time.Millisecond
	case "minute", "min":
		return time.Minute
	case "hour", "hr":
		return time.Hour
	case "day":
		return 24 * time.Hour
	}
	return time.Second
}

// Milliseconds reads a message property such as msg.delay.
func Milliseconds(m *flow.Msg, key string) (time.Duration, bool) {
	v, _ := m.Get(key)
	count, err := strconv.ParseFloat(numeral.DecimalPrefix(strings.TrimSpace(value.String(v))), 64)
	return Scale(count, time.Millisecond), err == nil && !math.IsNaN(count)
}
