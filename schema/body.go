package schema

import (
	"bytes"
	"errors"
	"io"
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

// ErrManyRows is how [DecodeChunk] says that [OpenBody] must read the input.
var ErrManyRows = errors.New("the input is too large to decode at once")

// DecodeChunk is [Decode] for an input that fits one chunk of a [Source].
func DecodeChunk(data []byte, from Origin, o *Options) (*Rows, error) {
	most, isJSON := int64(wholeBytes), len(data) > 0 && (data[0] == '[' || data[0] == '{')
	if isJSON && len(data) <= tinyJSON {
		return Decode(data, from, o)
	} else if isJSON {
		most = wholeJSON
	}
	tight := *o.orDefaults()
	tight.Limits.Bytes, tight.Limits.cells = min(most, tight.Limits.orDefaults().Bytes), chunkCells
	rows, err := Decode(data, from, &tight)
	if errors.Is(err, ErrTooLarge) {
		return nil, ErrManyRows
	}
	return rows, err
}

// OpenBody is [Open] with the [Limits] that [Decode] keeps to. Data must not change until the stream is closed.
func OpenBody(data []byte, from Origin, o *Options) (*Stream, error) {
	if limit := o.orDefaults().Limits.orDefaults().Bytes; int64(len(data)) > limit {
		return nil, tooLong(limit)
	}
	input := Input{Reader: bytes.NewReader(data), Size: int64(len(data)), Origin: from, isBody: true}
	if o.orDefaults().takesAsItIs(data) {
		input.text = data
	}
	return OpenAll([]Input{input}, o)
}

// bodyTally holds the chunks of a body to the limit on empty cells.
type bodyTally struct {
	columns      map[string]bool
	rows, filled int64
}

func (t *bodyTally) add(rows *Rows, limits Limits) error {
	if t.columns == nil {
		t.columns = map[string]bool{}
	}
	for i := range rows.columns {
		t.columns[rows.columns[i].name] = true
	}
	t.rows, t.filled = t.rows+int64(rows.n), t.filled+rows.filled
	if t.rows*int64(len(t.columns))-t.filled > int64(limits.EmptyCells) {
		return tooManyEmptyCells(int(t.rows), len(t.columns), limits.EmptyCells)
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
	if b.read += int64(n); b.read > b.limit {
		return 0, tooLong(b.limit)
	}
	return n, err
}
