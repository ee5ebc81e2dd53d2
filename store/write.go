package store

import (
	"context"
	"errors"
	"time"

	"github.com/parqflow/parqflow/schema"
)

// Action is what a write does with the rows that are already stored.
type Action uint8

// The actions.
const (
	// Append adds rows. With a key, a row takes the place of the stored row with the same key.
	Append Action = iota
	// Overwrite replaces each file that its rows fall in.
	Overwrite
	// Create writes fresh files, numbered as needed so that they replace none.
	Create
)

// ActionNames are the actions as users spell them, in the order of the constants.
var ActionNames = []string{"append", "overwrite", "create"}

func (a Action) String() string { return ActionNames[a] }

// Write is one batch of rows for one file or dataset.
type Write struct {
	// Name is the file, absolute or under the store's folder.
	Name string
	// Template says that Name was typed by the flow's author and may hold placeholders.
	// A name that came with the data stays text.
	Template bool
	Action   Action
	// Source gives the rows. However many chunks it has, they are published together or not at all.
	Source schema.Source
	// Options may be nil. The store reads them until the write is done; they may be shared between writes.
	Options *Options
	// Topic is kept with the rows that are set aside.
	Topic string
	// Received is when the rows arrived. Zero means now.
	Received time.Time

	// Paced says that nobody is waiting. The rows are published along with others, within a minute,
	// and are kept and tried again while the disk is full or the target unwritable.
	Paced bool
	// Receipt names the inbox entries that the rows came from. A file that holds them skips the write.
	Receipt Receipt
	// Late marks a replay or retry. Where the file has taken newer rows since, it replaces
	// none of them; its own rows are set aside instead.
	Late bool
	// IfAbsent keeps only the rows whose key is not stored yet. Without a key it keeps all.
	IfAbsent bool

	// retry marks rows that are among the rejected ones already, and absorbed those that have no other copy.
	retry, absorbed bool
}

// Receipt identifies a write by the entries of a log that it came from.
type Receipt struct {
	// Log names the log and the node that writes.
	Log string
	// Floor is the first entry that might still be replayed. Files forget the ones before it.
	Floor   uint64
	Entries []Entry
}

// Entry is the Part-th write that came from the log entry Seq.
type Entry struct {
	Seq  uint64
	Part uint32
}

// Result says what a write did. RowsWritten is the sum of inserted, replaced and unchanged.
type Result struct {
	RowsWritten  int `json:"rowsWritten"`
	RowsInserted int `json:"rowsInserted"`
	// RowsReplaced counts rows that took the place of one with other values, in the file or earlier in the batch.
	RowsReplaced  int `json:"rowsReplaced"`
	RowsUnchanged int `json:"rowsUnchanged"`
	// RowsSkipped counts rows that were set aside.
	RowsSkipped int `json:"rowsSkipped"`
	// Files are those that the rows fall in, changed or not, named as [Store.Name] does.
	Files    []string `json:"files"`
	Warnings []string `json:"warnings"`
	// Dataset is the name under which [Store.Read] and [Store.Describe] find all these files.
	Dataset string `json:"-"`
}

// Errors about the data match one of schema's errors, or ErrForbidden, and trying again cannot help.
// Every other error is about storage, and may pass.
var (
	// ErrForbidden is a name outside the store's folders, or inside one of its hidden ones.
	ErrForbidden = errors.New("forbidden path")
	// ErrDamaged is a stored file that cannot be read. The store leaves it as it is.
	ErrDamaged = errors.New("unreadable file")
	// ErrBusy is a write that found no room to wait in, or a closed store.
	ErrBusy = errors.New("busy")
	// ErrSetAside accompanies the failure of a write whose rows are all among the rejected rows already.
	ErrSetAside = errors.New("set aside")
)

// IsPermanent reports whether the same write would fail again.
func IsPermanent(err error) bool {
	return errors.Is(err, schema.ErrMalformed) || errors.Is(err, schema.ErrTooLarge) ||
		errors.Is(err, schema.ErrUnusable) || errors.Is(err, ErrForbidden)
}

// Write stores the rows and returns once they are in the published files.
// If ctx ends first, they may be stored all the same.
func (s *Store) Write(ctx context.Context, w Write) (Result, error) {
	type outcome struct {
		result Result
		err    error
	}
	done := make(chan outcome, 1)
	s.submit(ctx, w, func(result Result, err error) { done <- outcome{result, err} })
	select {
	case o := <-done:
		return o.result, o.err
	case <-ctx.Done():
		return Result{}, ctx.Err()
	}
}

// Submit queues a write behind the earlier ones for its dataset, and blocks only while the queues are full.
// It calls done once, in order, when the rows are published or have failed. Done may submit more writes.
func (s *Store) Submit(w Write, done func(Result, error)) {
	s.submit(context.Background(), w, done)
}
