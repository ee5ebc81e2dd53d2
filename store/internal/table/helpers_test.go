package table

import (
	"bytes"
	"context"
	"io"
	"path/filepath"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/format"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/parquet/writer"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/columns"
	"github.com/parqflow/parqflow/store/internal/merge"
)

var defaults = Tuning{Tuning: writer.Tuning{Codec: format.Gzip}}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func newScratch(t testing.TB) *Scratch {
	dir := t.TempDir()
	s := &Scratch{Create: func() (*disk.Pending, error) { return disk.Create(disk.OS, filepath.Join(dir, "scratch")) }}
	t.Cleanup(s.Close)
	return s
}

func intColumn(name string, kind schema.Type, rows int, value func(row int) int64) schema.Column {
	c := schema.Column{Field: schema.Field{Name: name, Type: kind}, Ints: make([]int64, rows)}
	for row := range rows {
		c.Ints[row] = value(row)
	}
	return c
}

func batchOf(columns ...schema.Column) *schema.Batch {
	return &schema.Batch{Len: columns[0].Len(), Columns: columns}
}

// memoryFile is a table whose versions are kept in memory.
type memoryFile struct {
	t       testing.TB
	key     []string
	tuning  Tuning
	data    []byte
	version *Version
}

func (f *memoryFile) edit(fields []schema.Field) *Draft {
	d := NewDraft(f.key, f.tuning, newScratch(f.t))
	if f.version != nil {
		d = f.version.Edit(f.tuning, d.scratch)
		d.SetBase(bytes.NewReader(f.data))
	}
	d.SetFields(fields)
	return d
}

func into(out io.Writer) func() (io.Writer, error) {
	return func() (io.Writer, error) { return out, nil }
}

func (f *memoryFile) publish(d *Draft) *memoryFile {
	var out bytes.Buffer
	version, _, err := d.Write(into(&out), nil, nil)
	check(err)
	f.data, f.version = out.Bytes(), version
	return f
}

func (f *memoryFile) upsert(batch *schema.Batch) *memoryFile {
	d := f.edit(batch.Fields())
	check(d.Upsert([]merge.Part{{Batch: batch, Rule: &merge.Rule{}}}))
	return f.publish(d)
}

func (f *memoryFile) open() *File {
	return must(Open("test", bytes.NewReader(f.data), int64(len(f.data))))
}

// reopen forgets all but the bytes, as a restart does.
func (f *memoryFile) reopen() *memoryFile {
	f.version = must(f.open().Version())
	return f
}

func (f *memoryFile) rows() *schema.Batch {
	file := f.open()
	all := &schema.Batch{Columns: make([]schema.Column, len(file.Fields))}
	for batch, err := range file.Read(context.Background(), Scan{Fields: file.Fields}) {
		check(err)
		all.Len += batch.Len
		for i := range all.Columns {
			all.Columns[i].Field = file.Fields[i]
			all.Columns[i].Append(&batch.Columns[i])
		}
	}
	return all
}

func (f *memoryFile) expect(want *schema.Batch) {
	f.t.Helper()
	got := f.rows()
	if got.Len != want.Len || !slices.Equal(got.Fields(), want.Fields()) {
		f.t.Fatalf("got %d rows of %v, want %d of %v", got.Len, got.Fields(), want.Len, want.Fields())
	}
	for row := range want.Len {
		for i := range want.Columns {
			if !columns.Equal(&got.Columns[i], row, &want.Columns[i], row) {
				f.t.Fatalf("row %d is %s, want %s", row, got.AppendJSON(nil, row), want.AppendJSON(nil, row))
			}
		}
	}
}
