package store

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/parqflow/parqflow/schema"
)

// Retry chooses rejections to send again.
type Retry struct {
	// IDs is nil for all of them.
	IDs []string
	// Options are laid over those of the first try, such as onInvalid=null.
	Options map[string]string
	// Resend takes the messages that never reached a file. Without it they stay.
	Resend func(Rejection) error
}

// Retried counts the rejections that went through and are gone, and those that stay.
type Retried struct {
	Stored int `json:"stored"`
	Kept   int `json:"kept"`
	// Reasons are the first few why some stay.
	Reasons []string `json:"reasons"`
}

var errNewerRow = errors.New("a newer row has its key")

// Retry sends rejections again. A row never takes the place of one that is stored.
func (s *Store) Retry(ctx context.Context, retry Retry) (Retried, error) {
	retried := Retried{Reasons: []string{}}
	var mu sync.Mutex
	var stored []string
	var waiting sync.WaitGroup
	note := func(id string, err error) {
		mu.Lock()
		defer mu.Unlock()
		defer waiting.Done()
		if err == nil {
			retried.Stored, stored = retried.Stored+1, append(stored, id)
		} else if retried.Kept++; len(retried.Reasons) < maxWarnings && !slices.Contains(retried.Reasons, err.Error()) {
			retried.Reasons = append(retried.Reasons, err.Error())
		}
	}
	var failure error
	ids := slices.Sorted(slices.Values(retry.IDs))
	for r, err := range s.Rejected() {
		if failure = errors.Join(err, ctx.Err()); failure != nil {
			break
		}
		if _, chosen := slices.BinarySearch(ids, r.ID); chosen || retry.IDs == nil {
			waiting.Add(1)
			s.sendAgain(r, &retry, func(err error) { note(r.ID, err) })
		}
	}
	s.Flush()
	waiting.Wait()
	return retried, errors.Join(failure, s.Discard(stored...))
}

func (s *Store) sendAgain(r Rejection, retry *Retry, done func(error)) {
	if r.Target == "" {
		if retry.Resend == nil {
			done(errors.New("it never reached a file, so only the running flow can take it again: retry it on the web page"))
		} else {
			done(retry.Resend(r))
		}
		return
	}
	o, rows, err := r.decode(retry.Options)
	if err != nil {
		done(err)
		return
	}
	w := Write{Name: r.Target, Template: r.Template, Source: rows.Source(), Options: o, Topic: r.Topic, Received: r.Time, Paced: true, IfAbsent: true, retry: true}
	s.Submit(w, func(result Result, err error) {
		if err == nil && result.RowsWritten == 0 && result.RowsSkipped > 0 {
			err = errNewerRow
		}
		done(err)
	})
}

func (r *Rejection) decode(overrides map[string]string) (*Options, *schema.Rows, error) {
	spelled, o := map[string]string{}, &Options{}
	maps.Copy(spelled, r.Options)
	maps.Copy(spelled, overrides)
	delete(spelled, "splitRows")
	for name, text := range spelled {
		if err := o.Set(name, text); err != nil {
			return nil, nil, err
		}
	}
	data, origin := r.Payload, schema.Origin{Topic: r.Topic, Received: r.Time, ContentType: r.ContentType}
	if len(r.Row) > 0 {
		data, o.Options = r.Row, o.ForRejected()
	}
	rows, err := schema.Decode(data, origin, &o.Options)
	return o, rows, err
}
