// Package download streams stored rows to an HTTP client, as JSON, JSON Lines, CSV or Parquet.
package download

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

// Request says which rows to send, and how.
type Request struct {
	// Name is a file or a dataset.
	Name  string
	Query store.Query
	// Format is json, jsonl, csv or parquet. Empty means json.
	Format string
	// noRows is limit=0, which a [store.Query] would read as no limit.
	noRows bool
}

// Set takes one query parameter. Its errors match [schema.ErrMalformed].
func (q *Request) Set(name, text string) error {
	set, known := map[string]func(string) error{
		"limit": func(text string) (err error) {
			q.Query.Limit, err = parseCount(text)
			q.noRows = q.Query.Limit == 0
			return err
		},
		"offset":  func(text string) (err error) { q.Query.Offset, err = parseCount(text); return err },
		"columns": func(text string) (err error) { q.Query.Columns, err = schema.ParseList(text); return err },
		"from":    func(text string) (err error) { q.Query.From, err = schema.ParseTime(withPlus(text), nil); return err },
		"to":      func(text string) (err error) { q.Query.To, err = schema.ParseTime(withPlus(text), nil); return err },
		"format":  q.setFormat,
	}[name]
	if !known {
		return schema.Errorf(schema.ErrMalformed, "unknown parameter %q; a read takes limit, offset, columns, from, to and format", name)
	}
	if text == "" {
		return nil
	}
	if err := set(text); err != nil {
		return schema.Errorf(schema.ErrMalformed, "parameter %s: %s", name, err.Error())
	}
	return nil
}

func parseCount(text string) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 {
		return 0, fmt.Errorf("%q is not a number of rows", text)
	}
	return n, nil
}

// withPlus restores the sign of an offset such as +02:00, which a URL turns into a space unless it is escaped.
func withPlus(time string) string {
	if strings.Contains(time, "T") {
		return strings.Replace(time, " ", "+", 1)
	}
	return time
}

func (q *Request) setFormat(text string) error {
	q.Format = strings.ToLower(text)
	if _, known := formats[q.Format]; !known {
		return errors.New(strconv.Quote(text) + " is not one of json, jsonl, csv, parquet")
	}
	return nil
}

// Read yields the rows.
func (q *Request) Read(ctx context.Context, from *store.Store) iter.Seq2[*schema.Batch, error] {
	if !q.noRows {
		return from.Read(ctx, q.Name, q.Query)
	}
	return func(yield func(*schema.Batch, error) bool) {
		for batch, err := range from.Read(ctx, q.Name, q.Query) {
			if err == nil {
				batch = batch.Slice(0, 0)
			}
			yield(batch, err)
			return
		}
	}
}
