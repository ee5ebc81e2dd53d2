package commit

import (
	"errors"
	"io/fs"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/rejection"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/catalog"
	"github.com/parqflow/parqflow/store/internal/change"
	"github.com/parqflow/parqflow/store/internal/operation"
	"github.com/parqflow/parqflow/store/internal/table"
)

// stagedFile is what a change makes of one version of a file.
type stagedFile struct {
	// edit has a pending version, unless the file stays, goes, or had no room.
	edit *edit
	// changes says that the file does not stay as it is, and goes that it is left with no row and is removed.
	changes, goes bool

	change.Removal
	change.Outcome
}

func (ch *changer) discard() {
	for _, staged := range ch.staged {
		staged.edit.close()
		staged.edit.pending, staged.edit.info = nil, nil
	}
}

// eachFile runs work on several files at once, and reports its progress.
func (ch *changer) eachFile(files []string, work func(path string) error) error {
	group, failed := errgroup.WithContext(ch.ctx)
	group.SetLimit(2 * concurrentFiles)
	var done atomic.Int64
	for _, path := range files {
		if failed.Err() != nil {
			break
		}
		group.Go(func() error {
			if err := work(path); err != nil {
				return &operation.FileError{Err: ch.nameFile(path, catalog.AsDamage(err)), Path: path}
			}
			if n := done.Add(1); ch.Progress != nil {
				ch.mu.Lock()
				defer ch.mu.Unlock()
				ch.Progress(int(n), len(files))
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ch.ctx.Err()
}

// stageAll works out every file whose present version it has not seen. Only the first call reports its progress.
func (ch *changer) stageAll() error {
	defer func() { ch.Progress = nil }()
	files, err := ch.candidates()
	if err != nil {
		return err
	}
	maps.DeleteFunc(ch.staged, func(path string, staged *stagedFile) bool {
		info, err := ch.FS.Stat(staged.edit.real)
		_, listed := slices.BinarySearch(files, path)
		stale := err != nil || !listed || !catalog.SameFile(info, staged.edit.info)
		if stale {
			staged.edit.close()
		}
		return stale
	})
	last := len(files) - 1
	unseen := slices.DeleteFunc(slices.Clone(files), func(path string) bool { return ch.staged[path] != nil })
	err = ch.eachFile(unseen, func(path string) error { return ch.stage(path, path == files[last], false) })
	if err == nil && ch.result().SetAside > maxLeftRows {
		err = schema.Errorf(schema.ErrTooLarge, "over %d rows would be set aside; use splitValue, or onInvalid=null", maxLeftRows)
	}
	return err
}

const maxLeftRows = 100_000

// stage applies the change to one file, and writes the result if there is room or it must.
// The last file is always written by an alteration, so that some footer has the dataset's settings.
func (ch *changer) stage(path string, isLast, must bool) error {
	t := ch.transaction()
	defer t.scratch.Close()
	e := &edit{path: path, forced: isLast && ch.Alter != nil || ch.copyOf != ""}
	staged, err := ch.apply(t, e)
	defer func() { e.release(); e.stored, e.draft = nil, nil }()
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	ch.mu.Lock()
	ch.staged[path] = staged
	writes := staged.changes && !staged.goes && (must || ch.room >= e.info.Size())
	if writes {
		ch.room -= e.info.Size()
	}
	ch.mu.Unlock()
	if !writes {
		return nil
	}
	t.Manifest, t.multiFile = ch.after, ch.multiFile
	err = t.write(e)
	if err == nil {
		e.next.Version, e.next.Tail = nil, nil // there may be thousands
	} else if e.pending != nil {
		e.pending.Discard()
		e.pending = nil
	}
	if disk.IsFull(err) && !must {
		return nil
	}
	return err
}

// apply opens a file, and leaves the edit with a draft that has the change.
func (ch *changer) apply(t *transaction, e *edit) (staged *stagedFile, err error) {
	if err := t.open(e); err != nil {
		return nil, err
	}
	if e.stored == nil {
		return nil, fs.ErrNotExist
	}
	staged = &stagedFile{edit: e}
	layout := &operation.Options{Compression: ch.options.Compression, PageEncoding: ch.options.PageEncoding}
	if err := t.start(e, e.stored.Key, e.stored.Fields, layout); err != nil {
		return nil, err
	}
	if ch.Delete != nil {
		staged.Removal, err = ch.selector.Apply(e.draft, e.stored.Key, &e.notes)
		if err == nil && ch.copyOf != "" {
			var byKey int64
			byKey, err = ch.Delete.ApplyKeys(e.draft, e.stored.Key, ch.copyOf)
			staged.Deleted += byKey
		}
		staged.changes = staged.Deleted > 0 || e.forced
		staged.goes = staged.changes && ch.multiFile && e.draft.Rows() == 0
		return staged, err
	}
	staged.Outcome, err = ch.Alter.Apply(e.draft)
	tuning := layout.Tuning(e.stored.Codec, e.stored.Plain)
	e.forced = e.forced || !slices.Equal(e.draft.Fields(), e.stored.Fields) || tuning.Codec != e.stored.Codec || tuning.Plain != e.stored.Plain
	staged.changes = e.forced || e.draft.Changed() && e.stored.Version != nil
	if rule := e.notes.Rule; rule != nil {
		e.notes.Rule = &catalog.UpsertRule{Merge: rule.Merge, Listed: change.Changes{ch.Change}.Names(rule.Listed)}
	}
	return staged, err
}

// sample returns the first stored values of a column that are not all null.
func (ch *changer) sample(column string) (*schema.Column, error) {
	files, err := ch.candidates()
	for _, path := range files {
		h, err := ch.Catalog.Open(path)
		if err != nil {
			return nil, err
		}
		values, err := firstValues(ch, path, h, column)
		_ = h.Close() // it was only read
		if values != nil || err != nil {
			return values, err
		}
	}
	return nil, err
}

func firstValues(ch *changer, path string, h *catalog.Handle, column string) (*schema.Column, error) {
	file, err := ch.Catalog.OpenTable(path, h)
	if err != nil {
		return nil, err
	}
	at := columnar.IndexOf(file.Fields, column)
	if at < 0 {
		return nil, nil
	}
	for batch, err := range file.Read(ch.ctx, table.Scan{Fields: file.Fields[at : at+1]}) {
		if err != nil {
			return nil, err
		}
		if !batch.Columns[0].AllNull() {
			return &batch.Columns[0], nil
		}
	}
	return nil, nil
}

// publishAll gives every file the logged change, the first ahead of the others, and then the manifest.
func (ch *changer) publishAll() error {
	files, err := ch.candidates()
	if err != nil {
		return err
	}
	publish := func(path string) error { return ch.publishOne(path, path == files[len(files)-1]) }
	if len(files) > 0 && ch.staged[files[0]] != nil && ch.staged[files[0]].lacksRoom() {
		ch.discard() // the others have taken its room
	}
	if err := ch.eachFile(files[:min(1, len(files))], publish); err != nil {
		return err
	}
	// What is staged goes first, which makes room for the rest.
	rest := slices.Clone(files[min(1, len(files)):])
	ready := slices.DeleteFunc(slices.Clone(rest), func(path string) bool { return ch.staged[path] == nil || ch.staged[path].lacksRoom() })
	rest = slices.DeleteFunc(rest, func(path string) bool { return ch.staged[path] != nil && !ch.staged[path].lacksRoom() })
	if err := ch.eachFile(ready, publish); err != nil {
		return err
	}
	for _, path := range rest {
		if err := ch.eachFile([]string{path}, publish); err != nil {
			return err
		}
	}
	return ch.saveManifest()
}

func (s *stagedFile) lacksRoom() bool { return s.changes && !s.goes && s.edit.pending == nil }

func (ch *changer) publishOne(path string, isLast bool) error {
	ch.mu.Lock()
	staged := ch.staged[path]
	ch.mu.Unlock()
	for attempt := 1; ; attempt++ {
		if staged == nil || staged.lacksRoom() {
			if ch.hasChange(path) {
				return nil
			}
			if err := ch.stage(path, isLast, true); err != nil {
				return err
			}
			ch.mu.Lock()
			staged = ch.staged[path]
			ch.mu.Unlock()
		}
		err := ch.publishStaged(staged)
		if !errors.Is(err, catalog.ErrChanged) || attempt == attempts {
			return err
		}
		staged.edit.close()
		ch.mu.Lock()
		delete(ch.staged, path)
		ch.mu.Unlock()
		staged = nil
	}
}

func (ch *changer) publishStaged(staged *stagedFile) error {
	if staged == nil || !staged.changes {
		return nil
	}
	t := ch.transaction()
	if staged.goes {
		return t.remove(staged.edit, true)
	}
	if err := ch.setAside(t, staged.Left); err != nil {
		return err
	}
	return t.publishFile(staged.edit)
}

// setAside keeps the rows that an alteration leaves out. They come after it, so a retry finds their columns as they are.
func (ch *changer) setAside(t *transaction, rows []*schema.Batch) error {
	if len(rows) == 0 {
		return nil
	}
	op := &operation.Operation{Path: ch.Dataset.Plain(), Options: &operation.Defaults, Received: time.Now()}
	op.Receipt.Place(ch.Position)
	op.Receipt.Run, op.Receipt.Repeat = ch.Counter.Next(), true
	t.rejectAll(op, rows, rejection.Altered+" with types="+ch.Alter.Options["types"])
	return ch.Rejected.Save(ch.ctx, t.rejects.entries())
}

// saveManifest brings the manifest up to the change, once all files have it.
func (ch *changer) saveManifest() error {
	if !ch.multiFile {
		return nil
	}
	t := ch.transaction()
	defer t.close()
	m := ch.after
	if ch.Alter != nil {
		files, err := ch.Catalog.Members(ch.Dataset)
		if err != nil {
			return err
		}
		if ch.Alter.Rebuilds && len(files) > 0 {
			m.Folders, m.OthersUntil, m.OthersFrom = ch.Dataset.HiveNames(files[0]), 0, 0
		}
		m.Version = max(m.Version, 1)
		ch.Catalog.Inspect(ch.Dataset, &m, files)
		return ch.Catalog.WriteManifest(ch.Dataset, &m)
	}
	return t.afterRemovals(m)
}
