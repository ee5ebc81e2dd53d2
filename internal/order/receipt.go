package order

import "math/rand/v2"

// Receipt says where a write stands in the order, and which messages it comes from.
// The zero Receipt is that of a new write, which comes after all that are stored.
type Receipt struct {
	// Position is that of the newest of the messages.
	Position Position
	// Messages are the positions of the source messages, in ascending order.
	Messages []Position
	// Writer names the node that writes.
	Writer string
	// Run tells one pass of the messages through the flows from the others. It is zero for the first.
	Run Position
	// Serial tells this write from the others of its run. It stays the same when the write is tried again.
	Serial uint64
	// HeldFrom and HeldUntil bound the time that nodes held the rows. They replace what was written meanwhile.
	HeldFrom, HeldUntil Position
	// Collected says that the rows may have waited in context, and Among which late messages had put rows there.
	Collected bool
	Among     Late

	// KeepsPlace says that later operations may reach the file first, and must then win.
	// It is not set while the sender waits, since nothing has been promised yet.
	KeepsPlace bool
	// MayRepeat says that the rows may be written again, so the store must keep proof of this write.
	MayRepeat bool
	// Repeat says that some of the rows may have been written before.
	Repeat bool
	// Retry says that the rows were set aside, and may be older than what the store can recall.
	Retry bool
	// Waited says that they were set aside only until their file could be written, and have passed no node since.
	Waited bool `json:"-"`
}

// Late has the positions of the oldest replayed and the oldest retried of some messages. Each is zero if there is none.
type Late struct{ Replayed, Retried Position }

// First returns the earlier of the two.
func (l Late) First() Position { return Earliest(l.Replayed, l.Retried) }

// With returns the oldest of each kind in l and other.
func (l Late) With(other Late) Late {
	return Late{Earliest(l.Replayed, other.Replayed), Earliest(l.Retried, other.Retried)}
}

// Place makes r the receipt of a write that comes from no message, at a position.
func (r *Receipt) Place(p Position) {
	r.Position, r.Messages, r.Serial = p, []Position{p}, rand.Uint64()
}

// YieldsTo reports whether an operation at a position wins over this write.
func (r *Receipt) YieldsTo(other Position) bool {
	whileHeld := other.After(r.HeldFrom) && !other.After(r.HeldUntil)
	return r.KeepsPlace && other.After(r.Position) && !whileHeld
}

// Rerun reports whether the write comes from a replay or a retry.
func (r *Receipt) Rerun() bool { return r.Retry || !r.Run.IsZero() }

// First returns the position of the oldest of the messages.
func (r *Receipt) First() Position {
	if len(r.Messages) == 0 {
		return r.Position
	}
	return r.Messages[0]
}

// Earliest returns the earliest place that any of the rows may have.
func (r *Receipt) Earliest() Position { return Earliest(r.First(), r.Among.First()) }

// Origin is the source messages that a write or a message derives from, as they arrived. It is kept with whatever
// is set aside, so that a retry can run them through flows that have been mended since.
type Origin interface {
	// Encode returns the form that a retry takes, or nil where they are not worth keeping.
	// It is safe from any goroutine until the message has finished.
	Encode() []byte
	// Revision is that of the flows that took them.
	Revision() string
}
