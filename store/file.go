package store

import (
	"context"
	"io"
	"io/fs"
	"iter"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/parquet-go/parquet-go/format"

	"github.com/parqflow/parqflow/internal/order"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/catalog"
	"github.com/parqflow/parqflow/store/internal/operation"
	"github.com/parqflow/parqflow/store/internal/table"
)

// File is a Parquet file from any writer, wherever its bytes are.
type File struct {
	Fields []schema.Field
	Key    []string
	Rows   int64
	// Compression is as [Options.Compression] spells it.
	Compression string
	// Lineage tells the versions of one file from those of another file that had the same name.
	Lineage catalog.Lineage
	// Latest is the latest position that the file has taken. Within a lineage, no later version has an earlier one.
	Latest order.Position
	// LastChange is the ID of the last delete or alteration that its dataset had when it was written.
	LastChange order.Position

	notes catalog.Notes
	table *table.File
	// open ends when the file is closed.
	open  context.Context
	close context.CancelFunc
}

// OpenFile reads a file's footer.
func OpenFile(r io.ReaderAt, size int64) (*File, error) {
	file, err := table.Open("the file", r, size)
	if err != nil {
		return nil, catalog.AsDamage(err)
	}
	n := catalog.NotesOf(file.Notes)
	open, cancel := context.WithCancel(context.Background())
	return &File{file.Fields, file.Key, file.Rows, strings.ToLower(file.Codec.String()), n.Lineage, n.Latest, n.Change, n, file, open, cancel}, nil
}

// Spans returns the first and last time of each timestamp column, where statistics tell.
func (f *File) Spans() map[string][2]time.Time {
	index, err := f.table.Index(nil)
	if err != nil {
		return nil
	}
	return index.Spans()
}

// Source gives the file's rows after the first skip, typed as they are stored.
func (f *File) Source(skip int64) schema.Source {
	return f.reshaped(skip, func(batch *schema.Batch) *schema.Batch { return batch })
}

// Close ends the file's sources, and leaves its reader open. Without it, the garbage collector ends them.
func (f *File) Close() { f.close() }

func (f *File) reshaped(skip int64, reshape func(*schema.Batch) *schema.Batch) schema.Source {
	next, stop := iter.Pull2(f.table.Read(context.Background(), table.Scan{Fields: f.Fields, Skip: skip}))
	reading := new(sync.Mutex)
	end := func() {
		reading.Lock()
		defer reading.Unlock()
		stop()
	}
	// A write that fails drops its source without reading it to the end.
	source := &fileSource{f.open, reading, next, reshape}
	runtime.AddCleanup(source, func(end func()) { end() }, end)
	context.AfterFunc(f.open, end)
	return source
}

type fileSource struct {
	open    context.Context
	reading *sync.Mutex
	next    func() (*schema.Batch, error, bool)
	reshape func(*schema.Batch) *schema.Batch
}

func (s *fileSource) Next() (*schema.Rows, error) {
	defer runtime.KeepAlive(s)
	s.reading.Lock()
	defer s.reading.Unlock()
	if s.open.Err() != nil {
		return nil, fs.ErrClosed
	}
	batch, err, more := s.next()
	switch {
	case !more:
		return nil, io.EOF
	case err != nil:
		return nil, catalog.AsDamage(err)
	}
	return schema.FromBatch(s.reshape(batch)), nil
}

// Encode writes batches with the same fields to w as one Parquet file.
func Encode(w io.Writer, batches iter.Seq2[*schema.Batch, error]) error {
	return table.Stream(w, operation.Defaults.Tuning(format.Gzip, false), batches)
}
