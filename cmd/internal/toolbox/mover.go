package toolbox

import (
	"context"
	"fmt"
	"slices"

	"github.com/parqflow/parqflow/cmd/internal/toolbox/tags"
	"github.com/parqflow/parqflow/internal/parquet/column"
	"github.com/parqflow/parqflow/internal/parquet/reader"
	"github.com/parqflow/parqflow/internal/parquet/wire"
	"github.com/parqflow/parqflow/internal/parquet/writer"
)

const batchRows = 16384

// Footer entries that may no longer be true once rows are rewritten.
const (
	storeRecord = "parqflow"
	arrowSchema = "ARROW:schema"
	pandasIndex = "pandas"
)

func without(pairs []wire.KeyValue, keys ...string) []wire.KeyValue {
	return slices.DeleteFunc(slices.Clone(pairs), func(p wire.KeyValue) bool { return slices.Contains(keys, p.Key) })
}

// SchemaOf returns a file's schema and how its columns are stored. Finding the encodings costs a read for each column.
func SchemaOf(file *reader.File, encodings bool) (tags.Schema, error) {
	storage, err := file.Storage(encodings)
	return tags.Schema{Root: file.Root, Storage: storage}, err
}

// rowMover moves a file's rows, in order, into one writer after another.
type rowMover struct {
	file   *reader.File
	status *Status
	// copies reports whether a whole row group may be copied as it is stored. It may be nil.
	copies func(*reader.Group) bool
	// convert changes a batch's columns. It may be nil.
	convert func([]column.Vector) ([]column.Vector, error)

	group   *reader.Group
	scanner *reader.Scanner
}

// copier returns the copies of a rowMover: row groups of at least that many rows, unless a flag asks for other pages.
func (t *target) copier(leastRows int64) func(*reader.Group) bool {
	return func(g *reader.Group) bool {
		return !t.tuned && g.NumRows >= leastRows && (t.storage.Codec == nil ||
			!slices.ContainsFunc(g.Chunks, func(c *reader.Chunk) bool { return c.Meta.Codec != *t.storage.Codec }))
	}
}

// move writes the next rows, of which the file has at least that many left.
func (m *rowMover) move(ctx context.Context, w *writer.Writer, rows int64) error {
	for rows > 0 {
		step := m.rewrite
		if m.scanner == nil || m.scanner.Left == 0 {
			step = m.nextGroup
		}
		moved, err := step(ctx, w, rows)
		if err != nil {
			return err
		}
		rows -= moved
	}
	return nil
}

// nextGroup goes on to the next row group, and copies it if it can.
func (m *rowMover) nextGroup(ctx context.Context, w *writer.Writer, most int64) (moved int64, err error) {
	next := 0
	if m.group != nil {
		next = m.group.Number + 1
	}
	g, err := m.file.Group(next)
	m.group = g
	if err != nil || g.NumRows == 0 {
		return 0, err
	}
	if g.NumRows <= most && m.copies != nil && w.CanCopy(g) && m.copies(g) {
		defer m.status.Advance(g.NumRows)
		return g.NumRows, w.Copy(ctx, g)
	}
	if m.convert == nil {
		w.SortedBy(g.SortingColumns)
	}
	m.scanner, err = g.Scan(reader.Span{Group: next, Rows: g.NumRows}, m.file.Root.Leaves)
	return 0, err
}

func (m *rowMover) rewrite(ctx context.Context, w *writer.Writer, most int64) (moved int64, err error) {
	m.scanner.Recycles = true
	for batch, err := range m.scanner.Batches(ctx, most, batchRows) {
		if err != nil {
			return 0, err
		}
		if m.convert != nil {
			batch.Vectors, err = m.convert(batch.Vectors)
			if err != nil {
				return 0, fmt.Errorf("%s: %w", m.file.Name, err)
			}
		}
		if err := w.Write(batch.Vectors, batch.Rows); err != nil {
			return 0, err
		}
		batch.Release()
		moved += int64(batch.Rows)
		m.status.Advance(int64(batch.Rows))
	}
	return moved, nil
}

// all writes every row of the file.
func (m *rowMover) all(ctx context.Context) func(*writer.Writer) error {
	return func(w *writer.Writer) error { return m.move(ctx, w, m.file.Rows) }
}
