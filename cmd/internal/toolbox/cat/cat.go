// Package cat prints the rows of Parquet files.
package cat

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"math/rand/v2"

	"github.com/parqflow/parqflow/internal/parquet/reader"
	"github.com/parqflow/parqflow/internal/parquet/render"
	"github.com/parqflow/parqflow/internal/parquet/tree"
	"github.com/parqflow/parqflow/internal/rowprint"
)

// batchRows keeps a batch's text within a core's cache.
const batchRows = 2048

// Options say which rows to print, and how.
type Options struct {
	render.Options
	// Format is json, jsonl, csv, tsv or table.
	Format   string
	NoHeader bool
	// Columns names top-level fields. None means all.
	Columns []string
	// Skip rows are passed, then each row is printed with the chance Sample until there are Limit, unless that is 0.
	Skip, Limit int64
	Sample      float64
	// Start, if set, is told the most rows that will be read, and Progress the number in each batch.
	Start, Progress func(rows int64)
}

// toRead is the most rows after Skip that have to be read.
func (o *Options) toRead() int64 {
	switch {
	case o.Sample == 0:
		return 0
	case o.Sample < 1 || o.Limit == 0:
		return math.MaxInt64
	}
	return o.Limit
}

// job is a batch that a worker turns into text.
type job struct {
	reader.Batch
	// dropped marks the rows that the sample leaves out.
	dropped []bool
	tables  []*dictionaryText
}

// Files calls do with each of some files in turn, and stops at an error.
type Files func(do func(*reader.File) error) error

// errLimitReached ends the visit of the files.
var errLimitReached = errors.New("the limit is reached")

// Print writes a file's rows to out.
func Print(ctx context.Context, out io.Writer, file *reader.File, o Options) error {
	return PrintAll(ctx, out, func(do func(*reader.File) error) error { return do(file) }, o)
}

// PrintAll writes the rows of files as one table, which has the columns of them all. It visits the files twice.
// Batches are formatted side by side, and written in order.
func PrintAll(ctx context.Context, out io.Writer, files Files, o Options) error {
	columns, rows, err := o.columnsOf(files)
	if err != nil {
		return err
	}
	if o.Start != nil {
		o.Start(min(max(rows-o.Skip, 0), o.toRead()))
	}
	var header []string
	if !o.NoHeader {
		for _, c := range columns {
			header = append(header, c.name)
		}
	}
	text := rowprint.New(out, rowprint.Format(o.Format), header)
	err = files(func(file *reader.File) error {
		p := newPrinter(text, file, columns, o)
		err := p.read(ctx)
		o.Skip, o.Limit = max(o.Skip-file.Rows, 0), p.Limit
		return cmp.Or(text.Wait(), err)
	})
	if err != nil && !errors.Is(err, errLimitReached) {
		return err
	}
	return text.Close()
}

// read prints the file's rows, and takes their number off Limit.
func (p *printer) read(ctx context.Context) error {
	var leaves []*tree.Node
	for _, f := range p.fields {
		if f.node != nil {
			leaves = append(leaves, f.node.Leaves...)
		}
	}
	if leaves == nil && len(p.file.Root.Leaves) > 0 {
		leaves = p.file.Root.Leaves[:1] // the file has none of the columns, and any other counts its rows
	}
	left := cmp.Or(p.Limit, math.MaxInt64)
	for _, span := range p.file.Spans(p.Skip, p.toRead()) {
		group, err := p.file.Group(span.Group)
		if err != nil {
			return err
		}
		scanner, err := group.Scan(span, leaves)
		if err != nil {
			return err
		}
		scanner.Recycles = true
		for scanner.Left > 0 {
			batch, err := scanner.Next(ctx, batchRows)
			if err != nil {
				return err
			}
			p.Progress(int64(batch.Rows))
			j := &job{Batch: batch, tables: p.dictionaries(batch, span.Rows)}
			left -= j.sample(p.Sample, left)
			err = p.Go(func(dst []byte) ([]byte, error) { return p.format(dst, j) }, batch.Release)
			if err != nil || left == 0 {
				return cmp.Or(err, errLimitReached)
			}
		}
	}
	if p.Limit > 0 {
		p.Limit = left
	}
	return nil
}

// sample picks at most limit of the batch's rows, and returns how many.
func (j *job) sample(chance float64, limit int64) (kept int64) {
	if chance == 1 {
		return int64(j.Rows)
	}
	j.dropped = make([]bool, j.Rows)
	for i := range j.dropped {
		j.dropped[i] = kept == limit || rand.Float64() >= chance
		if !j.dropped[i] {
			kept++
		}
	}
	return kept
}
