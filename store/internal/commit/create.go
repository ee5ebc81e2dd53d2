package commit

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/catalog"
	"github.com/parqflow/parqflow/store/internal/operation"
	"github.com/parqflow/parqflow/store/internal/table"
)

// create splits the drafts of a create operation into files under names that are free, and writes them.
func (t *transaction) create(op *operation.Operation, edits []*edit) (files []*edit, err error) {
	for _, e := range edits {
		delete(t.edits, e.path)
		t.series = append(t.series, e)
	}
	for _, e := range edits {
		if e.draft == nil {
			continue
		}
		drafts := []*table.Draft{e.draft}
		if op.Options.SplitRows > 0 {
			if parts := e.draft.Rows() / int64(op.Options.SplitRows); parts+int64(len(files)) > int64(t.MaxFiles) {
				return nil, schema.Errorf(schema.ErrTooLarge, "splitRows=%d would make more than %d files", op.Options.SplitRows, t.MaxFiles)
			}
			drafts, err = e.draft.Split(op.Options.SplitRows)
			if err != nil {
				return nil, err
			}
		}
		number := 0
		for _, draft := range drafts {
			file := &edit{portions: e.portions, notes: e.notes, draft: draft, forced: true}
			file.path, number, err = t.freeName(e.path, number, op.Options.SplitRows > 0)
			if err != nil {
				return nil, err
			}
			file.real, err = t.Roots.Guard(file.path, false)
			if err != nil {
				return nil, err
			}
			file.notes.Lineage.ID = catalog.NewLineageID()
			t.edits[file.path], files = file, append(files, file)
			op.Result.Files = append(op.Result.Files, t.Roots.Name(file.path))
		}
	}
	slices.SortFunc(files, func(a, b *edit) int { return strings.Compare(a.path, b.path) })
	return files, t.each(files, t.write)
}

// seriesPath is the name under which the history knows all the files that an edit may create.
func seriesPath(e *edit) string { return paths.Numbered(e.path, 0) + ".series" }

// recordCreated saves the proof by which a replay skips the rows that are now published.
// They are stored, so a failure does not fail their write.
func (t *transaction) recordCreated() {
	for _, e := range t.series {
		path, err := t.Roots.Guard(seriesPath(e), false)
		if err != nil || e.history == nil || !e.history.Recorded() {
			continue
		}
		if unlock, err := t.lockFile(path); err == nil {
			_ = e.history.Save(t.need)
			unlock()
		}
	}
}

// freeName returns a name that no file has, with a number from the given one on, and the number after it.
// Part 0 goes without its number unless the name asks for one.
func (t *transaction) freeName(path string, from int, split bool) (name string, next int, err error) {
	nameOf := func(number int) string {
		if number == 0 && !split && !strings.Contains(path, paths.PartMark) {
			return path
		}
		return paths.Numbered(path, number)
	}
	taken := func(number int) bool {
		_, statErr := t.FS.Stat(nameOf(number))
		if statErr != nil && !errors.Is(statErr, fs.ErrNotExist) {
			err = statErr
		}
		return statErr == nil || t.edits[nameOf(number)] != nil || t.Catalog.WasEvicted(nameOf(number))
	}
	// Doubling and then halving the step finds the end of a long series in a few looks.
	low, high := from-1, from
	for step := 1; taken(high); step *= 2 {
		low, high = high, high+step
	}
	for high-low > 1 {
		if middle := (low + high) / 2; taken(middle) {
			low = middle
		} else {
			high = middle
		}
	}
	return nameOf(high), high + 1, err
}
