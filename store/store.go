// Package store keeps rows in Parquet files. A write is deduplicated on a key, merged into its file
// and published by an atomic rename, so that a reader or a power cut meets the old file or the new one.
//
// Any number of goroutines and processes may write to the same files. A dataset equals its acknowledged
// operations applied in order, whichever of them reaches the file first.
//
// A program starts with [Open], and uses [Store.Write], [Store.Read], [Store.Delete], [Store.Alter], [Store.Describe],
// [Store.Rejected] and [Store.Retry], as the examples do. Package query has conditions and aggregates.
// What concerns receipts, snapshots, eviction and changes serves parqflow's own server and uploads, and may change.
package store

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/order"
	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/catalog"
	"github.com/parqflow/parqflow/store/internal/change"
	"github.com/parqflow/parqflow/store/internal/commit"
	"github.com/parqflow/parqflow/store/internal/history"
	"github.com/parqflow/parqflow/store/internal/operation"
	"github.com/parqflow/parqflow/store/internal/queue"
	"github.com/parqflow/parqflow/store/internal/rejected"
	"github.com/parqflow/parqflow/store/internal/state"
)

// Config says where a store keeps its files.
type Config struct {
	// Dir is the folder that relative names are under.
	Dir string
	// Allow names other folders that may be touched. Unconfined allows every path, as on a command line.
	Allow      []string
	Unconfined bool
	// StateDir holds the order of writes, the rejected rows and what is known of datasets. By default it is
	// that of the server whose data folder Dir lies in, or else .parqflow in Dir.
	StateDir string
	// OnlyData says that readers open Dir as a whole, so a new state folder goes beside it and not into it.
	OnlyData bool
	// MaxFiles bounds the files that one write touches. It defaults to 10,000.
	MaxFiles int
	// RejectedLimit is the disk, in bytes, for rejected rows. Past it the largest cause loses its oldest.
	// It defaults to a fifth of the disk, or to the last limit given for this state folder if that is more.
	RejectedLimit int64
	// OnCommit, where it is set, is told how long each commit took.
	OnCommit func(time.Duration)
	// Log, where it is set, is told of each delete, alteration and removal.
	Log *slog.Logger
	// FS defaults to the real file system.
	FS disk.FS
}

// defaultMaxFiles is the default of [Config.MaxFiles].
const defaultMaxFiles = 10_000

// Errors about the data match one of schema's errors, or ErrForbidden, and trying again cannot help.
// Every other error is about storage, and may pass.
var (
	// ErrForbidden is a name outside the store's folders, or inside one of its hidden ones.
	ErrForbidden = paths.ErrForbidden
	// ErrDamaged is a stored file that cannot be read. The store leaves it as it is.
	ErrDamaged = catalog.ErrDamaged
	// ErrBusy is a write that found no room to wait in, or a closed store.
	ErrBusy = queue.ErrBusy
	// ErrSetAside accompanies the failure of a write whose rows are all among the rejected rows already.
	ErrSetAside = operation.ErrSetAside
	// ErrDeferred accompanies the failure of a [Write.Deferrable] write that should now wait on disk.
	ErrDeferred = queue.ErrDeferred
)

// IsPermanent reports whether the same write would fail again.
func IsPermanent(err error) bool { return operation.IsPermanent(err) }

// Store writes and reads the Parquet files under some folders. It is safe for concurrent use.
type Store struct {
	fsys      disk.FS
	roots     *paths.Roots
	state     state.Folder
	counter   *order.Counter
	catalog   *catalog.Catalog
	history   *history.Logs
	rejected  *rejected.Log
	waiting   waitingWrites
	retention *expirer
	disk      *diskMonitor
	log       *slog.Logger
	committer *commit.Committer
	queue     *queue.Queue
	finder    finder
	upkeep    *upkeep
}

