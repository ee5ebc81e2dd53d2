package store

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/schema"
)

const (
	lockSuffix = ".lock"
	lockPoll   = time.Millisecond
	// lockPatience outlasts the largest write of another process, and keeps a hung one from hanging us.
	lockPatience = 5 * time.Minute
)

// Lock keeps every writer, in any process, from publishing a file until unlock is called.
func (s *Store) Lock(ctx context.Context, name string) (unlock func(), err error) {
	path, err := s.Resolve(name)
	if err != nil {
		return nil, err
	}
	lock, err := s.guard(lockOf(path), true)
	if err != nil {
		return nil, err
	}
	return lockFile(ctx, s.config.FS, lock)
}

func lockOf(path string) string {
	return filepath.Join(filepath.Dir(path), disk.TempDir, filepath.Base(path)+lockSuffix)
}

// lockFile opens the file anew, which is what makes it exclude goroutines as well as processes.
// Lock files are never removed: a waiter could then lock a file that nobody else sees.
func lockFile(ctx context.Context, fsys disk.FS, path string) (unlock func(), err error) {
	if _, err := disk.MakeTempDir(fsys, filepath.Dir(filepath.Dir(path))); err != nil {
		return nil, err
	}
	file := flock.New(path, flock.SetPermissions(0o666))
	locked, err := file.TryLock()
	if !locked && err == nil {
		patient, cancel := context.WithTimeout(ctx, lockPatience)
		defer cancel()
		_, err = file.TryLockContext(patient, lockPoll)
	}
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return nil, schema.Errorf(ErrBusy, "another process has held %s for %v", path, lockPatience)
	}
	if err != nil {
		return nil, fmt.Errorf("locking: %w", err)
	}
	return func() { _ = file.Unlock() }, nil
}
