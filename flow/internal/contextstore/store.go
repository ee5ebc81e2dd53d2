// Package contextstore holds the values of node, flow and global context, and decides when they may be saved.
//
// A message that has changed context which may decide what reaches a file is tracked until it settles. A snapshot
// may be saved only when all the messages that were tracked before it have settled, and their inbox entries retire in
// the same step. So saved context holds the effect of exactly the entries that a crash does not replay. If one of
// those messages changes context again, the snapshot is dropped.
//
// The store does no I/O. Its methods belong to one goroutine, the flows' loop, unless they say otherwise.
package contextstore

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/order"
)

// Store is all the contexts of a runtime. Call [Store.Restore] before anything else.
type Store struct {
	// InUse reports whether code off the loop may be using some values. No snapshot is taken meanwhile.
	InUse func() bool

	dirty     bool
	invalid   bool // it holds changes by abandoned messages, and must be restored
	requested bool // a snapshot is wanted ahead of its time
	hasArrays bool
	lastTaken time.Time
	lastSize  int

	stagedWaits bool // a staged write waits for a snapshot
	lastStaged  time.Time
	lastNumber  uint64

	late map[string]order.Late // what [lateKey] holds
	// changes counts the calls of MarkChanged, and savedChanges those that the last save covers.
	changes, savedChanges uint64

	mu       sync.Mutex
	contexts map[string]*value.Object // the loop may read it without mu unless InUse
	epoch    Epoch
	open     int      // tracked messages that have not settled
	settled  []uint64 // the inbox entries of settled ones, where no snapshot has them yet
	// pending wait for messages. The oldest stays, so that some snapshot gets through, and the newest is replaced.
	pending []*Snapshot
	ready   *Snapshot
	floor   order.Position
}

// Epoch numbers the time between two snapshots, from 1.
type Epoch = uint64

// Restore goes back to a saved state. The entries that have changed context since must be replayed.
// After an error the store has what could be read.
func (s *Store) Restore(state []byte) error {
	contexts, err := decodeContexts(state)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.contexts, s.dirty, s.invalid, s.stagedWaits = contexts, false, false, false
	s.hasArrays, s.late = anyArray(contexts), map[string]order.Late{}
	for node, saved := range cmp.Or(contexts[lateKey], &value.Object{}).All() {
		s.late[node] = decodeLate(value.AsObject(saved))
	}
	s.epoch++
	s.settled, s.pending, s.ready = nil, nil, nil
	return err
}

// Invalidate says that the values hold changes by messages that will be replayed. Nothing is saved until a Restore.
func (s *Store) Invalidate() { s.invalid = true }

// Values returns one context. It is safe from any goroutine, and the caller must be the only user of the result.
func (s *Store) Values(key string) *value.Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.contexts[key] == nil {
		s.contexts[key] = &value.Object{}
	}
	return s.contexts[key]
}

// Keys returns the keys of all contexts, in order.
func (s *Store) Keys() []string { return slices.Sorted(maps.Keys(s.contexts)) }

// Resolve replaces each [value.Lazy] by plain data in the contexts whose keys match.
func (s *Store) Resolve(match func(key string) bool) {
	for key, values := range s.contexts {
		if match(key) {
			for _, name := range values.Keys() {
				values.Get(name)
			}
		}
	}
}

// MarkChanged says that some values differ from the last snapshot, and returns a number for [Store.IsSaved].
func (s *Store) MarkChanged() (change uint64) {
	s.dirty = true
	s.changes++
	return s.changes
}

// IsSaved reports whether a change is on disk.
func (s *Store) IsSaved(change uint64) bool { return change <= s.savedChanges }

// HasArrays reports whether the last snapshot held an array, so that rows may wait in context.
func (s *Store) HasArrays() bool { return s.hasArrays }

func anyArray(contexts map[string]*value.Object) bool {
	for _, values := range contexts {
		for i := range values.Keys() {
			if value.Kind(values.At(i)) == "array" {
				return true
			}
		}
	}
	return false
}

// Track says that a message has changed context. Since is 0 the first time, and afterwards what Track returned.
// It is safe from any goroutine if since is 0.
func (s *Store) Track(since Epoch) Epoch {
	s.mu.Lock()
	defer s.mu.Unlock()
	if since == 0 {
		s.open++
		return s.epoch
	}
	if outdated := s.waitingFor(since); len(outdated) > 0 {
		// If a join has just let the message go, the next snapshot has a better chance.
		s.dropNewest(len(outdated))
		s.dirty, s.requested = true, true
	}
	return since
}

// Settle ends the tracking of a message. Its inbox entry, unless that is 0, retires with the first snapshot that is
// saved with its changes.
func (s *Store) Settle(since Epoch, entry uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open--
	settled := &s.settled
	for _, snapshot := range slices.Backward(s.waitingFor(since)) {
		snapshot.open--
		settled = &snapshot.Entries
	}
	if entry != 0 {
		*settled = append(*settled, entry)
	}
}

// Waiting returns how many settled entries wait for a save, and how many tracked messages have not settled.
// It is safe from any goroutine.
func (s *Store) Waiting() (entries, open int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	entries = len(s.settled)
	if s.ready != nil {
		entries += len(s.ready.Entries)
	}
	for _, snapshot := range s.pending {
		entries += len(snapshot.Entries)
	}
	return entries, s.open
}
