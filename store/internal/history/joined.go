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
		for _, r := range f.records.byDigest[digest] {
			if r.is(flagRows) && r.receipt.Run != w.Receipt.Run && sharedMessages(&r.receipt, w.Receipt) > 0 {
				places[row] = order.Latest(places[row], r.receipt.Position)
			}
		}
	}
	return places
}

// straddles reports whether another message's operation came after a row's earliest place, and before the write's own.
func (w *Write) straddles(r *record, since order.Position) bool {
	at := r.receipt.Position
	_, isOwn := slices.BinarySearchFunc(w.Receipt.Messages, at, order.Position.Compare)
	return !since.IsZero() && !isOwn && at.After(since) && w.Receipt.Position.After(at)
}
