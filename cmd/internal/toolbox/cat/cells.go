package cat

import (
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go/format"

	"github.com/parqflow/parqflow/internal/parquet/column"
	"github.com/parqflow/parqflow/internal/parquet/reader"
	"github.com/parqflow/parqflow/internal/parquet/tree"
	"github.com/parqflow/parqflow/internal/rowprint"
	"github.com/parqflow/parqflow/internal/textfmt"
)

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
		if f.spell == nil {
			continue
		}
		if *f.node.Type == format.Boolean {
			indexBooleans(&batch.Vectors[f.node.First])
		}
		d := batch.Vectors[f.node.First].Dictionary
		if d == nil || float64(d.Len()) > float64(rows)*p.Sample/2 {
			continue
		}
		if p.latest[i] == nil || p.latest[i].of != d {
			p.latest[i] = &dictionaryText{of: d, cells: sync.OnceValue(func() *column.Values { return f.spellAll(d) })}
		}
		texts[i] = p.latest[i]
	}
	return texts
}

var booleans = &column.Values{Width: 1, Data: []byte{0, 1}}

// indexBooleans gives a vector of booleans a dictionary.
func indexBooleans(v *column.Vector) {
	if v.Dictionary != nil {
		return
	}
	v.Dictionary, v.Indexes = booleans, make([]int32, len(v.Values.Data))
	for i, value := range v.Values.Data {
		v.Indexes[i] = int32(value)
	}
}

// spellAll spells the values of a dictionary, and after them a null.
func (f *field) spellAll(dictionary *column.Values) *column.Values {
	n := dictionary.Len()
	cells := &column.Values{Data: make([]byte, 0, n*(len(f.lead)+8)), Offsets: make([]uint32, 1, n+2)}
	for i := range n {
		cells.Extend(f.spell(append(cells.Data, f.lead...), dictionary.At(i)))
	}
	cells.Add(f.null)
	cells.Data = slices.Grow(cells.Data, rowprint.Stride)
	return cells
}

// lookUp gives each row of a flat field its place among the cells that [field.spellAll] has made.
func (s *speller) lookUp(c *cursor, cells *column.Values) rowprint.Column {
	indexes := c.Indexes
	if len(indexes) < c.Entries {
		s.indexes = append(slices.Grow(s.indexes[:0], c.Entries), indexes...)[:c.Entries]
		column.InsertNulls(s.indexes, c.Def, len(indexes), int32(cells.Len()-1))
		indexes = s.indexes
	}
	return rowprint.Column{Indexes: indexes, Offsets: cells.Offsets, Text: cells.Data}
}

// speller is the memory with which a field is spelt, for one batch at a time.
type speller struct {
	indexes []int32
	values  []rowprint.Value
	text    []byte
}

// spellWords spells a flat field whose values have 8 bytes.
func (s *speller) spellWords(c *cursor, null string) rowprint.Column {
	s.values, s.text = slices.Grow(s.values[:0], c.Entries)[:c.Entries], s.text[:0]
	values, data := s.values[:c.Count()], c.Values.Data
	// A few rows do not repay the tables that this takes.
	if c.node.Kind == tree.Float && len(values) > batchRows/8 {
		textfmt.ShortFloats(values, data)
	} else {
		clear(values)
	}
	s.text = rowprint.Complete(values, s.text, data, func(dst []byte, i int) []byte { return c.spell(dst, data[8*i:8*i+8]) })
	if len(values) < c.Entries {
		spelling, _ := rowprint.ValueOf([]byte(null), 0)
		column.InsertNulls(s.values, c.Def, len(values), spelling)
	}
	return rowprint.Column{Values: s.values, Lead: c.lead, Text: s.text}
}
