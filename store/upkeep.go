package store

import (
	"context"
	"io/fs"
	"path/filepath"
	"sync"
	"time"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/store/internal/operation"
)

const (
	waitingEvery = time.Second
	expiryEvery  = 10 * time.Minute
)

// Sweep clears what crashes left anywhere in the store's folder: it removes unfinished files, and completes
// widenings, deletes and alterations that were cut short. Writes do the same where they pass.
// From then until Close, the store also stores the writes that wait on disk, applies retention, removes state that has expired,
// and watches the disk: see [Store.Disk].
func (s *Store) Sweep(ctx context.Context) {
	root := s.roots.Real()[0]
	for _, allowed := range s.roots.Real()[1:] {
		_ = s.state.Mark(s.fsys, allowed) // it may be there only to be read
	}
	s.upkeep.start()
	s.upkeep.watchDisk()
	for _, name := range s.committer.Changes.Unfinished() {
		if dataset, _, err := s.finder.datasetNamed(s.catalog.PathOf(name)); err == nil {
			_ = s.apply(ctx, operation.Repair, dataset) // a failure shows in Health
		}
	}
	s.retention.scheduleAll(0)
	defer s.retention.scheduleAll(0)
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || !paths.IsHidden(entry.Name()) || path == root {
			return ctx.Err()
		}
		if entry.Name() == disk.TempDir {
			s.committer.Sweeper.Sweep(path, "")
			for _, dataset := range s.catalog.Outdated(path) {
				_ = s.apply(ctx, operation.Repair, dataset) // a failure shows in Health
			}
		}
		return filepath.SkipDir
	})
}

// upkeep is the store's work in the background. Each part starts when it is first needed, and runs until Close.
type upkeep struct {
	store   *Store
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	started, watchesDisk sync.Once
}

func newUpkeep(s *Store) *upkeep {
	ctx, cancel := context.WithCancel(context.Background())
	return &upkeep{store: s, ctx: ctx, cancel: cancel}
}

func (u *upkeep) start() { u.started.Do(func() { u.running.Go(u.run) }) }

func (u *upkeep) watchDisk() {
	u.watchesDisk.Do(func() { u.running.Go(func() { u.store.disk.run(u.ctx) }) })
}

// stop does not wait. Nothing starts after it.
func (u *upkeep) stop() {
	u.started.Do(func() {})
	u.watchesDisk.Do(func() {})
	u.cancel()
}

func (u *upkeep) run() {
	s, ctx := u.store, u.ctx
	for expired := time.Now(); ; {
		s.waiting.retry(ctx)
		s.retention.expireDue(ctx)
		if time.Since(expired) >= expiryEvery {
			expired = time.Now()
			s.retention.scheduleAll(0)
			s.catalog.ExpireTombstones()
			s.history.Sweep(s.historyNeed, u.lockForSweep)
		}
		select {
		case <-time.After(waitingEvery):
		case <-ctx.Done():
			return
		}
	}
}

// lockForSweep takes the lock of a file that a history names, unless its folder is gone.
func (u *upkeep) lockForSweep(name string) (unlock func(), err error) {
	s := u.store
	path := s.catalog.PathOf(name)
	if _, err := s.fsys.Stat(filepath.Dir(path)); err != nil {
		return func() {}, nil
	}
	return disk.Lock(u.ctx, s.fsys, disk.LockOf(path))
}
