package chunk

import (
	"bytes"
	"math"
	"slices"
	"sync"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"

	"github.com/parqflow/parqflow/internal/parquet/column"
	"github.com/parqflow/parqflow/internal/parquet/wire"
	"github.com/parqflow/parqflow/schema"
)

// Tuning is how chunks are encoded. Zero sizes take their defaults.
type Tuning struct {
	Codec                    format.CompressionCodec
	PageSize, DictionarySize int
	PagesV2                  bool
}

const defaultPageSize = 1 << 20

// encoder holds the buffers that encoding reuses.
type encoder struct {
	Tuning
	dictionary
	words  []uint64
	texts  []string
	values column.Values
	pager  column.Pager
	output []byte
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

// Encode returns a chunk for each leaf of the column.
func (l *Layout) Encode(c *schema.Column, tuning Tuning) ([]Chunk, error) {
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	if e.Tuning = tuning; e.PageSize == 0 {
		e.PageSize = defaultPageSize
	}
	if e.DictionarySize == 0 {
		e.DictionarySize = defaultPageSize
	}
	if foreign, ok := c.Codec.(*Foreign); ok {
		return e.foreign(l, foreign.unpack(c))
	}
	v := column.Vector{Entries: c.Len(), MaxDef: 1, Def: c.Present}
	stats := &wire.Statistics{NullCount: new(int64(bytes.Count(c.Present, []byte{0})))}
	var encoding format.Encoding
	if c.Type.Storage() == schema.InTexts {
		encoding = e.fillTexts(&v, c, stats)
	} else {
		encoding = e.fillNumbers(&v, c, l.Node.Width(), stats)
	}
	chunk, err := e.chunk(l.Node, v, encoding)
	if err != nil {
		return nil, err
	}
	chunk.Meta.Statistics = stats
	return []Chunk{chunk}, nil
}

func (e *encoder) foreign(l *Layout, vectors []column.Vector) (chunks []Chunk, err error) {
	chunks = make([]Chunk, len(vectors))
	for i, v := range vectors {
		if chunks[i], err = e.chunk(l.Node.Leaves[i], v, format.Plain); err != nil {
			return nil, err
		}
	}
	return chunks, nil
}

// present returns the values that are not null, in buffer if there are nulls.
func present[T any](values []T, flags []byte, buffer *[]T) []T {
	if flags == nil {
		return values
	}
	*buffer = (*buffer)[:0]
	for row, flag := range flags {
		if flag != 0 {
			*buffer = append(*buffer, values[row])
		}
	}
	return *buffer
}

// fillNumbers gives v the column's values. Times and counters rise steadily, so deltas suit them;
// readings repeat, so a dictionary suits them.
func (e *encoder) fillNumbers(v *column.Vector, c *schema.Column, width int, stats *wire.Statistics) format.Encoding {
	words := unsafecast.Slice[uint64](c.Ints)
	if c.Floats != nil {
		words = unsafecast.Slice[uint64](c.Floats)
	}
	words = present(words, c.Present, &e.words)
	encoding := format.Plain
	if c.Type.Storage() == schema.InInts && c.Type != schema.Boolean && len(words) > 0 {
		encoding = format.DeltaBinaryPacked
	}
	if c.Type != schema.Boolean && !c.Type.IsTimestamp() && e.indexWords(words, min(e.DictionarySize/width, len(words)/2)) {
		words, encoding, v.Indexes = e.distinctWords, format.RLEDictionary, e.indexes
	}
	if bounds := boundsOf(words, c.Type); bounds != nil {
		data := narrow(nil, bounds, c.Type, width)
		if stats.Min, stats.Max = data[:width], data[width:]; c.Type.Storage() == schema.InFloats {
			column.CoverZeros(stats.Min, stats.Max)
		}
	}
	values := column.Values{Width: width, Data: unsafecast.Slice[byte](words)}
	if width < 8 {
		e.values.Data = narrow(e.values.Data[:0], words, c.Type, width)
		values.Data = e.values.Data
	}
	setValues(v, values, encoding)
	return encoding
}

func setValues(v *column.Vector, values column.Values, encoding format.Encoding) {
	if encoding == format.RLEDictionary {
		v.Dictionary = &values
	} else {
		v.Values = values
	}
}

// narrow appends words as little-endian values of a width.
func narrow(dst []byte, words []uint64, t schema.Type, width int) []byte {
	for _, word := range words {
		if t == schema.Float {
			word = uint64(math.Float32bits(float32(math.Float64frombits(word))))
		}
		for i := range width {
			dst = append(dst, byte(word>>(8*i)))
		}
	}
	return dst
}

// boundsOf returns the least and the greatest word, or nil where there are none or a NaN would make them mislead.
func boundsOf(words []uint64, t schema.Type) []uint64 {
	switch {
	case len(words) == 0:
		return nil
	case t == schema.Uint64:
		return []uint64{slices.Min(words), slices.Max(words)}
	case t.Storage() == schema.InInts:
		ints := unsafecast.Slice[int64](words)
		return []uint64{uint64(slices.Min(ints)), uint64(slices.Max(ints))}
	}
	floats := unsafecast.Slice[float64](words)
	least, greatest := slices.Min(floats), slices.Max(floats)
	if math.IsNaN(least) {
		return nil
	}
	return []uint64{math.Float64bits(least), math.Float64bits(greatest)}
}

// longestBound keeps long text out of the footer.
const longestBound = 64

// fillTexts uses only PLAIN and dictionaries, which every reader knows.
func (e *encoder) fillTexts(v *column.Vector, c *schema.Column, stats *wire.Statistics) format.Encoding {
	texts, encoding := present(c.Texts, c.Present, &e.texts), format.Plain
	if e.indexTexts(texts, len(texts)/2, e.DictionarySize) {
		texts, encoding, v.Indexes = e.distinctTexts, format.RLEDictionary, e.indexes
	}
	if len(texts) > 0 {
		if least, greatest := slices.Min(texts), slices.Max(texts); max(len(least), len(greatest)) <= longestBound {
			stats.Min, stats.Max = append([]byte{}, least...), append([]byte{}, greatest...)
		}
	}
	size := 0
	for _, text := range texts {
		size += len(text)
	}
	e.values.Data, e.values.Offsets = slices.Grow(e.values.Data[:0], size), slices.Grow(e.values.Offsets[:0], len(texts)+1)
	for _, text := range texts {
		e.values.Extend(append(e.values.Data, text...))
	}
	setValues(v, e.values, encoding)
	// A pooled encoder must not keep the rows alive.
	clear(e.texts)
	clear(e.distinctTexts)
	return encoding
}
