package http

import (
	"slices"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/node/internal/rowdata"
)

// wiring is what an http in node knows of the nodes after it.
type wiring struct {
	// nextWriters get the request untouched. There are none if it has another way to a file too.
	nextWriters []rowdata.Writer
	// allWriters are those that the request may come to, nearest first.
	allWriters []rowdata.Writer
	// showsHeaders says that its messages reach a node which may read any header.
	showsHeaders bool
}

// wiringOf needs all nodes to be built.
func wiringOf(n *flow.Node) (w wiring) {
	reached := reachedFrom(n)
	w.showsHeaders = slices.ContainsFunc(reached, func(next *flow.Node) bool {
		return next.Type() != "parquet file" && next.Type() != "http response"
	})
	w.allWriters = writersAmong(reached)
	if len(w.allWriters) == 0 && n.LeadsToFile() {
		w.allWriters = writersAmong(n.Peers("parquet file")) // behind a link node
	}
	if !slices.ContainsFunc(n.Wired(0), passesOnToFile) {
		w.nextWriters = writersAmong(n.Wired(0))
	}
	return w
}

func passesOnToFile(n *flow.Node) bool {
	_, writes := n.Impl().(rowdata.Writer)
	return !writes && n.LeadsToFile()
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
