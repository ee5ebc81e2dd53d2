package flow

import (
	"sync"
	"time"

	"github.com/parqflow/parqflow/flow/value"
)

const (
	// Context is saved once a second while it is small, and less often as it grows, to spare flash.
	savedPerSecond = 128 << 10
	maxSavePause   = 30 * time.Second
)

// keeper holds context and decides when it may be saved.
//
// An outcome is tied to context once it has changed some that may decide what reaches a file.
// A snapshot is saved only when all the outcomes that were tied before it have settled, and their
// entries retire in the same step. After a crash, then, saved context holds the effect of exactly the
// entries that are not replayed. If one of those outcomes changes context again, the snapshot is void.
type keeper struct {
	// These belong to the loop.
	contexts map[string]*value.Object
	dirty    bool
	spoiled  bool      // it holds changes by messages that were abandoned, and must be rolled back
	voided   bool      // a snapshot has just been voided
	retaken  bool      // and one has been taken in its place since the last tick
	due      time.Time // of the next snapshot

	mu      sync.Mutex
	epoch   uint64 // snapshots taken, plus one
	open    int    // tied outcomes that have not settled
	settled []uint64
	taken   *snapshot
}

type snapshot struct {
	state   []byte
	open    int      // outcomes that it still waits for
	settled []uint64 // entries that retire with it
}

func (k *keeper) values(key string) *value.Object {
	if k.contexts[key] == nil {
		k.contexts[key] = &value.Object{}
	}
	return k.contexts[key]
}

// contextChanged ties the messages that n may be acting for: the one in Input, or else all that it holds.
func (rt *Runtime) contextChanged(n *Node) {
	n.collects = true
	if m := rt.current; m != nil {
		rt.keeper.tie(m, n)
		return
	}
	for m := range n.held.all() {
		rt.keeper.tie(m, n)
	}
}

func (k *keeper) tie(m *Msg, n *Node) {
	if m.route.stored && !n.leadsToFile {
		return
	}
	for _, o := range m.roots {
		if o.over {
			continue
		}
		o.adopt()
		k.enlist(o)
	}
}

func (k *keeper) enlist(o *outcome) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if o.epoch == 0 {
		o.epoch = k.epoch
		k.open++
	} else if k.taken != nil && o.epoch < k.epoch {
		k.settled = append(k.settled, k.taken.settled...)
		k.taken, k.dirty, k.voided = nil, true, true
	}
}

func (k *keeper) settle(o *outcome) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.open--
	settled := &k.settled
	if k.taken != nil && o.epoch < k.epoch {
		k.taken.open--
		settled = &k.taken.settled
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

// reseal takes a snapshot in place of a void one. A join has then just emptied, so this one has a better chance.
func (k *keeper) reseal() {
	if k.voided && !k.retaken {
		k.voided, k.retaken = false, true
		k.take()
	}
}

func (k *keeper) take() {
	k.mu.Lock()
	needed := k.taken == nil && (k.dirty || len(k.settled) > 0)
	k.mu.Unlock()
	if !needed {
		return
	}
	state := encodeContexts(k.contexts)
	k.dirty = false
	k.due = time.Now().Add(min(time.Second*time.Duration(1+len(state)/savedPerSecond), maxSavePause))
	k.mu.Lock()
	defer k.mu.Unlock()
	k.taken, k.settled = &snapshot{state, k.open, k.settled}, nil
	k.epoch++
}

// tick takes a snapshot if one is due, and returns the one that may be saved now, if any.
func (k *keeper) tick(hurry bool) *snapshot {
	if k.spoiled {
		return nil
	}
	k.voided, k.retaken = false, false
	if hurry || time.Now().After(k.due) {
		k.take()
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.taken != nil && k.taken.open == 0 {
		return k.taken
	}
	return nil
}

// waiting returns how many settled entries wait for a snapshot, and how many tied outcomes are open.
func (k *keeper) waiting() (entries, open int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.taken != nil {
		entries = len(k.taken.settled)
	}
	return entries + len(k.settled), k.open
}

// saveContext saves a snapshot if one is ready, and reports whether it did.
func (rt *Runtime) saveContext(hurry bool) bool {
	rt.saving.Lock()
	defer rt.saving.Unlock()
	k := &rt.keeper
	var ready *snapshot
	rt.loop.call(func() { ready = k.tick(hurry) })
	if ready == nil {
		return false
	}
	err := rt.inbox.SaveState(ready.state, ready.settled)
	if rt.trouble("save context", err); err != nil {
		return false
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.taken = nil
	return true
}

// restoreContext goes back to the saved context. The entries that have changed it since must be replayed.
func (rt *Runtime) restoreContext() {
	contexts, err := decodeContexts(rt.inbox.State())
	if err != nil {
		rt.log.Error("saved context cannot be read, so it starts empty", "error", err)
	}
	k := &rt.keeper
	k.contexts, k.dirty, k.spoiled = contexts, false, false
	k.mu.Lock()
	defer k.mu.Unlock()
	k.epoch++
	k.settled, k.taken = nil, nil
}
