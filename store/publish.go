package store

import (
	"errors"
	"io/fs"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// publish renames sealed files into place, the first alone and ahead of the others.
// Readers take a glob's types from its first file, so that one must be widened first.
func (c *commit) publish(edits []*edit) (written int64, err error) {
	if len(edits) > 1 {
		// A file that changed should stop the commit while it can still be run again.
		for _, e := range edits {
			if err := c.verify(e); err != nil {
				return 0, err
			}
		}
	}
	var total atomic.Int64
	var group errgroup.Group
	group.SetLimit(2 * concurrentFiles)
	for i, e := range edits {
		one := func() error {
			err := c.rename(e)
			if !errors.Is(err, errChanged) {
				total.Add(e.next.size)
			}
			return err
		}
		if i > 0 {
			group.Go(one)
		} else if err := one(); err != nil {
			return total.Load(), err
		}
	}
	err = group.Wait()
	return total.Load(), err
}

func (c *commit) verify(e *edit) error {
	now, err := c.s.config.FS.Stat(e.real)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if !sameFile(e.info, now) {
		return errChanged
	}
	return nil
}

// rename publishes one file under its own lock, which is also taken by writers that know it as part of another dataset.
func (c *commit) rename(e *edit) error {
	if lock := lockOf(e.real); lock != c.lock {
		unlock, err := lockFile(c.ctx, c.s.config.FS, lock)
		if err != nil {
			return err
		}
		defer unlock()
	}
	if err := c.verify(e); err != nil {
		return err
	}
	if runtime.GOOS == "windows" {
		e.release() // an open file cannot be replaced
	}
	if err := e.pending.Publish(); errors.Is(err, fs.ErrNotExist) {
		return errChanged // something emptied the hidden folder
	} else if err != nil {
		return err
	}
	if e.next.version != nil {
		c.s.versions.put(e.real, e.next)
	}
	// Freeing the old file's blocks takes milliseconds, and happens when its last handle closes. Nobody need wait for that.
	if old := e.handle; old != nil {
		e.handle = nil
		c.s.running.Go(func() { _ = old.Close() })
	}
	return nil
}
