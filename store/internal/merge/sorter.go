package merge

import (
	"bytes"
	"sync"
	"unsafe"

	"github.com/parqflow/parqflow/internal/arena"
	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/columns"
	"github.com/parqflow/parqflow/store/internal/rowkey"
)

// Sorter holds chunks of a long input in memory, and gives their rows back in key order.
type Sorter struct {
	chunks []heldChunk
	rows   int
}

type heldChunk struct {
	columns []schema.Column
	keys    rowkey.Keys
}

// Add takes rows that have their keys, and returns about the memory that holding and sorting them takes.
func (s *Sorter) Add(in *Rows) (bytes int) {
	const sortingPerRow = 48
	bytes = 2*in.Keys.Size() + sortingPerRow*in.Len()
	for i := range in.Columns {
		bytes += in.Columns[i].Size() + int(unsafe.Sizeof(schema.Column{}))
	}
	s.chunks = append(s.chunks, heldChunk{in.Columns, in.Keys})
	s.rows += in.Len()
	return bytes
}

// Drain gives use the rows in ascending batches with that many distinct keys, and with the fields, which may have been
// widened or added to since a chunk came. All rows with one key are in one batch. A batch lasts until use returns.
func (s *Sorter) Drain(fields []schema.Field, key []string, rule *Rule, keysPerBatch int, use func(*Rows) error) error {
	defer func() { *s = Sorter{} }()
	if err := s.conform(fields); err != nil {
		return err
	}
	batches := s.sort(keysPerBatch)
	var next *Rows
	var collecting sync.WaitGroup
	defer collecting.Wait()
	for i := range len(batches) + 1 {
		collecting.Wait()
		ready := next
		if i < len(batches) {
			collecting.Go(func() { next = s.collect(&batches[i], key, rule) })
		}
		if ready == nil {
			continue
		}
		if err := use(ready); err != nil {
			return err
		}
		ready.Memory.Free()
	}
	return nil
}

// move takes a row of a chunk to a place in a sorted batch.
type move struct{ row, to int32 }

// sortedBatch says where the rows of one batch come from.
type sortedBatch struct {
	unique bool
	// moves are in the order of the chunks and of their rows, so that reading runs forward through memory.
	moves []move
	// ends has, for each chunk, the end of its moves.
	ends []int
}

// sort divides the rows into ascending batches with that many distinct keys. Rows with one key keep their order.
func (s *Sorter) sort(keysPerBatch int) []sortedBatch {
	all := make([]rowkey.Keys, len(s.chunks))
	for i := range s.chunks {
		all[i], s.chunks[i].keys = s.chunks[i].keys, rowkey.Keys{}
	}
	order, repeats := rowkey.Concat(all).Sorted()

	type place struct{ batch, to int32 }
	var batches []sortedBatch
	places, moves := make([]place, s.rows), make([]move, s.rows)
	for from, to := 0, 0; from < s.rows; from = to {
		distinct := 0
		for ; to < s.rows; to++ {
			if !repeats[to] {
				if distinct == keysPerBatch {
					break
				}
				distinct++
			}
			places[order[to]] = place{int32(len(batches)), int32(to - from)}
		}
		batches = append(batches, sortedBatch{unique: distinct == to-from, moves: moves[from:from:to]})
	}
	for _, chunk := range all {
		for row, p := range places[:chunk.Len()] {
			batches[p.batch].moves = append(batches[p.batch].moves, move{int32(row), p.to})
		}
		for i := range batches {
			batches[i].ends = append(batches[i].ends, len(batches[i].moves))
		}
		places = places[chunk.Len():]
	}
	return batches
}

// conform gives every chunk the fields.
func (s *Sorter) conform(fields []schema.Field) (err error) {
	for i := range s.chunks {
		chunk := &s.chunks[i]
		for j, field := range fields {
			if j == len(chunk.columns) {
				chunk.columns = append(chunk.columns, columns.Nulls(field, chunk.keys.Len()))
			}
			chunk.columns[j], err = cell.Convert(&chunk.columns[j], field)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// collect copies a batch's rows out of the chunks.
func (s *Sorter) collect(b *sortedBatch, key []string, rule *Rule) *Rows {
	all, memory := make([]schema.Column, len(s.chunks[0].columns)), new(arena.Arena)
	_ = columns.Each(len(all), len(b.moves), func(i int) error {
		out := columns.New(s.chunks[0].columns[i].Field, len(b.moves), memory)
		from := 0
		for j, end := range b.ends {
			moveRows(&out, &s.chunks[j].columns[i], b.moves[from:end])
			from = end
		}
		all[i] = out
		return nil
	})
	in := Whole(all, key, rule)
	in.Memory, in.unique = memory, b.unique
	return in
}

func moveRows(dst, src *schema.Column, moves []move) {
	if src.Present != nil && dst.Present == nil {
		dst.Present = bytes.Repeat([]byte{1}, dst.Len())
	}
	moveValues(dst.Ints, src.Ints, moves)
	moveValues(dst.Floats, src.Floats, moves)
	moveValues(dst.Texts, src.Texts, moves)
	moveValues(dst.Present, src.Present, moves)
}

func moveValues[T any](dst, src []T, moves []move) {
	if len(src) == 0 {
		return
	}
	for _, m := range moves {
		dst[m.to] = src[m.row]
	}
}
