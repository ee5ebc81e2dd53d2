package contextstore

import (
	"cmp"
	"strconv"
	"time"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/order"
)

// stagedKey is the context that holds the staged writes, by their numbers.
const stagedKey = "writes"

// StagedWrite is a message for a node that stores. It is saved with context before it is written, so that after a
// crash it can be repeated in the same place in the order of writes.
type StagedWrite struct {
	// Number rises with each write, from 1.
	Number     uint64
	Node       string
	Position   order.Position
	Received   time.Time
	Properties *value.Object
	// Among are the late messages whose rows it may hold.
	Among order.Late
}

// CanStage reports whether another write may be staged now. Each costs a save, so they may come only a little more
// often than saves do.
func (s *Store) CanStage() bool { return s.stagedWaits || time.Since(s.lastStaged) >= s.interval()/2 }

// RequestSave asks for a save at once. The snapshots that are taken from now on have its result as LastStaged, or more.
func (s *Store) RequestSave() uint64 {
	s.dirty, s.stagedWaits = true, true
	s.lastNumber++
	return s.lastNumber
}

// Stage keeps a copy of w until [Store.Unstage], and returns its number. The write takes the place of a tracked
// message, for which [Store.Track] returned since.
func (s *Store) Stage(w StagedWrite, since Epoch) uint64 {
	s.RequestSave()
	s.lastStaged = time.Now()
	s.setFloor(order.Earliest(s.Floor(), w.oldestPosition()))
	saved := value.NewObject("node", w.Node, "position", w.Position.String(), "received", w.Received, "msg", w.Properties.Clone())
	if w.Among != (order.Late{}) {
		saved.Set("late", encodeLate(w.Among))
	}
	name := strconv.FormatUint(s.lastNumber, 10)
	s.Values(stagedKey).Set(name, saved)

	// The snapshots that wait for the message lack the rows that it took, and may be saved as soon as it ends.
	// Dropping them would save none at all while such messages overlap.
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, snapshot := range s.waitingFor(since) {
		contexts, _ := decodeContexts(snapshot.State) // this keeps all that a restore would
		contexts[stagedKey] = cmp.Or(contexts[stagedKey], &value.Object{})
		contexts[stagedKey].Set(name, saved)
		snapshot.State = encodeContexts(contexts)
	}
	return s.lastNumber
}

// Unstage drops a write that has been published.
func (s *Store) Unstage(number uint64) {
	if name := strconv.FormatUint(number, 10); s.Values(stagedKey).Has(name) {
		s.Values(stagedKey).Delete(name)
		s.dirty = true
	}
}

// Recover returns copies of the staged writes, oldest first, for the caller to repeat after a start or a deploy.
func (s *Store) Recover() []StagedWrite {
	s.setFloor(order.Earliest(s.Floor(), s.oldestPosition()))
	writes := s.staged()
	for i, w := range writes {
		s.lastNumber = max(s.lastNumber, w.Number)
		writes[i].Properties = w.Properties.Clone()
	}
	return writes
}

func (s *Store) staged() (writes []StagedWrite) {
	for key, v := range s.Values(stagedKey).All() {
		saved := value.AsObject(v)
		w := StagedWrite{Node: saved.Text("node"), Properties: saved.Child("msg"), Among: decodeLate(saved.Child("late"))}
		w.Number, _ = strconv.ParseUint(key, 10, 64)
		received, _ := saved.Get("received")
		w.Received, _ = received.(time.Time)
		if w.Position.UnmarshalText([]byte(saved.Text("position"))) != nil {
			w.Position = order.Position{Count: w.Number} // format 1 saved none
		}
		writes = append(writes, w)
	}
	return writes
}

func (w *StagedWrite) oldestPosition() order.Position {
	return order.Earliest(w.Position, w.Among.First())
}

func (s *Store) oldestPosition() (oldest order.Position) {
	for _, w := range s.staged() {
		oldest = order.Earliest(oldest, w.oldestPosition())
	}
	for _, late := range s.late {
		oldest = order.Earliest(oldest, late.First())
	}
	return oldest
}

// Saved says that a snapshot is on disk. The writes that were unstaged before it can no longer be repeated.
func (s *Store) Saved(snapshot *Snapshot) {
	floor := snapshot.floor
	s.savedChanges = snapshot.changes
	if s.lastNumber != snapshot.LastStaged || len(s.late) > 0 {
		floor = order.Earliest(floor, s.Floor())
	}
	s.setFloor(floor)
}

// Floor is at or before the position of each staged write that may still be repeated, and of each late message that is
// noted. It is zero if there is none.
// It is safe from any goroutine.
func (s *Store) Floor() order.Position {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.floor
}

func (s *Store) setFloor(position order.Position) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.floor = position
}
