// Package importer reads CSV and JSON into the columns of a given schema.
package importer

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/parqflow/parqflow/internal/parquet/column"
	"github.com/parqflow/parqflow/internal/parquet/parse"
	"github.com/parqflow/parqflow/internal/parquet/tree"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/internal/textblock"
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

// job is one input being read.
type job struct {
	Options
	ctx  context.Context
	root *tree.Node
	text *textblock.Reader
	emit func([]column.Vector, int) error
	// warned holds the subjects of the warnings so far, and emitted counts the rows.
	warned  map[string]bool
	emitted int
}

// Read passes all the rows of r to emit, which must not keep the vectors. It stops at the first bad value.
func Read(ctx context.Context, r io.Reader, root *tree.Node, o Options, emit func(vectors []column.Vector, rows int) error) error {
	text, err := open(r, o.Encoding)
	if err != nil {
		return err
	}
	j := &job{Options: o, ctx: ctx, root: root, text: textblock.NewReader(text, option.DefaultMaxBytes), emit: emit, warned: map[string]bool{}}
	head, err := j.text.Peek()
	switch {
	case err != nil:
		return err
	case o.Format == "csv":
		return j.readCSV()
	}
	return j.readJSON(head)
}

// take hands on what a block gave.
func (j *job) take(t *table) error {
	for _, w := range t.warnings {
		j.warn(w)
	}
	if t.failure != nil {
		return t.failure
	}
	j.emitted += t.rows
	return errors.Join(j.emit(t.vectors, t.rows), j.ctx.Err())
}

// warning is given once for its subject.
type warning struct{ subject, text string }

const mostWarnings = 50

func (j *job) warn(w warning) {
	if !j.warned[w.subject] && len(j.warned) < mostWarnings {
		j.warned[w.subject] = true
		j.Warn(w.text)
	}
}

func dropped(name string) warning {
	text := fmt.Sprintf("field %q is not in the schema, and is left out", name)
	return warning{text, text}
}
