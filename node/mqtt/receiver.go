package mqtt

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/internal/mqtt/protocol"
)

// route is one topic filter of one node.
type route struct {
	protocol.Subscription
	node  *flow.Node
	plain string // the filter without its $share prefix; blank takes every topic
}

// receiver moves the messages of one connection into the inbox, and acknowledges each once it is
// synced there. Nothing waits for a file: a sender has only so many unacknowledged messages,
// and a broker drops what piles up behind them.
type receiver struct {
	ctx    context.Context
	routes func() []route
	// sharesSyncs gives [window.slowLingers], which a deploy may change.
	sharesSyncs func() bool

	// These belong to Receive.
	matched  []*route
	head     []byte
	received time.Time

	// onSynced is synced, bound once.
	onSynced func(error)

	mu              sync.Mutex
	unacked         []pendingAck // in order of arrival, in which MQTT wants the acknowledgements
	complete        int          // how many of those, from the first on, wait for no sync
	arrivedSinceAck bool
	window          window
	lingersAt       *flow.Node // the last node at which a message could linger
	probeEnd        *time.Timer
	finished        bool // takes no more messages that the sender would send again
	idle            chan struct{}
}

// pendingAck is a message that waits for its entries, one for each node, to be synced.
type pendingAck struct {
	protocol.Ack
	unsynced int
}

func newReceiver(ctx context.Context, routes func() []route) *receiver {
	rc := &receiver{ctx: ctx, routes: routes, sharesSyncs: func() bool { return false }}
	rc.onSynced = rc.synced
	return rc
}

// Receive handles one message. It blocks while the inbox is full.
func (rc *receiver) Receive(d *protocol.Delivery) {
	now := time.Now()
	rc.match(d)
	rc.stamp(now)
	entry := flow.Delivery{Received: rc.received, RetryWrite: true, Linger: flow.MaxLinger}
	synced := func(error) {}
	if d.QoS > 0 {
		var taken bool
		entry.Linger, taken = rc.enqueue(d, now)
		if !taken {
			return
		}
		synced = rc.onSynced
	}
	for _, r := range rc.matched {
		if err := rc.accept(r, d, entry, synced); err != nil && d.QoS > 0 {
			rc.refused(err)
		}
	}
	d.Payload = nil // the inbox keeps it for as long as it is needed
}

func (rc *receiver) accept(r *route, d *protocol.Delivery, entry flow.Delivery, synced func(error)) error {
	// From a publisher, the flag asks that the message be retained. From a broker, it marks a replay.
	retain := d.Retain && (d.Publisher == "" || r.RetainAsPublished)
	rc.head = appendHead(rc.head[:0], d, min(d.QoS, r.QoS), retain)
	entry.Head, entry.Data = rc.head, d.Payload
	err := r.node.Accept(rc.ctx, entry, synced)
	if err == nil || d.TooLarge || errors.Is(err, flow.ErrStopped) || rc.ctx.Err() != nil {
		return err
	}
	// The inbox can never hold it, and a message that is not acknowledged stalls those behind it.
	r.node.Logf(slog.LevelWarn, "a message on %s does not fit in the inbox: %v", d.Topic, err)
	d.Cut()
	return rc.accept(r, d, entry, synced)
}

// stamp sets the time of arrival. No two messages get the same microsecond, so that it can be part of a key.
func (rc *receiver) stamp(now time.Time) {
	now = now.Truncate(time.Microsecond)
	if ahead := rc.received.Sub(now); ahead >= 0 && ahead < time.Second { // more is a clock that was set back
		now = rc.received.Add(time.Microsecond)
	}
	rc.received = now
}

// match finds one route for each node that wants the message. A copy that the broker marked as
// that of a shared subscription is for its nodes alone, and an unmarked one is for the others first.
func (rc *receiver) match(d *protocol.Delivery) {
	routes := rc.routes()
	rc.matched = rc.matched[:0]
	rc.matchWhere(routes, d.Topic, func(r *route) bool { return r.ID == d.SubscriptionID || !d.Marked })
	if len(rc.matched) == 0 {
		rc.matchWhere(routes, d.Topic, func(*route) bool { return true })
	}
}

