package flow

import (
	"cmp"
	"log/slog"
	"slices"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/flow/watch"
)

// maxCatches is how often a message may come back from a catch node to fail at the same node.
const maxCatches = 9

// Watch has messages about other nodes delivered to this node's Input. Call it in build.
// What no node in a subflow hears about is reported in the flow around it, as the instance's.
func (n *Node) Watch(w watch.Filter) { n.watch = &w }

func covers(watcher, n *Node) bool {
	w := watcher.watch
	if w.Only != nil && !slices.Contains(w.Only, n.id) {
		return false
	}
	return !w.Group || len(watcher.groups) == 0 || slices.Contains(n.groups, watcher.groups[0])
}

func (g *graph) connectWatchers() {
	all := slices.DeleteFunc(slices.Clone(g.nodes), func(n *Node) bool { return n.watch == nil })
	for _, n := range g.nodes {
		for kind := range watch.Kinds {
			for subject := n; subject != nil && n.watchers[kind] == nil; subject = subject.scope.instance {
				n.watchers[kind] = watchersOf(subject, kind, all)
				if kind == watch.Completions || kind == watch.Statuses && subject.scope.ownStatus {
					break
				}
			}
		}
	}
}

// watchersOf returns the watchers that cover n, those in the nearest group first. A fallback counts only
// if no other watcher is as near.
func watchersOf(n *Node, kind watch.Kind, all []*Node) (watchers []*Node) {
	for _, watcher := range all {
		if watcher.watch.Kind == kind && watcher.scope == n.scope && watcher != n && covers(watcher, n) {
			watchers = append(watchers, watcher)
		}
	}
	rank := func(watcher *Node) int {
		distance := len(n.groups)
		if len(watcher.groups) > 0 && slices.Contains(n.groups, watcher.groups[0]) {
			distance = slices.Index(n.groups, watcher.groups[0])
		}
		if watcher.watch.Fallback {
			return 2*distance + 1
		}
		return 2 * distance
	}
	slices.SortStableFunc(watchers, func(a, b *Node) int { return cmp.Compare(rank(a), rank(b)) })
	if len(watchers) > 0 && !watchers[0].watch.Fallback {
		return slices.DeleteFunc(watchers, func(watcher *Node) bool { return watcher.watch.Fallback })
	}
	return watchers
}

func (n *Node) describe() *value.Object {
	source := value.NewObject("id", n.id, "type", n.kind)
	if n.name != "" {
		source.Set("name", n.name)
	}
	return source
}

// announceFailure tells the catch nodes, and reports whether one took it.
func (n *Node) announceFailure(m *Msg, err error) bool {
	watchers := n.watchers[watch.Failures]
	if watchers == nil {
		return false
	}
	caught := &Msg{Object: m.Object.Clone(), roots: m.roots, route: m.route}
	count := 1.0
	if earlier := caught.Child("error").Child("source"); earlier.Text("id") == n.id {
		before, _ := earlier.Get("count")
		count = value.Float(before) + 1
	}
	if !(count <= maxCatches) {
		n.Logf(slog.LevelWarn, "the message has come back from a catch node and failed %d times", maxCatches)
		return false
	}
	if earlier, ok := caught.Peek("error"); ok {
		caught.Set("_error", earlier)
	}
	source := n.describe()
	source.Set("count", int64(count))
	caught.Set("error", value.NewObject("message", err.Error(), "source", source))
	n.notify(caught, watchers)
	return true
}

// markStatuses is called before and after m's turn at its node, so that a status that a repeated message sets is repeated too.
func (m *Msg) markStatuses(on bool) {
	if n := m.node; n.watchers[watch.Statuses] != nil && (m.Repeated() || m.Retained()) {
		n.Post(func() { n.repeating = on })
	}
}

func (n *Node) announceStatus(s Status) {
	status := &value.Object{}
	for _, field := range [][2]string{{"fill", s.Fill}, {"shape", s.Shape}, {"text", s.Text}} {
		if field[1] != "" {
			status.Set(field[0], field[1])
		}
	}
	status.Set("source", n.describe())
	if !n.graph.draining.Load() {
		m := NewMsg("status", status)
		m.route.repeated = n.repeating
		n.notify(m, n.watchers[watch.Statuses])
	}
}
