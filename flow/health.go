package flow

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"time"
)

// Backlog is what has been acknowledged and is not yet through.
type Backlog struct {
	// Entries counts the inbox's unretired entries. Bytes is its size on disk, which Limit bounds.
	Entries int64 `json:"entries"`
	Bytes   int64 `json:"bytes"`
	Limit   int64 `json:"limit"`
	// Oldest is when the oldest unsettled entry arrived. It is zero if there is none.
	Oldest time.Time `json:"oldest,omitzero"`
	// InFlight counts unsettled messages from all sources, and Memory estimates their bytes.
	InFlight int64 `json:"inFlight"`
	Memory   int64 `json:"memory"`
	// SetAside counts the messages that were set aside since the start.
	SetAside uint64 `json:"setAside"`
	// Damage describes the parts of the inbox that could not be read.
	Damage []string `json:"damage,omitempty"`
}

// Backlog returns the present backlog.
func (rt *Runtime) Backlog() Backlog {
	stats := rt.inbox.Stats()
	b := Backlog{Entries: stats.Entries, Bytes: stats.Bytes, Limit: stats.Limit, Damage: stats.Damage}
	b.InFlight, b.Memory = rt.admission.Load()
	b.SetAside = rt.rejects.count.Load()
	if oldest := rt.oldest.Load(); oldest != 0 && b.Entries > 0 {
		b.Oldest = time.Unix(0, oldest)
	}
	return b
}

// Health returns nil while the flows run and can write, and otherwise what is wrong.
func (rt *Runtime) Health() error {
	if rt.stopping.Load() {
		return ErrStopped
	}
	return errors.Join(rt.inbox.Err(), rt.faults.err(), rt.Report().SourceError(), rt.graph.Load().faults())
}

// faultSet holds the failures that are being retried, by where they are.
type faultSet struct {
	mu     sync.Mutex
	errors map[string]error
}

// set records or, for nil, clears a failure, and reports whether it is a new one.
func (t *faultSet) set(where string, err error) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err == nil {
		delete(t.errors, where)
		return false
	}
	if t.errors == nil {
		t.errors = map[string]error{}
	}
	known := t.errors[where] != nil
	t.errors[where] = err
	return !known
}

func (t *faultSet) err() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	var all []error
	for _, where := range slices.Sorted(maps.Keys(t.errors)) {
		all = append(all, t.errors[where])
	}
	return errors.Join(all...)
}

// noteFault records the result of one of the runtime's own duties, and logs when it starts to fail.
func (rt *Runtime) noteFault(duty string, err error) {
	if rt.faults.set("runtime: "+duty, err) {
		rt.log.Error(err.Error())
	}
}