func (rc *receiver) matchWhere(routes []route, topic string, eligible func(*route) bool) {
	for i := range routes {
		r := &routes[i]
		again := len(rc.matched) > 0 && rc.matched[len(rc.matched)-1].node == r.node
		if !again && eligible(r) && (r.plain == "" || protocol.Overlap(r.plain, topic)) {
			rc.matched = append(rc.matched, r)
		}
	}
}

// enqueue lists a message as unacknowledged, and returns how long its sync may wait without slowing the sender.
func (rc *receiver) enqueue(d *protocol.Delivery, now time.Time) (linger time.Duration, taken bool) {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	if rc.finished {
		return 0, false
	}
	rc.unacked = append(rc.unacked, pendingAck{d.Ack(), len(rc.matched)})
	rc.arrivedSinceAck = true
	if i := slices.IndexFunc(rc.matched, func(r *route) bool { return r.node.MayLinger() }); i >= 0 && d.PacketID != 0 {
		rc.window.slowLingers = rc.sharesSyncs()
		linger, rc.lingersAt = rc.window.arrive(now, len(rc.unacked)), rc.matched[i].node
	}
	if rc.window.probing() && rc.probeEnd == nil {
		rc.probeEnd = time.AfterFunc(rc.window.silence(len(rc.unacked)), rc.checkProbe)
	}
	rc.acknowledge()
	return linger, true
}

// checkProbe ends the probe of a sender that has fallen silent.
func (rc *receiver) checkProbe() {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	rc.probeEnd = nil
	if !rc.window.probing() {
		return
	}
	if left := rc.window.probeLeft(time.Now(), len(rc.unacked)); left > 0 {
		rc.probeEnd = time.AfterFunc(left, rc.checkProbe)
	} else {
		rc.lingersAt.EndLinger()
	}
	rc.acknowledge()
}

// synced is called for the entries in the order in which the inbox took them.
func (rc *receiver) synced(err error) {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	rc.settle(&rc.unacked[rc.complete], err)
}

// refused is synced for an entry of the newest message that the inbox did not take.
func (rc *receiver) refused(err error) {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	rc.settle(&rc.unacked[len(rc.unacked)-1], err)
}

func (rc *receiver) settle(a *pendingAck, err error) {
	if err != nil { // the flows are stopping, and the sender keeps it for the next start
		rc.finished, a.Ack = true, protocol.Ack{}
	}
	a.unsynced--
	rc.acknowledge()
}

func (rc *receiver) acknowledge() {
	for rc.complete < len(rc.unacked) && rc.unacked[rc.complete].unsynced == 0 {
		rc.complete++
	}
	if rc.window.probing() && !rc.finished {
		if rc.complete < mostWithheld {
			return
		}
		rc.window.endProbe(time.Now(), len(rc.unacked))
		rc.lingersAt.EndLinger()
	}
	if rc.complete > 0 && rc.arrivedSinceAck {
		rc.window.noteAcknowledging(len(rc.unacked))
		rc.arrivedSinceAck = false
	}
	for _, a := range rc.unacked[:rc.complete] {
		a.Send()
	}
	rc.unacked, rc.complete = rc.unacked[rc.complete:], 0
	if len(rc.unacked) == 0 && rc.idle != nil {
		close(rc.idle)
		rc.idle = nil
	}
}

// Finish leaves further messages to the sender, and waits until the ones taken are acknowledged.
func (rc *receiver) Finish(ctx context.Context) {
	idle := make(chan struct{})
	rc.mu.Lock()
	rc.finished, rc.idle = true, idle
	if rc.lingersAt != nil && len(rc.unacked) > 0 {
		rc.lingersAt.EndLinger()
	}
	rc.acknowledge()
	rc.mu.Unlock()
	select {
	case <-idle:
	case <-ctx.Done():
	}
}
