package store

import (
	"context"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/parqflow/parqflow/internal/disk"
)

// Sweep clears what crashes left anywhere in the store's folder: it removes unfinished files, and completes
// widenings that were cut short. Writes do the same where they pass.
func (s *Store) Sweep(ctx context.Context) {
	_ = filepath.WalkDir(s.realRoots[0], func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || !isHidden(entry.Name()) || path == s.realRoots[0] {
			return ctx.Err()
		}
		if entry.Name() == disk.TempDir {
			s.clearStale(path, "")
			s.settleAll(ctx, path)
		}
		return filepath.SkipDir
	})
}

// sweepGap is how often writes look through a hidden folder, and how long an unfinished file must have lain still
// if it is newer than the store: a program that takes no lock may be writing it.
const sweepGap = time.Minute

// clearStale removes the unfinished files in a hidden folder whose dataset nobody else is writing.
// The caller may hold a dataset's lock, and then has made no file in the folder itself.
func (s *Store) clearStale(dir, heldLock string) {
	if !s.dueForSweep(dir) && heldLock != "" {
		return
	}
	entries, _ := s.config.FS.ReadDir(dir)
	for _, entry := range entries {
		base, unfinished := disk.TargetOf(entry.Name())
		if !unfinished {
			continue
		}
		path, root, err := s.locate(filepath.Join(filepath.Dir(dir), base))
		info, statErr := entry.Info()
		if err != nil || statErr != nil {
			continue
		}
		lock, _ := follow(s.placeOf(root, path).own(lockSuffix))
		still := info.ModTime().Before(s.opened) || time.Since(info.ModTime()) > sweepGap
		if lock == heldLock || still && isFree(lock) {
			_ = s.config.FS.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

func (s *Store) dueForSweep(dir string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.sweptSince) > sweepGap {
		s.swept, s.sweptSince = map[string]bool{}, time.Now()
	}
	due := !s.swept[dir]
	s.swept[dir] = true
	return due
}

func isFree(lock string) bool {
	file := flock.New(lock, flock.SetPermissions(0o666))
	defer file.Close()
	locked, err := file.TryLock()
	return locked || err != nil
}

// settleAll sends an empty write to each dataset in a hidden folder that is part-way through a widening.
func (s *Store) settleAll(ctx context.Context, dir string) {
	entries, _ := s.config.FS.ReadDir(dir)
	for _, entry := range entries {
		base, isDataset := strings.CutSuffix(entry.Name(), manifestSuffix)
		if !isDataset {
			continue
		}
		p := &place{root: filepath.Dir(dir), parts: split(strings.NewReplacer("%2F", "/", "%2A", "*").Replace(base))}
		p.name = s.Name(p.plain())
		if m, _ := s.readManifest(p); m != nil && m.Unsettled {
			s.await(ctx, &target{place: p, spread: true})
		}
	}
}
