package flow

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/parqflow/parqflow/flow/internal/queuelevel"
	"github.com/parqflow/parqflow/flow/value"
)

// takenKey is the context that counts what has been taken out of each queue on the way to a command.
const takenKey = "taken"

// queueGuard keeps what has left a queue in context from giving its command twice. A queue is an array, or any
// other value that a timer clears.
//
// The counts of what has been taken are part of context, so a crash sets them back with the queues. Before a
// command goes ahead of the save of context, they are also written by themselves. What leaves a queue while its count is
// below the written one has left it before. The guard's methods run on the loop.
type queueGuard struct {
	rt *Runtime
	// written has the counts that are on disk by themselves, or on their way there.
	written map[string]int64
	// behind has those of them that the counts in context have yet to reach.
	behind map[string]int64
	// lastTake is the latest change to context that no write covers, and whose message no replay would mark.
	lastTake uint64
	// writing are the commands that wait for the write that is under way, and waiting those that came since.
	writing, waiting []*Msg
}

// queueRun is one run of the code of a node that leads to a command.
type queueRun struct {
	before *queuelevel.Levels
	// repeats says that it took something for the second time, so that what it sent is a repeat.
	repeats bool
}

func (q *queueGuard) load() {
	q.written = map[string]int64{}
	if saved := q.rt.inbox.Taken(); saved != nil {
		q.rt.noteFault("read what was taken from context", json.Unmarshal(saved, &q.written))
	}
}

// restored follows a restore of context, which may have set the counts back.
func (q *queueGuard) restored() { q.behind = maps.Clone(q.written) }

// begin comes before n's code runs, for m if that is set.
func (q *queueGuard) begin(n *Node, m *Msg) {
	byTimer := m == nil || !slices.ContainsFunc(m.roots, (*outcome).sourced)
	n.queueRun.Store(&queueRun{before: measureQueues(n, byTimer)})
}

// end counts what the run has taken.
func (q *queueGuard) end(n *Node, m *Msg, run *queueRun) {
	q.catchUp(run.before)
	if run.before.IsEmpty() {
		return
	}
	taken := run.before.Drops(measureQueues(n, run.before.WithFlags))
	for name, drop := range taken {
		count := q.count(name)
		run.repeats = run.repeats || count < q.behind[name]
		q.rt.contexts.Values(takenKey).Set(name, count+drop)
	}
	replayed := m != nil && slices.ContainsFunc(m.roots, func(o *outcome) bool { return o.seq != 0 && !o.syncing })
	if len(taken) > 0 && !replayed {
		q.lastTake = q.rt.contexts.MarkChanged()
	}
}

func (q *queueGuard) count(name string) int64 {
	count, _ := q.rt.contexts.Values(takenKey).Peek(name)
	return int64(value.Float(count))
}

// catchUp raises the counts of the queues that are empty once the replay is over. What they lack came by a way that no
// replay repeats.
func (q *queueGuard) catchUp(levels *queuelevel.Levels) {
	for name, written := range q.behind {
		switch {
		case q.count(name) >= written:
			delete(q.behind, name)
		case levels.FindsEmpty(name) && !q.replayMayQueue():
			q.rt.contexts.Values(takenKey).Set(name, written)
			q.rt.contexts.MarkChanged()
		}
	}
}

// replayMayQueue reports whether a replayed message may be on its way to a queue.
func (q *queueGuard) replayMayQueue() bool {
	for o := range q.rt.dispatcher.open.all() {
		source := q.rt.Node(o.source)
		onItsWay := !o.run.IsZero() && o.epoch == 0 && o.pending.Load() > o.writing.Load()
		if onItsWay && source != nil && source.Reaches((*Node).mayQueueCommands) {
			return true
		}
	}
	return q.rt.replays.Load() > 0
}

func measureQueues(n *Node, withFlags bool) *queuelevel.Levels {
	levels := &queuelevel.Levels{WithFlags: withFlags}
	measure := func(c *Context) { levels.Measure(c.key, c.Read()) }
	measure(n.Context(ScopeNode))
	if n.usesGlobal {
		measure(n.Context(ScopeGlobal))
	}
	for s := n.scope; n.usesFlow && s != nil; s = s.parent() {
		measure(n.context(s.contextKey(), s))
	}
	return levels
}

// hold keeps a command back until the counts are on disk, and reports whether it had to.
func (q *queueGuard) hold(m *Msg) bool {
	if q.writing == nil && q.rt.contexts.IsSaved(q.lastTake) {
		return false
	}
	q.waiting = append(q.waiting, m)
	if q.writing == nil {
		q.write()
	}
	return true
}

// write lets the waiting commands go once it is done, also if it fails: a full disk must not stop a plant.
func (q *queueGuard) write() {
	written := maps.Clone(q.written)
	for name, count := range q.rt.contexts.Values(takenKey).All() {
		written[name] = max(written[name], int64(value.Float(count)))
	}
	q.written, q.lastTake, q.writing, q.waiting = written, 0, q.waiting, nil
	q.rt.workers.Go(func() {
		data, _ := json.Marshal(written) // it never fails
		q.rt.noteFault("save what was taken from context", q.rt.inbox.SaveTaken(data))
		q.rt.loop.push(event{kind: eventCall, fn: q.release})
	})
}

func (q *queueGuard) release() {
	ready := q.writing
	q.writing = nil
	if q.rt.contexts.IsSaved(q.lastTake) {
		ready, q.waiting = append(ready, q.waiting...), nil
	} else if q.waiting != nil {
		q.write()
	}
	for _, m := range ready {
		q.rt.dispatcher.route(event{kind: eventInput, msg: m})
	}
}
