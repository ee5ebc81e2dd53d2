package selection

import (
	"context"
	"encoding/binary"
	"slices"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/store/block"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

// Dataset is a snapshot, with the part that each column plays.
type Dataset struct {
	*block.Snapshot
	// Columns are the stored fields, and then the name=value folders that no file stores.
	Columns []schema.Field
}

// Open describes a file or a dataset, with the rows that still wait to be published.
func Open(ctx context.Context, files *store.Store, name string) (*Dataset, error) {
	snapshot, err := files.Snapshot(ctx, name, time.Time{}, time.Time{})
	if err != nil {
		return nil, err
	}
	d := &Dataset{snapshot, slices.Clone(snapshot.Fields)}
	for _, file := range snapshot.Files {
		for _, folder := range file.Folders {
			if columnar.IndexOf(d.Columns, folder.Name) < 0 {
				d.Columns = append(d.Columns, schema.Field{Name: folder.Name, Type: schema.String})
			}
		}
	}
	return d, nil
}

// Extent counts the rows, and gives their first and last time. Those are zero where they are not known.
func (d *Dataset) Extent() (rows int64, first, last time.Time) {
	for _, file := range d.Files {
		rows += file.Rows
		if file.Rows == 0 || file.First.IsZero() {
			continue
		}
		if first.IsZero() || file.First.Before(first) {
			first = file.First
		}
		if last.IsZero() || file.Last.After(last) {
			last = file.Last
		}
	}
	return rows, first, last
}

// Version changes with the published files, and with the number of rows that wait.
func (d *Dataset) Version() string {
	var numbers []byte
	for _, file := range d.Files {
		numbers = binary.AppendVarint(binary.AppendUvarint(numbers, file.Version), file.Rows)
	}
	return strconv.FormatUint(xxhash.Sum64(numbers), 16)
}

// HasWaitingRows reports whether some rows are not published yet. Those can change under the same Version.
func (d *Dataset) HasWaitingRows() bool {
	return slices.ContainsFunc(d.Files, func(file *block.File) bool { return file.Version == 0 && file.Damage == nil })
}

// HasAllTimes reports whether every row has a time, and Extent bounds them all.
func (d *Dataset) HasAllTimes() bool {
	return len(d.Files) > 0 && !slices.ContainsFunc(d.Files, func(file *block.File) bool {
		return file.Last.IsZero() || file.Presence[d.TimeColumn] != block.Complete
	})
}

// Series names the columns that tell series apart unless the user chooses others: the folders, and the rest
// of a key that has the time. Without such a key, a topic does.
func (d *Dataset) Series() []string {
	series := []string{}
	if slices.Contains(d.Key, d.TimeColumn) {
		series = slices.DeleteFunc(slices.Clone(d.Key), func(name string) bool { return name == d.TimeColumn })
	} else if columnar.IndexOf(d.Fields, "topic") >= 0 {
		series = append(series, "topic")
	}
	for _, folder := range d.Columns[len(d.Fields):] {
		series = append(series, folder.Name)
	}
	return series
}

// IsFolder reports whether a column's values are those of name=value folders alone.
func (d *Dataset) IsFolder(name string) bool {
	return columnar.IndexOf(d.Columns, name) >= len(d.Fields)
}

// HasWallClock reports whether the rows' times are readings of a clock in no known zone.
func (d *Dataset) HasWallClock() bool {
	at := columnar.IndexOf(d.Fields, d.TimeColumn)
	return at >= 0 && d.Fields[at].Local
}

func (d *Dataset) column(name string) (schema.Field, error) {
	if at := columnar.IndexOf(d.Columns, name); at >= 0 {
		return d.Columns[at], nil
	}
	return schema.Field{}, malformed("%s has no column %q; it may have been renamed or dropped", d.Name, name)
}

// IsNumber reports whether a type's values can be ordered and added up.
func IsNumber(t schema.Type) bool { return t >= schema.Int32 && t <= schema.Double }

// IsPlottable reports whether a type's values have a place on an axis.
func IsPlottable(t schema.Type) bool { return IsNumber(t) || t == schema.Boolean }

func isFloat(t schema.Type) bool { return t == schema.Float || t == schema.Double }

func malformed(format string, args ...any) error {
	return schema.Errorf(schema.ErrMalformed, format, args...)
}
