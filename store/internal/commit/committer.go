// Package commit applies operations to a dataset. A commit binds their rows, writes and syncs the next version
// of every file that changes, and only then renames any.
package commit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/order"
	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/catalog"
	"github.com/parqflow/parqflow/store/internal/change"
	"github.com/parqflow/parqflow/store/internal/history"
	"github.com/parqflow/parqflow/store/internal/operation"
	"github.com/parqflow/parqflow/store/internal/rejected"
	"github.com/parqflow/parqflow/store/internal/space"
)

const (
	attempts = 5
	// concurrentCommits bounds the memory and file handles of commits to different datasets.
	concurrentCommits = 8
	probeBytes        = 64 << 10
)

// Config is what commits work with.
type Config struct {
	FS       disk.FS
	Roots    *paths.Roots
	Catalog  *catalog.Catalog
	Counter  *order.Counter
	History  *history.Logs
	Rejected *rejected.Log
	Changes  *change.Logs
	// Reserve is the room on the disk that changes may use, and new rows may not.
	Reserve *space.Reserve
	// OnGrowth, where it is set, is told of a dataset that has a retention and has gained a file.
	OnGrowth func(*paths.Dataset)
	// Need says which history may still be asked for.
	Need func() history.Need
	// MaxFiles bounds the files that one operation touches.
	MaxFiles int
	// OnCommit, where it is set, is told how long each commit took.
	OnCommit func(time.Duration)
	// Go runs work that nobody need wait for, and that the store's Close does wait for.
	Go func(func())
}

// Committer runs commits. It is safe for concurrent use.
type Committer struct {
	Config
	Sweeper Sweeper
	slots   chan struct{}
	// copying is set in a committer that writes the hidden copy of a dataset.
	copying *copyOf
}

// New returns a committer.
func New(config Config) *Committer {
	return &Committer{
		Config: config, slots: make(chan struct{}, concurrentCommits),
		Sweeper: Sweeper{fsys: config.FS, roots: config.Roots, started: time.Now()},
	}
}

// Run applies the operations of one dataset in as few commits as they allow, and returns the bytes written.
// Each gets its own result or error. One that fails holds up no other: the history keeps its place.
func (c *Committer) Run(dataset *paths.Dataset, ops []*operation.Operation) (written int64) {
	for rest := ops; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[0].SharesCommit(rest[n]) {
			n++
		}
		written += c.commitApart(dataset, rest[:n])
		rest = rest[n:]
	}
	for _, op := range ops {
		// To a caller who waits, this is a mistyped name. A stream waits for someone to clear the way.
		if !op.Paced && catalog.IsBlocked(op.Err) {
			op.Err = schema.Errorf(schema.ErrUnusable, "%w", op.Err)
		}
	}
	return written
}

// commitApart commits operations together. If that fails, it finds out whose failure it is, so that the others go through.
func (c *Committer) commitApart(dataset *paths.Dataset, ops []*operation.Operation) int64 {
	written, err := c.commit(dataset, ops)
	if err == nil {
		return written
	}
	if (operation.IsPermanent(err) || errors.Is(err, errDeleteBetween)) && len(ops) > 1 {
		return c.commitApart(dataset, ops[:len(ops)/2]) + c.commitApart(dataset, ops[len(ops)/2:])
	}
	failed := ops
	if failure, ok := errors.AsType[*operation.FileError](err); ok && len(failure.Ops) > 0 {
		failed = failure.Ops
	}
	hasFailed := make(map[*operation.Operation]bool, len(failed))
	for _, op := range failed {
		op.Err, hasFailed[op] = err, true
	}
	others := slices.DeleteFunc(slices.Clone(ops), func(op *operation.Operation) bool { return hasFailed[op] })
	if len(others) > 0 {
		written += c.commitApart(dataset, others)
	}
	return written
}

