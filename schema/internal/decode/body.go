package decode

import (
	"bytes"
	"errors"
	"io"

	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/schema/internal/jsonrows"
	"github.com/parqflow/parqflow/schema/internal/rowset"
)

// A body is an input whose size a sender chose. Its columns can take a thousand times its bytes,
// so it is decoded at once only while they stay small.
const (
	// tinyJSON is too short to name many rows and many columns.
	tinyJSON  = 1 << 10
	wholeJSON = 16 << 20
	// wholeBytes is for the other formats, where a cell may take as little as one byte.
	wholeBytes = 2 << 20
)

// ErrManyRows is how [Chunk] says that [OpenBody] must read the input.
var ErrManyRows = errors.New("the input is too large to decode at once")

// Chunk is [Decode] for an input that fits one chunk of a stream.
func Chunk(data []byte, from option.Origin, o *option.Options) (*rowset.Rows, error) {
	most, isJSON := int64(wholeBytes), len(data) > 0 && (data[0] == '[' || data[0] == '{')
	if isJSON && len(data) <= tinyJSON {
		return Decode(data, from, o)
	} else if isJSON {
		most = wholeJSON
	}
	// About each cell has a comma, and counting those spares decoding a chunk only to drop it.
	if len(data) > rowset.ChunkCells && bytes.Count(data, []byte(",")) > rowset.ChunkCells {
		return nil, ErrManyRows
	}
	return inOneChunk(Decode(data, from, forOneChunk(o, most)))
}

// Values is [Chunk] for values that are shaped like JSON, as [jsonrows.FromValues] takes them.
func Values(v any, appendJSON func([]byte, any) []byte, from option.Origin, o *option.Options) (*rowset.Rows, error) {
	rows, err := jsonrows.FromValues(v, appendJSON, from.Received, forOneChunk(o, wholeJSON))
	if err == nil {
		rows.Shape(from, o.OrDefaults())
	}
	return inOneChunk(rows, err)
}

func forOneChunk(o *option.Options, bytes int64) *option.Options {
	tight := *o.OrDefaults()
	tight.Limits.Bytes, tight.Limits.Cells = min(bytes, tight.Limits.OrDefaults().Bytes), rowset.ChunkCells
	return &tight
}

func inOneChunk(rows *rowset.Rows, err error) (*rowset.Rows, error) {
	if errors.Is(err, fault.ErrTooLarge) {
		return nil, ErrManyRows
	}
	return rows, err
}

// OpenBody is [Open] with the [Limits] that [Decode] keeps to. Data must not change until the stream is closed.
func OpenBody(data []byte, from option.Origin, o *option.Options) (*Stream, error) {
	if limit := o.OrDefaults().Limits.OrDefaults().Bytes; int64(len(data)) > limit {
		return nil, fault.TooLong(limit)
	}
	input := Input{Reader: bytes.NewReader(data), Size: int64(len(data)), Origin: from, isBody: true}
	if takesAsItIs(data, o.OrDefaults()) {
		input.text = data
	}
	return OpenAll([]Input{input}, o)
}

// bodyTally holds the chunks of a body to the limit on empty cells.
type bodyTally struct {
	columns      map[string]bool
	rows, filled int64
}

func (t *bodyTally) add(rows *rowset.Rows, limits option.Limits) error {
	if t.columns == nil {
		t.columns = map[string]bool{}
	}
	for i := range rows.Columns {
		t.columns[rows.Columns[i].Name] = true
	}
	t.rows, t.filled = t.rows+int64(rows.N), t.filled+rows.Filled
	if t.rows*int64(len(t.columns))-t.filled > int64(limits.EmptyCells) {
		return fault.TooManyEmptyCells(int(t.rows), len(t.columns), limits.EmptyCells)
	}
	return nil
}

// boundedReader fails once it has given more than limit bytes.
type boundedReader struct {
	io.Reader
	read, limit int64
}

func (b *boundedReader) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	b.read += int64(n)
	if b.read > b.limit {
		return 0, fault.TooLong(b.limit)
	}
	return n, err
}
