package http

import (
	"slices"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/node/internal/relay"
	"github.com/parqflow/parqflow/node/internal/rowdata"
)

// wiring is what an http in node knows of the nodes after it.
type wiring struct {
	// writers are those that a request comes to by route, or else those that it may come to, nearest first.
	writers []rowdata.Writer
	route   rowdata.Route
	// showsHeaders says that its messages reach a node which may read any header.
	showsHeaders bool
}

// wiringOf needs all nodes to be built.
func wiringOf(n *flow.Node) (w wiring) {
	reached := reachedFrom(n)
	w.showsHeaders = slices.ContainsFunc(reached, func(next *flow.Node) bool {
		return next.Type() != "parquet file" && next.Type() != "http response"
	})
	w.writers, w.route = routeFrom(n)
	if !w.route.Certain {
		w.writers = writersAmong(reached)
	}
	if len(w.writers) == 0 && n.LeadsToFile() {
		w.writers = writersAmong(n.Peers("parquet file")) // behind a link node
	}
	return w
}

// routeFrom follows a request through relays to its writers. The route is certain if it has no other way to a file.
func routeFrom(n *flow.Node) (writers []rowdata.Writer, route rowdata.Route) {
	seen := map[*flow.Node]bool{}
	for queue := slices.Clone(n.Wired(0)); len(queue) > 0; queue = queue[1:] {
		next := queue[0]
		if seen[next] || !next.LeadsToFile() {
			continue
		}
		seen[next] = true
		switch impl := next.Impl().(type) {
		case rowdata.Writer:
			writers = append(writers, impl)
		case relay.Node:
			links, changed := impl.Relays()
			queue, route.Changed = slices.Concat(queue, next.Wired(0), links), append(route.Changed, changed...)
		default:
			return nil, rowdata.Route{}
		}
	}
	route.Certain = len(writers) > 0 && !slices.Contains(route.Changed, relay.Any)
	return writers, route
}

// reachedFrom lists the nodes that wires from first outputs lead to, nearest first.
func reachedFrom(n *flow.Node) (reached []*flow.Node) {
	seen := map[*flow.Node]bool{}
	for queue := slices.Clone(n.Wired(0)); len(queue) > 0; queue = queue[1:] {
		if next := queue[0]; !seen[next] {
			seen[next] = true
			reached, queue = append(reached, next), append(queue, next.Wired(0)...)
		}
	}
	return reached
}

func writersAmong(nodes []*flow.Node) (writers []rowdata.Writer) {
	for _, n := range nodes {
		if writer, ok := n.Impl().(rowdata.Writer); ok {
			writers = append(writers, writer)
		}
	}
	return writers
}
