// Package operation defines what the store's queue carries and its commits apply.
package operation

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/parqflow/parqflow/internal/order"
	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/schema"
)

// Kind is what an operation does to its dataset.
type Kind uint8

// The kinds. The first three have rows.
const (
	// Upsert adds rows. With a key, a row takes the place of the stored row with the same key.
	Upsert Kind = iota
	// Replace makes its rows the only ones in each file that they fall in.
	Replace
	// Create writes fresh files, numbered as needed so that they replace none.
	Create
	// Repair completes a widening, delete or alteration that a crash cut short.
	Repair
	// Barrier does nothing, and ends once the operations before it have been tried.
	Barrier
)

// Names are the kinds as users spell them, in the order of the constants.
var Names = []string{"append", "overwrite", "create", "repair", "barrier"}

func (k Kind) String() string { return Names[k] }

// Operation is one change to one dataset.
type Operation struct {
	Kind   Kind
	Target *paths.Target
	// Name and Template are the target as the caller gave it, and Path is Name made absolute.
	Name, Path string
	Template   bool
	// Given are the caller's options, and Options those that apply once the dataset's own are filled in.
	Given, Options *Options
	Topic          string
	Received       time.Time
	Receipt        order.Receipt
	Origin         order.Origin
	Ctx            context.Context

	// Chunks are the rows that have been read. The operation streams if Source has more.
	Chunks  []*schema.Rows
	Source  schema.Source
	Streams bool

	// Paced says that nobody is waiting, so the operation may wait for others, or for its target to be mended.
	Paced bool
	// Deferrable says that the caller can keep the rows on disk, should they have to wait for long.
	Deferrable bool
	// IfAbsent keeps only the rows whose key is not stored yet. KeepWithheld sets the others aside.
	IfAbsent, KeepWithheld bool
	// Restates says that the source may have sent the rows before, so that they are subject to earlier deletes.
	Restates bool
	// Summarizes names the files whose summary the rows are.
	Summarizes []string
	// Retry says what the rows are where they come from the rejected ones.
	Retry Retry

	Result Result
	Err    error
}

// Retry is what a retry sends again.
type Retry uint8

// The kinds of retry.
const (
	NoRetry Retry = iota
	// RetryOfRow is one row of a write whose other rows were stored.
	RetryOfRow
	// RetryOfMessage is all the rows of a write.
	RetryOfMessage
)

// Result says what a write did. RowsWritten is the sum of inserted, replaced and unchanged.
type Result struct {
	RowsWritten  int `json:"rowsWritten"`
	RowsInserted int `json:"rowsInserted"`
	// RowsReplaced counts rows that took the place of one with other values, in the file or earlier in the batch.
	RowsReplaced int `json:"rowsReplaced"`
	// RowsUnchanged counts rows that were stored already, or that a later write has replaced.
	RowsUnchanged int `json:"rowsUnchanged"`
	// RowsSkipped counts rows that were set aside.
	RowsSkipped int `json:"rowsSkipped"`
	// Files are those that the rows fall in, changed or not, relative to the store's folder.
	Files    []string `json:"files"`
	Warnings []string `json:"warnings"`
	// Dataset is the name under which a read finds all these files.
	Dataset string `json:"-"`
	// NumbersAsText names the columns of undeclared text in which numbers were stored.
	NumbersAsText []string `json:"-"`
}

// MaxWarnings bounds the warnings of a result.
const MaxWarnings = 50

// ErrSetAside accompanies the failure of an operation whose rows are all among the rejected rows already.
var ErrSetAside = errors.New("set aside")

// ErrKeyAndClock refuses to append rows with a key to a file whose name holds the time of arrival.
var ErrKeyAndClock = schema.Errorf(schema.ErrUnusable, "with {now} in the file's name, a row that is sent again would be stored in a second file; "+
	"leave it out and set partition=day (or month, or hour), which divides the rows by their own time")

// IsPermanent reports whether the same operation would fail again.
func IsPermanent(err error) bool {
	return errors.Is(err, schema.ErrMalformed) || errors.Is(err, schema.ErrTooLarge) ||
		errors.Is(err, schema.ErrUnusable) || errors.Is(err, paths.ErrForbidden)
}

// Start checks the options, and reads far enough to tell one chunk from many.
// So a bad small input fails in its caller's goroutine.
func (op *Operation) Start() error {
	op.Given = op.Options
	if err := op.Options.check(op.Kind); err != nil {
		return err
	}
	for op.Source != nil && len(op.Chunks) < 2 {
		rows, err := op.Source.Next()
		switch {
		case errors.Is(err, schema.ErrRestart):
			op.Chunks = nil
		case errors.Is(err, io.EOF):
			op.Source = nil
		case err != nil:
			return err
		default:
			op.Chunks = append(op.Chunks, rows)
		}
	}
	op.Streams = op.Source != nil
	return nil
}

// Reset clears what an earlier try left.
func (op *Operation) Reset() {
	op.Options = op.Given
	op.Err, op.Result = nil, Result{Files: []string{}, Warnings: []string{}, Dataset: op.Target.Name}
}

// HasWork is false for a write of no rows, which should not even make a folder.
func (op *Operation) HasWork() bool {
	return op.Streams || op.Kind == Replace || op.Kind == Repair ||
		slices.ContainsFunc(op.Chunks, func(rows *schema.Rows) bool { return rows.Len() > 0 })
}

// SharesCommit reports whether next can be in the same commit as op.
func (op *Operation) SharesCommit(next *Operation) bool {
	if op.Kind != Upsert || next.Kind != Upsert || op.Streams || next.Streams {
		return false
	}
	a, b := op.Given, next.Given
	return a == b || slices.Equal(a.Key, b.Key) && a.Tuning(0, false) == b.Tuning(0, false) &&
		a.Compression == b.Compression && a.PageEncoding == b.PageEncoding
}

// Warn adds a warning to the result, unless it has that one or too many.
func (op *Operation) Warn(format string, args ...any) {
	warning := fmt.Sprintf(format, args...)
	if len(op.Result.Warnings) < MaxWarnings && !slices.Contains(op.Result.Warnings, warning) {
		op.Result.Warnings = append(op.Result.Warnings, warning)
	}
}

// FileError is the failure of one file, which spares the operations that have no rows for it.
type FileError struct {
	Err  error
	Path string
	Ops  []*Operation
}

func (e *FileError) Error() string { return e.Err.Error() }
func (e *FileError) Unwrap() error { return e.Err }