// Open returns a store. It changes nothing on disk until the first write.
func Open(config Config) (*Store, error) {
	roots, err := paths.NewRoots(config.Dir, config.Allow, config.Unconfined)
	if err != nil {
		return nil, err
	}
	fsys := cmp.Or(config.FS, disk.OS)
	folder := state.Find(fsys, roots.Real()[0], config.StateDir, config.OnlyData)
	s := &Store{
		fsys: fsys, roots: roots, state: folder, counter: order.NewCounter(fsys, folder.Dir),
		catalog: &catalog.Catalog{FS: fsys, Roots: roots, StateDir: folder.Dir, Home: folder.Home, KeepManifests: !config.Unconfined || folder.Served},
		history: &history.Logs{FS: fsys, Dir: filepath.Join(folder.Dir, "history")},
	}
	s.rejected = &rejected.Log{
		FS: fsys, Dir: filepath.Join(folder.Dir, "rejected"), Bounded: true, Limit: config.RejectedLimit, Logger: config.Log, Floor: s.replayFloor,
		TargetName: func(name string) string { return s.catalog.StateName(filepath.Clean(s.catalog.PathOf(name))) },
	}
	s.waiting.store, s.retention, s.log = s, newExpirer(s), cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	s.disk = newDiskMonitor(s)
	s.upkeep = newUpkeep(s)
	s.committer = commit.New(commit.Config{
		FS: fsys, Roots: roots, Catalog: s.catalog, Counter: s.counter, History: s.history, Rejected: s.rejected, Need: s.historyNeed,
		Changes: &change.Logs{FS: fsys, Dir: filepath.Join(folder.Dir, "changes")}, OnGrowth: s.retention.soon, Reserve: s.disk.reserve,
		MaxFiles: cmp.Or(config.MaxFiles, defaultMaxFiles), OnCommit: config.OnCommit, Go: func(work func()) { s.queue.Go(work) },
	})
	s.finder.catalog, s.finder.views.Catalog = s.catalog, s.catalog
	s.queue = queue.New(s.committer)
	return s, nil
}

// replayFloor returns the oldest position that the flows may replay, or zero for none.
func (s *Store) replayFloor() order.Position {
	floor, known := s.counter.Floor()
	if !known && s.state.HasInbox(s.fsys) {
		return order.Position{Count: 1} // only the server knows better
	}
	return floor
}

func (s *Store) historyNeed() history.Need {
	return history.Need{Floor: order.Earliest(s.replayFloor(), s.queue.Floor()), Retries: !s.rejected.IsEmpty() || len(s.waiting.causes()) > 0}
}

// Dir is the absolute path of the store's folder.
func (s *Store) Dir() string { return s.roots.Dir() }

// StateDir is the absolute path of the folder that holds the store's own files.
func (s *Store) StateDir() string { return s.state.Dir }

// Counter gives the positions in the store's order of writes. The flows share it.
func (s *Store) Counter() *order.Counter { return s.counter }

// Close publishes what is queued and waits for it. Writes that still fail report that to their callers.
func (s *Store) Close() error {
	s.upkeep.stop()
	s.queue.Close()
	s.upkeep.running.Wait()
	s.counter.Close()
	return nil
}

// Publish waits until each write that was submitted before it has had its commit. Those report their own errors.
func (s *Store) Publish(ctx context.Context) error {
	s.Flush()
	for _, dataset := range s.queue.Busy() {
		_ = s.apply(ctx, operation.Barrier, dataset)
	}
	return ctx.Err()
}

// Flush starts publishing the paced writes. It does not wait for them.
func (s *Store) Flush() { s.queue.Flush() }

// Health returns why writes are failing, or nil. It stays so until they can succeed.
func (s *Store) Health() error {
	const most = 5
	failures := s.queue.Failures()
	if len(failures) == 0 {
		failures = s.waiting.failures()
	}
	failures = append(failures, s.retention.failures()...)
	return errors.Join(failures[:min(len(failures), most)]...)
}

// Stats counts what a store has done since it was opened, and what is waiting.
type Stats = queue.Stats

// Stats returns the present figures.
func (s *Store) Stats() Stats { return s.queue.Stats() }

// Resolve returns the real path of a name, or [ErrForbidden] if that is outside the store's folders,
// by any link, or is hidden.
func (s *Store) Resolve(name string) (string, error) { return s.roots.Resolve(name) }

// Name returns a path with forward slashes, relative to the store's folder if it is inside.
func (s *Store) Name(path string) string { return s.roots.Name(path) }

// Writable says why no file can be written under a name, as far as that shows without trying.
func (s *Store) Writable(name string) error {
	path, err := s.Resolve(name)
	if err != nil {
		return err
	}
	info, err := s.fsys.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		err = catalog.ErrNotAFile
	}
	if catalog.IsBlocked(err) {
		return schema.Errorf(schema.ErrUnusable, "%s: %w", name, err)
	}
	return nil
}
