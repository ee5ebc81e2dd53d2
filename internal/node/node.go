// Package node defines the values that nodes of different packages hand to each other.
// The nodes are in the packages below it, and importing node/all registers them all.
package node

import (
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

// RowSource is a payload that gives a parquet file node its rows as columns, without a detour through JSON.
// Source is called again when a write is retried. A Source that is an [io.Closer] is closed after the write.
type RowSource interface {
	Source(from schema.Origin, options *schema.Options) (schema.Source, error)
}

// ReportWrite gives a message the properties that follow a write: filename, rowsWritten, rowsSkipped and result.
func ReportWrite(properties *value.Object, filename string, result store.Result) {
	properties.Set("filename", filename)
	properties.Set("rowsWritten", result.RowsWritten)
	properties.Set("rowsSkipped", result.RowsSkipped)
	properties.Set("result", &WriteResult{result})
}

// WriteResult is msg.result after a write. It becomes an object only when a node looks inside.
type WriteResult struct{ store.Result }

// Value implements [value.Lazy].
func (r *WriteResult) Value() any {
	list := func(texts []string) []any {
		items := make([]any, len(texts))
		for i, text := range texts {
			items[i] = text
		}
		return items
	}
	return value.NewObject("rowsWritten", r.RowsWritten, "rowsInserted", r.RowsInserted, "rowsReplaced", r.RowsReplaced,
		"rowsUnchanged", r.RowsUnchanged, "rowsSkipped", r.RowsSkipped, "files", list(r.Files), "warnings", list(r.Warnings))
}

// AppendJSON implements [value.Lazy].
func (r *WriteResult) AppendJSON(dst []byte) []byte { return value.AppendJSON(dst, r.Value()) }
