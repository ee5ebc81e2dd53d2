// Package store keeps rows in Parquet files. A write is deduplicated on a key, merged into its file
// and published by an atomic rename, so that a reader or a power cut meets the old file or the new one.
//
// Any number of goroutines and processes may write to the same files.
package store

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/parqflow/parqflow/internal/disk"
)

// Config says where a store keeps its files.
type Config struct {
	// Dir is the folder that relative names are under.
	Dir string
	// Allow names other folders that may be touched. Unconfined allows every path, as on a command line.
	Allow      []string
	Unconfined bool
	// StateDir holds the rejected rows and what is known of datasets. It defaults to .parqflow in Dir.
	StateDir string
	// MaxFiles bounds the files that one write touches. It defaults to [DefaultMaxFiles].
	MaxFiles int
	// OnCommit, where it is set, is told how long each commit took.
	OnCommit func(time.Duration)
	// FS defaults to the real file system.
	FS disk.FS
}

// DefaultMaxFiles is the default of [Config.MaxFiles].
const DefaultMaxFiles = 10_000

// concurrentCommits bounds the memory and file handles of commits to different datasets.
const concurrentCommits = 8

// Store writes and reads the Parquet files under some folders. It is safe for concurrent use.
type Store struct {
	config Config
	// roots are the allowed folders as they were named, and realRoots the same with links followed.
	roots, realRoots []string
	opened           time.Time

	versions  versionCache
	summaries summaryCache
	manifests sync.Map // by dataset
	rejected  rejectedLog
	slots     chan struct{}
	running   sync.WaitGroup

	mu      sync.Mutex
	room    *sync.Cond
	writers map[string]*writer
	targets map[targetKey]*target
	// swept has the hidden folders that were looked through lately.
	swept      map[string]bool
	sweptSince time.Time
	// queued is the memory of the writes in hand, committing the part of it that writers have taken,
	// and parked that of the writes that wait to be tried again.
	queued, committing, parked int
	stats                      Stats
	closed                     bool
}

// Open returns a store. It touches nothing on disk until the first write.
func Open(config Config) (*Store, error) {
	s := &Store{
		config: config, opened: time.Now(), slots: make(chan struct{}, concurrentCommits),
		writers: map[string]*writer{}, targets: map[targetKey]*target{},
	}
	s.room = sync.NewCond(&s.mu)
	for _, folder := range append([]string{config.Dir}, config.Allow...) {
		root, err := filepath.Abs(folder)
		if err != nil {
			return nil, err
		}
		followed, err := follow(root)
		if err != nil {
			return nil, err
		}
		s.roots, s.realRoots = append(s.roots, root), append(s.realRoots, followed)
	}
	s.config.Dir = s.roots[0]
	s.config.StateDir = cmp.Or(config.StateDir, filepath.Join(s.config.Dir, ".parqflow"))
	s.config.MaxFiles = cmp.Or(config.MaxFiles, DefaultMaxFiles)
	s.config.FS = cmp.Or(config.FS, disk.OS)
	s.rejected = rejectedLog{fsys: s.config.FS, dir: filepath.Join(s.config.StateDir, "rejected")}
	return s, nil
}

// Dir is the absolute path of the store's folder.
func (s *Store) Dir() string { return s.config.Dir }

// Close publishes what is queued and waits for it. Writes that still fail report that to their callers.
func (s *Store) Close() error {
	s.mu.Lock()
	s.closed = true
	s.hurryAll()
	s.room.Broadcast()
	s.mu.Unlock()
	s.running.Wait()
	return nil
}

// Flush starts publishing the paced writes. It does not wait for them.
func (s *Store) Flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hurryAll()
}

// Health returns why writes are failing, or nil.
func (s *Store) Health() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var failures []error
	for _, w := range s.writers {
		if w.failure != nil {
			failures = append(failures, w.failure)
		}
	}
	slices.SortFunc(failures, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
	return errors.Join(failures[:min(len(failures), 5)]...)
}

// Stats counts what a store has done since it was opened, and what is waiting.
type Stats struct {
	Inserted, Replaced, Unchanged, Skipped int64
	Commits, Failures, BytesWritten        int64
	LastCommit                             time.Time

	QueuedWrites, QueuedBytes int
	// Oldest is when the oldest unpublished rows arrived, or zero.
	Oldest time.Time
}

// Stats returns the present figures.
func (s *Store) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := s.stats
	stats.QueuedBytes = s.queued + s.parked
	for _, w := range s.writers {
		for _, jobs := range [][]*job{w.committing, w.queue} {
			if stats.QueuedWrites += len(jobs); len(jobs) > 0 && (stats.Oldest.IsZero() || jobs[0].Received.Before(stats.Oldest)) {
				stats.Oldest = jobs[0].Received
			}
		}
	}
	return stats
}
