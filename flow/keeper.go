package flow

import (
	"slices"
	"sync"
	"time"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/order"
)

const (
	// Context is saved once a second while it is small, and less often as it grows, to spare flash.
	savedPerSecond = 128 << 10
	// wantedPerPause bounds the snapshots that are taken out of turn.
	wantedPerPause = 20
	maxSavePause   = 30 * time.Second
)

// keeper holds context and decides when it may be saved.
//
// An outcome is tied to context once it has changed some that may decide what reaches a file.
// A snapshot is saved only when all the outcomes that were tied before it have settled, and their
// entries retire in the same step. After a crash, then, saved context holds the effect of exactly the
// entries that are not replayed. If one of those outcomes changes context again, the snapshot is void.
type keeper struct {
	away func() bool // some context is in use off the loop

	// These belong to the loop.
	dirty   bool
	spoiled bool      // it holds changes by messages that were abandoned, and must be rolled back
	wanted  bool      // now is a good moment for a snapshot
	last    time.Time // when the last snapshot was taken
	size    int       // of that snapshot
	// hasLists says that it held an array, so rows may wait in context from before the nodes started.
	hasLists bool

	// These are for staged writes, and belong to the loop too.
	staging    bool // one waits for a snapshot
	lastStaged time.Time
	lastNumber uint64

	mu       sync.Mutex
	contexts map[string]*value.Object // the loop may read it without mu unless code is away
	epoch    uint64                   // rises with each snapshot
	open     int                      // tied outcomes that have not settled
	settled  []uint64                 // their entries, where no snapshot has them yet
	// pending wait for outcomes. The oldest stays, so that some snapshot gets through, and the newest is replaced.
	pending []*snapshot
	ready   *snapshot
	// oldestStaged is at or before the position of each staged write that context, saved or not, may hold.
	oldestStaged order.Position
}

type snapshot struct {
	state   []byte
	epoch   uint64   // the last whose outcomes it waits for
	open    int      // how many those still are
	settled []uint64 // entries that retire with it, or with a later one
	// It holds the staged writes up to the number lastStaged that are not published, from oldestStaged on.
	oldestStaged order.Position
	lastStaged   uint64
}

func (k *keeper) values(key string) *value.Object {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.contexts[key] == nil {
		k.contexts[key] = &value.Object{}
	}
	return k.contexts[key]
}

// changed notes that n has changed context. With tie, that may decide what reaches a file, so it ties the
// messages that n may be acting for: the one in Input, or else all that it holds.
func (k *keeper) changed(n *Node, current *Msg, tie bool) {
	k.dirty = true
	if !tie {
		return
	}
	if n.leadsToFile && !n.afterCollector {
		for after := range reach([]*Node{n}, (*Node).successors) {
			after.afterCollector = true
		}
	}
	if current != nil {
		k.tie(current, n)
		return
	}
	for m := range n.held.all() {
		k.tie(m, n)
		m.roots[0].timed = true
	}
}

func (k *keeper) tie(m *Msg, n *Node) {
	if m.route.stored && !n.leadsToFile {
		return
	}
	if !n.collects {
		n.collects = true
		for before := range n.graph.upstream(n) {
			before.feedsContext = true
		}
	}
	for _, o := range m.roots {
		if o.over {
			continue
		}
		o.adopt()
		o.gathered = o.gathered || n.keepsBack()
		k.enlist(o)
	}
}

// keepsBack reports whether the node has sent fewer messages than it got, leaving out the present one.
func (n *Node) keepsBack() bool {
	return n.meter.received.Load() > n.meter.sent.Load()+n.meter.failed.Load()+1
}

func (k *keeper) enlist(o *outcome) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if o.epoch == 0 {
		o.epoch = k.epoch
		k.open++
	} else if void := k.waitingFor(o); len(void) > 0 {
		// If a join has just let o go, the next snapshot has a better chance.
		k.dropLast(len(void))
		k.dirty, k.wanted = true, true
	}
}

func (k *keeper) waitingFor(o *outcome) []*snapshot {
	snapshots := k.pending
	for len(snapshots) > 0 && snapshots[0].epoch < o.epoch {
		snapshots = snapshots[1:]
	}
	return snapshots
}

func (k *keeper) dropLast(count int) {
	kept := len(k.pending) - count
	for _, s := range k.pending[kept:] {
		k.settled = append(s.settled, k.settled...)
	}
	k.pending = slices.Delete(k.pending, kept, len(k.pending))
}

func (k *keeper) settle(o *outcome) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.open--
	settled := &k.settled
	for _, s := range slices.Backward(k.waitingFor(o)) {
		s.open--
		settled = &s.settled
	}
	if o.seq != 0 {
		*settled = append(*settled, o.seq)
	}
}

