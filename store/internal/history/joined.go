package history

import (
	"slices"

	"github.com/parqflow/parqflow/internal/order"
	"github.com/parqflow/parqflow/schema"
)

// A write of several messages has the place of the newest. A replay or a retry may group them in another way than
// before, which must not carry an old row past an operation that came between them.

// isRegrouped reports whether a replay or a retry has joined the write's messages.
func (w *Write) isRegrouped() bool {
	return w.Receipt.Rerun() && !w.Receipt.Waited && len(w.Receipt.Messages) > 1
}

// recordRows lets a later grouping of a keyed write's messages know its rows again.
func (f *File) recordRows(w *Write, batch *schema.Batch) {
	mayBeJoined := len(w.Receipt.Messages) > 1 || !w.Receipt.HeldFrom.IsZero()
	if len(w.Key) > 0 && mayBeJoined && w.Receipt.MayRepeat && !w.Leftover {
		r := w.newRecord(flagRows)
		r.digests = digestsOf(batch, nil)
		f.add(r)
	}
}

// earliestPlaces returns, for each row of a regrouped write, the earliest place that it may have. It is nil for other writes.
// A retried row may come from any of the messages. A replayed one has the place at which an earlier run wrote it.
func (f *File) earliestPlaces(w *Write, batch *schema.Batch) []order.Position {
	if !w.isRegrouped() {
		return nil
	}
	if w.Receipt.Retry {
		return slices.Repeat([]order.Position{w.Receipt.First()}, batch.Len)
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
		if r.namesRows() && r.receipt.Run != w.Receipt.Run && sharedMessages(&r.receipt, w.Receipt) > 0 {
			place = order.Latest(place, r.receipt.Position)
		}
	}
	return place
}

// Removed returns the rows of a regrouped replay that an earlier run wrote, and that an overwrite or a delete may
// have removed since. Deleted reports whether a delete after a position chooses a row. Call it after Begin.
func (f *File) Removed(w *Write, batch *schema.Batch, deleted func(row int32, after order.Position) bool) (rows []int32) {
	if !w.isRegrouped() || w.Receipt.Retry || f.records == nil {
		return nil
	}
	for row, digest := range digestsOf(batch, nil) {
		place := w.earlierPlace(f.records.byDigest[digest])
		if place.IsZero() && !w.earlierPlace(f.records.overwritten[digest]).IsZero() || !place.IsZero() && deleted(int32(row), place) {
			rows = append(rows, int32(row))
		}
	}
	return rows
}

// straddles reports whether another message's operation came after a row's earliest place, and before the write's own.
func (w *Write) straddles(r *record, since order.Position) bool {
	at := r.receipt.Position
	_, isOwn := slices.BinarySearchFunc(w.Receipt.Messages, at, order.Position.Compare)
	return !since.IsZero() && !isOwn && at.After(since) && w.Receipt.Position.After(at)
}
