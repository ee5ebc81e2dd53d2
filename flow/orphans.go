package flow

import (
	"errors"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/flow/value"
)

var errCollectorGone = errors.New("these rows waited in the context of a node or tab that is no longer in the flows; put it back to retry them")

// setAsideOrphans moves to the rejected rows what waits in a context that no node can reach any more. It runs on the loop.
func (s *contextSaver) setAsideOrphans(g *graph) {
	if g.file == nil || s.rt.options.SetAside == nil {
		return
	}
	for _, key := range s.rt.contexts.Keys() {
		_, id, owned := strings.Cut(key, ":")
		if !owned || g.byID[id] != nil || g.file.Defines(id) || slices.ContainsFunc(g.nodes, func(n *Node) bool { return n.scope.id == id }) {
			continue
		}
		for _, rows := range takeRows(s.rt.contexts.Values(key)) {
			n := g.missing(id)
			n.leadsToFile = true
			s.rt.contexts.MarkChanged()
			n.Fail(NewMsg("payload", rows), errCollectorGone)
		}
	}
}

// takeRows removes the arrays of objects from values, at any depth, and returns them.
func takeRows(values *value.Object) (taken [][]any) {
	for _, name := range slices.Clone(values.Keys()) {
		switch v, _ := values.Get(name); v := v.(type) {
		case *value.Object:
			taken = append(taken, takeRows(v)...)
		case []any:
			if len(v) > 0 && value.Kind(v[0]) == "object" {
				values.Delete(name)
				taken = append(taken, v)
			}
		}
	}
	return taken
}
