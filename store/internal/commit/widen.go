package commit

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/catalog"
	"github.com/parqflow/parqflow/store/internal/operation"
	"github.com/parqflow/parqflow/store/internal/table"
)

// This file keeps the files of a dataset readable as one: each column has one type in all of them,
// and the file that a glob lists first has no column that another lacks.

// beginMultiFile takes the dataset's columns and key from its manifest, or from its files.
func (t *transaction) beginMultiFile(distrust bool) error {
	if t.saved != nil {
		t.Manifest = *t.saved
		if t.Version > 0 && t.Widest != "" && t.wasRemoved(t.Widest) {
			// Columns go with the files that had them.
			t.Former = slices.Concat(t.Fields, slices.DeleteFunc(slices.Clone(t.Former), func(f schema.Field) bool { return columnar.IndexOf(t.Fields, f.Name) >= 0 }))
			t.Fields, t.First = nil, ""
		} else if t.Version > 0 && !distrust {
			return nil
		}
	}
	files, err := t.Catalog.Members(t.dataset)
	if err != nil {
		return err
	}
	for _, conflict := range t.Catalog.Inspect(t.dataset, &t.Manifest, files) {
		if !declares(t.ops[0].Options, conflict.Column) {
			return conflict.Err()
		}
		t.Fields[columnar.IndexOf(t.Fields, conflict.Column)].Declared = true
	}
	return nil
}

// wasRemoved reports whether somebody other than an upload has taken away a file below the dataset's root.
func (t *transaction) wasRemoved(name string) bool {
	path := filepath.Join(t.dataset.Root, name)
	_, err := t.FS.Stat(path)
	return errors.Is(err, fs.ErrNotExist) && !t.Catalog.WasEvicted(path)
}

// isFresh reports whether a file below the dataset's root has just been written. A backfill makes many files
// a second, and need not save the manifest to name each as the widest.
func (t *transaction) isFresh(name string) bool {
	info, err := t.FS.Stat(filepath.Join(t.dataset.Root, name))
	return err == nil && time.Since(info.ModTime()).Abs() < time.Minute
}

// publishMultiFile updates the columns of the other files before it publishes those with new rows. The manifest says so meanwhile,
// and after a crash the next commit carries on.
func (t *transaction) publishMultiFile(edits []*edit) (written int64, err error) {
	if len(edits) == 0 {
		// Writes that failed or changed nothing leave no key or column outdated.
		t.Manifest = t.before
		if !t.Widening && (t.saved != nil && t.saved.Version > 0 || len(t.Fields) == 0) {
			return 0, nil
		}
	}
	t.noteFolders(edits)
	if len(edits) > 0 && (len(t.Fields) > len(t.before.Fields) || t.Widest == "" || edits[len(edits)-1].stored == nil && !t.isFresh(t.Widest)) {
		t.Widest, _ = paths.Within(t.dataset.Root, edits[len(edits)-1].path)
	}
	outdated, err := t.outdatedFiles(edits)
	if err != nil {
		return 0, err
	}
	t.Widening = len(outdated) > 0 || len(edits) > 1 && !slices.Equal(t.before.Fields, t.Fields)
	if err := t.saveManifest(); err != nil {
		return 0, err
	}
	for group := range slices.Chunk(outdated, concurrentFiles) {
		if err := t.each(group, t.updateColumns); err != nil {
			return 0, err
		}
		if _, err := t.publish(group); err != nil {
			return 0, err
		}
	}
	written, err = t.publish(edits)
	if err != nil {
		return written, err
	}
	// The rows are stored, so this must not fail their writes. If it fails, the next commit looks again.
	t.Widening = false
	_ = t.saveManifest()
	return written, nil
}

func (t *transaction) saveManifest() error {
	if t.saved != nil && t.saved.Version > 0 && t.Equal(t.saved) {
		return nil
	}
	t.saved = new(t.Manifest)
	return t.Catalog.WriteManifest(t.dataset, t.saved)
}

