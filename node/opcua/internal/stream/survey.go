package stream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gopcua/opcua/ua"

	"github.com/parqflow/parqflow/node/opcua/internal/client"
)

const (
	// Surveys are at least surveyEvery apart, and take at most one part in surveyShare of the server's time.
	surveyEvery, surveyShare = 5 * time.Second, 50
	maxNodes                 = 100_000
	// goneFor is how long a tag that has vanished is remembered, and shown.
	goneFor = time.Hour
)

// variable is a node that a watch takes in.
type variable struct {
	client.Entry
	watch Watch
}

// findings is what a survey saw on the server.
type findings struct {
	watches   []Watch
	variables []variable
	problems  []error
	// partial means that a variable which was not found may still be there.
	partial bool
	// reads has the values of tags that have been quiet.
	reads map[*tag]*ua.DataValue
}

// survey looks at what the watches take in now. Nodes come and go as a PLC's program changes,
// and a server need not say so, nor go on reporting one that was made anew.
func (s *Stream) survey(ctx context.Context) work {
	session, archive, f := s.session, s.config.Archive, &findings{watches: s.watched(), reads: map[*tag]*ua.DataValue{}}
	var quiet []*tag
	var nodes []*ua.NodeID
	for _, t := range s.Subscription.byHandle {
		if node, err := ua.ParseNodeID(t.Node); err == nil && archive && !t.heard {
			quiet, nodes = append(quiet, t), append(nodes, node)
		}
		t.heard = false
	}
	began := time.Now()
	s.surveyAt = began.Add(24 * time.Hour)
	return func() func() error {
		f.find(ctx, session, archive)
		values, _ := session.Values(ctx, nodes...) // the next survey reads the rest
		for i, v := range values {
			f.reads[quiet[i]] = v
		}
		pause := max(surveyEvery, surveyShare*time.Since(began))
		return func() error {
			if session.Alive.Err() != nil {
				return context.Cause(session.Alive)
			}
			for _, w := range f.watches {
				pause = max(pause, 2*w.Every, 2*w.Sample) // a change must have had time to be published
			}
			if !s.surveyAt.IsZero() { // else another is wanted at once
				s.surveyAt = time.Now().Add(pause)
			}
			return s.reconcile(ctx, f)
		}
	}
}

func (f *findings) find(ctx context.Context, session *client.Session, archive bool) {
	tree := session.Tree()
	seen, taken := map[string]bool{}, map[string]bool{}
	for _, w := range f.watches {
		node, err := tree.Find(ctx, w.Node)
		entries := []client.Entry{{ID: node, Path: w.Node, Variable: true}}
		if err == nil && archive {
			entries, err = tree.List(ctx, node, maxNodes)
		}
		entries = slices.DeleteFunc(entries, func(e client.Entry) bool { return !e.Variable })
		if err != nil {
			f.problems = append(f.problems, fmt.Errorf("%s cannot be read: %w", w.Node, err))
			f.partial = f.partial || !client.IsAny(err, ua.StatusBadNodeIDUnknown)
			continue
		}
		if len(entries) == 0 {
			f.problems = append(f.problems, fmt.Errorf("%s has no variables below it", w.Node))
		}
		for _, e := range entries {
			if archive && seen[e.ID.String()] {
				continue
			}
			if taken[e.Path] { // names may repeat in a folder
				e.Path = fmt.Sprintf("%s (%s)", e.Path, e.ID)
			}
			seen[e.ID.String()], taken[e.Path] = true, true
			f.variables = append(f.variables, variable{e, w})
		}
	}
	if tree.Skipped != nil {
		f.problems, f.partial = append(f.problems, fmt.Errorf("a folder cannot be listed: %w", tree.Skipped)), true
	}
}

// reconcile makes the subscription match a survey.
func (s *Stream) reconcile(ctx context.Context, f *findings) error {
	s.problems, s.surveyed = f.problems, true
	if len(f.watches) == 0 && s.Subscription.ID != 0 {
		s.abandon(ctx)
	}
	var stale []*tag
	var fresh []variable
	absent := maps.Clone(s.Tags)
	for _, v := range f.variables {
		delete(absent, v.Path)
		t := s.Tags[v.Path]
		if t == nil {
			t = &tag{Path: v.Path}
			s.Tags[v.Path] = t
		}
		if t.Handle == 0 || t.Node != v.ID.String() || t.isDead(f.reads[t]) {
			stale, fresh = append(stale, t), append(fresh, v)
		}
		t.Node, t.Watch, t.Structure, t.goneSince = v.ID.String(), v.watch.Node, v.HasMembers, time.Time{}
	}
	gone, farewells := s.retire(f, absent)
	s.unmonitor(ctx, append(stale, gone...))
	if err := s.commit(ctx, farewells, nil); err != nil || len(fresh) == 0 {
		return err
	}
	if s.Subscription.ID == 0 {
		if err := s.subscribe(ctx, f.watches[0].Settings); err != nil {
			return err
		}
	}
	err := s.monitor(ctx, fresh)
	if _, refused := errors.AsType[client.StatusError](err); refused && s.session.Alive.Err() == nil {
		s.problems = append(s.problems, fmt.Errorf("the server does not monitor every tag: %w", err))
		return nil
	}
	return err
}

// isDead reports whether two surveys in a row have read a value that was never notified.
func (t *tag) isDead(read *ua.DataValue) bool {
	before := t.suspect
	t.suspect = read != nil && !t.heard && !t.same(read)
	return before && t.suspect
}

// retire deals with the tags that a survey did not find. It returns those to stop monitoring,
// and a last change for each that has vanished, so that its last value does not stand for ever.
func (s *Stream) retire(f *findings, absent map[string]*tag) (gone []*tag, farewells *batch) {
	farewells = &batch{}
	for _, path := range slices.Sorted(maps.Keys(absent)) {
		t := absent[path]
		unwatched := !slices.ContainsFunc(f.watches, func(w Watch) bool { return w.Node == t.Watch })
		switch {
		case unwatched, !t.goneSince.IsZero() && time.Since(t.goneSince) > goneFor:
			delete(s.Tags, path)
			gone = append(gone, t)
			continue
		case f.partial:
			continue
		case t.goneSince.IsZero() && s.config.Archive && !t.Structure:
			p := farewells.positionOf(t)
			p.last, p.interrupted = &ua.DataValue{Value: &ua.Variant{}, Status: ua.StatusBadNodeIDUnknown}, true
			farewells.changes = append(farewells.changes, Change{DataValue: p.last, Tag: path, Time: sourceTime(p.last)})
		}
		if t.goneSince.IsZero() {
			t.goneSince = time.Now()
			gone = append(gone, t)
		}
		s.problems = append(s.problems, fmt.Errorf("%s has vanished from the server", path))
	}
	return gone, farewells
}
