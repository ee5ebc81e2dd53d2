package web

import (
	"strings"

	"github.com/parqflow/parqflow/flow"
)

// watchRejecting notes the nodes that have rejected rows. The function that it returns clears the complaints
// of those that have none left, which would otherwise last until their next message.
func (s *Server) watchRejecting() (clearResolved func()) {
	before, _ := s.rejectingNodes() // what cannot be read leaves the nodes as they are
	return func() {
		after, err := s.rejectingNodes()
		for id := range before {
			if node := s.Runtime.Node(id); node != nil && err == nil && !after[id] {
				clearRejectionStatus(node)
			}
		}
	}
}

func (s *Server) rejectingNodes() (map[string]bool, error) {
	examples, err := s.Store.Rejections().Examples()
	nodes := map[string]bool{}
	for _, example := range examples {
		nodes[example.Node] = true
	}
	return nodes, err
}

// clearRejectionStatus leaves a status that is about something else, such as a connection.
func clearRejectionStatus(node *flow.Node) {
	stats := node.Stats()
	said := strings.TrimSuffix(stats.Status.Text, "…")
	isOfRows := stats.Status.Fill == "yellow" && strings.HasSuffix(said, " set aside")
	if last := stats.LastError; last != nil {
		isOfRows = isOfRows || stats.Status.Fill == "red" && strings.Contains(last.Err.Error(), said)
		node.ForgetError(last)
	}
	if isOfRows {
		node.SetStatus(flow.Status{Fill: "grey", Shape: "dot", Text: "no rows are set aside any more"})
	}
}