// outdatedFiles finds the files that must change along with edits, and checks that they can.
func (t *transaction) outdatedFiles(edits []*edit) (outdated []*edit, err error) {
	leads := t.mayLead(edits)
	rekeyed := !slices.Equal(t.Key, t.before.Key)
	if !t.Widening && !rekeyed && catalog.TypedAs(t.before.Fields, t.Fields) && (!leads || t.Narrowest == len(t.Fields)) {
		return nil, nil
	}
	files, err := t.Catalog.Members(t.dataset)
	if err != nil {
		return nil, err
	}
	others := slices.DeleteFunc(files, func(path string) bool { return t.edits[path] != nil && t.edits[path].pending != nil })
	if lead := t.leadFile(edits, len(others)); lead != nil && !rekeyed {
		t.edits[lead.path] = lead
		t.First, _ = paths.Within(t.dataset.Root, lead.path)
		return []*edit{lead}, nil
	}
	need := len(t.Fields) // the columns of the first file
	t.Narrowest = need
	for i, path := range others {
		file, err := t.Catalog.Summarize(path)
		if err != nil {
			return nil, err
		}
		if err := t.before.Covers(&file.Header); err != nil {
			return nil, err
		}
		width := widthOf(file.Fields, t.Fields)
		if i == 0 && (len(edits) == 0 || path < edits[0].path) {
			need = width
			t.First, _ = paths.Within(t.dataset.Root, path)
		}
		e := &edit{path: path, forced: true, width: max(width, need)}
		t.Narrowest = min(t.Narrowest, e.width)
		lacks := slices.ContainsFunc(t.Fields[:need], func(f schema.Field) bool { return columnar.IndexOf(file.Fields, f.Name) < 0 })
		if err := t.each([]*edit{e}, func(e *edit) error { return t.check(e, file, rekeyed) }); err != nil {
			return nil, err
		}
		if lacks || !catalog.TypedAs(file.Fields, t.Fields) {
			t.edits["\x00"+path], outdated = e, append(outdated, e)
		}
	}
	return outdated, nil
}

// leadFile returns an empty file to put ahead of all others, where a new column in the first file would otherwise
// have to be written into very many. It has only the columns that they all have. Without the need it returns nil.
func (t *transaction) leadFile(edits []*edit, others int) *edit {
	const manyFiles = 100
	if others < manyFiles || len(edits) == 0 || t.Widening || t.Narrowest == 0 || !catalog.TypedAs(t.before.Fields, t.Fields) {
		return nil
	}
	first, _ := paths.Within(t.dataset.Root, edits[0].path)
	folder, rest, _ := strings.Cut(filepath.ToSlash(first), "/")
	name, _, _ := strings.Cut(folder, "=")
	earliest := map[string]string{"date": "0001-01-01", "month": "0001-01"}[strings.TrimSuffix(name, "_part")]
	path := filepath.Join(t.dataset.Root, name+"="+earliest, rest)
	keyFits := !slices.ContainsFunc(t.Key, func(name string) bool { return columnar.IndexOf(t.Fields[:t.Narrowest], name) < 0 })
	if _, err := t.FS.Stat(path); err == nil || earliest == "" || path >= edits[0].path || !keyFits {
		return nil
	}
	return &edit{path: path, forced: true, width: t.Narrowest, leads: true}
}

// mayLead reports whether one of edits might be the file that a glob lists first.
func (t *transaction) mayLead(edits []*edit) bool {
	if len(edits) == 0 {
		return false
	}
	if first, _ := paths.Within(t.dataset.Root, edits[0].path); t.First == "" || first <= t.First {
		t.First = first
		return true
	}
	if _, err := t.FS.Stat(filepath.Join(t.dataset.Root, t.First)); err != nil && t.Narrowest < len(t.Fields) {
		t.First, _ = paths.Within(t.dataset.Root, edits[0].path)
		return true
	}
	return false
}

// widthOf is how many of the dataset's first columns it takes to have all of a file's.
func widthOf(own, dataset []schema.Field) (width int) {
	for i, field := range own {
		if i >= len(dataset) || dataset[i].Name != field.Name {
			i = columnar.IndexOf(dataset, field.Name)
		}
		width = max(width, i+1)
	}
	return width
}

// check tries on a file what could fail after others were published: a type that was declared or that
// statistics do not vouch for, and a new key. The file takes that key when it next takes rows.
func (t *transaction) check(e *edit, file *catalog.Summary, rekeyed bool) error {
	var key []string
	if rekeyed && (len(file.Key) == 0 || slices.ContainsFunc(file.Key, func(name string) bool { return !slices.Contains(t.Key, name) })) {
		key = t.Key
	}
	fields := slices.DeleteFunc(slices.Clone(t.Fields), func(f schema.Field) bool {
		at := columnar.IndexOf(file.Fields, f.Name)
		return !slices.Contains(key, f.Name) && (at < 0 || columnar.SameType(file.Fields[at], f) || !f.Declared && file.Notes.Written > 0)
	})
	if len(fields) == 0 {
		return nil
	}
	defer e.release()
	if err := t.open(e); err != nil || e.stored == nil {
		return err
	}
	scratch := table.Scratch{Create: t.scratch.Create}
	defer scratch.Close()
	trial := table.NewDraft(key, operation.Defaults.Tuning(table.QuickCodec, false), &scratch)
	trial.SetFields(fields)
	return t.adopt(e, trial, key)
}

func (t *transaction) updateColumns(e *edit) error {
	if err := t.open(e); err != nil {
		return err
	}
	key := t.Key
	if e.stored != nil {
		key = e.stored.Key
	} else if !e.leads {
		return catalog.ErrChanged
	}
	if err := t.start(e, key, t.Fields[:e.width], &operation.Defaults); err != nil {
		return err
	}
	return t.write(e)
}
