package store

import (
	"context"

	"github.com/parqflow/parqflow/internal/disk"
)

// lockFile keeps every writer, in any process, from publishing a file until unlock is called.
func (s *Store) lockFile(ctx context.Context, name string) (unlock func(), err error) {
	path, err := s.Resolve(name)
	if err != nil {
		return nil, err
	}
	lock, err := s.roots.Guard(disk.LockOf(path), true)
	if err != nil {
		return nil, err
	}
	return disk.Lock(ctx, s.fsys, lock)
}

// Evict durably deletes a file whose rows are kept elsewhere, if agree says so while no writer can change it.
// Rows that come later start a file that [Store.MergeFile] can lay over the evicted one.
func (s *Store) Evict(ctx context.Context, name string, agree func() (bool, error)) (evicted bool, err error) {
	path, err := s.Resolve(name)
	if err != nil {
		return false, err
	}
	unlock, err := s.lockFile(ctx, name)
	if err != nil {
		return false, err
	}
	defer unlock()
	if agreed, err := agree(); !agreed || err != nil {
		return false, err
	}
	err = s.catalog.Evict(path)
	return err == nil, err
}
