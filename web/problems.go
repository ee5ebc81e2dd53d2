package web

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"unicode/utf8"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/store"
)

const (
	maxRejectedShown = 100
	maxRejectedBytes = 2000
)

type space struct {
	Free  uint64 `json:"free"`
	Total uint64 `json:"total"`
}

func (s *Server) diskSpace() (space, error) { return spaceAt(s.DataDir) }

type problems struct {
	Health  string       `json:"health,omitempty"`
	Backlog flow.Backlog `json:"backlog"`
	// Waiting is the age in seconds of the oldest row that is in no file yet.
	Waiting  float64          `json:"waiting"`
	Disk     space            `json:"disk,omitzero"`
	Nodes    []flow.NodeStats `json:"nodes"`
	Findings []flow.Finding   `json:"findings"`
}

func (s *Server) problems(*http.Request) (*problems, error) {
	p := &problems{
		Backlog: s.Runtime.Backlog(), Waiting: s.oldestUnpublished().Seconds(),
		Nodes:    slices.DeleteFunc(s.Runtime.Stats(), func(n flow.NodeStats) bool { return n.Status == flow.Status{} && n.Failed == 0 }),
		Findings: append([]flow.Finding{}, s.Runtime.Report().Findings...),
	}
	for i, stats := range p.Nodes {
		if node := s.Runtime.Node(stats.ID); node != nil {
			p.Nodes[i].Name = cmp.Or(stats.Name, node.Properties().Text("filename"), node.Properties().Text("topic"))
		}
	}
	if err := s.health(); err != nil {
		p.Health = err.Error()
	}
	p.Disk, _ = s.diskSpace() // the page says when it is unknown
	return p, nil
}

type rejectedItem struct {
	ID     string     `json:"id"`
	Time   jsonMoment `json:"time"`
	Reason string     `json:"reason"`
	Target string     `json:"target"`
	Node   string     `json:"node"`
	Topic  string     `json:"topic"`
	Field  string     `json:"field"`
	Text   string     `json:"text"`
}

// rejected lists the newest rejections, newest first.
func (s *Server) rejected(*http.Request) ([]rejectedItem, error) {
	items := []rejectedItem{}
	for r, err := range s.Store.Rejected() {
		if err != nil {
			return nil, err
		}
		content := r.Payload
		if r.Row != nil {
			content = r.Row
		}
		item := rejectedItem{r.ID, jsonMoment{r.Time}, r.Reason, r.Target, r.Node, r.Topic, r.Field, clip(content, maxRejectedBytes)}
		items = append(items[max(0, len(items)-maxRejectedShown+1):], item)
	}
	slices.Reverse(items)
	return items, nil
}

// retry takes the ids in the query, or else all. Other parameters are write options.
func (s *Server) retry(r *http.Request) (store.Retried, error) {
	query := r.URL.Query()
	retry := store.Retry{IDs: query["id"], Options: map[string]string{}}
	query.Del("id")
	for name := range query {
		retry.Options[name] = query.Get(name)
	}
	ctx, cancel := context.WithTimeout(r.Context(), s.flags.AnswerTimeout)
	defer cancel()
	retry.Resend = func(message store.Rejection) error { return s.Runtime.Resend(ctx, message.Node, propertiesOf(message)) }
	return s.Store.Retry(ctx, retry)
}

// propertiesOf rebuilds what is kept of a message that was set aside.
func propertiesOf(message store.Rejection) *value.Object {
	properties := value.NewObject("topic", message.Topic, "payload", message.Payload)
	if raw, err := value.NewRaw(message.Payload); err == nil && message.ContentType == "application/json" {
		properties.Set("payload", raw)
	} else if utf8.Valid(message.Payload) {
		properties.Set("payload", string(message.Payload))
	}
	if filename := message.Options["filename"]; filename != "" {
		properties.Set("filename", filename)
	}
	return properties
}

// discard takes the ids in the query, or else all.
func (s *Server) discard(r *http.Request) (struct{}, error) {
	ids := r.URL.Query()["id"]
	if ids == nil {
		for rejection, err := range s.Store.Rejected() {
			if err != nil {
				return struct{}{}, err
			}
			ids = append(ids, rejection.ID)
		}
	}
	return struct{}{}, s.Store.Discard(ids...)
}
