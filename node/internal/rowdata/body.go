// Package rowdata carries undecoded rows from a source node to the node that stores them.
package rowdata

import (
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/schema"
)

// Body is a request's body on its way to a file: rows in any format, which nothing has scanned yet.
type Body struct {
	Data              []byte
	ContentType, Name string
	// Bare says that it may be a value in place of rows, as any payload may.
	Bare bool
	// ahead is handed to the first writer that asks, so that the message does not keep the columns alive.
	ahead atomic.Pointer[decodedBody]
}

// Payload is a message's payload that decodes itself from bytes. A write that has to wait keeps those on disk.
type Payload interface {
	Source(from schema.Origin, options *schema.Options) (schema.Source, error)
	Bytes() []byte
}

// decodedBody is what [schema.DecodeChunk] made of a body under certain options.
type decodedBody struct {
	options *schema.Options
	rows    *schema.Rows
	err     error
}

// Source gives the rows. Those that were decoded ahead serve unless a node has since set a topic or changed the options.
func (b *Body) Source(from schema.Origin, options *schema.Options) (schema.Source, error) {
	if ahead := b.ahead.Swap(nil); ahead != nil && ahead.options == options && from.Topic == "" {
		return ahead.source(b.Data, b.origin(from))
	}
	return Decode(b.Data, b.origin(from), options)
}

// DecodeAhead decodes the body for the next call of Source with the same options, and returns the size of its columns.
func (b *Body) DecodeAhead(from schema.Origin, options *schema.Options) (size int) {
	decoded := &decodedBody{options: options}
	decoded.rows, decoded.err = schema.DecodeChunk(b.Data, b.origin(from), options)
	if decoded.err == nil {
		size = decoded.rows.Size()
	}
	b.ahead.Store(decoded)
	return size
}

// Decoded returns the rows that DecodeAhead has left for Source, or its error.
func (b *Body) Decoded() (*schema.Rows, error) {
	decoded := b.ahead.Load()
	return decoded.rows, decoded.err
}

// Detach takes what DecodeAhead has made, and its size, for [Body.Attach] of another copy of the body. It may be nil.
func (b *Body) Detach() (decoded any, size int) {
	if ahead := b.ahead.Swap(nil); ahead != nil && ahead.err == nil {
		return ahead, ahead.rows.Size()
	}
	return nil, 0
}

// Attach spares the body its decoding.
func (b *Body) Attach(decoded any) {
	ahead, _ := decoded.(*decodedBody)
	b.ahead.Store(ahead)
}

func (b *Body) origin(from schema.Origin) schema.Origin {
	from.ContentType, from.Name, from.Bare = b.ContentType, b.Name, b.Bare
	return from
}

// Decode reads a body or payload in memory that does not grow with its rows. The source is an [io.Closer].
func Decode(data []byte, from schema.Origin, options *schema.Options) (schema.Source, error) {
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
	return Own(d.rows), nil
}

// Own returns a source for rows that were decoded for one write. Closing it releases them.
func Own(rows *schema.Rows) schema.Source { return ownRows{rows.Source(), rows} }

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
func (b *Body) Value() any {
	if parsed, err := value.Parse(b.Data); err == nil {
		return parsed
	}
	if rows, err := schema.Decode(b.Data, b.origin(schema.Origin{}), nil); err == nil {
		if bound, err := rows.Bind(nil, nil); err == nil && len(bound.Rejected) == 0 {
			return value.Raw(AppendJSON(nil, bound.Batch)).Value()
		}
	}
	return strings.ToValidUTF8(string(b.Data), "\uFFFD")
}

// AppendJSON implements [value.Lazy].
func (b *Body) AppendJSON(dst []byte) []byte {
	if raw, err := value.NewRaw(b.Data); err == nil {
		return raw.AppendJSON(dst)
	}
	return value.AppendJSON(dst, b.Value())
}

// Size includes what the body's columns will cost, which for a single row is several times its text.
func (b *Body) Size() int { return len(b.Data) + min(8*len(b.Data), 2<<10) }

// AppendJSON appends the rows of batches as an array of objects.
func AppendJSON(dst []byte, batches ...*schema.Batch) []byte {
	dst = append(dst, '[')
	start := len(dst)
	for _, batch := range batches {
		for row := range batch.Len {
			if len(dst) > start {
				dst = append(dst, ',')
			}
			dst = batch.AppendJSON(dst, row)
		}
	}
	return append(dst, ']')
}

// Writer is a node that stores rows, and can work on a request's body before the message is sent.
// Its methods are safe from any goroutine.
type Writer interface {
	// DecodeAhead decodes the payload, and returns what to call once the request is answered.
	DecodeAhead(properties *value.Object, received time.Time) (answered func())
	// Vet finds the faults of a request that will not wait for its outcome.
	Vet(properties *value.Object, received time.Time) error
	// VetBody is Vet for a request that other nodes may change first. It reports only a body that cannot be read.
	VetBody(properties *value.Object, received time.Time) error
}
