package rowprint

import (
	"encoding/binary"
	"slices"

	"github.com/parqflow/parqflow/internal/textfmt"
)

// Cell appends a column's lead and its value in a row.
type Cell func(dst []byte, row int) []byte

// Column spells its cells with a function or, several times faster, has them ready.
type Column struct {
	Cell Cell
	// Indexes, where it is set, has each row's place in Offsets, which mark cells in Text.
	// Those hold their lead, so Lead is then empty.
	Indexes []int32
	Offsets []uint32
	Text    []byte
	// Values, where it is set, has what follows Lead in each row. Those that are long lie in Text.
	Values []Value
	Lead   []byte

	shortLead  [Stride]byte
	leadLength int
}

// Value is a spelling. One of up to seven bytes is a [textfmt.Short].
// A longer one has the highest bit set, and holds its length and its place in a [Column]'s Text.
type Value uint64

const (
	longValue = 1 << 63
	// longValueBits is the width of a long value's place.
	longValueBits = 32
)

// ValueOf returns the value that text has from start on, and what is left of text to be kept.
func ValueOf(text []byte, start int) (Value, []byte) {
	n := len(text) - start
	if n >= 8 {
		return longValue | Value(n)<<longValueBits | Value(start), text
	}
	return Value(textfmt.ShortOf(text[start:])), text[:start]
}

// Complete spells the values that are still 0, and returns the text for a [Column]. Words, which may be nil,
// has eight bytes for each that decide its spelling. A time often comes in several rows, and is then spelt once.
func Complete(values []Value, text, words []byte, spell Cell) []byte {
	for i := slices.Index(values, 0); uint(i) < uint(len(values)); i++ {
		switch {
		case values[i] != 0:
		case i > 0 && words != nil && [8]byte(words[8*i:]) == [8]byte(words[8*i-8:]):
			values[i] = values[i-1]
		default:
			values[i], text = ValueOf(spell(text, i), len(text))
		}
	}
	return text
}

// IsShort reports whether the value needs no Text.
func (v Value) IsShort() bool { return v < longValue }

// span returns where a long value lies.
func (v Value) span() (from, size int) { return int(uint32(v)), int(v &^ longValue >> longValueBits) }

// Stride is how many bytes are copied at once for a short cell, which is faster than copying just enough.
const Stride = 32

// AppendShort appends text, faster if that has a capacity of [Stride].
func AppendShort(dst, text []byte) []byte {
	if len(text) > Stride || cap(text) < Stride || cap(dst)-len(dst) < Stride {
		return append(dst, text...)
	}
	cell := [Stride]byte(text[:Stride])
	*(*[Stride]byte)(dst[len(dst):cap(dst)]) = cell
	return dst[:len(dst)+len(text)]
}

// AppendRows appends the rows from..to. It is safe for concurrent use, with other columns.
func (p *Printer) AppendRows(dst []byte, columns []Column, from, to int) []byte {
	for i := range columns {
		columns[i].shortLead, columns[i].leadLength = [Stride]byte{}, len(columns[i].Lead)
		copy(columns[i].shortLead[:], columns[i].Lead)
	}
	for row := from; row < to; row++ {
		start := len(dst)
		for i := 0; i < len(columns); i++ {
			if c := &columns[i]; c.Values != nil || c.Indexes != nil {
				copied, length := copyShortCells(dst[:cap(dst)], len(dst), columns[i:], row)
				dst, i = dst[:length], i+copied
			}
			if i < len(columns) {
				dst = columns[i].appendCell(dst, row)
			}
		}
		if len(dst) == start {
			dst = append(dst, p.blankRow...)
		}
		for i := range len(p.rowEnd) {
			dst = append(dst, p.rowEnd[i])
		}
	}
	return dst
}

// copyShortCells copies a row's cells to out[n:], for as long as they are ready, short and have room.
// It returns how far it came in both. It calls nothing, so that its variables stay in registers.
func copyShortCells(out []byte, n int, columns []Column, row int) (copied, length int) {
	for i := range columns {
		if n > len(out)-2*Stride {
			return i, n
		}
		c, room := &columns[i], (*[2 * Stride]byte)(out[n:n+2*Stride:n+2*Stride])
		var from, size int
		switch lead := uint(c.leadLength); {
		case lead > Stride:
			return i, n
		case uint(row) < uint(len(c.Values)):
			value := c.Values[row]
			*(*[Stride / 2]byte)(room[:]) = [Stride / 2]byte(c.shortLead[:])
			if lead > Stride/2 {
				*(*[Stride / 2]byte)(room[Stride/2:]) = [Stride / 2]byte(c.shortLead[Stride/2:])
			}
			if value.IsShort() {
				binary.LittleEndian.PutUint64(room[lead:lead+8], uint64(value))
				n += int(lead) + textfmt.Short(value).Len()
				continue
			}
			from, size = value.span()
		case uint(row) < uint(len(c.Indexes)):
			index := int(c.Indexes[row])
			from, size = int(c.Offsets[index]), int(c.Offsets[index+1]-c.Offsets[index])
		default:
			return i, n
		}
		if size > Stride || from > cap(c.Text)-Stride {
			return i, n
		}
		cell := [Stride]byte(c.Text[from : from+Stride])
		*(*[Stride]byte)(room[c.leadLength:]) = cell
		n += c.leadLength + size
	}
	return len(columns), n
}

func (c *Column) appendCell(dst []byte, row int) []byte {
	switch {
	case c.Indexes != nil:
		index := c.Indexes[row]
		return append(dst, c.Text[c.Offsets[index]:c.Offsets[index+1]]...)
	case c.Values == nil:
		return c.Cell(dst, row)
	}
	dst = AppendShort(dst, c.Lead)
	value := c.Values[row]
	if value.IsShort() {
		return textfmt.Short(value).Append(dst)
	}
	from, size := value.span()
	return append(dst, c.Text[from:from+size]...)
}
