package schema

import (
	"io"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/parqflow/parqflow/schema/internal/decode"
	"github.com/parqflow/parqflow/schema/internal/jsonrows"
	"github.com/parqflow/parqflow/schema/internal/rowset"
)

// Decode reads a whole body or payload: JSON, JSON Lines, CSV, XLSX, an added [Format] or a bare value, gzipped or not.
// An empty one is no rows.
func Decode(data []byte, from Origin, o *Options) (*Rows, error) {
	return rowsOf(decode.Decode(data, from, o))
}

// DecodeChunk is [Decode] for an input that fits one chunk of a [Source]. For any other it fails with [ErrManyRows].
func DecodeChunk(data []byte, from Origin, o *Options) (*Rows, error) {
	return rowsOf(decode.Chunk(data, from, o))
}

// FromValues gives what [DecodeChunk] would give for the JSON text of v, without making that text.
// It takes an object or a []any of them, where an object has the methods Keys() []string and At(i int) any.
// AppendJSON spells the values other than nil, bool, int64, float64, string and time.Time.
func FromValues(v any, appendJSON func(dst []byte, v any) []byte, from Origin, o *Options) (*Rows, error) {
	return rowsOf(decode.Values(v, appendJSON, from, o))
}

// IsJSONRows reports whether data has the syntax of JSON rows, which includes JSON Lines and NaN. It decodes nothing.
func IsJSONRows(data []byte, maxDepth int) bool {
	return jsonrows.Valid(unsafecast.String(data), maxDepth)
}

// Input is a file to read in chunks.
type Input struct {
	Reader io.ReaderAt
	Size   int64
	Origin Origin
	// Known is the size that the first input had, unpacked, at an earlier write. [Rows.Bind] leaves out the rows that it had then.
	Known int64
	// Rows, where set, stands in for decoding Reader. It is called for each pass, and its source must not restart.
	Rows func() Source
}

// Stream is a [Source] that reads large inputs in bounded memory, a little ahead of its caller.
//
// It settles each column's type from the start of the input. Should a later row disprove that, it reads on
// to the end, returns [ErrRestart] once, and starts again. So the first chunk of the last pass binds to all
// the columns in their final types, and later chunks agree with it.
type Stream struct {
	chunks *decode.Stream
	peeked *Rows
}

func streamOf(chunks *decode.Stream, err error) (*Stream, error) {
	if err != nil {
		return nil, err
	}
	return &Stream{chunks: chunks}, nil
}

// Open returns a stream of one input, in any format that [Decode] takes. Errors in the data come from Next.
func Open(r io.ReaderAt, size int64, from Origin, o *Options) (*Stream, error) {
	return streamOf(decode.Open(r, size, from, o))
}

// OpenBody is [Open] with the [Limits] that [Decode] keeps to. Data must not change until the stream is closed.
func OpenBody(data []byte, from Origin, o *Options) (*Stream, error) {
	return streamOf(decode.OpenBody(data, from, o))
}

// OpenAll returns one stream of several inputs, whose columns get their types from all of them.
// Each input has its own format, character set and decimal mark.
func OpenAll(inputs []Input, o *Options) (*Stream, error) {
	all := make([]decode.Input, len(inputs))
	for i, input := range inputs {
		all[i] = decode.Input{Reader: input.Reader, Size: input.Size, Origin: input.Origin, Known: input.Known}
		if input.Rows != nil {
			all[i].Rows = func() rowset.Source { return setSource{input.Rows()} }
		}
	}
	return streamOf(decode.OpenAll(all, o))
}

// Next implements [Source].
func (s *Stream) Next() (*Rows, error) {
	rows, err := s.Peek()
	s.peeked = nil
	return rows, err
}

// Peek is Next, but leaves the chunk to be given again.
func (s *Stream) Peek() (rows *Rows, err error) {
	if s.peeked == nil {
		s.peeked, err = rowsOf(s.chunks.Next())
	}
	return s.peeked, err
}

// Progress returns how many bytes of the inputs the present pass has read. Any goroutine may call it.
func (s *Stream) Progress() int64 { return s.chunks.Progress() }

// Close stops reading, and returns once the inputs are no longer in use. It does not close them.
// Any goroutine may call it.
func (s *Stream) Close() error { return s.chunks.Close() }

// Format is an input format that another package adds to [Decode] and [Open].
type Format struct {
	// Name is the format's value of the inputFormat option.
	Name string
	// Sniff reports whether an input is in this format, from its first 64 KiB or less.
	// It is asked before the formats that were registered earlier and before JSON and CSV, so it must say no quickly.
	Sniff func(head []byte, from Origin) bool
	// Read puts the rows of r into b, and stops at the first error from b.EndRow, which it returns or wraps.
	// The input is UTF-8, already decompressed and without a byte order mark. Its own errors come from [Errorf].
	Read func(r io.Reader, from Origin, o *Options, b *Builder) error
}

// RegisterFormat adds a format. Call it from an init function.
func RegisterFormat(f Format) {
	decode.RegisterFormat(decode.Format{Name: f.Name, Sniff: f.Sniff, Read: func(r io.Reader, from Origin, o *Options, b *rowset.Builder) error {
		return f.Read(r, from, o, &Builder{b, map[string]*Cell{}})
	}})
}
