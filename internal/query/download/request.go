// Package download streams the answer to a request to an HTTP client, as JSON, JSON Lines, CSV or Parquet.
package download

import (
	"strings"

	"github.com/parqflow/parqflow/query"
	"github.com/parqflow/parqflow/schema"
)

// Request says which rows to send, and how.
type Request struct {
	// Name is a file or a dataset.
	Name  string
	Query query.Request
	// Format is json, jsonl, csv or parquet. Empty means json.
	Format string
}

// Set takes format, or one of the parameters of [query.Request.Set]. Its errors match [schema.ErrMalformed].
func (q *Request) Set(name, text string) error {
	if name != "format" {
		return q.Query.Set(name, text)
	}
	if _, known := formats[strings.ToLower(text)]; known {
		q.Format = strings.ToLower(text)
	} else if text != "" {
		return schema.Errorf(schema.ErrMalformed, "parameter format: %q is not one of json, jsonl, csv, parquet", text)
	}
	return nil
}
