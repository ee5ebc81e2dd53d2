package parquet

import (
	"errors"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/node"
	"github.com/parqflow/parqflow/node/internal/rowdata"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

const jsonType = "application/json"

// valueEncoder keeps 1.0 a fraction, so that a column's type does not depend on the way that its rows took.
var valueEncoder = value.Encoder{KeepFloats: true}

// rowsToWrite is rowsOfPayload, but of a file that has grown an append takes only the new rows. Those restate nothing.
func rowsToWrite(payload any, w *store.Write) (schema.Source, error) {
	from := schema.Origin{Topic: w.Topic, Received: w.Received, Bare: true}
	if file, ok := payload.(rowdata.File); ok && w.Action == store.Append && file.HasGrown() {
		w.Restates = false
		return file.Added(from, &w.Options.Options)
	}
	return rowsOfPayload(payload, from, &w.Options.Options)
}

// rowsOfPayload returns a source that is an [io.Closer], unless it is a node's own.
func rowsOfPayload(payload any, from schema.Origin, options *schema.Options) (schema.Source, error) {
	switch v := payload.(type) {
	case nil:
		return nil, schema.Errorf(schema.ErrUnusable, "msg.payload is empty; it must be an object, or an array of objects, one for each row")
	case node.RowSource:
		return v.Source(from, options)
	case *value.Object, []any:
		from.ContentType = jsonType
		rows, err := schema.FromValues(v, valueEncoder.Append, from, options)
		if !errors.Is(err, schema.ErrManyRows) {
			return rowdata.Own(rows), err
		}
	}
	data, contentType, _ := bytesOf(payload)
	from.ContentType = contentType
	return rowdata.Decode(data, from, options)
}

// hasBytes reports whether bytesOf gives what a payload's rows are read from.
func hasBytes(payload any) bool {
	switch payload.(type) {
	case *rowdata.Body, rowdata.Payload:
		return true
	case nil, node.RowSource:
		return false
	}
	return true
}

func bytesOf(payload any) (data []byte, contentType string, bare bool) {
	switch v := payload.(type) {
	case *rowdata.Body:
		return v.Data, v.ContentType, v.Bare
	case rowdata.Payload:
		return v.Bytes(), "", true
	case []byte:
		return v, "", true
	case string:
		return []byte(v), "", true
	case value.Raw:
		return v, jsonType, true
	}
	return valueEncoder.Append(nil, payload), jsonType, true
}
