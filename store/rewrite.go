package store

import (
	"context"
	"maps"
	"slices"

	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/operation"
)

// This file turns a rejection back into a write.

// writeAgain submits a rejection that has a target, with other options laid over its own.
func (s *Store) writeAgain(ctx context.Context, r *Rejection, overrides map[string]string, done func(Result, error)) {
	w := Write{
		Name: s.catalog.PathOf(r.Target), Template: r.Template, Action: Action(max(0, slices.Index(ActionNames, r.Action))),
		Topic: r.Topic, Received: r.Time, IfAbsent: r.IfAbsent, Paced: r.Waiting == nil,
	}
	w.Name = s.Name(w.Name)
	retry := operation.RetryOfMessage
	// Each rejection is a write of its own, which the history knows again if its removal does not happen.
	w.Receipt.Place(r.Position)
	w.Receipt.Writer, w.Receipt.Run = "rejected/"+r.ID, s.counter.Next()
	w.Receipt.HeldFrom, w.Receipt.HeldUntil, w.Receipt.Among.Retried = r.HeldFrom, r.HeldUntil, r.Among
	switch {
	case r.Waiting != nil:
		w.Receipt, retry = *r.Waiting, operation.NoRetry
		w.Receipt.Waited = !r.Waiting.Retry
	case len(r.Row) > 0:
		retry = operation.RetryOfRow
		if w.Action == Overwrite {
			w.Action = Append // the others of its write are in the file
		}
	}
	w.Receipt.KeepsPlace, w.Receipt.MayRepeat, w.Receipt.Repeat, w.Receipt.Retry = true, true, true, true
	err := s.checkTypes(r, overrides)
	if err == nil {
		w.Options, w.Source, err = s.rowsOf(r, overrides)
	}
	if err != nil {
		done(Result{}, err)
		return
	}
	j := s.jobOf(ctx, &w)
	j.Retry, j.KeepWithheld = retry, r.Waiting == nil
	s.submit(j, done)
}

func (s *Store) rowsOf(r *Rejection, overrides map[string]string) (*Options, schema.Source, error) {
	spelled := maps.Clone(r.Options)
	if len(r.Row) > 0 {
		delete(spelled, "splitRows")
	}
	o, err := new(Options).With(spelled)
	if err != nil {
		return nil, nil, err
	}
	// The flow may have declared another type since, and the first try's must not turn the column back.
	if len(o.Types) > 0 && r.Waiting == nil {
		stored := s.storedFields(r)
		o.Types = slices.Clone(o.Types)
		for i, declared := range o.Types {
			if at := columnar.IndexOf(stored, declared.Name); at >= 0 && stored[at].Declared {
				o.Types[i] = stored[at]
			}
		}
	}
	o, err = o.With(overrides)
	if err != nil {
		return nil, nil, err
	}
	data, origin := r.Payload, schema.Origin{Topic: r.Topic, Received: r.Time, ContentType: r.ContentType, Bare: r.Bare}
	if r.File != "" {
		origin = origin.OfFile(r.File, &o.Options)
	}
	if len(r.Row) > 0 {
		data, o.Options = r.Row, o.ForRejected()
	}
	rows, err := schema.Decode(data, origin, &o.Options)
	if err != nil {
		return nil, nil, err
	}
	return o, rows.Source(), nil
}

// storedFields returns the columns of a rejection's dataset, or none if they cannot be read.
func (s *Store) storedFields(r *Rejection) []schema.Field {
	name := r.Target
	if target, err := s.roots.Target(s.Name(s.catalog.PathOf(r.Target)), r.Template); err == nil {
		name = target.Name
	}
	layout, _ := s.Layout(name)
	return layout.Fields
}

// checkTypes refuses a retry that gives a column another type than its writer declares.
// That would convert the column, and the writer's good messages would then no longer fit it.
func (s *Store) checkTypes(r *Rejection, overrides map[string]string) error {
	if overrides["types"] == "" && overrides["schema"] == "" || r.Target == "" {
		return nil
	}
	wanted, err := new(Options).With(overrides)
	if err != nil {
		return err
	}
	first, err := new(Options).With(r.Options)
	if err != nil {
		return err
	}
	declared := slices.Concat(first.Schema, first.Types)
	stored := s.storedFields(r)
	for _, field := range slices.Concat(wanted.Schema, wanted.Types) {
		at, now := columnar.IndexOf(declared, field.Name), columnar.IndexOf(stored, field.Name)
		if at >= 0 && declared[at].Type != field.Type && (now < 0 || stored[now].Type != field.Type) {
			return schema.Errorf(schema.ErrUnusable, "the writer of %s declares column %q as %v; to make it %v, change the type there first, and retry once that has written",
				r.Target, field.Name, declared[at].Type, field.Type)
		}
	}
	return nil
}
