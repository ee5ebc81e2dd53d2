package store

import (
	"context"
	"errors"
	"slices"

	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/catalog"
)

// MergeFile lays the rows of a file, after the first skip, over the named file, as if its writes had gone there.
// Rows that do not fit, or that may replace none and find their key taken, are set aside.
func (s *Store) MergeFile(ctx context.Context, name string, file *File, skip int64) (changed bool, err error) {
	for _, w := range file.layers(skip) {
		w.Name, w.Options.Key, w.Options.Compression = name, file.Key, file.Compression
		if file.table.Plain {
			w.Options.PageEncoding = "plain"
		}
		j := s.jobOf(ctx, &w)
		j.KeepWithheld = true
		result, err := s.wait(ctx, j)
		if err != nil && !errors.Is(err, ErrSetAside) {
			return changed, err
		}
		changed = changed || result.RowsInserted+result.RowsReplaced > 0
	}
	return changed, nil
}

// layers returns the writes that repeat what a file's own writes did.
func (f *File) layers(skip int64) []Write {
	usual := &Options{}
	if rule := f.notes.Rule; rule != nil {
		usual.Merge = rule.Merge
		usual.Schema = slices.DeleteFunc(slices.Clone(f.Fields), func(field schema.Field) bool { return !slices.Contains(rule.Listed, field.Name) })
	}
	if len(f.notes.IfAbsent) == 0 {
		return []Write{{Source: f.Source(skip), Options: usual}}
	}
	upserts, ifAbsent := f.rowsWhere(skip, false), f.rowsWhere(skip, true)
	return []Write{
		{Source: upserts, Options: usual},
		{Source: ifAbsent, Options: &Options{}, IfAbsent: true},
		{Source: f.reshaped(skip, f.mergedCells), Options: &Options{Merge: true}},
	}
}

func (f *File) rowsWhere(skip int64, ifAbsent bool) schema.Source {
	return f.reshaped(skip, func(batch *schema.Batch) *schema.Batch {
		var rows []int32
		digestOf := catalog.KeyDigests(batch, f.Key)
		for row := range batch.Len {
			if _, found := f.notes.IfAbsent[digestOf(row)]; found == ifAbsent {
				rows = append(rows, int32(row))
			}
		}
		return batch.Take(rows)
	})
}

// mergedCells returns the values that later writes merged into rows stored if absent, with nulls for the others.
func (f *File) mergedCells(batch *schema.Batch) *schema.Batch {
	cells := batch.Take(nil)
	digestOf := catalog.KeyDigests(batch, f.Key)
	for row := range batch.Len {
		merged := f.notes.IfAbsent[digestOf(row)]
		if len(merged) == 0 {
			continue
		}
		cells.Len++
		for i := range batch.Columns {
			cell := batch.Columns[i].Slice(row, row+1)
			if !slices.Contains(merged, cell.Name) && !slices.Contains(f.Key, cell.Name) {
				cell = columnar.Nulls(cell.Field, 1)
			}
			cells.Columns[i].Append(&cell)
		}
	}
	return cells
}
