package web

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/go-chi/chi/v5"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/store"
)

// problemsAPI is what the Problems view calls.
func (s *Server) problemsAPI(r chi.Router) {
	r.Get("/problems", answer(s.problems))
	r.Get("/rejected", answer(s.rejected))
	r.Get("/rejected/summary", answer(s.rejectedSummary))
	r.Get("/rejected/causes", answer(s.causes))
	r.Post("/rejected/dismiss", answer(s.dismissDropped))
	r.Post("/retry", answer(s.retry))
	r.Post("/discard", answer(s.discard))
}

type problems struct {
	Health  string       `json:"health,omitempty"`
	Backlog flow.Backlog `json:"backlog"`
	// Waiting is the age in seconds of the oldest row that is in no file yet.
	Waiting  float64          `json:"waiting"`
	Disk     store.Disk       `json:"disk,omitzero"`
	Nodes    []flow.NodeStats `json:"nodes"`
	Findings []flow.Finding   `json:"findings"`
	// Errors has the current errors of those nodes, by their ids.
	Errors map[string]string `json:"errors"`
	// Dropped counts the rejected rows that were lost to their limit.
	Dropped int `json:"dropped"`
}

func (s *Server) problems(*http.Request) (*problems, error) {
	p := &problems{
		Backlog: s.Runtime.Backlog(), Waiting: s.oldestUnpublished().Seconds(),
		Nodes:    slices.DeleteFunc(s.Runtime.Stats(), func(n flow.NodeStats) bool { return n.Status == flow.Status{} && n.Failed == 0 }),
		Findings: append([]flow.Finding{}, s.Runtime.Report().Findings...),
		Dropped:  s.Store.Rejections().Dropped(), Errors: map[string]string{},
	}
	for i, stats := range p.Nodes {
		if stats.LastError != nil && errorOf(stats).Current {
			p.Errors[stats.ID] = errorOf(stats).Text
		}
		if node := s.Runtime.Node(stats.ID); node != nil {
			p.Nodes[i].Name = cmp.Or(stats.Name, node.Properties().Text("filename"), node.Properties().Text("topic"))
		}
	}
	if err := s.health(); err != nil {
		p.Health = err.Error()
	}
	p.Disk, _ = s.Store.Disk() // the page says when it is unknown
	return p, nil
}
