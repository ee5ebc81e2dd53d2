package flow

import (
	"errors"
	"strconv"
	"time"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/order"
)

// Rows that a timer or button takes from context reach their file in a write that no replay would repeat
// exactly. After a kill, saved context might still hold them although the file has them too.
//
// So such a write is staged: it moves into context itself, under a number, and waits until that is saved.
// From then on it can be repeated with the same receipt. It leaves context once it is published.
const (
	stagedKey = "writes"
	// stagingTimeout is how long a staged write waits for its save, which other messages may hold up.
	stagingTimeout = time.Second
)

var errWriterGone = errors.New("the node that was to write these rows is no longer in the flows")

// needsStaging reports whether m, at a node that stores, may hold rows that a timer took from context.
func (rt *Runtime) needsStaging(m *Msg) bool {
	n, o, k := m.node, m.roots[0], &rt.contexts
	if !n.afterCollector || len(m.roots) > 1 || o.epoch == 0 || o.sourced() && !o.timed || o.staged != 0 {
		return false
	}
	_, lazy := m.Payload().(value.Lazy)
	_, raw := m.Payload().(value.Raw)
	waitedFor := o.ticket != nil && (o.seq == 0 || m.Awaited())
	// Each one costs a save, so they may come only a little more often than saves do.
	affordable := k.staging || time.Since(k.lastStaged) >= k.pause()/2
	return (raw || !lazy) && !waitedFor && affordable && !n.graph.draining.Load()
}

// stage ends m, whose rows are now in context, and queues the write that takes its place.
func (rt *Runtime) stage(m *Msg) {
	n, k := m.node, &rt.contexts
	k.dirty, k.staging, k.lastStaged = true, true, time.Now()
	k.lastNumber++
	number, position := k.lastNumber, rt.counter.Next()
	k.setStagedFloor(order.Earliest(k.stagedFloor(), position))
	k.values(stagedKey).Set(strconv.FormatUint(number, 10), value.NewObject("node", n.id, "position", position.String(), "received", m.Received(), "msg", m.Object.Clone()))
	write := rt.stagedWrite(n, number, position, m.Received(), m.Object)
	write.turn = m.turn
	n.staged = append(n.staged, write)
	rt.finish(m)
	time.AfterFunc(stagingTimeout, func() { n.Post(func() { n.unstage(number) }) })
}

func (rt *Runtime) stagedWrite(n *Node, number uint64, position order.Position, received time.Time, properties *value.Object) *Msg {
	o := new(outcome).init(rt, received)
	o.staged, o.size = number, messageOverhead+2*int64(value.Size(properties))
	o.position = position
	rt.admission.charge(o.size)
	rt.open.push(o, &o.link)
	return n.address(properties, o.self[:], route{hops: 1})
}

// unstage lets the staged writes up to a number go ahead, with the messages that have queued behind them.
func (n *Node) unstage(through uint64) {
	for len(n.staged) > 0 && n.staged[0].roots[0].staged <= through {
		m := n.staged[0]
		n.staged[0], n.staged = nil, n.staged[1:]
		n.rt.dispatch(m)
	}
}

// stagingSaved follows the save of a snapshot.
func (rt *Runtime) stagingSaved(s *snapshot) {
	rt.contexts.setStagedFloor(order.Earliest(s.oldestStaged, rt.contexts.oldestSince(s)))
	for _, n := range rt.graph.Load().nodes {
		if len(n.staged) > 0 {
			n.Post(func() { n.unstage(s.lastStaged) })
		}
	}
}

// stagedNumbers returns the numbers of the staged writes, in order.
func (k *keeper) stagedNumbers() (numbers []uint64) {
	for _, key := range k.values(stagedKey).Keys() {
		number, _ := strconv.ParseUint(key, 10, 64)
		numbers = append(numbers, number)
	}
	return numbers
}

// stagedPosition returns the position of the i-th staged write. Format 1 saved none.
func (k *keeper) stagedPosition(i int, number uint64) order.Position {
	var position order.Position
	if position.UnmarshalText([]byte(value.AsObject(k.values(stagedKey).At(i)).Text("position"))) != nil {
		return order.Position{Count: number}
	}
	return position
}

// oldestInContext returns the position of the oldest staged write that is not published, or zero.
func (k *keeper) oldestInContext() (oldest order.Position) {
	for i, number := range k.stagedNumbers() {
		oldest = order.Earliest(oldest, k.stagedPosition(i, number))
	}
	return oldest
}

// oldestSince returns a position at or before those of the writes that were staged after a snapshot, or zero.
func (k *keeper) oldestSince(s *snapshot) order.Position {
	if k.lastNumber == s.lastStaged {
		return order.Position{}
	}
	return k.stagedFloor()
}

func (k *keeper) stagedFloor() order.Position {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.oldestStaged
}

func (k *keeper) setStagedFloor(position order.Position) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.oldestStaged = position
}

func (k *keeper) published(number uint64) {
	k.values(stagedKey).Delete(strconv.FormatUint(number, 10))
	k.dirty = true
}

// repeatStaged sends the writes that context holds from before a crash or a deploy.
func (rt *Runtime) repeatStaged(g *graph) {
	k, run := &rt.contexts, rt.counter.Next()
	k.setStagedFloor(order.Earliest(k.stagedFloor(), k.oldestInContext()))
	for i, number := range k.stagedNumbers() {
		k.lastNumber = max(k.lastNumber, number)
		saved := value.AsObject(k.values(stagedKey).At(i))
		when, _ := saved.Get("received")
		received, _ := when.(time.Time)
		e := event{kind: eventDeliver}
		n := g.byID[saved.Text("node")]
		if n == nil || !n.stores {
			n, e = g.missing(saved.Text("node")), event{kind: eventFail, err: errWriterGone}
			n.leadsToFile = true
		}
		e.msg = rt.stagedWrite(n, number, k.stagedPosition(i, number), received, saved.Child("msg").Clone())
		e.msg.roots[0].run = run
		rt.loop.push(e)
	}
}
