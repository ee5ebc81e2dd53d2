package store

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"
	"time"

	"github.com/parqflow/parqflow/internal/order"
	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/operation"
	"github.com/parqflow/parqflow/store/internal/queue"
)

// Action is what a write does with the rows that are already stored.
type Action = operation.Kind

// The actions.
const (
	// Append adds rows. With a key, a row takes the place of the stored row with the same key.
	Append = operation.Upsert
	// Overwrite replaces each file that its rows fall in.
	Overwrite = operation.Replace
	// Create writes fresh files, numbered as needed so that they replace none.
	Create = operation.Create
)

// ActionNames are the actions as users spell them, in the order of the constants.
var ActionNames = operation.Names[:Create+1]

type (
	// Options are the write options: those of [schema.Options], Merge, Compression, Partition and more.
	// The zero value gives the defaults. Its method Settings describes each one, and Set parses one from text.
	Options = operation.Options
	// Result says what a write did: RowsWritten is the sum of RowsInserted, RowsReplaced and RowsUnchanged,
	// RowsSkipped were set aside, Files are those that the rows fall in, and Warnings are for the sender.
	Result = operation.Result
)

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
	// IfAbsent keeps only the rows whose key is not stored yet. Without a key it keeps all.
	IfAbsent bool
	// Restates says that the source may have sent these rows before, as an archive run or a retained message does.
	// Those that a delete has removed then stay deleted.
	Restates bool

	// Paced says that nobody is waiting. The rows are published along with others, within a minute,
	// and are kept and tried again while the disk is full or the target unwritable. Waits is then told why.
	Paced bool
	Waits func(error)
	// Deferrable lets a paced write that waits for long fail with [ErrDeferred]. Its caller then hands
	// [Store.RejectionOf] of it to [Store.SetMessagesAside], and it is stored from there once that is possible.
	Deferrable bool

	// Receipt and Origin are for writes from the flows.
	Receipt order.Receipt
	Origin  order.Origin
}

// Check reports a write whose name and options can never go together.
func (w *Write) Check() error {
	if w.Template && w.Action == Append && w.Options != nil && len(w.Options.Key) > 0 && strings.Contains(w.Name, "{now:") {
		return operation.ErrKeyAndClock
	}
	return nil
}

// Write stores the rows and returns once they are in the published files.
// If ctx ends first, they may be stored all the same.
func (s *Store) Write(ctx context.Context, w Write) (Result, error) {
	return s.wait(ctx, s.jobOf(ctx, &w))
}

// Submit queues a write behind the earlier ones for its dataset, and blocks only while the queues are full.
// It calls done once, in order, when the rows are published or have failed. Done may submit more writes.
func (s *Store) Submit(w Write, done func(Result, error)) {
	s.submit(s.jobOf(context.Background(), &w), done)
}

func (s *Store) jobOf(ctx context.Context, w *Write) *queue.Job {
	j := &queue.Job{Waits: w.Waits, Operation: operation.Operation{
		Kind: w.Action, Name: w.Name, Path: w.Name, Template: w.Template, Options: cmp.Or(w.Options, &operation.Defaults),
		Topic: w.Topic, Received: w.Received, Receipt: w.Receipt, Origin: w.Origin, Ctx: ctx, Source: w.Source,
		Paced: w.Paced, Deferrable: w.Deferrable, IfAbsent: w.IfAbsent, Restates: w.Restates,
	}}
	if j.Received.IsZero() {
		j.Received = time.Now()
	}
	if !filepath.IsAbs(w.Name) {
		j.Path = s.Dir() + string(filepath.Separator) + w.Name
	}
	return j
}

func (s *Store) submit(j *queue.Job, done func(Result, error)) {
	j.Done = done
	err := j.Start()
	if err == nil && j.Target == nil {
		j.Target, err = s.roots.Target(j.Name, j.Template)
	}
	if err == nil {
		s.assignPosition(&j.Operation)
		err = s.queue.Add(j)
	}
	if err != nil {
		done(Result{}, err)
	}
}

// assignPosition gives a new write its position. A paced one keeps that while it waits.
func (s *Store) assignPosition(op *operation.Operation) {
	op.Receipt.KeepsPlace = op.Receipt.KeepsPlace || op.Paced
	if op.Receipt.Position.IsZero() && op.HasWork() && (op.Paced || s.counter.InUse()) {
		op.Receipt.Place(s.counter.Next())
	}
}

func (s *Store) wait(ctx context.Context, j *queue.Job) (Result, error) {
	type outcome struct {
		result Result
		err    error
	}
	done := make(chan outcome, 1)
	s.submit(j, func(result Result, err error) { done <- outcome{result, err} })
	select {
	case o := <-done:
		return o.result, o.err
	case <-ctx.Done():
		return Result{}, ctx.Err()
	}
}

// apply runs an operation that has no rows, behind those that are queued for a dataset.
func (s *Store) apply(ctx context.Context, kind operation.Kind, dataset *paths.Dataset) error {
	j := s.jobOf(ctx, &Write{Name: dataset.Name, Action: kind})
	j.Target = &paths.Target{Dataset: dataset}
	_, err := s.wait(ctx, j)
	return err
}
