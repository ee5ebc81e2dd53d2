package store

import (
	"cmp"
	"context"
	"errors"
	"iter"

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
// Through, the ID of the last to choose, has Select and Discard leave out those saved since.
type Selection = rejected.Selection

// RejectedMessage is a message to set aside.
type RejectedMessage struct {
	Rejection
	// Receipt and Origin are those of a message from the flows.
	Receipt order.Receipt
	Origin  order.Origin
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
			s.upkeep.start()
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

// Rejections returns the log of what is set aside. Its methods Select, Summary and Discard take a [Selection],
// and list, sum up by [Cause] and remove the rejections that it chooses.
func (s *Store) Rejections() *rejected.Log { return s.rejected }

// ConfigsFor returns a Config for each state folder that may have rejected rows of the files in dir, a real path.
func ConfigsFor(dir string) (configs []Config) {
	for _, folder := range state.Existing(disk.OS, dir) {
		configs = append(configs, Config{Dir: folder.Home, StateDir: folder.Dir})
	}
	return configs
}
