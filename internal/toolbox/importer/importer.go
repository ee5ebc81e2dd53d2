// Package importer reads CSV and JSON into the columns of a given schema.
package importer

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/parqflow/parqflow/internal/parquet/column"
	"github.com/parqflow/parqflow/internal/parquet/parse"
	"github.com/parqflow/parqflow/internal/parquet/tree"
)

// A batch ends at whichever of these comes first.
const (
	batchRows  = 8192
	batchBytes = 4 << 20
)

// Options describe the input.
type Options struct {
	parse.Options
	// Format is csv, json or jsonl.
	Format     string
	SkipHeader bool
	// MaxLine bounds a line of JSON Lines, in bytes.
	MaxLine int
	// These are as in schema.Options, and may be unset.
	Encoding           string
	Delimiter, Decimal byte
}

// table gathers rows, and hands them on in batches.
type table struct {
	Options
	ctx     context.Context
	root    *tree.Node
	parsers []parse.Func
	// vectors are filled while the batch before, in spare, is being emitted.
	vectors, spare []column.Vector
	emitting       errgroup.Group
	emit           func([]column.Vector, int) error
	// rows and size are those of the batch so far.
	rows, size int
	// numbers remembers which field each JSON key stands for, and dropped counts the keys that stand for none.
	numbers map[memberOf]int
	dropped int
}

// Read passes all the rows of r to emit, which must not keep the vectors. It stops at the first bad value.
func Read(ctx context.Context, r io.Reader, root *tree.Node, o Options, emit func(vectors []column.Vector, rows int) error) error {
	t := &table{Options: o, ctx: ctx, root: root, emit: emit, numbers: map[memberOf]int{}}
	for _, leaf := range root.Leaves {
		t.parsers, t.vectors = append(t.parsers, o.For(leaf)), append(t.vectors, column.Empty(leaf))
	}
	t.spare = slices.Clone(t.vectors)
	text, err := open(r, o.Encoding)
	if err != nil {
		return err
	}
	switch o.Format {
	case "csv":
		err = t.readCSV(text)
	case "jsonl":
		err = t.readLines(text)
	default:
		err = t.readJSON(text)
	}
	if err == nil {
		err = t.flush()
	}
	return cmp.Or(t.emitting.Wait(), err)
}

// add appends the value that text spells to a leaf.
func (t *table) add(leaf *tree.Node, rep byte, text string) error {
	v := &t.vectors[leaf.First]
	data, err := t.parsers[leaf.First](v.Values.Data, text)
	if err != nil {
		return fmt.Errorf("column %q: %w", leaf, err)
	}
	v.Values.Extend(data)
	v.AddEntry(leaf, rep, leaf.Def)
	return nil
}

// addAbsent appends a null or an empty list for a node that may be absent.
func (t *table) addAbsent(n *tree.Node, rep byte) {
	for _, leaf := range n.Leaves {
		t.vectors[leaf.First].AddEntry(leaf, rep, n.Def-1)
	}
}

// endRow counts a row that took size bytes of input.
func (t *table) endRow(size int) error {
	if t.rows, t.size = t.rows+1, t.size+size; t.rows < batchRows && t.size < batchBytes {
		return nil
	}
	return t.flush()
}

func (t *table) flush() error {
	if err := t.emitting.Wait(); err != nil {
		return err
	}
	full, rows := t.vectors, t.rows
	t.emitting.Go(func() error { return t.emit(full, rows) })
	t.vectors, t.spare = t.spare, full
	for i := range t.vectors {
		t.vectors[i].Reset()
	}
	t.rows, t.size = 0, 0
	return t.ctx.Err()
}

func (t *table) warnDropped(name string) {
	const most = 10
	if t.dropped++; t.dropped <= most {
		t.Warn(fmt.Sprintf("field %q is not in the schema, and is left out", name))
	}
}

func required(n *tree.Node) error {
	return fmt.Errorf("column %q has no value; if it may be null, give it repetitiontype=OPTIONAL in the schema", n)
}
