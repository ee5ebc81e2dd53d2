package node

import (
	"errors"
	"strings"
	"sync/atomic"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/schema"
)

// dataBody is a request's body on its way to a file: rows in any format, which nothing has scanned yet.
type dataBody struct {
	data              []byte
	contentType, name string
	// ahead is handed to the first writer that asks, so that the message does not keep the columns alive.
	ahead atomic.Pointer[decodedBody]
}

// decodedBody is what [schema.DecodeChunk] made of a body under certain options.
type decodedBody struct {
	options *schema.Options
	rows    *schema.Rows
	err     error
}

// Source implements [RowSource].
func (b *dataBody) Source(from schema.Origin, options *schema.Options) (schema.Source, error) {
	if ahead := b.ahead.Swap(nil); ahead != nil && ahead.options == options {
		return ahead.source(b.data, b.origin(from))
	}
	return sourceOf(b.data, b.origin(from), options)
}

func (b *dataBody) origin(from schema.Origin) schema.Origin {
	from.ContentType, from.Name, from.Bare = b.contentType, b.name, false
	return from
}

// sourceOf reads a body or payload in memory that does not grow with its rows. The source is an [io.Closer].
func sourceOf(data []byte, from schema.Origin, options *schema.Options) (schema.Source, error) {
	decoded := decodedBody{options: options}
	decoded.rows, decoded.err = schema.DecodeChunk(data, from, options)
	return decoded.source(data, from)
}

func (d *decodedBody) source(data []byte, from schema.Origin) (schema.Source, error) {
	switch {
	case errors.Is(d.err, schema.ErrManyRows):
		return schema.OpenBody(data, from, d.options)
	case d.err != nil:
		return nil, d.err
	}
	return ownRows{d.rows.Source(), d.rows}, nil
}

// ownRows is the source of rows that were decoded for one write.
type ownRows struct {
	schema.Source
	rows *schema.Rows
}

// Close implements [io.Closer].
func (o ownRows) Close() error {
	o.rows.Release()
	return nil
}

// Value is the parsed JSON, or the rows of another format as objects. What is neither stays text.
func (b *dataBody) Value() any {
	if parsed, err := value.Parse(b.data); err == nil {
		return parsed
	}
	if rows, err := schema.Decode(b.data, b.origin(schema.Origin{}), nil); err == nil {
		if bound, err := rows.Bind(nil, nil); err == nil && len(bound.Rejected) == 0 {
			return (&readRows{batches: []*schema.Batch{bound.Batch}}).Value()
		}
	}
	return strings.ToValidUTF8(string(b.data), "\uFFFD")
}

// AppendJSON implements [value.Lazy].
func (b *dataBody) AppendJSON(dst []byte) []byte {
	if raw, err := value.NewRaw(b.data); err == nil {
		return raw.AppendJSON(dst)
	}
	return value.AppendJSON(dst, b.Value())
}

// Size includes what the body's columns will cost, which for a single row is several times its text.
func (b *dataBody) Size() int { return len(b.data) + min(8*len(b.data), 2<<10) }
