package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"

	"github.com/parquet-go/parquet-go/format"

	"github.com/parqflow/parqflow/internal/parquet/crypt"
	"github.com/parqflow/parqflow/internal/parquet/reader"
	"github.com/parqflow/parqflow/internal/parquet/tree"
	"github.com/parqflow/parqflow/internal/parquet/wire"
	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/chunk"
	"github.com/parqflow/parqflow/store/internal/columns"
)

// Header is what a footer says of a whole file.
type Header struct {
	Fields []schema.Field
	// Key is what the rows were last deduplicated on.
	Key   []string
	Codec format.CompressionCodec
	// Plain says that every page is PLAIN, as [writer.Tuning] has it.
	Plain bool
	Rows  int64
	// Vacant names the columns that another writer typed, though they hold only nulls.
	Vacant []string
	// Notes is the store's own record, as JSON.
	Notes []byte
	// Others are the keys and values that other programs put in the footer.
	Others []wire.KeyValue
}

// File is any Parquet file, open for reading.
type File struct {
	Header
	file    *reader.File
	layouts []*chunk.Layout
	record  record
	// storeLayout says that the rows lie as we left them. Tools that rewrite a file often keep its keys and values.
	storeLayout bool
}

// Open reads a file's footer. Errors speak of the file by name.
func Open(name string, r io.ReaderAt, size int64) (*File, error) {
	file, err := reader.Open(name, io.NewSectionReader(r, 0, size), crypt.Keys{})
	if errors.Is(err, reader.ErrEncrypted) || err == nil && file.IsEncrypted() {
		return nil, fmt.Errorf("%s %w; `parqflow transcode` with its keys makes a plain copy", name, reader.ErrEncrypted)
	}
	if err != nil {
		return nil, err
	}
	f := &File{file: file, Header: Header{Rows: file.Rows, Codec: format.Gzip}}
	for _, node := range file.Root.Children {
		layout, err := chunk.LayoutOf(node)
		if err != nil {
			return nil, err
		}
		f.layouts, f.Fields = append(f.layouts, layout), append(f.Fields, layout.Field)
	}
	if name, twice := repeated(file.Root.Children); twice {
		return nil, fmt.Errorf("%s has two columns named %q: %w", file.Name, name, errors.ErrUnsupported)
	}
	if err := f.readRecord(); err != nil || f.storeLayout {
		return f, err
	}
	return f, f.learnFromStatistics()
}

func repeated(nodes []*tree.Node) (string, bool) {
	seen := make(map[string]bool, len(nodes))
	for _, node := range nodes {
		if seen[node.Name] {
			return node.Name, true
		}
		seen[node.Name] = true
	}
	return "", false
}

// learnFromStatistics marks the columns that cannot widen, and finds those that hold only nulls.
func (f *File) learnFromStatistics() error {
	nulls := make([]int64, len(f.layouts))
	for number := range f.file.Groups {
		group, err := f.file.Group(number)
		if err != nil {
			return err
		}
		for i, layout := range f.layouts {
			stats := wire.Or(group.Chunks[layout.Node.First].Meta.Statistics)
			nulls[i] += wire.Or(stats.NullCount)
			if stats.Min != nil && layout.Field.Type.Storage() == schema.InInts {
				bounds := layout.Extremes(string(stats.Min), string(stats.Max))
				f.Fields[i].Pinned = f.Fields[i].Pinned || bounds.Pins()
			}
		}
	}
	for i, field := range f.Fields {
		f.Vacant = appendIf(f.Vacant, field.Name, nulls[i] == f.Rows && field.Type != schema.Foreign)
	}
	return nil
}

// Scan chooses what to read.
type Scan struct {
	// Fields are the columns, in the types wanted. Those that the file lacks are null.
	Fields []schema.Field
	// Skip is the number of rows to pass over, and Limit, unless it is 0, the most to read.
	Skip, Limit int64
}

// Read yields the rows in batches. It ends after an error.
func (f *File) Read(ctx context.Context, scan Scan) iter.Seq2[*schema.Batch, error] {
	layouts := make([]*chunk.Layout, len(scan.Fields))
	var leaves []*tree.Node
	for i, field := range scan.Fields {
		if at := columnar.IndexOf(f.Fields, field.Name); at >= 0 {
			layouts[i], leaves = f.layouts[at], append(leaves, f.layouts[at].Node.Leaves...)
		}
	}
	if len(leaves) == 0 && len(f.layouts) > 0 {
		leaves = f.layouts[0].Node.Leaves[:1] // to count the rows by
	}
	batchRows := int64(max(1, min(fullRows+fullRows/2, (2<<20)/max(1, len(scan.Fields)))))
	return func(yield func(*schema.Batch, error) bool) {
		for _, span := range f.file.Spans(scan.Skip, cmp.Or(scan.Limit, math.MaxInt64)) {
			scanner, err := f.scan(span, leaves)
			if err != nil {
				yield(nil, err)
				return
			}
			scanner.Recycles = true
			for raw, err := range scanner.Batches(ctx, span.Rows, batchRows) {
				var batch *schema.Batch
				if err == nil {
					batch, err = typed(raw, layouts, scan.Fields)
					raw.Release()
				}
				if !yield(batch, err) || err != nil {
					return
				}
			}
		}
	}
}

func (f *File) scan(span reader.Span, leaves []*tree.Node) (*reader.Scanner, error) {
	group, err := f.file.Group(span.Group)
	if err != nil {
		return nil, err
	}
	return group.Scan(span, leaves)
}

func typed(raw reader.Batch, layouts []*chunk.Layout, fields []schema.Field) (*schema.Batch, error) {
	batch := &schema.Batch{Len: raw.Rows, Columns: make([]schema.Column, len(fields))}
	return batch, columns.Each(len(fields), raw.Rows, func(i int) (err error) {
		l := layouts[i]
		if l == nil {
			batch.Columns[i] = columnar.Nulls(fields[i], raw.Rows)
			return nil
		}
		stored := l.Column(raw.Vectors[l.Node.First:][:len(l.Node.Leaves)], raw.Rows, nil)
		batch.Columns[i], err = cell.Convert(&stored, fields[i])
		return err
	})
}
