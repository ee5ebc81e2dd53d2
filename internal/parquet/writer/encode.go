package writer

import (
	"cmp"
	"math/bits"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go/format"

	"github.com/parqflow/parqflow/internal/arena"
	"github.com/parqflow/parqflow/internal/parquet/codec"
	"github.com/parqflow/parqflow/internal/parquet/column"
	"github.com/parqflow/parqflow/internal/parquet/tree"
)

// Tuning says how whole chunks are encoded. A zero size or version takes its default.
//
// The encoding is chosen from the values, among those that DuckDB, Polars, PyArrow, Spark and fastparquet all read.
// The chunks are meant to be small and often rewritten, so they have checksums and statistics, but no page index.
type Tuning struct {
	Codec                    format.CompressionCodec
	PageSize, DictionarySize int
	// PageVersion is 1 or 2.
	PageVersion int
	// Plain allows only PLAIN, and by default makes each chunk one page of version 2. The parquetjs family reads no other.
	Plain bool
	// Memory, where it is set, holds the pages.
	Memory *arena.Arena
}

// Encode returns a vector as one chunk.
func (t Tuning) Encode(leaf *tree.Node, v column.Vector) (Chunk, error) {
	e := t.encoder(leaf)
	defer encoders.Put(e)
	if e.mayRepeat(v.Count(), v.Value) && e.chunk.dictionary.index(e.indexes, &v) {
		return e.writeIndexes(v)
	}
	// fastparquet misreads deltas in version 2 pages.
	if t.Plain || t.PageVersion == 2 || v.Count() == 0 || !column.Supports(format.DeltaBinaryPacked, *leaf.Type) {
		return e.write(v, format.Plain)
	}
	deltas, err := e.write(v, format.DeltaBinaryPacked)
	const longPage = 2048
	if err != nil || !deltas.Meta.HasDeltas() || len(deltas.Pages) <= 1+v.Count()/longPage {
		return deltas, err
	}
	// The values jump so often that the pages' headers may outweigh what deltas save.
	plain, err := e.write(v, format.Plain)
	if err == nil && deltas.Meta.CompressedSize < plain.Meta.CompressedSize {
		return deltas, nil
	}
	return plain, err
}

// EncodeTexts is Encode for a vector that has its levels, and whose values are texts.
func (t Tuning) EncodeTexts(leaf *tree.Node, v column.Vector, texts []string) (Chunk, error) {
	e := t.encoder(leaf)
	defer encoders.Put(e)
	if e.mayRepeat(len(texts), func(i int) []byte { return bytesOf(texts[i]) }) && e.chunk.dictionary.indexTexts(e.indexes, texts) {
		return e.writeIndexes(v)
	}
	size := 0
	for _, text := range texts {
		size += len(text)
	}
	data, offsets := slices.Grow(e.texts.Data[:0], size), slices.Grow(e.texts.Offsets[:0], len(texts)+1)[:len(texts)+1]
	for i, text := range texts {
		data = append(data, text...)
		offsets[i+1] = uint32(len(data))
	}
	e.texts.Data, e.texts.Offsets = data, offsets
	v.Values = e.texts
	return e.write(v, format.Plain)
}

// encoder holds the memory that the encoding of whole chunks reuses.
type encoder struct {
	Tuning
	leaf    *tree.Node
	chunk   chunkWriter
	indexes []int32
	texts   column.Values
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

func (t Tuning) encoder(leaf *tree.Node) *encoder {
	if t.Plain {
		t.PageVersion, t.PageSize = cmp.Or(t.PageVersion, 2), cmp.Or(t.PageSize, 1<<29)
	}
	t.PageSize, t.DictionarySize = cmp.Or(t.PageSize, defaultPageSize), cmp.Or(t.DictionarySize, defaultPageSize)
	e := encoders.Get().(*encoder)
	e.Tuning, e.leaf = t, leaf
	return e
}

// mayRepeat reports whether n values are worth trying in a dictionary, and if so starts that and sizes the indexes.
// It looks for one repeat among the first values and a sample of the rest, which finds runs and cycles too.
func (e *encoder) mayRepeat(n int, value func(int) []byte) bool {
	const head, stride = 1024, 64
	// Times rise steadily, which suits deltas better.
	if e.Plain || n == 0 || e.leaf.Kind == tree.Boolean || e.leaf.Kind == tree.Timestamp && e.PageVersion != 2 {
		return false
	}
	d := &e.chunk.dictionary
	// A collision costs a mispredicted branch, so the table starts far larger than the few thousand values that readings commonly have.
	d.reset(e.leaf.Width(), e.DictionarySize, n/2, 1<<min(bits.Len(uint(n))+1, 15))
	for i, seen := 0, int32(0); i < n; seen++ {
		switch number := d.number(value(i)); {
		case number == full:
			return false
		case number < seen:
			e.indexes = slices.Grow(e.indexes[:0], n)[:n]
			return true
		case i < head:
			i++
		default:
			i += stride
		}
	}
	return false
}

func (e *encoder) writeIndexes(v column.Vector) (Chunk, error) {
	v.Values, v.Dictionary, v.Indexes = column.Values{}, &e.chunk.dictionary.values, e.indexes
	return e.write(v, format.RLEDictionary)
}

func (e *encoder) write(v column.Vector, encoding format.Encoding) (Chunk, error) {
	compress, err := codec.Quick(e.Codec)
	if err != nil {
		return Chunk{}, err
	}
	o := chunkOptions{codec: e.Codec, compress: compress, v2: e.PageVersion == 2, checksums: true, stats: newBriefStatistics(e.leaf), memory: e.Memory}
	size := v.Values.Size() + 2*len(v.Indexes)
	switch {
	case v.Count() == 0 && e.leaf.Def == 1:
		// The page is one run of levels. A codec's frame and a checksum would double its size.
		o.codec, o.compress, o.checksums = format.Uncompressed, codec.Copy, false
	case e.Codec == format.Gzip && v.Dictionary != nil && v.Dictionary.Len() > 256 && v.Count() < 16*v.Dictionary.Len():
		// Where values repeat only a few times each, their packed indexes are as good as random.
		o.compress = codec.StoredGzip
	}
	e.chunk.start(e.leaf, o)
	pages := size/e.PageSize + 1
	for rows := (v.Rows() + pages - 1) / pages; v.Entries > 0; {
		if err := e.chunk.write(v.Cut(rows), encoding); err != nil {
			return Chunk{}, err
		}
	}
	e.chunk.compress = compress // for the dictionary page
	return e.chunk.finish()
}
