package commit

import (
	"path/filepath"
	"sync"
	"time"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/store/paths"
)

// sweepGap is how often commits look through a hidden folder, and how long an unfinished file must have lain still
// if it is newer than the sweeper: a program that takes no lock may be writing it.
const sweepGap = time.Minute

// Sweeper removes the unfinished files that crashes leave in hidden folders.
type Sweeper struct {
	fsys    disk.FS
	roots   *paths.Roots
	started time.Time

	mu sync.Mutex
	// swept has the folders that were looked through since sweptSince.
	swept      map[string]bool
	sweptSince time.Time
}

// Sweep removes the unfinished files in a hidden folder whose dataset nobody else is writing.
// The caller may hold a dataset's lock, and then has made no file in the folder itself.
func (s *Sweeper) Sweep(dir, heldLock string) {
	if !s.isDue(dir) && heldLock != "" {
		return
	}
	entries, _ := s.fsys.ReadDir(dir)
	for _, entry := range entries {
		base, unfinished := disk.TargetOf(entry.Name())
		if !unfinished {
			continue
		}
		path, root, err := s.roots.Locate(filepath.Join(filepath.Dir(dir), base))
		info, statErr := entry.Info()
		if err != nil || statErr != nil {
			continue
		}
		dataset := s.roots.DatasetOf(root, path)
		if disk.IsLocked(changeLock(dataset)) {
			continue // a delete or an alteration stages its files without the dataset's lock
		}
		lock, _ := paths.Follow(dataset.Lock())
		still := info.ModTime().Before(s.started) || time.Since(info.ModTime()) > sweepGap
		if lock == heldLock || still && !disk.IsLocked(lock) {
			_ = s.fsys.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

func (s *Sweeper) isDue(dir string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.swept == nil || time.Since(s.sweptSince) > sweepGap {
		s.swept, s.sweptSince = map[string]bool{}, time.Now()
	}
	due := !s.swept[dir]
	s.swept[dir] = true
	return due
}
