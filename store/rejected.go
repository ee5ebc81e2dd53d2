package store

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"path/filepath"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/order"
	"github.com/parqflow/parqflow/store/internal/operation"
	"github.com/parqflow/parqflow/store/internal/rejected"
	"github.com/parqflow/parqflow/store/internal/state"
)

// Rejection is a row, or a whole message, that was set aside: its ID, Time of arrival and Reason,
// the Target and Options of its write, and its Row or Payload.
type Rejection = rejected.Rejection

// Cause sums up the rejections that have the same Kind of error, Field and Target: their ID, Count and Bytes,
// the times of the Oldest and the Newest, and how many were Dropped to keep within [Config.RejectedLimit].
type Cause = rejected.Cause

// Selection chooses rejections by their IDs, their Target or a folder above it, and their Cause, which is
// the ID, Kind or Field of a [Cause]. They must meet all that is given, so an empty Selection chooses all.
// Through, the ID of the last to choose, has [Store.SelectRejected] and [Store.DiscardSelected] leave out those saved since.
type Selection = rejected.Selection

// RejectedMessage is a message to set aside.
type RejectedMessage struct {
	Rejection
	// Receipt and Origin are those of a message from the flows.
	Receipt Receipt
	Origin  Origin
	// cause names what a deferred write waits for.
	cause string
}

// RejectionError is the failure of a write, with what to set aside if nobody else keeps its rows.
type RejectionError struct {
	Err     error
	Message RejectedMessage
}

func (e *RejectionError) Error() string { return e.Err.Error() }
func (e *RejectionError) Unwrap() error { return e.Err }

func rejectedIn(fsys disk.FS, folder state.Folder, config Config) *rejected.Log {
	return &rejected.Log{FS: fsys, Dir: filepath.Join(folder.Dir, "rejected"), Bounded: true, Limit: config.RejectedLimit, Logger: config.Log}
}

// RejectionOf describes a write that failed, less its payload, so that it can be retried without the flows.
func (s *Store) RejectionOf(w *Write, failure error) RejectedMessage {
	j := s.jobOf(context.Background(), w)
	aside := RejectedMessage{Rejection: rejected.Of(&j.Operation, s.catalog.StateName), Receipt: w.Receipt, Origin: w.Origin}
	aside.Reason = failure.Error()
	if errors.Is(failure, ErrDeferred) {
		aside.cause, aside.Waiting = aside.Target, &w.Receipt
		if ofFile, ok := errors.AsType[*operation.FileError](failure); ok {
			aside.cause = ofFile.Path
		}
	}
	return aside
}

// SetAside keeps rejections durably, and gives each its ID. One that comes from another store has no place
// in this one's order, so its retry will replace no row.
func (s *Store) SetAside(rejections ...Rejection) error {
	asides := make([]RejectedMessage, len(rejections))
	for i, r := range rejections {
		asides[i].Rejection = r
		if !r.Position.IsZero() {
			asides[i].Receipt.Place(order.Position{Count: 1})
		}
	}
	return s.SetMessagesAside(asides...)
}

// SetMessagesAside is SetAside for messages from the flows. It keeps each once, however often it is replayed.
func (s *Store) SetMessagesAside(asides ...RejectedMessage) error {
	byLog := map[*rejected.Log][]rejected.Entry{}
	for _, aside := range asides {
		if aside.Receipt.Position.IsZero() {
			aside.Receipt.Place(s.counter.Next())
		}
		log := s.rejected
		if aside.cause != "" {
			log, aside.Origin = s.waiting.logFor(aside.cause), nil
			s.startUpkeep()
		}
		aside.Place = rejected.PlaceOf(&aside.Receipt, aside.Origin)
		byLog[log] = append(byLog[log], rejected.Entry{Receipt: &aside.Receipt, Origin: aside.Origin, Lines: rejected.Lines(aside.Line())})
	}
	var err error
	for log, entries := range byLog {
		err = cmp.Or(err, log.Save(context.Background(), entries))
	}
	return err
}

// Rejected yields what is set aside, oldest first.
func (s *Store) Rejected() iter.Seq2[Rejection, error] { return s.rejected.All() }

// SelectRejected yields the chosen rejections, oldest first.
func (s *Store) SelectRejected(chosen Selection) iter.Seq2[Rejection, error] {
	return s.rejected.Select(s.asKept(chosen))
}

// NewestRejected returns at most so many of the chosen rejections, newest first.
func (s *Store) NewestRejected(chosen Selection, most int) ([]Rejection, error) {
	return s.rejected.Newest(s.asKept(chosen), most)
}

// RejectedExamples returns the newest rejection of each cause, newest first.
func (s *Store) RejectedExamples() ([]Rejection, error) { return s.rejected.Examples() }

// RejectedCauses sums up what is set aside, the most frequent cause first. The selection's IDs play no part.
func (s *Store) RejectedCauses(chosen Selection) ([]Cause, error) {
	return s.rejected.Summary(s.asKept(chosen))
}

// RejectedCount counts what is set aside. It reads only what has changed since the last call.
func (s *Store) RejectedCount() (int, error) { return s.rejected.Count() }

// RejectedDropped counts the rejections that were lost to [Config.RejectedLimit], until their causes are discarded.
func (s *Store) RejectedDropped() int { return s.rejected.Dropped() }

// ForgetDropped ends the count of the chosen causes' losses, and removes no rejection.
func (s *Store) ForgetDropped(chosen Selection) error {
	return s.rejected.ForgetDropped(s.asKept(chosen))
}

// DiscardSelected removes the chosen rejections for good, also on a full disk, and returns their number.
func (s *Store) DiscardSelected(chosen Selection) (int, error) {
	return s.rejected.Discard(s.asKept(chosen), s.replayFloor())
}

// asKept spells a selection's target as rejections do. It may be an absolute path.
func (s *Store) asKept(chosen Selection) Selection {
	if chosen.Target != "" {
		chosen.Target = s.catalog.StateName(filepath.Clean(s.catalog.PathOf(chosen.Target)))
	}
	return chosen
}

// ConfigsFor returns a Config for each state folder that may have rejected rows of the files in dir, a real path.
func ConfigsFor(dir string) (configs []Config) {
	for _, folder := range state.Existing(disk.OS, dir) {
		configs = append(configs, Config{Dir: folder.Home, StateDir: folder.Dir})
	}
	return configs
}
