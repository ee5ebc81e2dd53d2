package history

import (
	"cmp"
	"slices"

	"github.com/parqflow/parqflow/internal/order"
	"github.com/parqflow/parqflow/schema"
)

// A write of several messages has the place of the newest. A replay or a retry may group them in another way than
// before, which must not carry an old row past an operation that came between them. Rows that waited in context
// have the place at which they were let go, which must not carry a replayed or retried row past one either.

// isMixed reports whether the write's rows waited in context with those of a replay or a retry.
func (w *Write) isMixed() bool { return !w.Receipt.Among.First().IsZero() }

// isRegrouped reports whether a replay or a retry has joined the write's messages.
func (w *Write) isRegrouped() bool {
	return w.Receipt.Rerun() && !w.Receipt.Waited && len(w.Receipt.Messages) > 1
}

// recordRows lets a later grouping of a keyed write's messages know its rows again.
func (f *File) recordRows(w *Write, batch *schema.Batch) {
	mayBeJoined := len(w.Receipt.Messages) > 1 || !w.Receipt.HeldFrom.IsZero() || w.Receipt.Collected
	if len(w.Key) > 0 && mayBeJoined && w.Receipt.MayRepeat && !w.Leftover {
		r := w.newRecord(flagRows)
		r.digests = digestsOf(batch, nil)
		f.add(r)
	}
}

// earliestPlaces returns, for each row of a regrouped or mixed write, the earliest place that it may have. It is nil for others.
// A retried row may come from any of the messages. A replayed one has the place at which an earlier run wrote it.
func (f *File) earliestPlaces(w *Write, batch *schema.Batch) []order.Position {
	switch receipt := w.Receipt; {
	case !receipt.Among.Retried.IsZero(), w.isRegrouped() && receipt.Retry:
		return slices.Repeat([]order.Position{receipt.Earliest()}, batch.Len)
	case !w.isRegrouped() && !w.isMixed():
		return nil
	}
	places := make([]order.Position, batch.Len)
	for row, digest := range digestsOf(batch, nil) {
		places[row] = w.earlierPlace(f.records.byDigest[digest])
	}
	return places
}

// earlierPlace returns the latest position at which an earlier run of w's messages made one of some records, or zero.
func (w *Write) earlierPlace(records []*record) (place order.Position) {
	for _, r := range records {
		if r.namesRows() && w.mayRepeat(r) {
			place = order.Latest(place, r.receipt.Position)
		}
	}
	return place
}

// mayRepeat reports whether a record may be that of an earlier run of some of w's messages.
func (w *Write) mayRepeat(r *record) bool {
	if replayed := w.Receipt.Among.Replayed; !replayed.IsZero() && !replayed.After(r.receipt.Position) && r.writer == w.writer() {
		return true
	}
	return r.receipt.Run != w.Receipt.Run && sharedMessages(&r.receipt, w.Receipt) > 0
}

// Removed returns the rows of a regrouped replay or a mixed write that may have had an earlier place, and that an overwrite
// or a delete may have removed since. Deleted reports whether a delete after a position chooses a row. Call it after Begin.
func (f *File) Removed(w *Write, batch *schema.Batch, deleted func(row int32, after order.Position) bool) (rows []int32) {
	if !w.isMixed() && (!w.isRegrouped() || w.Receipt.Retry) {
		return nil
	}
	known := cmp.Or(f.records, newRecords())
	for row, digest := range digestsOf(batch, nil) {
		place := order.Earliest(w.Receipt.Among.Retried, w.earlierPlace(known.byDigest[digest]))
		if place.IsZero() && !w.earlierPlace(known.overwritten[digest]).IsZero() || !place.IsZero() && deleted(int32(row), place) {
			rows = append(rows, int32(row))
		}
	}
	return rows
}

// straddles reports whether another message's operation came after a row's earliest place, and before the write's own.
func (w *Write) straddles(r *record, since order.Position) bool {
	at := r.receipt.Position
	_, isOwn := slices.BinarySearchFunc(w.Receipt.Messages, at, order.Position.Compare)
	return !since.IsZero() && !isOwn && at.After(since) && (w.Receipt.Position.After(at) || w.isMixed() && !w.Receipt.YieldsTo(at))
}