// dismiss forgets an abandoned outcome. Context is rolled back before the next snapshot, or the
// outcome is one that a closing node started.
func (k *keeper) dismiss(o *outcome) {
	o.seq = 0
	k.settle(o)
}

// noteWrite asks for a snapshot when a timer or button may have emptied context into a write that is not
// staged. It has no receipt, so its rows would come again after a kill until that snapshot is saved.
func (k *keeper) noteWrite(m *Msg) {
	if o := m.roots[0]; k.dirty && o.epoch != 0 && o.seq == 0 {
		k.wanted = true
	}
}

// snapshotIfWanted runs between arrivals.
func (rt *Runtime) snapshotIfWanted() {
	k := &rt.contexts
	staging := k.staging
	if staging || k.wanted && time.Since(k.last) >= k.pause()/wantedPerPause {
		k.take()
	}
	if staging && !k.staging {
		signal(rt.urgent)
		if _, open := k.waiting(); open > 0 {
			rt.admission.wantFlush() // the snapshot may wait for earlier writes
		}
	}
}

func (k *keeper) pause() time.Duration {
	return min(time.Second*time.Duration(1+k.size/savedPerSecond), maxSavePause)
}

func (k *keeper) take() {
	k.mu.Lock()
	needed := k.dirty || len(k.settled) > 0
	k.mu.Unlock()
	k.wanted = needed && k.away()
	if k.wanted || !needed || k.spoiled {
		return
	}
	state := encodeContexts(k.contexts)
	k.dirty, k.staging, k.last, k.size = false, false, time.Now(), len(state)
	k.noteLists()
	first := k.oldestInContext()
	k.mu.Lock()
	defer k.mu.Unlock()
	k.promote()
	k.dropLast(max(0, len(k.pending)-1))
	k.pending = append(k.pending, &snapshot{state, k.epoch, k.open, k.settled, first, k.lastNumber})
	k.settled = nil
	k.epoch++
}

func (k *keeper) noteLists() {
	k.hasLists = false
	for _, values := range k.contexts {
		for i := range values.Keys() {
			k.hasLists = k.hasLists || value.Kind(values.At(i)) == "array"
		}
	}
}

// promote makes the newest snapshot that waits for nothing the ready one.
func (k *keeper) promote() {
	for len(k.pending) > 0 && k.pending[0].open == 0 {
		next := k.pending[0]
		if k.ready != nil {
			next.settled = append(next.settled, k.ready.settled...)
		}
		k.ready, k.pending = next, slices.Delete(k.pending, 0, 1)
	}
}

// tick takes a snapshot if one is due, and hands over the one that may be saved now, if any.
func (k *keeper) tick(hurry bool) (ready *snapshot) {
	if k.spoiled {
		return nil
	}
	k.mu.Lock()
	k.promote()
	idle := len(k.pending) == 0
	k.mu.Unlock()
	if idle && (hurry || time.Since(k.last) >= k.pause()) {
		k.take()
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.promote()
	ready, k.ready = k.ready, nil
	return ready
}

// putBack returns a snapshot that could not be saved.
func (k *keeper) putBack(s *snapshot) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.ready != nil {
		k.ready.settled = append(k.ready.settled, s.settled...)
	} else {
		k.ready = s
	}
}

// waiting returns how many settled entries wait for a snapshot, and how many tied outcomes are open.
func (k *keeper) waiting() (entries, open int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, s := range append([]*snapshot{k.ready}, k.pending...) {
		if s != nil {
			entries += len(s.settled)
		}
	}
	return entries + len(k.settled), k.open
}

// saveContext saves a snapshot if one is ready, and reports whether it did.
func (rt *Runtime) saveContext(hurry bool) bool {
	rt.saving.Lock()
	defer rt.saving.Unlock()
	k := &rt.contexts
	var ready *snapshot
	rt.loop.call(func() { ready = k.tick(hurry) })
	if ready == nil {
		return false
	}
	err := rt.inbox.SaveState(ready.state, ready.settled)
	rt.noteFault("save context", err)
	if err != nil {
		k.putBack(ready)
		return false
	}
	rt.loop.push(event{kind: eventCall, fn: func() { rt.stagingSaved(ready) }})
	return true
}

// restoreContext goes back to the saved context. The entries that have changed it since must be replayed.
func (rt *Runtime) restoreContext() {
	contexts, err := decodeContexts(rt.inbox.State())
	if err != nil {
		rt.log.Error("saved context cannot be read, so it starts empty", "error", err)
	}
	k := &rt.contexts
	k.contexts, k.dirty, k.spoiled, k.staging = contexts, false, false, false
	k.noteLists()
	k.mu.Lock()
	defer k.mu.Unlock()
	k.epoch++
	k.settled, k.pending, k.ready = nil, nil, nil
}
