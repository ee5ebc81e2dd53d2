package node

import (
	"bytes"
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

// decodedBody is what [schema.Decode] made of a body under certain options.
type decodedBody struct {
	options *schema.Options
	rows    *schema.Rows
	err     error
}

// streamFromBytes is the size from which a body is decoded in chunks, since all its columns could take twice as much again.
const streamFromBytes = 24 << 20

// isHuge leaves out workbooks: only decoding one whole bounds how far it expands.
func (b *dataBody) isHuge() bool {
	return len(b.data) > streamFromBytes && !bytes.HasPrefix(b.data, []byte("PK"))
}

// Source implements [RowSource].
func (b *dataBody) Source(from schema.Origin, options *schema.Options) (schema.Source, error) {
	if b.isHuge() {
		return schema.Open(bytes.NewReader(b.data), int64(len(b.data)), b.origin(from), options)
	}
	rows, err := b.decode(from, options)
	if err != nil {
		return nil, err
	}
	return ownRows{rows.Source(), rows}, nil
}

func (b *dataBody) origin(from schema.Origin) schema.Origin {
	from.ContentType, from.Name, from.Bare = b.contentType, b.name, false
	return from
}

func (b *dataBody) decode(from schema.Origin, options *schema.Options) (*schema.Rows, error) {
	if ahead := b.ahead.Swap(nil); ahead != nil && ahead.options == options {
		return ahead.rows, ahead.err
	}
	return schema.Decode(b.data, b.origin(from), options)
}

// Value is the parsed JSON, or the rows of another format as objects. What is neither stays text.
func (b *dataBody) Value() any {
	if parsed, err := value.Parse(b.data); err == nil {
		return parsed
	}
	if rows, err := b.decode(schema.Origin{}, nil); err == nil {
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
