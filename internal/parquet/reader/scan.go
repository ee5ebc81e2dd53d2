package reader

import (
	"context"
	"iter"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/parqflow/parqflow/internal/arena"
	"github.com/parqflow/parqflow/internal/cores"
	"github.com/parqflow/parqflow/internal/parquet/column"
	"github.com/parqflow/parqflow/internal/parquet/tree"
	"github.com/parqflow/parqflow/internal/parquet/wire"
)

const (
	// readAhead is how much a scan fetches before it is needed, over all columns.
	readAhead = 16 << 20
	// batchBytes bounds a batch of long rows.
	batchBytes = 4 << 20
)

// Batch is a run of rows. It stays valid after the next one is read.
type Batch struct {
	Rows int
	// Vectors has an entry for each leaf of the file. Those that were not asked for are empty.
	Vectors []column.Vector
	// spent holds the pages that end in this batch.
	spent []*arena.Arena
}

// Release lets later batches reuse memory, if the scanner recycles. Neither this batch nor an earlier one may be used again,
// but for their dictionaries.
func (b Batch) Release() {
	for _, memory := range b.spent {
		memory.Free()
	}
}

// Span is a run of rows in one row group.
type Span struct {
	Group      int
	From, Rows int64
}

// Spans returns the pieces of row groups that hold count rows, or all that there are, from a row on.
func (f *File) Spans(from, count int64) []Span {
	var spans []Span
	for i, group := range f.Groups {
		if rows := min(group.Rows-from, count); rows > 0 {
			spans = append(spans, Span{i, from, rows})
			count -= rows
		}
		from = max(from-group.Rows, 0)
	}
	return spans
}

// Scanner reads a span of a row group in batches.
type Scanner struct {
	// Left is the number of rows still to be read.
	Left int64
	// Recycles says that the caller releases each batch.
	Recycles bool

	group   *Group
	cursors []*cursor
}

// Scan starts to read a span of the given leaves.
func (g *Group) Scan(span Span, leaves []*tree.Node) (*Scanner, error) {
	if len(leaves) == 0 {
		return nil, g.File.damaged("it claims rows, and has no columns")
	}
	cursors, err := g.cursors(span, leaves)
	return &Scanner{Left: span.Rows, group: g, cursors: cursors}, err
}

func parallel() *errgroup.Group {
	work := new(errgroup.Group)
	work.SetLimit(max(cores.Count(), 4)) // more than the cores, since remote reads mostly wait
	return work
}

func (g *Group) cursors(span Span, leaves []*tree.Node) (cursors []*cursor, err error) {
	var chunks []*Chunk
	for _, leaf := range leaves {
		pages, err := g.Chunks[leaf.First].Pages()
		if err != nil {
			return nil, err
		}
		chunks, cursors = append(chunks, pages.chunk), append(cursors, &cursor{pages: pages, page: column.Empty(leaf)})
	}
	indexes := make([]*wire.OffsetIndex, len(chunks))
	if span.From > 0 {
		indexes, err = OffsetIndexes(chunks...)
		if err != nil {
			return nil, err
		}
	}
	work := parallel()
	for i, c := range cursors {
		share := float64(c.pages.chunk.Meta.CompressedSize) * float64(span.Rows) / float64(g.NumRows)
		ahead := min(int64(share), int64(readAhead/len(leaves))) + headerGuess
		if span.From == 0 {
			c.pages.window.ahead = ahead
			continue
		}
		work.Go(func() error {
			defer func() { c.pages.window.ahead = ahead }()
			return c.skip(span.From, indexes[i])
		})
	}
	return cursors, work.Wait()
}

// Next returns at most that many rows, and fewer where they are long. Columns that must decode a page do so side by side.
func (s *Scanner) Next(ctx context.Context, most int64) (Batch, error) {
	g := s.group
	rowBytes := max(g.File.Groups[g.Number].Uncompressed/max(g.NumRows, 1), 1)
	rows := int(min(most, s.Left, max(batchBytes/rowBytes, 1)))
	s.Left -= int64(rows)
	batch := Batch{Rows: rows, Vectors: make([]column.Vector, len(g.Chunks))}
	if err := ctx.Err(); err != nil {
		return batch, err
	}
	work := parallel()
	for _, c := range s.cursors {
		c.recycles = s.Recycles
		v := &batch.Vectors[c.pages.chunk.Leaf.First]
		if c.ready(rows) {
			*v = c.cut(rows)
			continue
		}
		work.Go(func() (err error) {
			*v, err = c.read(rows)
			return err
		})
	}
	err := work.Wait()
	for _, c := range s.cursors {
		batch.spent = c.takeArenas(batch.spent)
	}
	return batch, err
}

// Batches yields the next rows, or as many as are left, at most batchRows at a time.
// It reads one batch ahead of the caller, and ends after an error.
func (s *Scanner) Batches(ctx context.Context, rows, batchRows int64) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		var (
			reading sync.WaitGroup
			next    Batch
			err     error
		)
		defer reading.Wait()
		left := min(rows, s.Left)
		if left == 0 {
			return
		}
		read := func() { next, err = s.Next(ctx, min(left, batchRows)) }
		for read(); err == nil && int64(next.Rows) < left; reading.Wait() {
			batch := next
			left -= int64(batch.Rows)
			reading.Go(read)
			if !yield(batch, nil) {
				return
			}
		}
		yield(next, err)
	}
}
