package writer

import (
	"slices"

	"github.com/parqflow/parqflow/internal/parquet/column"
)

// dictionary numbers a chunk's distinct values.
type dictionary struct {
	values column.Values
	limit  int
	// Values of 4 or 8 bytes are looked up as numbers, which is faster.
	numbers map[uint64]int32
	texts   map[string]int32
	// renumbered holds, for each entry of the dictionary that the input last used, 1 + its number here, or 0.
	source     *column.Values
	renumbered []int32
	// seen and distinct are room for used.
	seen     []bool
	distinct column.Values
}

func newDictionary(width, limit int) *dictionary {
	return &dictionary{
		values: column.Values{Width: width}, distinct: column.Values{Width: width}, limit: limit,
		numbers: map[uint64]int32{}, texts: map[string]int32{},
	}
}

// appendIndexes appends the number of each value, and reports whether the dictionary had room for all.
func (d *dictionary) appendIndexes(dst []int32, v *column.Vector) (_ []int32, fit bool) {
	n := v.Count()
	dst = slices.Grow(dst, n)[:len(dst)+n]
	out := dst[len(dst)-n:]
	if v.Dictionary == nil {
		for i := range out {
			if out[i] = d.number(v.Values.At(i)); out[i] < 0 {
				return nil, false
			}
		}
		return dst, true
	}
	if d.source != v.Dictionary {
		d.source, d.renumbered = v.Dictionary, make([]int32, v.Dictionary.Len())
	}
	for i, index := range v.Indexes {
		known := &d.renumbered[index]
		if *known == 0 {
			if *known = 1 + d.number(d.source.At(int(index))); *known == 0 {
				return nil, false
			}
		}
		out[i] = *known - 1
	}
	return dst, true
}

// number returns -1 for a new value that does not fit.
func (d *dictionary) number(value []byte) int32 {
	if d.values.Width == 4 || d.values.Width == 8 {
		number, known := d.numbers[column.Uint(value)]
		if !known {
			number = d.add(value)
			d.numbers[column.Uint(value)] = number
		}
		return number
	}
	number, known := d.texts[string(value)]
	if !known {
		number = d.add(value)
		d.texts[string(value)] = number
	}
	return number
}

func (d *dictionary) add(value []byte) int32 {
	size := len(value)
	if d.values.Width == 0 {
		size += 4
	}
	if d.values.Size()+size > d.limit {
		return -1
	}
	d.values.Add(value)
	return int32(d.values.Len() - 1)
}

// used returns each value that indexes point to, once. The result lasts until the next call.
func (d *dictionary) used(indexes []int32) *column.Values {
	d.seen = append(d.seen[:0], make([]bool, d.values.Len())...)
	d.distinct.Reset()
	for _, index := range indexes {
		if !d.seen[index] {
			d.seen[index] = true
			d.distinct.Add(d.values.At(int(index)))
		}
	}
	return &d.distinct
}
