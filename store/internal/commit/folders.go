package commit

import (
	"path/filepath"
	"slices"
	"time"

	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/catalog"
	"github.com/parqflow/parqflow/store/internal/operation"
)

// Keys are compared within one file. This file keeps a change of partition from storing one in two.

// checkFolders refuses keyed rows that might have the key of a row in a file that is partitioned in another way,
// whether that is here or was shipped and deleted. Rows that name no partition are refused in any case, since
// they have most likely forgotten it.
func (t *transaction) checkFolders(path string, rows *schema.Batch) error {
	if !t.multiFile || len(t.Key) == 0 || len(t.before.Fields) == 0 && !t.Catalog.WasEvicted(t.dataset.Plain()) {
		return nil
	}
	names := t.dataset.HiveNames(path)
	usual := slices.Equal(names, t.Folders)
	if usual && t.OthersUntil == 0 {
		return nil
	}
	column, from, to := timeRange(rows, t.Key)
	if usual && from.Unix() > t.OthersUntil && (t.OthersFrom == 0 || to.Unix() < t.OthersFrom) {
		return nil
	}
	files, err := t.Catalog.MembersAndEvicted(t.dataset)
	if err != nil {
		return err
	}
	var until, next int64
	for _, other := range files {
		if slices.Equal(names, t.dataset.HiveNames(other)) {
			continue
		}
		span, known, empty := t.spanOf(other, column)
		switch {
		case empty:
		case len(names) == 0 || !known || !from.After(span[1]) && !span[0].After(to):
			return schema.Errorf(schema.ErrUnusable, "these rows would go to %s, but the dataset has %s, so a key could be stored twice; "+
				"set partition as before, use another name, or move the older files away", t.Roots.Name(path), t.Roots.Name(other))
		case from.After(span[1]):
			until = max(until, span[1].Unix(), 1)
		case next == 0 || span[0].Unix() < next:
			until, next = max(until, 1), span[0].Unix()
		}
	}
	if usual {
		t.OthersUntil, t.OthersFrom = until, next
	}
	return nil
}

// checkSpelledFolders refuses keyed rows whose file name spells the folders of the dataset's partition, but not those that they fall in.
func (t *transaction) checkSpelledFolders(op *operation.Operation, fields []schema.Field, portions []*portion) error {
	if len(t.Key) == 0 || len(t.Partition) == 0 || len(portions) == 0 || !slices.Equal(t.dataset.HiveNames(portions[0].path), t.Folders) {
		return nil
	}
	usual := &operation.Operation{Options: op.Options.Clone()}
	usual.Options.Partition = t.Partition
	folders, err := t.partitionFolders(usual, fields)
	if err != nil {
		return err
	}
	r := &router{pieces: folders}
	r.zone, err = time.LoadLocation(t.Zone)
	if err != nil {
		return err
	}
	for _, p := range portions {
		byFolder, err := r.route(p.batch, t.MaxFiles, func(int, string, string) {})
		if err != nil {
			return err
		}
		for _, rows := range byFolder {
			spelled := paths.Split(p.path)
			if slices.ContainsFunc(paths.Split(filepath.Clean(rows.path)), func(folder string) bool { return !slices.Contains(spelled, folder) }) {
				return schema.Errorf(schema.ErrUnusable, "some of the rows for %s belong in %s, so a key could be stored twice; "+
					"write to the name without these folders, and each row finds its own", t.Roots.Name(p.path), filepath.ToSlash(rows.path))
			}
		}
	}
	return nil
}

// spanOf returns the first and last time in a file. For one that is gone or damaged, its folders tell.
func (t *transaction) spanOf(path, column string) (span [2]time.Time, known, empty bool) {
	file, err := t.Catalog.Summarize(path)
	if err == nil && !file.Notes.Lineage.Follows {
		span, known = file.Spans[column]
		return span, known, file.Rows == 0
	}
	zone, err := time.LoadLocation(t.Zone)
	if err != nil {
		return span, false, false
	}
	span[0], span[1], known = paths.Period(t.Roots.Name(path), zone)
	return span, known && column == t.Time, false
}

// timeRange returns the key's first timestamp column, if it has one, and the earliest and latest time in it.
func timeRange(rows *schema.Batch, key []string) (column string, first, last time.Time) {
	for _, name := range key {
		if c := rows.Column(name); c.Type.IsTimestamp() {
			ends := schema.Column{Field: c.Field, Ints: []int64{slices.Min(c.Ints), slices.Max(c.Ints)}}
			first, _ = ends.Time(0)
			last, _ = ends.Time(1)
			return name, first, last
		}
	}
	return "", first, last
}

// noteFolders remembers how the newest files are partitioned. Names that spell their own folders may differ in that, with a warning.
func (t *transaction) noteFolders(edits []*edit) {
	for _, e := range edits {
		names := t.dataset.HiveNames(e.path)
		if slices.Equal(names, t.Folders) {
			continue
		}
		t.Folders = names
		if len(t.before.Fields) == 0 && !t.Catalog.WasEvicted(t.dataset.Plain()) {
			continue
		}
		t.OthersUntil, t.OthersFrom = catalog.UnknownTime, 0
		for _, op := range e.ops() {
			if op.Target.MultiFile && len(op.Options.Partition) == 0 && len(t.Key) > 0 && op.Kind != operation.Create {
				op.Warn("the dataset's older files are partitioned in another way; a key that they hold is not replaced, since keys are compared within one file")
			}
		}
	}
}
