package contextstore

import (
	"slices"
	"time"

	"github.com/parqflow/parqflow/internal/order"
)

const (
	// BytesPerSecond is how fast context is saved, to spare flash. While it is smaller, it is saved once a second.
	BytesPerSecond = 128 << 10
	// earlyPerInterval bounds the snapshots that are taken ahead of their time.
	earlyPerInterval = 20
	maxInterval      = 30 * time.Second
)

// Snapshot is the state of all contexts at one moment.
type Snapshot struct {
	State []byte
	// Entries are the inbox entries that must retire in the step that saves State.
	Entries []uint64
	// LastStaged is the number of the newest staged write that it covers.
	LastStaged uint64

	epoch   Epoch          // the last whose messages it waits for
	open    int            // how many those still are
	floor   order.Position // see [Store.Floor]
	changes uint64
}

func (s *Store) interval() time.Duration {
	return min(time.Second*time.Duration(1+s.lastSize/BytesPerSecond), maxInterval)
}

// IsLarge reports whether the last snapshot was too large to be saved every second.
func (s *Store) IsLarge() bool { return s.lastSize >= BytesPerSecond }

// RequestSnapshot asks for a snapshot ahead of its time, if anything has changed.
func (s *Store) RequestSnapshot() { s.requested = s.requested || s.dirty }

// TakeRequested takes a snapshot if one is requested or a staged write waits for one. It reports whether it took
// one for such a write, which should then be saved at once. Call it between two source messages.
func (s *Store) TakeRequested() (forStaged bool) {
	waited := s.stagedWaits
	if waited || s.requested && time.Since(s.lastTaken) >= s.interval()/earlyPerInterval {
		s.take()
	}
	return waited && !s.stagedWaits
}

// Next takes a snapshot if one is due, or in any case with hurry, and returns the one that may be saved now, or nil.
// Follow it with [Store.Saved] or [Store.PutBack].
func (s *Store) Next(hurry bool) *Snapshot {
	if s.invalid {
		return nil
	}
	s.mu.Lock()
	s.promote()
	idle := len(s.pending) == 0
	s.mu.Unlock()
	if idle && (hurry || time.Since(s.lastTaken) >= s.interval()) {
		s.take()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.promote()
	ready := s.ready
	s.ready = nil
	return ready
}

// PutBack returns a snapshot that could not be saved. It is safe from any goroutine.
func (s *Store) PutBack(snapshot *Snapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ready != nil {
		s.ready.Entries = append(s.ready.Entries, snapshot.Entries...)
	} else {
		s.ready = snapshot
	}
}

func (s *Store) take() {
	s.mu.Lock()
	needed := s.dirty || len(s.settled) > 0
	s.mu.Unlock()
	s.requested = needed && s.InUse()
	if s.requested || !needed || s.invalid {
		return
	}
	state := encodeContexts(s.contexts)
	s.dirty, s.stagedWaits, s.lastTaken, s.lastSize = false, false, time.Now(), len(state)
	s.hasArrays = anyArray(s.contexts)
	snapshot := &Snapshot{State: state, LastStaged: s.lastNumber, floor: s.oldestPosition(), changes: s.changes}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.promote()
	s.dropNewest(max(0, len(s.pending)-1))
	snapshot.Entries, snapshot.epoch, snapshot.open = s.settled, s.epoch, s.open
	s.pending, s.settled = append(s.pending, snapshot), nil
	s.epoch++
}

// waitingFor returns the pending snapshots that were taken after a message was first tracked.
func (s *Store) waitingFor(since Epoch) []*Snapshot {
	snapshots := s.pending
	for len(snapshots) > 0 && snapshots[0].epoch < since {
		snapshots = snapshots[1:]
	}
	return snapshots
}

// dropNewest drops pending snapshots, and leaves their entries to the next one.
func (s *Store) dropNewest(count int) {
	kept := len(s.pending) - count
	for _, snapshot := range s.pending[kept:] {
		s.settled = append(snapshot.Entries, s.settled...)
	}
	s.pending = slices.Delete(s.pending, kept, len(s.pending))
}

// promote makes the newest snapshot that waits for nothing the ready one.
func (s *Store) promote() {
	for len(s.pending) > 0 && s.pending[0].open == 0 {
		next := s.pending[0]
		if s.ready != nil {
			next.Entries = append(next.Entries, s.ready.Entries...)
		}
		s.ready, s.pending = next, slices.Delete(s.pending, 0, 1)
	}
}
