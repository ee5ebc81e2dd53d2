package flow

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/parqflow/parqflow/flow/internal/admission"
	"github.com/parqflow/parqflow/flow/internal/contextstore"
	"github.com/parqflow/parqflow/flow/internal/inbox"
)

const (
	tickEvery       = 100 * time.Millisecond
	checkpointEvery = time.Second
	// maxLag is how many entries may come after one that is unretired before something is done about it.
	// Until it is retired, the store must remember what all of them wrote.
	maxLag = 100_000
	// evictAfter is how many stalls in a row a node gets to release its messages.
	evictAfter = 10
)

var errEvicted = errors.New("the node held this message for so long that there was no room for new ones")

// supervisor saves checkpoints and context, and keeps held messages from blocking the rest.
type supervisor struct {
	*Runtime
	checkpointed time.Time
	full, pinned stall
	inboxFailing bool
}

// stall times a condition that should clear by itself.
type stall struct {
	since time.Time
	count int
}

// observe returns the number of whole periods for which stuck has been true, once for each, and otherwise 0.
func (s *stall) observe(stuck bool, period time.Duration) int {
	switch {
	case !stuck:
		*s = stall{}
	case s.since.IsZero():
		s.since = time.Now()
	case time.Since(s.since) >= period:
		s.since = time.Now()
		s.count++
		return s.count
	}
	return 0
}

func (s *supervisor) run() {
	ticker := time.NewTicker(min(tickEvery, s.options.Stall))
	defer ticker.Stop()
	settled, urgent := s.settled.Load(), s.urgent
	for {
		select {
		case <-ticker.C:
			before := settled
			settled, urgent = s.settled.Load(), s.urgent
			if !s.stopping.Load() {
				s.tick(settled != before)
			}
		case <-urgent:
			urgent = nil // until the next tick
			s.saver.save(len(s.inbox.State()) < contextstore.BytesPerSecond)
			s.noteFault("checkpoint", s.inbox.Checkpoint())
		case <-s.saveNow:
			s.saver.save(false)
		case <-s.ctx.Done():
			return
		}
	}
}

func (s *supervisor) tick(progress bool) {
	stats := s.inbox.Stats()
	halfFull := stats.Bytes >= stats.Limit/2
	s.loop.call(func() {
		s.noteOldest()
		s.relogOldEntries(stats)
		s.showInboxHealth()
		s.saver.expireLate()
	})

	waiting, _ := s.contexts.Waiting()
	pinned := waiting > maxLag || waiting > 0 && halfFull
	saved := s.saver.save(pinned)
	stalls := s.pinned.observe(pinned && !saved, s.options.Stall)
	// With nothing new coming in, all that has changed context can settle.
	s.admission.Pause(admission.ContextSave, s.pinned.count > 0)

	full := s.admission.Full() || stats.Bytes >= stats.Limit
	stalls = max(stalls, s.full.observe(full && !progress, s.options.Stall))
	if full || pinned || halfFull {
		s.admission.RequestFlush()
	}
	if stalls > 0 {
		s.loop.call(func() { s.makeRoom(stalls) })
	}

	if halfFull || time.Since(s.checkpointed) >= checkpointEvery {
		s.checkpointed = time.Now()
		s.noteFault("checkpoint", s.inbox.Checkpoint())
	}
}

// showInboxHealth turns the nodes that store red while the inbox takes no messages for them.
func (s *supervisor) showInboxHealth() {
	err := s.inbox.Err()
	if (err != nil) == s.inboxFailing {
		return
	}
	s.inboxFailing = err != nil
	status := Status{Fill: "green", Shape: "ring", Text: "the inbox takes messages again"}
	if err != nil {
		status = Status{Fill: "red", Shape: "ring", Text: err.Error()}
	}
	for _, n := range s.graph.Load().nodes {
		if n.stores && (err != nil || !s.options.storeFails()) {
			n.SetStatus(status)
		}
	}
}

func (s *supervisor) noteOldest() {
	var oldest int64
	for o := range s.dispatcher.open.all() {
		if o.seq != 0 {
			oldest = o.received.UnixNano()
			break
		}
	}
	s.oldest.Store(oldest)
}

// relogOldEntries writes the entries that nodes hold at the end of the log again, once one of them is
// so old that it pins its segment or the floor. They all move, so that a replay keeps their order.
func (s *supervisor) relogOldEntries(stats inbox.Stats) {
	// Copying pays only if most of what it frees has been retired.
	if stats.Entries > stats.Written/2 {
		return
	}
	var held []*outcome
	var bytes int64
	for o := range s.dispatcher.open.all() {
		if o.seq == 0 || o.epoch != 0 || o.syncing || o.writing.Load() > 0 {
			continue
		}
		pins := s.settled.Load()-o.loggedAt > maxLag || stats.Bytes >= stats.Limit/2 && o.seq < stats.Sealed
		if held == nil && !pins {
			return
		}
		held, bytes = append(held, o), bytes+int64(len(o.data))
	}
	if bytes <= stats.Bytes/8 {
		for _, o := range held {
			o.log()
		}
	}
}

// makeRoom asks the nodes to release what they hold. If that has not helped, their messages fail.
func (s *supervisor) makeRoom(stalls int) {
	g := s.graph.Load()
	if g.draining.Load() || g.anyInBackground() || g.writing() && stalls < maxWriteStalls {
		return
	}
	if g.release() {
		s.log.Warn("held messages left no room for new ones, so they were sent on early")
	}
	if stalls < evictAfter || g.writing() {
		return
	}
	for _, n := range g.nodes {
		for _, m := range slices.Collect(n.held.all()) {
			m.Done(errEvicted)
		}
	}
}

// release calls the nodes that hold messages, and reports whether there was one.
func (g *graph) release() (held bool) {
	for _, n := range g.nodes {
		if n.closed.Load() || n.runGroup.inBackground() {
			continue
		}
		g.rt.stager.dispatch(n, math.MaxUint64)
		if releaser, ok := n.impl.(Releaser); ok {
			held = held || !n.held.empty()
			n.attempt(func() error { releaser.Release(); return nil })
		}
	}
	return held
}

// writing reports whether a node that stores is at work on a message.
func (g *graph) writing() bool {
	return slices.ContainsFunc(g.nodes, func(n *Node) bool { return n.stores && !n.held.empty() })
}

func (s *supervisor) flushOnDemand() {
	for {
		select {
		case <-s.admission.FlushRequests():
			if s.options.Flush != nil {
				s.options.Flush()
			}
		case <-s.ctx.Done():
			return
		}
	}
}
