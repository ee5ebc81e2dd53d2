package inbox

import (
	"cmp"
	"fmt"
	"iter"
	"math/bits"
	"path/filepath"

	"github.com/parqflow/parqflow/internal/order"
)

const segmentSuffix = ".log"

// segment is one file of the log. The inbox's mutex guards it.
type segment struct {
	first     uint64 // its name: no entry in it has a lower Seq
	size      int64  // up to the end of its last synced record
	allocated int64
	active    bool     // the writer has it open
	live      []uint64 // a bit for each unretired entry, from first on
	count     int64    // of those bits
	written   int64    // entries, retired or not
	// oldest is at or before the position of each unretired entry.
	oldest order.Position
}

func (in *Inbox) segmentPath(first uint64) string {
	return filepath.Join(in.Dir, fmt.Sprintf("%016x%s", first, segmentSuffix))
}

func (s *segment) compare(seq uint64) int { return cmp.Compare(s.first, seq) }

func (s *segment) has(seq uint64) bool {
	i := seq - s.first
	return i/64 < uint64(len(s.live)) && s.live[i/64]&(1<<(i%64)) != 0
}

func (s *segment) set(seq uint64, position order.Position) {
	if s.has(seq) {
		return
	}
	if s.count == 0 {
		s.oldest = position
	}
	s.oldest = order.Earliest(s.oldest, position)
	i := seq - s.first
	for uint64(len(s.live)) <= i/64 {
		s.live = append(s.live, 0)
	}
	s.live[i/64] |= 1 << (i % 64)
	s.count++
}

func (s *segment) clear(seq uint64) {
	if s.has(seq) {
		i := seq - s.first
		s.live[i/64] &^= 1 << (i % 64)
		s.count--
	}
}

// unretired yields the Seq of each unretired entry, in order.
func (s *segment) unretired() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for i, word := range s.live {
			for ; word != 0; word &= word - 1 {
				if !yield(s.first + uint64(i*64+bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}
