package influx

import (
	"encoding/binary"
	"errors"
	"io"
	"iter"
	"slices"
)

// Result holds the tables of a reply compactly. Once filled, it may be read from many goroutines.
type Result struct {
	blocks []*block
	// texts holds the cells of kind Text, whose bits are an index into it.
	texts  []string
	recent [256]int32

	rows, cells, tables, own int
}

// block is a table without its cells' text.
type block struct {
	head  Table
	kinds []Kind
	bits  []int64
}

// rowRef names a row of a Result.
type rowRef struct{ block, row int32 }

// Gather reads a whole reply, or as much of it as makes limit cells. It reports whether it reached the end.
func (r *Result) Gather(reader Reader, limit int) (whole bool, err error) {
	for r.cells < limit {
		table, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return true, nil
		} else if err != nil {
			return false, err
		}
		r.Add(table)
	}
	return false, nil
}

// Add copies a table's rows.
func (r *Result) Add(t *Table) {
	b := r.blockFor(t)
	from := len(b.bits)
	b.kinds, b.bits = append(b.kinds, make([]Kind, len(t.Cells))...), append(b.bits, make([]int64, len(t.Cells))...)
	kinds, bits := b.kinds[from:], b.bits[from:]
	for i := range t.Cells {
		cell := &t.Cells[i]
		kinds[i], bits[i] = cell.Kind, cell.Bits
		if cell.Kind == Text {
			bits[i] = r.keep(cell.Text)
		}
	}
	r.rows += t.Len()
	r.cells += len(t.Cells)
	r.tables++
}

// keep returns the index of a text, which is stored again only if it has not come lately.
func (r *Result) keep(text string) int64 {
	recent := &r.recent[slotOf(text)]
	if int(*recent) >= len(r.texts) || r.texts[*recent] != text {
		*recent = int32(len(r.texts))
		r.texts = append(r.texts, text)
		r.own += len(text)
	}
	return int64(*recent)
}

// slotOf hashes a text by its ending, which is where the values of a tag tend to differ.
func slotOf[T string | []byte](text T) uint8 {
	slot := uint8(len(text))
	for i := max(0, len(text)-3); i < len(text); i++ {
		slot = slot*11 + text[i]
	}
	return slot
}

// blockFor continues the last block where that is small and of the same shape.
func (r *Result) blockFor(t *Table) *block {
	if len(r.blocks) > 0 {
		last := r.blocks[len(r.blocks)-1]
		if len(last.bits)+len(t.Cells) <= tableCells && last.head.Statement == t.Statement &&
			last.head.Measurement == t.Measurement && slices.Equal(last.head.Columns, t.Columns) && slices.Equal(last.head.Tags, t.Tags) {
			return last
		}
	}
	b := &block{head: *t}
	b.head.Columns, b.head.Cells = slices.Clone(t.Columns), nil
	r.blocks = append(r.blocks, b)
	return b
}

// Len is the number of rows as they came, before any pivot.
func (r *Result) Len() int { return r.rows }

// Cells is the number of cells, nulls included.
func (r *Result) Cells() int { return r.cells }

// Tables is the number of tables that were added. An InfluxQL reply has at least one for each series.
func (r *Result) Tables() int { return r.tables }

// Size estimates the bytes of memory that r holds.
func (r *Result) Size() int { return 9*r.cells + 16*len(r.texts) + r.own }

// IsLong reports whether r has rows in Flux's long form, with one _field and _value each.
func (r *Result) IsLong() bool {
	return slices.ContainsFunc(r.blocks, func(b *block) bool { return b.head.IsLong() })
}

func (r *Result) hasSeveralMeasurements() bool {
	return slices.ContainsFunc(r.blocks, func(b *block) bool { return b.head.Measurement != r.blocks[0].head.Measurement })
}

// hasLongField reports whether some row in the long form has that _field.
func (r *Result) hasLongField(name string) bool {
	for _, b := range r.blocks {
		at := b.head.index(fieldColumn)
		for row := 0; b.head.IsLong() && row < b.len(); row++ {
			if r.cell(b, row, at).Text == name {
				return true
			}
		}
	}
	return false
}

func (b *block) len() int { return len(b.kinds) / max(1, len(b.head.Columns)) }

func (r *Result) cell(b *block, row, column int) Value {
	at := row*len(b.head.Columns) + column
	if b.kinds[at] == Text {
		return textValue(r.texts[b.bits[at]])
	}
	return Value{Kind: b.kinds[at], Bits: b.bits[at]}
}

// groups yields the rows that agree in the columns that identity gives for their block,
// in order of first appearance. Blocks for which it gives nil are left out.
func (r *Result) groups(identity func(block int) []int) iter.Seq[[]rowRef] {
	type link struct {
		rowRef
		next int32
	}
	type chain struct{ first, last int32 }
	var links []link
	var chains []chain
	var key []byte
	known, symbols := map[string]int{}, symbols{}
	for i, b := range r.blocks {
		columns := identity(i)
		for row := 0; columns != nil && row < b.len(); row++ {
			key = key[:0]
			for _, column := range columns {
				key = symbols.appendKey(key, b.head.Columns[column], r.cell(b, row, column))
			}
			at := int32(len(links))
			links = append(links, link{rowRef: rowRef{int32(i), int32(row)}})
			if n, ok := known[string(key)]; ok {
				links[chains[n].last].next, chains[n].last = at, at
			} else {
				known[string(key)] = len(chains)
				chains = append(chains, chain{at, at})
			}
		}
	}
	return func(yield func([]rowRef) bool) {
		var group []rowRef
		for _, c := range chains {
			group = append(group[:0], links[c.first].rowRef)
			for at := c.first; at != c.last; at = links[at].next {
				group = append(group, links[links[at].next].rowRef)
			}
			if !yield(group) {
				return
			}
		}
	}
}

// symbols numbers texts, which keeps the keys of groups short.
type symbols map[string]uint64

func (s symbols) of(text string) uint64 {
	n, ok := s[text]
	if !ok {
		n = uint64(len(s))
		s[text] = n
	}
	return n
}

func (s symbols) appendKey(key []byte, column string, v Value) []byte {
	if v.Kind == Null {
		return key
	}
	key = append(binary.AppendUvarint(key, s.of(column)), byte(v.Kind))
	if v.Kind == Text {
		return binary.AppendUvarint(key, s.of(v.Text))
	}
	return binary.AppendUvarint(key, uint64(v.Bits))
}
