package rowkey

import (
	"bytes"
	"sort"

	"github.com/parqflow/parqflow/schema"
)

// Keys are the encoded keys of a run of rows.
type Keys struct {
	data []byte
	ends []int32
}

// Of encodes the keys of all rows.
func Of(parts []*schema.Column, rows int) Keys {
	k := Keys{data: make([]byte, 0, rows*12*len(parts)), ends: make([]int32, rows+1)}
	for row := range rows {
		k.data = Append(k.data, parts, row)
		k.ends[row+1] = int32(len(k.data))
	}
	return k
}

// Len is the number of rows.
func (k Keys) Len() int { return len(k.ends) - 1 }

// At returns the key of a row.
func (k Keys) At(row int) []byte { return k.data[k.ends[row]:k.ends[row+1]] }

// Slice returns the keys of rows from..to.
func (k Keys) Slice(from, to int) Keys { return Keys{k.data, k.ends[from : to+1]} }

// Take returns the keys of the given rows, in that order.
func (k Keys) Take(rows []int32) Keys {
	out := Keys{data: make([]byte, 0, len(k.data)), ends: make([]int32, len(rows)+1)}
	for i, row := range rows {
		out.data = append(out.data, k.At(int(row))...)
		out.ends[i+1] = int32(len(out.data))
	}
	return out
}

// Order returns the rows in key order, equal keys as they came, or nil if they are in order already.
// It merges the ascending runs that it finds, since batches mostly arrive sorted.
func (k Keys) Order() []int32 {
	runs := []int{0}
	for row := 1; row < k.Len(); row++ {
		if bytes.Compare(k.At(row-1), k.At(row)) > 0 {
			runs = append(runs, row)
		}
	}
	if len(runs) == 1 {
		return nil
	}
	order, spare := make([]int32, k.Len()), make([]int32, k.Len())
	for row := range order {
		order[row] = int32(row)
	}
	for ; len(runs) > 1; order, spare = spare, order {
		bounds := append(runs, k.Len(), k.Len())
		runs = bounds[:0]
		for i := 0; bounds[i] < k.Len(); i += 2 {
			from, middle, to := bounds[i], bounds[i+1], bounds[i+2]
			k.merge(spare[from:to], order[from:middle], order[middle:to])
			runs = append(runs, from)
		}
	}
	return order
}

func (k Keys) merge(dst, left, right []int32) {
	after := func(a, b int32) bool { return bytes.Compare(k.At(int(a)), k.At(int(b))) > 0 }
	if len(right) > 0 && after(left[0], right[len(right)-1]) {
		copy(dst[copy(dst, right):], left)
		return
	}
	if len(right) > 0 {
		// Rows that are nearly in order overlap only where the runs meet.
		n := sort.Search(len(left), func(i int) bool { return after(left[i], right[0]) })
		dst, left = dst[copy(dst, left[:n]):], left[n:]
	}
	for ; len(left) > 0 && len(right) > 0; dst = dst[1:] {
		if after(left[0], right[0]) {
			dst[0], right = right[0], right[1:]
		} else {
			dst[0], left = left[0], left[1:]
		}
	}
	copy(dst[copy(dst, left):], right)
}
