package flow

import (
	"sync"

	"github.com/parqflow/parqflow/flow/internal/contextstore"
)

// contextSaver connects the context store to the messages that change it, and to the inbox that saves it.
type contextSaver struct {
	rt *Runtime
	mu sync.Mutex // held while context is saved or restored

	// These belong to the loop.
	left     []*Node // the nodes that a write out of context has reached in this turn
	lateFrom uint64  // how many outcomes had settled when a late message last changed context
	lateAge  stall
	// commandWaits says that a command is staged for the next snapshot.
	commandWaits bool
}

// changed notes, on the loop, that n has changed context. If that may decide what reaches a file, it tracks the
// messages that n may be acting for: current, which is in Input, or else all that n holds.
func (s *contextSaver) changed(n *Node, current *Msg, affectsFile bool) {
	change := s.rt.contexts.MarkChanged()
	commands := n.commandsAfter
	if n.sharesContext() && (current == nil || !current.roots[0].sourced()) {
		commands = n.graph.commands // as when a command's answer takes it off the queue
	}
	for _, command := range commands {
		command.lastChange = change
	}
	if !affectsFile {
		// A replay of the message would queue its command again, so it must retire with what it changed.
		if current != nil && n.mayQueueCommands() {
			s.trackLogged(current)
		}
		return
	}
	if n.leadsToFile && !n.afterCollector {
		for after := range reach([]*Node{n}, (*Node).successors) {
			after.afterCollector = true
		}
	}
	if current != nil {
		s.track(current, n)
		return
	}
	for m := range n.held.all() {
		s.track(m, n)
		m.roots[0].timed = true
	}
}

func (s *contextSaver) track(m *Msg, n *Node) {
	if m.route.stored && !n.leadsToFile {
		if n.mayQueueCommands() {
			s.trackLogged(m)
		}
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
		o.moveToInbox()
		o.gathered = o.gathered || n.meter.buffersMessages()
		o.epoch = s.rt.contexts.Track(o.epoch)
		s.noteLate(o, n)
	}
}

// trackLogged tracks those of m's source messages that a crash would replay.
func (s *contextSaver) trackLogged(m *Msg) {
	for _, o := range m.roots {
		if o.seq != 0 && !o.over {
			o.epoch = s.rt.contexts.Track(o.epoch)
		}
	}
}

// noteWrite asks for a snapshot when a timer or button may have emptied context into a write that is not
// staged. It has no receipt, so its rows would come again after a kill until that snapshot is saved.
func (s *contextSaver) noteWrite(m *Msg) {
	if o := m.roots[0]; o.epoch != 0 && o.seq == 0 {
		s.rt.contexts.RequestSnapshot()
	}
}

// takeRequested runs on the loop, between two source messages.
func (s *contextSaver) takeRequested() {
	s.forgetLeft()
	if s.rt.contexts.TakeRequested() {
		signal(s.rt.urgent)
		if s.commandWaits {
			s.commandWaits = false
			signal(s.rt.saveNow)
		}
		if _, open := s.rt.contexts.Waiting(); open > 0 {
			s.rt.admission.RequestFlush() // the snapshot may wait for earlier writes
		}
	}
}

// save saves a snapshot if one is ready, and reports whether it did.
func (s *contextSaver) save(hurry bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	rt := s.rt
	var ready *contextstore.Snapshot
	rt.loop.call(func() { ready = rt.contexts.Next(hurry) })
	if ready == nil {
		return false
	}
	err := rt.inbox.SaveState(ready.State, ready.Entries)
	rt.noteFault("save context", err)
	if err != nil {
		rt.contexts.PutBack(ready)
		return false
	}
	rt.loop.push(event{kind: eventCall, fn: func() {
		rt.contexts.Saved(ready)
		rt.stager.saved(ready)
	}})
	return true
}

// restore goes back to the saved context. The entries that have changed it since must be replayed.
func (s *contextSaver) restore() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rt.loop.call(func() {
		if err := s.rt.contexts.Restore(s.rt.inbox.State()); err != nil {
			s.rt.log.Error("saved context cannot be read, so it starts empty", "error", err)
		}
		s.rt.queues.restored()
	})
}