// commit returns the bytes that it published. Operations that fail alone get their own error.
func (c *Committer) commit(dataset *paths.Dataset, ops []*operation.Operation) (written int64, err error) {
	if !slices.ContainsFunc(ops, (*operation.Operation).HasWork) {
		for _, op := range ops {
			op.Reset()
		}
		return 0, nil
	}
	ctx := context.Background()
	if len(ops) == 1 {
		ctx = ops[0].Ctx
	}
	lock, unlock, err := c.lock(ctx, dataset)
	if err != nil {
		return 0, explain(dataset, err)
	}
	defer unlock()
	changes, err := c.finishChange(ctx, dataset)
	if err == nil && deleteLiesBetween(changes, ops) {
		return 0, errDeleteBetween
	}
	if err == nil && c.copying == nil && slices.ContainsFunc(ops, addsData) {
		err = c.Reserve.Check(dataset.Root)
	}
	if err != nil {
		return 0, explain(dataset, err)
	}
	c.slots <- struct{}{}
	defer func() { <-c.slots }()
	c.Sweeper.Sweep(filepath.Dir(lock), lock)
	start, streams := time.Now(), ops[0].Streams
	for attempt := 1; ; attempt++ {
		t := c.newTransaction(ctx, dataset, lock, ops)
		t.changes, t.lastChange, t.sweeps = changes, changes.Last(), true
		written, err = t.run(attempt > 1 || streams)
		if err != nil && t.hasEffects {
			for _, op := range ops {
				op.Receipt.Repeat = true
			}
		}
		changed := errors.Is(err, catalog.ErrChanged) || errors.Is(err, history.ErrChanged)
		// Retention may have removed a folder that it had emptied.
		changed = changed || errors.Is(err, fs.ErrNotExist)
		if errors.Is(err, schema.ErrRestart) || changed && !streams && written == 0 && attempt < attempts {
			continue
		}
		if written > 0 && c.OnCommit != nil {
			c.OnCommit(time.Since(start))
		}
		return written, explain(dataset, err)
	}
}

// addsData is false for the work that is a step towards freeing room.
func addsData(op *operation.Operation) bool {
	return op.Kind != operation.Repair && op.Summarizes == nil
}

func (c *Committer) lock(ctx context.Context, dataset *paths.Dataset) (lock string, unlock func(), err error) {
	lock, err = c.Roots.Guard(dataset.Lock(), true)
	if err == nil {
		unlock, err = disk.Lock(ctx, c.FS, lock)
	}
	return lock, unlock, err
}

// explain puts the dataset's name before an error, unless it names a file already.
func explain(dataset *paths.Dataset, err error) error {
	_, ofFile := errors.AsType[*operation.FileError](err)
	switch {
	case err == nil, errors.Is(err, catalog.ErrDamaged), ofFile && !disk.IsFull(err):
		return err
	case disk.IsFull(err):
		return fmt.Errorf("%s: the disk is full, and the stored rows are as they were; free some space (%w)", dataset.Name, err)
	}
	return fmt.Errorf("%s: %w", dataset.Name, err)
}

// Recovered reports whether what made a commit fail has passed, without changing the dataset.
func (c *Committer) Recovered(dataset *paths.Dataset, failure error) bool {
	path := filepath.Join(dataset.Root, "probe")
	if ofFile, ok := errors.AsType[*operation.FileError](failure); ok {
		path = ofFile.Path
		if _, err := c.Catalog.Summarize(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false
		}
	}
	if _, err := c.FS.Stat(filepath.Dir(path)); errors.Is(err, fs.ErrNotExist) {
		path = filepath.Join(dataset.Root, "probe")
	}
	_, unlock, err := c.lock(context.Background(), dataset)
	if err != nil {
		return false
	}
	defer unlock()
	pending, err := disk.Create(c.FS, path)
	if err != nil {
		return false
	}
	defer pending.Discard()
	_, err = pending.Write(make([]byte, probeBytes))
	return err == nil && c.Reserve.Check(dataset.Root) == nil
}
