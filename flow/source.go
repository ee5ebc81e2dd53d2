package flow

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/parqflow/parqflow/flow/internal/inbox"
	"github.com/parqflow/parqflow/flow/value"
)

// Arrival is a message from a source that waits for the outcome.
type Arrival struct {
	Properties *value.Object
	// Received is when it arrived. The zero time means now.
	Received time.Time
	// Pack returns the bytes from which the node's Unpack would rebuild the message as it arrived.
	// It is called, from any goroutine, only if the message has to move into the inbox or is set aside.
	// If it is nil, the message cannot move, and [Ticket.Secure] waits for the outcome.
	Pack func() []byte
	// Reply is anything that a later node needs to answer the sender. See [Msg.Replies].
	Reply any
	// Paced lets writes be published at a pace although the source waits.
	Paced bool
	// Restates is as [Msg.MarkRestating].
	Restates bool
}

// Ticket is a source's view of the outcome of one message. It is safe from any goroutine.
type Ticket struct {
	outcome
	done chan struct{}

	// The rest belongs to the loop until done is closed.
	resolved, unretained bool
	err, safeErr         error
	securing             []chan error
}

// Emit sends a message from the first output. It waits while the flows are full or being redeployed,
// and until all that the inbox has acknowledged has gone ahead. It must not be called on the loop.
// A node of an earlier deploy emits through the node that now has its id.
// Its errors are [ErrBusy] and [ErrStopped].
func (n *Node) Emit(ctx context.Context, a Arrival) (*Ticket, error) {
	t, err := n.rt.admit(ctx, n.id, int64(value.Size(a.Properties))+messageOverhead, a)
	if err == nil {
		n.rt.loop.arriveAndRun(event{kind: eventEmit, msg: &Msg{Object: a.Properties, roots: t.self[:]}})
	}
	return t, err
}

func (rt *Runtime) admit(ctx context.Context, source string, size int64, a Arrival) (*Ticket, error) {
	if err := rt.admission.Enter(ctx, size, rt.inbox.Acknowledged(), true); err != nil {
		return nil, err
	}
	t := &Ticket{done: make(chan struct{})}
	o := t.init(rt, a.Received)
	o.ticket, o.source, o.size, o.pack, o.reply = t, source, size, a.Pack, a.Reply
	o.restates = a.Restates
	o.awaited.Store(!a.Paced)
	return t, nil
}

// Done is closed when the outcome is known.
func (t *Ticket) Done() <-chan struct{} { return t.done }

// Err returns the outcome once Done is closed: nil, or the first failure, caught or not.
// A failure that is not [Kept] goes before one that is. A failure at a node is a [*NodeError].
func (t *Ticket) Err() error { return t.err }

// Unreferenced reports whether the outcome has settled well and no node has kept a part of the message, so that
// the source may use its memory again. See [Node.MarkRetainsNothing].
func (t *Ticket) Unreferenced() bool {
	select {
	case <-t.done:
		return t.err == nil && t.unretained
	default:
		return false
	}
}

// Wait returns the outcome, or ctx's error.
func (t *Ticket) Wait(ctx context.Context) error {
	select {
	case <-t.done:
		return t.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Secure is for a source that cannot go on waiting. It returns nil once the message can no longer be
// lost: the writes that are under way are published, and if a node still holds it on the way to a file,
// it is in the inbox. Its error is the first failure so far that kept data from a file, unless a catch
// node took it from a node that does not store. It must not be called on the loop.
func (t *Ticket) Secure(ctx context.Context) error {
	select {
	case <-t.done:
		return t.safeErr
	default:
	}
	answer := make(chan error, 1)
	t.rt.loop.arriveAndRun(event{kind: eventSecure, outcome: &t.outcome, fn: func() {
		t.securing = append(t.securing, answer)
		t.secure()
	}})
	select {
	case err := <-answer:
		return err
	case <-t.done:
		return t.safeErr
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Delivery is a message from a source that cannot wait for the outcome.
type Delivery struct {
	// Data is what the node's Unpack will get. Up to 1 MiB it is copied; more must not change until it is synced.
	Data []byte
	// Head is put before Data, so that a large body need not be copied to get one.
	Head []byte
	// Decoded is what the source has already made of Data, and DecodedSize its memory. See [Msg.Decoded].
	Decoded     io.Closer
	DecodedSize int
	// Received is when it arrived. The zero time means now.
	Received time.Time
	// RetryWrite makes the inbox try again for as long as its disk fails, in place of reporting the error.
	RetryWrite bool
	// Linger lets the sync wait this long for later messages, where no sender waits for it. See [Node.MayLinger].
	Linger time.Duration
}

// Accept writes a message to the inbox, and calls synced once it is on disk or that has failed: the time
// to acknowledge it. Those calls come in order from one goroutine, and must not block for long.
// Accept waits while the inbox is full, and must not be called on the loop. It works during a redeploy
// and for a node of an earlier one: the entry goes to the node that then has the id.
// If it returns an error, synced is not called.
func (n *Node) Accept(ctx context.Context, d Delivery, synced func(error)) error {
	if n.rt.stopping.Load() {
		return ErrStopped
	}
	if d.Received.IsZero() {
		d.Received = time.Now()
	}
	entry := inbox.Entry{Source: n.id, Received: d.Received, Head: d.Head, Data: d.Data, Place: n.rt.takePosition}
	if n.mayLinger {
		entry.Linger = d.Linger
	}
	if d.Decoded != nil {
		entry.Place, synced = n.rt.decoded.keep(d.Decoded, d.DecodedSize, entry.Place, synced)
	}
	n.rt.counter.Refresh()
	err := n.rt.inbox.Append(ctx, entry, d.RetryWrite, synced)
	switch {
	case errors.Is(err, inbox.ErrClosed):
		return ErrStopped
	case err != nil && ctx.Err() != nil:
		return ErrBusy
	}
	return err
}
