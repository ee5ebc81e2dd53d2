package store

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/parqflow/parqflow/store/internal/catalog"
	"github.com/parqflow/parqflow/store/internal/rejected"
)

// waitingBatch is how many waiting writes are tried together, once the first has gone through.
const waitingBatch = 2000

// waitingWrites are acknowledged writes whose file is damaged or blocked. They wait on disk, in a log for each
// cause, so that they hold neither memory nor the inbox, and are stored in their old places once they can be.
type waitingWrites struct {
	store *Store

	mu   sync.Mutex
	logs map[string]*rejected.Log
	// failed has why each log's last try failed.
	failed map[string]error
}

func (w *waitingWrites) dir() string { return filepath.Join(w.store.state.Dir, "waiting") }

func (w *waitingWrites) logFor(cause string) *rejected.Log { return w.log(catalog.ShortHash(cause)) }

func (w *waitingWrites) log(name string) *rejected.Log {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.logs == nil {
		w.logs, w.failed = map[string]*rejected.Log{}, map[string]error{}
	}
	if w.logs[name] == nil {
		w.logs[name] = &rejected.Log{FS: w.store.fsys, Dir: filepath.Join(w.dir(), name)}
	}
	return w.logs[name]
}

// causes names the logs that have writes.
func (w *waitingWrites) causes() (names []string) {
	entries, _ := w.store.fsys.ReadDir(w.dir())
	for _, entry := range entries {
		if entry.IsDir() && !w.log(entry.Name()).IsEmpty() {
			names = append(names, entry.Name())
		}
	}
	return names
}

func (w *waitingWrites) failures() (failures []error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(w.failed)) {
		failures = append(failures, w.failed[name])
	}
	return failures
}

func (w *waitingWrites) retry(ctx context.Context) {
	for _, name := range w.causes() {
		err := w.drain(ctx, w.log(name))
		w.mu.Lock()
		delete(w.failed, name)
		if err != nil {
			w.failed[name] = fmt.Errorf("%w (its rows wait on disk)", err)
		}
		w.mu.Unlock()
	}
}

// drain stores a log's writes, oldest first, until one still cannot be.
func (w *waitingWrites) drain(ctx context.Context, log *rejected.Log) (err error) {
	done := map[string]bool{}
	var batch []Rejection
	for r, readErr := range log.All() {
		batch = append(batch, r)
		err = readErr
		if err == nil && (len(done) == 0 || len(batch) == waitingBatch) {
			err, batch = w.write(ctx, batch, done), nil
		}
		if err != nil {
			break
		}
	}
	if err == nil {
		err = w.write(ctx, batch, done)
	}
	if _, removeErr := log.Remove(rejected.Removal{Done: done}); err == nil {
		err = removeErr
	}
	return err
}

// write adds to done the writes that are stored, or that have turned out to be unusable and are now rejected.
func (w *waitingWrites) write(ctx context.Context, batch []Rejection, done map[string]bool) (failure error) {
	s := w.store
	errs := make([]error, len(batch))
	var writing sync.WaitGroup
	for i := range batch {
		writing.Add(1)
		s.writeAgain(ctx, &batch[i], nil, func(_ Result, err error) {
			errs[i] = err
			writing.Done()
		})
	}
	writing.Wait()
	for i, r := range batch {
		err := errs[i]
		if isSetAside(err) {
			err = nil
		} else if IsPermanent(err) {
			aside := RejectedMessage{Rejection: r, Receipt: *r.Waiting}
			aside.Reason, aside.Waiting, aside.Receipt.Repeat = err.Error(), nil, true
			err = s.SetMessagesAside(aside)
		}
		if err != nil {
			failure = err
		} else {
			done[r.ID] = true
		}
	}
	return failure
}
