package store

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/table"
)

// create splits the drafts of a [Create] into files under names that are free, and writes them.
func (c *commit) create(j *job, edits []*edit) (files []*edit, err error) {
	for _, e := range edits {
		if e.draft == nil {
			continue
		}
		drafts := []*table.Draft{e.draft}
		if j.Options.SplitRows > 0 {
			if parts := e.draft.Rows() / int64(j.Options.SplitRows); parts+int64(len(files)) > int64(c.s.config.MaxFiles) {
				return nil, schema.Errorf(schema.ErrTooLarge, "splitRows=%d would make more than %d files", j.Options.SplitRows, c.s.config.MaxFiles)
			}
			if drafts, err = e.draft.Split(j.Options.SplitRows); err != nil {
				return nil, err
			}
		}
		delete(c.edits, e.path)
		number := 0
		for _, draft := range drafts {
			file := &edit{shares: e.shares, notes: e.notes, draft: draft, forced: true}
			if file.path, number, err = c.freeName(e.path, number, j.Options.SplitRows > 0); err != nil {
				return nil, err
			}
			if file.real, err = c.s.guard(file.path, false); err != nil {
				return nil, err
			}
			file.notes.Lineage.ID = newLineageID()
			c.edits[file.path], files = file, append(files, file)
			j.result.Files = append(j.result.Files, c.s.Name(file.path))
		}
	}
	slices.SortFunc(files, func(a, b *edit) int { return strings.Compare(a.path, b.path) })
	return files, c.each(files, c.write)
}

// freeName returns a name that no file has, with a number from the given one on, and the number after it.
// Part 0 goes without its number unless the name asks for one.
func (c *commit) freeName(path string, from int, split bool) (name string, next int, err error) {
	nameOf := func(number int) string {
		if number == 0 && !split && !strings.Contains(path, partMark) {
			return path
		}
		return numbered(path, number)
	}
	taken := func(number int) bool {
		_, statErr := c.s.config.FS.Stat(nameOf(number))
		if statErr != nil && !errors.Is(statErr, fs.ErrNotExist) {
			err = statErr
		}
		return statErr == nil || c.edits[nameOf(number)] != nil || c.s.wasEvicted(nameOf(number))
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
