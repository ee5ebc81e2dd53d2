package influx

import (
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// Digest returns a number that changes with any value of the table. The digests of a reply's tables add up to the same
// in any order of rows and columns, and however the reply is cut. Checkpoints store it, so it must stay as it is.
// With onlyFilled, a row that has nothing but its time and tags does not count.
func (t *Table) Digest(onlyFilled bool) (digest uint64) {
	names, isField := make([]uint64, len(t.Columns)), make([]bool, len(t.Columns))
	for i, name := range t.Columns {
		ofSlice := t.Flux && (name == "_start" || name == "_stop") || i == t.own(resultColumn) || i == t.own(tableColumn)
		if !ofSlice {
			names[i] = xxhash.Sum64String(name) | 1
		}
		isField[i] = name != TimeColumn && name != fluxTime && !slices.Contains(t.Tags, name)
	}
	measurement := xxhash.Sum64String(t.Measurement)
	for cells := range slices.Chunk(t.Cells, max(1, len(t.Columns))) {
		row, counts := measurement, !onlyFilled
		for i, v := range cells {
			if names[i] != 0 && v.Kind != Null && (v.Kind != Text || v.Text != "") {
				row, counts = row+scramble(names[i]^v.digest()), counts || isField[i]
			}
		}
		if counts {
			digest += scramble(row)
		}
	}
	return digest
}

// digest is the same for 1 and 1.0, which JSON does not tell apart.
func (v Value) digest() uint64 {
	switch {
	case v.Kind == Text:
		return xxhash.Sum64String(v.Text)
	case v.Kind == Int && int64(float64(v.Bits)) == v.Bits:
		return math.Float64bits(float64(v.Bits))
	}
	return uint64(v.Bits)
}

// scramble is the last step of SplitMix64. It lets each bit change half of the others, so that two changes do not cancel in a sum.
func scramble(n uint64) uint64 {
	n = (n ^ n>>30) * 0xbf58476d1ce4e5b9
	n = (n ^ n>>27) * 0x94d049bb133111eb
	return n ^ n>>31
}
