package query_test

import (
	"errors"
	"iter"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/internal/query/download"
	"github.com/parqflow/parqflow/query"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

// bed is a store with an engine on it.
type bed struct {
	testing.TB
	*query.Engine
}

func open(t testing.TB, limits query.Limits) bed {
	s, err := store.Open(store.Config{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return bed{t, query.New(s, limits)}
}

// target splits NAME?a=b&c=d, whose values are not escaped, and gives each parameter to set.
func target(text string, set func(name, value string) error) (name string, err error) {
	name, parameters, _ := strings.Cut(text, "?")
	for parameter := range strings.SplitSeq(parameters, "&") {
		if key, value, ok := strings.Cut(parameter, "="); ok && err == nil {
			err = set(key, value)
		}
	}
	return name, err
}

func (b bed) writeOf(to, body string) store.Write {
	b.Helper()
	options := new(store.Options)
	name, err := target(to, options.Set)
	if err != nil {
		b.Fatal(err)
	}
	rows, err := schema.Decode([]byte(body), schema.Origin{}, &options.Options)
	if err != nil {
		b.Fatal(err)
	}
	return store.Write{Name: name, Template: true, Source: rows.Source(), Options: options}
}

func (b bed) write(to, body string) {
	b.Helper()
	if result, err := b.Store().Write(b.Context(), b.writeOf(to, body)); err != nil || result.RowsSkipped > 0 {
		b.Fatal(result, err)
	}
}

// text prints rows as CSV, with a space between lines.
func text(batches iter.Seq2[*schema.Batch, error]) (string, error) {
	var out strings.Builder
	err := (&download.Request{Format: "csv"}).Encode(&out, batches)
	return strings.ReplaceAll(strings.TrimSpace(out.String()), "\n", " "), err
}

// ask answers NAME?parameters, or InfluxQL.
func (b bed) ask(question string) (string, error) {
	if word, _, _ := strings.Cut(question, " "); word == strings.ToUpper(word) {
		statements, err := query.Parse(question, nil)
		if len(statements) == 0 {
			return "", err
		}
		return text(b.Flat(b.Context(), statements[0], query.Session{Strict: true}))
	}
	var request query.Request
	name, err := target(question, request.Set)
	if err != nil {
		return "", err
	}
	return text(b.Read(b.Context(), name, request))
}

// expect takes questions and their answers in turn.
func (b bed) expect(pairs ...string) {
	b.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got, err := b.ask(pairs[i]); got != pairs[i+1] || err != nil {
			b.Errorf("%s\n got %s %v\nwant %s", pairs[i], got, err, pairs[i+1])
		}
	}
}

// refuses takes questions and words of their errors in turn.
func (b bed) refuses(kind error, pairs ...string) {
	b.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got, err := b.ask(pairs[i]); !errors.Is(err, kind) || !strings.Contains(err.Error(), pairs[i+1]) {
			b.Errorf("%.200s\n got %.200s %v\nwant %v with %s", pairs[i], got, err, kind, pairs[i+1])
		}
	}
}
