package flow

import (
	"errors"
	"math"
	"time"

	"github.com/parqflow/parqflow/flow/internal/contextstore"
	"github.com/parqflow/parqflow/flow/value"
)

const (
	// stagingTimeout is how long a staged write or command waits for its save, which other messages may hold up.
	stagingTimeout = time.Second
	// These bound the saves for one node's commands, so that a control loop does not wear out the disk.
	commandSaveBurst = 1000
	commandSaveEvery = time.Second
	// costlySave is how many saves one counts for if context is large, or files must be published first.
	costlySave = 10
)

var errWriterGone = errors.New("the node that was to write these rows is no longer in the flows")

// stager makes repeatable the writes of rows that a timer or button has taken from context. No replay would repeat
// such a write, so after a kill both the file and saved context might have its rows.
//
// The write therefore moves into context itself, and waits until that is saved. From then on it can be repeated with
// the same receipt. It leaves context once it is published.
//
// A command that a timer has taken from context waits for the save too, so that it does not come twice.
// Where one from a queue cannot wait, [queueGuard] takes over.
// The stager's methods run on the loop.
type stager struct{ rt *Runtime }

// needed reports whether m, at a node that stores, may hold rows that a timer took from context.
func (s stager) needed(m *Msg) bool {
	n, o := m.node, m.roots[0]
	if !n.afterCollector || len(m.roots) > 1 || o.epoch == 0 || o.sourced() && !o.timed || o.staged != 0 {
		return false
	}
	_, lazy := m.Payload().(value.Lazy)
	_, raw := m.Payload().(value.Raw)
	waitedFor := o.ticket != nil && (o.seq == 0 || m.Awaited())
	return (raw || !lazy) && !waitedFor && s.rt.contexts.CanStage() && !n.graph.draining.Load()
}

// stage ends m, whose rows are now in context, and queues the write that takes its place.
func (s stager) stage(m *Msg) { s.replace(m, s.keep(m)) }

// keep puts m into context, and returns the message that stands for it.
func (s stager) keep(m *Msg) *Msg {
	n := m.node
	w := contextstore.StagedWrite{Node: n.id, Position: s.rt.counter.Next(), Received: m.Received(), Properties: m.Object, Among: m.among}
	w.Number = s.rt.contexts.Stage(w, m.roots[0].epoch)
	return s.message(n, w)
}

// neededForCommand reports whether a kill might bring m back, because a timer took it from context that is not saved yet.
func (s stager) neededForCommand(m *Msg) bool {
	n := m.node
	byTimer := len(m.roots) == 1 && !m.roots[0].sourced() && !m.Repeated()
	return byTimer && !s.rt.contexts.IsSaved(n.lastChange) && !n.graph.draining.Load() && n.commands.AllowN(time.Now(), s.saveCost(m))
}

func (s stager) saveCost(m *Msg) int {
	_, others := s.rt.contexts.Waiting()
	if m.roots[0].epoch != 0 {
		others--
	}
	if others > 0 || s.rt.contexts.IsLarge() {
		return costlySave
	}
	return 1
}

// stageCommand keeps a command that leads to a file, since it may hold rows. After a kill it is a repeat, and is set aside.
func (s stager) stageCommand(m *Msg) {
	var command *Msg
	if m.node.leadsToFile {
		command = s.keep(m)
	} else {
		command = s.message(m.node, contextstore.StagedWrite{Number: s.rt.contexts.RequestSave(), Received: m.Received(), Properties: m.Object})
	}
	command.route, s.rt.saver.commandWaits = m.route, true
	s.replace(m, command)
}

// replace ends m, which the save may be waiting for, and queues another message in its turn.
func (s stager) replace(m, staged *Msg) {
	n := m.node
	staged.turn = m.turn
	n.staged = append(n.staged, staged)
	m.finish()
	number := staged.roots[0].staged
	time.AfterFunc(stagingTimeout, func() { n.Post(func() { s.timeOut(n, number) }) })
}

// timeOut lets a staged message go ahead without its save. The next commands then do not wait in vain too.
func (s stager) timeOut(n *Node, number uint64) {
	if n.commands != nil && len(n.staged) > 0 && n.staged[0].roots[0].staged <= number {
		n.commands.ReserveN(time.Now(), commandSaveBurst)
		number = math.MaxUint64
	}
	s.dispatch(n, number)
}

func (s stager) message(n *Node, w contextstore.StagedWrite) *Msg {
	o := new(outcome).init(s.rt, w.Received)
	o.staged, o.position, o.size = w.Number, w.Position, messageOverhead+2*int64(value.Size(w.Properties))
	s.rt.admission.Charge(o.size)
	s.rt.dispatcher.open.push(o, &o.link)
	m := n.address(w.Properties, o.self[:], route{hops: 1})
	m.collected, m.among = true, w.Among
	return m
}

// dispatch lets n's staged writes up to a number go ahead, with the messages that have queued behind them.
func (s stager) dispatch(n *Node, through uint64) {
	for len(n.staged) > 0 && n.staged[0].roots[0].staged <= through {
		s.rt.dispatcher.dispatch(shift(&n.staged))
	}
}

// saved lets the writes go ahead that a snapshot has saved.
func (s stager) saved(snapshot *contextstore.Snapshot) {
	for _, n := range s.rt.graph.Load().nodes {
		if len(n.staged) > 0 {
			n.Post(func() { s.dispatch(n, snapshot.LastStaged) })
		}
	}
}

// repeat sends the writes that context holds from before a crash or a deploy.
func (s stager) repeat(g *graph) {
	run := s.rt.counter.Next()
	for _, w := range s.rt.contexts.Recover() {
		n, e := g.byID[w.Node], event{kind: eventDeliver}
		if n == nil || !n.stores && n.commands == nil {
			n, e = g.missing(w.Node), event{kind: eventFail, err: errWriterGone}
			n.leadsToFile = true
		}
		e.msg = s.message(n, w)
		e.msg.roots[0].run = run
		s.rt.loop.push(e)
	}
}
