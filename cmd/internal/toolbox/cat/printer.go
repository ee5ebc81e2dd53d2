package cat

import (
	"fmt"
	"slices"
	"sync"

	"github.com/parqflow/parqflow/internal/parquet/column"
	"github.com/parqflow/parqflow/internal/parquet/reader"
	"github.com/parqflow/parqflow/internal/parquet/render"
	"github.com/parqflow/parqflow/internal/parquet/tree"
	"github.com/parqflow/parqflow/internal/parquet/wire"
	"github.com/parqflow/parqflow/internal/rowprint"
)

// printer spells the values of a file's batches for a [rowprint.Printer].
type printer struct {
	Options
	*rowprint.Printer
	file    *reader.File
	fields  []field
	scalars []render.Scalar
	// latest holds each field's current dictionary. Only the reading goroutine uses it.
	latest   []*dictionaryText
	spellers sync.Pool
}

// field is a top-level field and the text around it.
type field struct {
	// node is nil if this file lacks the field.
	node *tree.Node
	// lead comes before each value, and null is the lead with a null.
	lead, null []byte
	// spell is set for a flat field.
	spell render.Func
}

func newPrinter(text *rowprint.Printer, file *reader.File, columns []columnID, o Options) *printer {
	// JSON is as parquet-tools prints it, with a Z on every time, except where the store has said that a time is local.
	o.ShowLocal = !text.IsJSON() || slices.ContainsFunc(file.Footer.KeyValues, func(entry wire.KeyValue) bool { return entry.Key == "parqflow" })
	p := &printer{Options: o, Printer: text, file: file, scalars: o.ScalarsOf(file.Root)}
	p.latest = make([]*dictionaryText, len(columns))
	p.spellers.New = func() any { return new(make([]speller, len(columns))) }
	_, nodes := fieldsOf(file)
	for i, c := range columns {
		f := field{node: nodes[c], lead: slices.Grow(p.Lead(i, c.name), rowprint.Stride)}
		f.null = append(slices.Clip(f.lead), p.Null()...)
		if f.node != nil && f.node.IsFlat() {
			f.spell = p.spelling(p.scalars[f.node.First])
		}
		p.fields = append(p.fields, f)
	}
	return p
}

func (p *printer) spelling(scalar render.Scalar) render.Func {
	if p.IsJSON() {
		return scalar.JSON
	}
	return func(dst, value []byte) []byte { return p.EscapeFrom(scalar.Text(dst, value), len(dst)) }
}

// format appends the rows of a batch.
func (p *printer) format(dst []byte, j *job) ([]byte, error) {
	memory := p.spellers.Get().(*[]speller)
	defer p.spellers.Put(memory)
	spellers := *memory
	nested := render.NewAssembler(p.scalars, j.Vectors)
	cursors, cells := make([]cursor, len(p.fields)), make([]rowprint.Column, len(p.fields))
	for i := range cursors {
		c := &cursors[i]
		c.field = &p.fields[i]
		if c.node == nil {
			cells[i].Cell = func(dst []byte, _ int) []byte { return append(dst, c.null...) }
			continue
		}
		c.Vector = j.Vectors[c.node.First]
		switch {
		case c.spell == nil:
			cells[i].Cell = p.nestedCell(c.field, nested)
		case j.tables[i] != nil:
			cells[i] = spellers[i].lookUp(c, j.tables[i].cells())
		case c.Dictionary == nil && c.Values.Width == 8 && p.Sample > 0.5:
			cells[i] = spellers[i].spellWords(c, p.Null())
		default:
			cells[i].Cell = c.plainCell
		}
	}
	if j.dropped == nil {
		dst = p.AppendRows(dst, cells, 0, j.Rows)
	}
	for row, dropped := range j.dropped {
		if dropped {
			dst = skipRow(dst, cursors, nested, row)
		} else {
			dst = p.AppendRows(dst, cells, row, row+1)
		}
	}
	if nested.Err != nil {
		return dst, fmt.Errorf("%s %w: %w", p.file.Name, reader.ErrDamaged, nested.Err)
	}
	return dst, nil
}

func (p *printer) nestedCell(f *field, nested *render.Assembler) rowprint.Cell {
	return func(dst []byte, _ int) []byte {
		start := len(dst) + len(f.lead)
		dst = nested.Append(append(dst, f.lead...), f.node)
		if p.IsJSON() {
			return dst
		}
		return p.EscapeFrom(dst, start)
	}
}

// cursor is a flat field's place in a batch.
type cursor struct {
	*field
	column.Vector
	next int
}

func (c *cursor) isNull(row int) bool { return len(c.Def) > 0 && c.Def[row] == 0 }

// advance returns the place of the next value.
func (c *cursor) advance() int {
	c.next++
	return c.next - 1
}

func (c *cursor) plainCell(dst []byte, row int) []byte {
	if c.isNull(row) {
		return append(dst, c.null...)
	}
	return c.spell(rowprint.AppendShort(dst, c.lead), c.Value(c.advance()))
}

// skipRow reads a row and drops it. It uses the capacity after dst as scratch space.
func skipRow(dst []byte, cursors []cursor, nested *render.Assembler, row int) []byte {
	for i := range cursors {
		switch c := &cursors[i]; {
		case c.node == nil:
		case c.spell == nil:
			dst = nested.Append(dst, c.node)[:len(dst)]
		case c.Level(row) == c.MaxDef:
			c.next++
		}
	}
	return dst
}
