package commit

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/store/internal/catalog"
)

// remove durably deletes a file that is as its edit saw it, and the folders that this empties.
// With remember, the next file of its name takes over its history.
func (t *transaction) remove(e *edit, remember bool) error {
	unlock, err := t.lockFile(e.real)
	if err != nil {
		return err
	}
	err = t.verify(e)
	if err == nil && remember && t.need.Any() {
		err = t.Catalog.KeepOrder(e.real)
	}
	if err == nil {
		err = t.FS.Remove(e.real)
	}
	if err == nil {
		err = t.FS.SyncDir(filepath.Dir(e.real))
	}
	unlock()
	if err == nil {
		t.removeEmptyFolders(e.path)
	}
	return err
}

// removeEmptyFolders removes those above a file that is gone, up to the dataset's root.
// The file's lock may go too, since its writers take the dataset's lock first, and that is held.
func (t *transaction) removeEmptyFolders(path string) {
	dir := filepath.Dir(path)
	if dir == t.dataset.Root {
		return
	}
	// Each of these fails where something is still there.
	_ = t.FS.Remove(disk.LockOf(path))
	for ; dir != t.dataset.Root && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		_ = t.FS.Remove(filepath.Join(dir, disk.TempDir))
		if t.FS.Remove(dir) != nil {
			return
		}
	}
}

// afterRemovals keeps the manifest true of the files that are left.
func (t *transaction) afterRemovals(m catalog.Manifest) error {
	if !t.wasRemoved(m.First) && !t.wasRemoved(m.Widest) {
		return nil
	}
	files, err := t.Catalog.Members(t.dataset)
	if err != nil {
		return err
	}
	// The columns stay, also where no file has them any more.
	m.First, m.Widest = "", ""
	if len(files) > 0 {
		m.First, _ = paths.Within(t.dataset.Root, files[0])
		m.Widest, _ = paths.Within(t.dataset.Root, files[len(files)-1])
	}
	// The file that is now the first may have a column that a later one lacks.
	m.Widening = m.Widening || m.Narrowest < len(m.Fields) && len(files) > 0
	t.Manifest, t.before, t.saved, t.multiFile = m, m, nil, true
	_, err = t.publishMultiFile(nil)
	return err
}

// Expiry is a dataset under its lock, from which old files may be removed.
type Expiry struct {
	t *transaction
	// Manifest is the dataset.
	Manifest catalog.Manifest
}

// Expire calls work under a dataset's lock.
func (c *Committer) Expire(ctx context.Context, dataset *paths.Dataset, work func(*Expiry) error) error {
	ch := &changer{Committer: c, ctx: ctx, ChangeRequest: ChangeRequest{Dataset: dataset}}
	return explain(dataset, ch.locked(func() error {
		if err := ch.describe(); err != nil || !ch.multiFile {
			return err
		}
		log, err := c.ChangesOf(dataset)
		if err != nil {
			return err
		}
		ch.ID = log.Changes.Last()
		x := &Expiry{ch.transaction(), ch.before}
		defer x.t.close()
		err = work(x)
		return errors.Join(err, x.t.afterRemovals(x.Manifest))
	}))
}

// Remove deletes a file, unless it has changed since info was taken.
func (x *Expiry) Remove(path string, info fs.FileInfo) (err error) {
	e := &edit{path: path, info: info}
	e.real, err = x.t.Roots.Guard(path, false)
	if err != nil {
		return err
	}
	x.t.Catalog.ForgetEviction(e.real)
	return x.t.remove(e, false)
}

// Forget removes what an evicted file has left.
func (x *Expiry) Forget(path string) {
	x.t.Catalog.ForgetEviction(path)
	x.t.removeEmptyFolders(path)
}
