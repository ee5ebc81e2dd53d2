package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/internal/httpio"
	"github.com/parqflow/parqflow/internal/rejection"
	"github.com/parqflow/parqflow/store"
	"github.com/parqflow/parqflow/web/internal/explore"
)

const (
	maxRejectedShown = 100
	maxRejectedBytes = 2000
	maxCausesShown   = 200
)

type rejectedItem struct {
	ID     string         `json:"id"`
	Time   explore.Moment `json:"time"`
	Reason string         `json:"reason"`
	Cause  string         `json:"cause"`
	Target string         `json:"target"`
	Node   string         `json:"node"`
	Topic  string         `json:"topic"`
	Field  string         `json:"field"`
	Text   string         `json:"text"`
}

func itemOf(r *store.Rejection) rejectedItem {
	content := r.Payload
	if r.Row != nil {
		content = r.Row
	}
	return rejectedItem{r.ID, explore.Moment{Time: r.Time}, r.Reason, r.Cause, r.Target, r.Node, r.Topic, r.Field, explore.Clip(content, maxRejectedBytes)}
}

// takeSelection removes from a query the parameters that choose rejections. With none of them, all are chosen.
func takeSelection(query url.Values) (store.Selection, error) {
	chosen := store.Selection{IDs: query["id"], Target: query.Get("target"), Cause: query.Get("cause"), Through: query.Get("through")}
	for _, name := range []string{"target", "cause", "through"} {
		if query.Has(name) && (query.Get(name) == "" || len(query[name]) > 1) {
			return chosen, httpio.Errorf(http.StatusBadRequest, "%s needs one value", name)
		}
	}
	if all := query.Get("all"); all != "" && all != "true" && all != "1" {
		return chosen, httpio.Errorf(http.StatusBadRequest, "all=%s chooses nothing; give all, or id, cause or target", all)
	}
	for _, name := range []string{"id", "target", "cause", "through", "all"} {
		query.Del(name)
	}
	return chosen, nil
}

// selectionOf refuses other parameters, since a misspelled one would choose all.
func selectionOf(r *http.Request) (store.Selection, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return store.Selection{}, httpio.Errorf(http.StatusBadRequest, "%w", err)
	}
	chosen, err := takeSelection(query)
	for name := range query {
		return chosen, httpio.Errorf(http.StatusBadRequest, "unknown parameter %q; there are id, cause, target, through and all", name)
	}
	return chosen, err
}

// rejectedSummary lists the causes, the most frequent first.
func (s *Server) rejectedSummary(r *http.Request) ([]store.Cause, error) {
	chosen, err := selectionOf(r)
	if err != nil {
		return nil, err
	}
	causes, err := s.Store.Rejections().Summary(chosen)
	return append([]store.Cause{}, causes...), err
}

// shownCause is a cause with its newest rejection, which it lacks if all were dropped.
type shownCause struct {
	store.Cause
	// Remedies is the kind by which the page chooses them.
	Remedies string        `json:"kind"`
	Example  *rejectedItem `json:"example,omitempty"`
}

type shownCauses struct {
	// Causes are the most frequent of those that match the search, of which there are Matching.
	Causes   []shownCause `json:"causes"`
	Matching int          `json:"matching"`
	// All counts the causes and Count their rejections, of which Newest was saved last.
	All    int    `json:"all"`
	Count  int    `json:"count"`
	Newest string `json:"newest,omitempty"`
}

// causes lists those that have each word of the parameter search in their reason, column or target.
// The examples are read before the counts, so an action through an example takes no more rows than were counted.
func (s *Server) causes(r *http.Request) (*shownCauses, error) {
	examples, err := s.Store.Rejections().Examples()
	if err != nil {
		return nil, err
	}
	causes, err := s.Store.Rejections().Summary(store.Selection{})
	shown := &shownCauses{Causes: []shownCause{}, All: len(causes)}
	newest := map[string]*store.Rejection{}
	for i, example := range examples {
		newest[example.Cause], shown.Newest = &examples[i], cmp.Or(shown.Newest, example.ID)
	}
	words := strings.Fields(strings.ToLower(r.URL.Query().Get("search")))
	for _, cause := range causes {
		shown.Count += cause.Count
		text := strings.ToLower(cause.Kind + " " + cause.Field + " " + cause.Target)
		if slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) }) {
			continue
		}
		shown.Matching++
		if len(shown.Causes) < maxCausesShown {
			shown.Causes = append(shown.Causes, shownCause{Cause: cause, Remedies: rejection.Kind(cause.Kind, cause.Field, cause.Target)})
			if example := newest[cause.ID]; example != nil {
				shown.Causes[len(shown.Causes)-1].Example = new(itemOf(example))
			}
		}
	}
	return shown, err
}

// dismissDropped ends the warning about the chosen causes' dropped rows, and removes no row.
func (s *Server) dismissDropped(r *http.Request) (struct{}, error) {
	chosen, err := selectionOf(r)
	if err == nil {
		err = s.Store.Rejections().ForgetDropped(chosen)
	}
	return struct{}{}, err
}

// rejected lists the newest of the chosen rejections, newest first.
func (s *Server) rejected(r *http.Request) ([]rejectedItem, error) {
	chosen, err := selectionOf(r)
	if err != nil {
		return nil, err
	}
	newest, err := s.Store.Rejections().Newest(chosen, maxRejectedShown)
	items := make([]rejectedItem, len(newest))
	for i, r := range newest {
		items[i] = itemOf(&r)
	}
	return items, err
}

type discarded struct {
	Discarded int `json:"discarded"`
}

func (s *Server) discard(r *http.Request) (discarded, error) {
	chosen, err := selectionOf(r)
	if err != nil {
		return discarded{}, err
	}
	defer s.watchRejecting()()
	count, err := s.Store.Rejections().Discard(chosen)
	return discarded{count}, err
}
