package history

import (
	"slices"

	"github.com/parqflow/parqflow/internal/order"
	"github.com/parqflow/parqflow/schema"
)

// Survivors picks out of a file's rows those that an overwrite must keep, because later operations wrote them.
type Survivors struct {
	file  *File
	write *Write
	// wanted counts, by digest, how many rows may still be kept. It is negative once one has been found.
	wanted  map[uint64]int
	missing int
}

// Survivors returns nil if no later operation has written to the file. Call it after Begin.
func (f *File) Survivors(w *Write) *Survivors {
	s := &Survivors{file: f, write: w, wanted: map[uint64]int{}}
	if !w.late {
		return nil
	}
	for _, r := range f.records.all {
		if w.yieldsTo(r) && !r.is(flagRows) {
			for _, digest := range r.digests {
				s.wanted[digest]++
			}
		}
	}
	s.missing = len(s.wanted)
	if s.missing == 0 {
		return nil
	}
	return s
}

// Pick returns the survivors among stored rows. A part with columns keeps only those; one without keeps whole rows.
func (s *Survivors) Pick(batch *schema.Batch) []Part {
	digests := digestsOf(batch, s.write.Key)
	var rows []int32
	var kept []uint64
	for row, digest := range digests {
		count := s.wanted[digest]
		if count == 0 {
			continue
		}
		if count > 0 {
			count, s.missing = -count, s.missing-1
		}
		s.wanted[digest] = count + 1
		rows, kept = append(rows, int32(row)), append(kept, digest)
	}
	batch = batch.Take(rows)
	_, whole, parts := s.file.divide(s.write, batch, kept, nil)
	parts = append(parts, Part{Batch: batch.Take(whole)})
	return slices.DeleteFunc(parts, func(p Part) bool { return p.Batch.Len == 0 })
}

// Complete reports whether all the survivors were found.
func (s *Survivors) Complete() bool { return s.missing == 0 }

// Overwrite records that a write replaces the file's rows. Its own rows are admitted after that.
func (f *File) Overwrite(w *Write) {
	f.latest = order.Latest(f.latest, w.Receipt.Position)
	if w.Record {
		f.add(w.newRecord(flagOverwrite))
	} else {
		f.unrecorded = f.unrecorded || !w.Receipt.Position.IsZero()
	}
}
