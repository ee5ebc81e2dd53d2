package reader

import (
	"context"
	"iter"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/parqflow/parqflow/internal/toolbox/column"
	"github.com/parqflow/parqflow/internal/toolbox/tree"
	"github.com/parqflow/parqflow/internal/toolbox/wire"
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

// Scan yields a span of the given leaves in batches of at most batchRows. It ends after an error.
func (g *Group) Scan(ctx context.Context, span Span, leaves []*tree.Node, batchRows int) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		cursors, err := g.cursors(span, leaves)
		if err != nil {
			yield(Batch{}, err)
			return
		}
		rowBytes := max(g.File.Groups[g.Number].Uncompressed/max(g.NumRows, 1), 1)
		step := max(min(int64(batchRows), batchBytes/rowBytes), 1)
		for left := span.Rows; left > 0; left -= step {
			batch, err := g.read(ctx, cursors, int(min(left, step)))
			if !yield(batch, err) || err != nil {
				return
			}
		}
	}
}

func parallel() *errgroup.Group {
	work := new(errgroup.Group)
	work.SetLimit(max(runtime.GOMAXPROCS(0), 4)) // more than the cores, since remote reads mostly wait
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
		if indexes, err = OffsetIndexes(chunks...); err != nil {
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

// read takes the next rows from each cursor. Those that must decode a page do so side by side.
func (g *Group) read(ctx context.Context, cursors []*cursor, rows int) (Batch, error) {
	batch := Batch{Rows: rows, Vectors: make([]column.Vector, len(g.Chunks))}
	if err := ctx.Err(); err != nil {
		return batch, err
	}
	work := parallel()
	for _, c := range cursors {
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
	return batch, work.Wait()
}
