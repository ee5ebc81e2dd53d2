package group

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/parqflow/parqflow/query/internal/frame"
	"github.com/parqflow/parqflow/query/internal/point"
	"github.com/parqflow/parqflow/schema"
)

// Set numbers the groups of a whole query from 0.
type Set struct {
	// Values has a row for each group.
	Values  *schema.Batch
	numbers map[string]int32
	key     []byte
	size    int
}

// NewSet returns an empty set of groups that differ in these columns.
func NewSet(columns []frame.Column) *Set {
	return &Set{Values: frame.Empty(frame.Fields(columns)), numbers: map[string]int32{}}
}

// Distinct returns the values of each label's group.
func Distinct(f *frame.Frame, columns []frame.Column, labels Labels) *schema.Batch {
	rows := make([]int32, len(labels.First))
	for label, at := range labels.First {
		rows[label] = f.Rows[at]
	}
	return f.Take(columns, rows)
}

// Add returns the number of each row's group.
func (s *Set) Add(rows *schema.Batch) []int32 {
	numbers, next := make([]int32, rows.Len), 0
	for row := range numbers {
		// Block after block lists the same series in the same order, so the group after the last is tried first.
		if next >= s.Values.Len || !s.is(next, rows, row) {
			next = s.find(rows, row)
		}
		numbers[row] = int32(next)
		next++
	}
	return numbers
}

// is reports whether a row has the values of a group.
func (s *Set) is(number int, rows *schema.Batch, row int) bool {
	for i := range rows.Columns {
		var same bool
		switch own, c := &s.Values.Columns[i], &rows.Columns[i]; {
		case own.IsNull(number) || c.IsNull(row):
			same = own.IsNull(number) == c.IsNull(row)
		case c.Ints != nil:
			same = own.Ints[number] == c.Ints[row]
		case c.Floats != nil:
			same = math.Float64bits(own.Floats[number]) == math.Float64bits(c.Floats[row])
		default:
			same = own.Texts[number] == c.Texts[row]
		}
		if !same {
			return false
		}
	}
	return true
}

// find returns the number of a row's group, which it adds if it is new.
func (s *Set) find(rows *schema.Batch, row int) int {
	const perGroup = 64
	s.key = AppendKey(s.key[:0], rows, row)
	if number, known := s.numbers[string(s.key)]; known {
		return int(number)
	}
	s.numbers[string(s.key)] = int32(s.Values.Len)
	s.size += perGroup + 2*len(s.key)
	s.Values.Len++
	for i := range rows.Columns {
		point.ValueAt(&rows.Columns[i], row).AppendTo(&s.Values.Columns[i])
	}
	return s.Values.Len - 1
}

// AppendKey appends bytes that differ between any two rows whose values do.
func AppendKey(key []byte, rows *schema.Batch, row int) []byte {
	for i := range rows.Columns {
		switch c := &rows.Columns[i]; {
		case c.IsNull(row):
			key = append(key, 0)
		case c.Ints != nil:
			key = binary.AppendVarint(append(key, 1), c.Ints[row])
		case c.Floats != nil:
			key = binary.LittleEndian.AppendUint64(append(key, 1), math.Float64bits(c.Floats[row]))
		default:
			key = append(binary.AppendUvarint(key, uint64(len(c.Texts[row])+1)), c.Texts[row]...)
		}
	}
	return key
}

// Len is the number of groups.
func (s *Set) Len() int { return s.Values.Len }

// Size is about the memory that the set holds.
func (s *Set) Size() int { return s.size }

// Sorted lists the groups' numbers in the order of their values, with nulls first.
func (s *Set) Sorted() []int32 {
	numbers := slices.Clone(frame.AllRows(s.Len()))
	slices.SortFunc(numbers, func(a, b int32) int {
		for i := range s.Values.Columns {
			if order := compareRows(&s.Values.Columns[i], int(a), int(b)); order != 0 {
				return order
			}
		}
		return 0
	})
	return numbers
}

func compareRows(c *schema.Column, a, b int) int {
	switch {
	case c.IsNull(a) || c.IsNull(b):
		return cmp.Compare(c.Present[a], c.Present[b])
	case c.Type == schema.Uint64:
		return cmp.Compare(uint64(c.Ints[a]), uint64(c.Ints[b]))
	case c.Ints != nil:
		return cmp.Compare(c.Ints[a], c.Ints[b])
	case c.Floats != nil:
		return cmp.Compare(c.Floats[a], c.Floats[b])
	}
	return cmp.Compare(c.Texts[a], c.Texts[b])
}
