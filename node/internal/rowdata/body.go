// Package rowdata carries undecoded rows from a source node to the node that stores them.
package rowdata

import (
	"errors"
	"io"
	"strings"
	"sync/atomic"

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

// File is a message's payload that stands for the rows of a file.
type File interface {
	Filename() string
	// HasGrown reports whether an earlier message had the first of the rows. Added gives the others.
	HasGrown() bool
	Added(from schema.Origin, options *schema.Options) (schema.Source, error)
	// Keep returns the content to set aside, or nil where a retry has to read the file again.
	Keep() []byte
	// NewText is what the file has gained, to be shown with a rejection. It is empty where that is no text, or too large.
	NewText() string
}

// decodedBody is what has been made of a body under certain options: its rows, or the stream of a large one.
type decodedBody struct {
	options *schema.Options
	rows    *schema.Rows
	err     error
	stream  *schema.Stream
}

// Close stops a stream that no write will take.
func (d *decodedBody) Close() error {
	if d == nil || d.stream == nil {
		return nil
	}
	return d.stream.Close()
}

// Source gives the rows. Those that were decoded ahead serve unless a node has since set a topic or changed the options.
func (b *Body) Source(from schema.Origin, options *schema.Options) (schema.Source, error) {
	ahead := b.ahead.Swap(nil)
	if ahead != nil && ahead.options == options && from.Topic == "" {
		return ahead.source(b.Data, b.origin(from))
	}
	_ = ahead.Close() // it was only read
	return Decode(b.Data, b.origin(from), options)
}

// DecodeAhead decodes a body of one chunk for the next call of Source with the same options, and returns the size of its columns.
func (b *Body) DecodeAhead(from schema.Origin, options *schema.Options) (size int) {
	decoded := &decodedBody{options: options}
	decoded.rows, decoded.err = schema.DecodeChunk(b.Data, b.origin(from), options)
	if decoded.err == nil {
		size = decoded.rows.Size()
	}
	b.ahead.Store(decoded)
	return size
}

// FirstChunk is DecodeAhead for a body of any size. It returns the first rows, which Source will give again.
func (b *Body) FirstChunk(from schema.Origin, options *schema.Options) (*schema.Rows, error) {
	b.DecodeAhead(from, options)
	d := b.ahead.Load()
	if errors.Is(d.err, schema.ErrManyRows) {
		d.stream, d.err = schema.OpenBody(b.Data, b.origin(from), options)
		if d.err == nil {
			d.rows, d.err = d.stream.Peek()
		}
	}
	return d.rows, d.err
}

// Forget drops what was decoded ahead.
func (b *Body) Forget() { _ = b.ahead.Swap(nil).Close() }

// Detach takes what was decoded ahead, and about its size, for [Body.Attach] of another copy of the body. It may be nil.
func (b *Body) Detach() (decoded io.Closer, size int) {
	switch ahead := b.ahead.Swap(nil); {
	case ahead == nil || ahead.err != nil:
		return nil, 0
	case ahead.stream != nil:
		return ahead, 2*ahead.rows.Size() + len(b.Data)
	default:
		return ahead, ahead.rows.Size()
	}
}

// Attach spares the body its decoding.
func (b *Body) Attach(decoded io.Closer) {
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
	case d.stream != nil:
		return d.stream, nil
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
