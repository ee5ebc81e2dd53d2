// Package debuglog keeps the latest lines of the page's debug panel.
package debuglog

import (
	"slices"
	"sync"
	"time"
)

const history = 200

// Event is a line in the debug panel.
type Event struct {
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

// Log holds the latest events. It is safe for concurrent use.
type Log struct {
	mu     sync.Mutex
	last   uint64
	events []Event
}

// Add gives an event its Seq, and keeps it.
func (l *Log) Add(e Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.last++
	e.Seq = l.last
	l.events = append(l.events[max(0, len(l.events)-history+1):], e)
}

// Since returns the events whose Seq is above seq, oldest first.
func (l *Log) Since(seq uint64) []Event {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.events), func(e Event) bool { return e.Seq <= seq })
}
