package cat

import (
	"fmt"
	"slices"
	"sync"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/parqflow/parqflow/internal/textfmt"
	"github.com/parqflow/parqflow/internal/toolbox/column"
	"github.com/parqflow/parqflow/internal/toolbox/reader"
	"github.com/parqflow/parqflow/internal/toolbox/render"
	"github.com/parqflow/parqflow/internal/toolbox/tree"
)

// printer turns batches into text.
type printer struct {
	Options
	layout
	file    *reader.File
	fields  []field
	scalars []render.Scalar
	// latest holds each field's current dictionary. Only the reading goroutine uses it.
	latest  []*dictionaryText
	buffers sync.Pool
}

// field is a top-level field and the text around it.
type field struct {
	node *tree.Node
	// lead comes before each value, and null is the lead with a null.
	lead, null []byte
	// spell is set for a flat field.
	spell render.Func
}

func newPrinter(file *reader.File, nodes []*tree.Node, o Options) (*printer, error) {
	p := &printer{Options: o, layout: layouts[o.Format], file: file, scalars: o.ScalarsOf(file.Root)}
	p.latest = make([]*dictionaryText, len(nodes))
	p.buffers.New = func() any { return new([]byte) }
	for i, node := range nodes {
		f := field{node: node, lead: []byte{p.delimiter}}
		if i == 0 {
			f.lead = []byte(p.rowStart)
		}
		if p.escape == nil {
			f.lead = append(textfmt.AppendQuoted(f.lead, node.Name), ':')
		}
		f.null = append(slices.Clip(f.lead), p.layout.null...)
		if p.scalarsOnly && !isScalar(node, o.Options) {
			return nil, fmt.Errorf("field %q is not a scalar, so it cannot be printed as %s; leave it out with --columns, or use --format jsonl", node, o.Format)
		}
		if node.IsFlat() {
			f.spell = p.speller(p.scalars[node.First])
		}
		p.fields = append(p.fields, f)
	}
	return p, nil
}

func isScalar(node *tree.Node, o render.Options) bool {
	return node.IsLeaf() && o.KindOf(node) != tree.Geometry && o.KindOf(node) != tree.Geography
}

func (p *printer) speller(scalar render.Scalar) render.Func {
	if p.escape == nil {
		return scalar.JSON
	}
	return func(dst, value []byte) []byte { return p.escapeFrom(scalar.Text(dst, value), len(dst)) }
}

// escapeFrom escapes the text at the end of dst, using the room after it.
func (l *layout) escapeFrom(dst []byte, start int) []byte {
	end := len(dst)
	dst = l.escape(dst, unsafecast.String(dst[start:]), l.delimiter)
	return append(dst[:start], dst[end:]...)
}

// stride is how many bytes are copied at once for a short cell, which is faster than copying just enough.
const stride = 48

// dictionaryText is a dictionary with each value spelt once, after its field's lead.
type dictionaryText struct {
	of    *column.Values
	cells func() *column.Values
}

// dictionaries returns each field's dictionary, where enough rows are to come for spelling it to pay.
func (p *printer) dictionaries(batch reader.Batch, rows int64) []*dictionaryText {
	texts := make([]*dictionaryText, len(p.fields))
	for i := range p.fields {
		f := &p.fields[i]
		d := batch.Vectors[f.node.First].Dictionary
		if f.spell == nil || d == nil || float64(d.Len()) > float64(rows)*p.Sample/2 {
			continue
		}
		if p.latest[i] == nil || p.latest[i].of != d {
			p.latest[i] = &dictionaryText{of: d, cells: sync.OnceValue(func() *column.Values { return f.spellAll(d) })}
		}
		texts[i] = p.latest[i]
	}
	return texts
}

func (f *field) spellAll(dictionary *column.Values) *column.Values {
	n := dictionary.Len()
	cells := &column.Values{Data: make([]byte, 0, n*(len(f.lead)+8)), Offsets: make([]uint32, 1, n+1)}
	for i := range n {
		cells.Extend(f.spell(append(cells.Data, f.lead...), dictionary.At(i)))
	}
	cells.Data = append(cells.Data, make([]byte, stride)...)
	return cells
}

// cursor is a flat field's place in a batch.
type cursor struct {
	*field
	column.Vector
	cells *column.Values
	next  int
}

func (p *printer) format(j *job) {
	defer close(j.done)
	cursors := make([]cursor, len(p.fields))
	for i := range cursors {
		cursors[i] = cursor{field: &p.fields[i], Vector: j.Vectors[p.fields[i].node.First]}
		if j.tables[i] != nil {
			cursors[i].cells = j.tables[i].cells()
		}
	}
	nested := render.NewAssembler(p.scalars, j.Vectors)
	text := (*p.buffers.Get().(*[]byte))[:0]
	for row := range j.Rows {
		start := len(text)
		if j.dropped != nil && j.dropped[row] {
			text = skipRow(text, cursors, nested, row)
			continue
		}
		if text = p.appendRow(text, cursors, nested, row); len(text) == start {
			text = append(text, p.blankRow...)
		}
		text = append(text, p.rowEnd...)
	}
	if j.text = text; nested.Err != nil {
		j.err = fmt.Errorf("%s %w: %w", p.file.Name, reader.ErrDamaged, nested.Err)
	}
}

func (p *printer) appendRow(dst []byte, cursors []cursor, nested *render.Assembler, row int) []byte {
	for i := range cursors {
		switch c := &cursors[i]; {
		case c.spell == nil:
			start := len(dst) + len(c.lead)
			if dst = nested.Append(append(dst, c.lead...), c.node); p.escape != nil {
				dst = p.escapeFrom(dst, start)
			}
		case len(c.Def) > 0 && c.Def[row] == 0:
			dst = append(dst, c.null...)
		case c.cells != nil:
			index := c.Indexes[c.next]
			c.next++
			from, to, n := int(c.cells.Offsets[index]), int(c.cells.Offsets[index+1]), len(dst)
			if to-from <= stride && cap(dst)-n >= stride {
				cell := *(*[stride]byte)(c.cells.Data[from:])
				*(*[stride]byte)(dst[n : n+stride]) = cell
				dst = dst[:n+to-from]
			} else {
				dst = append(dst, c.cells.Data[from:to]...)
			}
		default:
			dst = c.spell(append(dst, c.lead...), c.Value(c.next))
			c.next++
		}
	}
	return dst
}

// skipRow passes a row, using the room after dst.
func skipRow(dst []byte, cursors []cursor, nested *render.Assembler, row int) []byte {
	for i := range cursors {
		if c := &cursors[i]; c.spell == nil {
			dst = nested.Append(dst, c.node)[:len(dst)]
		} else if c.Level(row) == c.MaxDef {
			c.next++
		}
	}
	return dst
}
