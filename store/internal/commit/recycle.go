package commit

import (
	"slices"

	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/merge"
)

// recycledBytes bounds the chunks that are kept only so that they can be released.
const recycledBytes = 24 << 20

// recycler releases the chunks of a long input once the commit is done with them. The next chunks then take the same
// memory, which spares a sixth of a large load in page faults and collections.
//
// Past its own turn, a chunk's memory may be shared only by the drafts and by withheld rows. All else must copy it.
type recycler struct {
	// chunks are the latest of so many in all. They are numbered from 1.
	chunks []*schema.Rows
	count  int
}

// add takes a chunk that has had its turn.
func (r *recycler) add(rows *schema.Rows, edits map[string]*edit) {
	r.chunks = append(r.chunks, rows)
	r.count++
	oldest := r.count + 1
	for _, e := range edits {
		oldest = min(oldest, e.oldestChunk())
	}
	bytes := 0
	for _, chunk := range r.chunks {
		bytes += chunk.Size()
	}
	for len(r.chunks) > 0 {
		first, number := r.chunks[0], r.count+1-len(r.chunks)
		switch {
		case number < oldest:
			bytes -= first.Size()
			first.Release()
		case bytes > recycledBytes || oldest == 0:
			bytes -= first.Size() // it is left to the collector
		default:
			return
		}
		r.chunks = slices.Delete(r.chunks, 0, 1)
	}
}

// oldestChunk returns the number of the first chunk whose memory the edit may still use, or 0 for any.
func (e *edit) oldestChunk() int {
	withholds := func(rule *merge.Rule) bool { return len(rule.Withheld) > 0 }
	for _, p := range e.portions {
		if p.batch != nil || slices.ContainsFunc(p.rules(), withholds) {
			return 0
		}
	}
	if e.draft == nil {
		return 0
	}
	return e.draft.OldestChunk()
}
