package column

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	"github.com/parquet-go/parquet-go/format"

	"github.com/parqflow/parqflow/internal/arena"
	"github.com/parqflow/parqflow/internal/parquet/codec"
	"github.com/parqflow/parqflow/internal/parquet/tree"
	"github.com/parqflow/parqflow/internal/parquet/wire"
)

var errShort = errors.New("it holds fewer values than it claims")

// Decoder decodes the pages of one column chunk.
type Decoder struct {
	Leaf  *tree.Node
	Codec format.CompressionCodec
	// Memory, where it is set, holds what is decoded.
	Memory     *arena.Arena
	dictionary *Values
}

// Empty returns a vector for a leaf, with no entries.
func Empty(leaf *tree.Node) Vector {
	return Vector{MaxDef: leaf.Def, Values: Values{Width: leaf.Width()}}
}

// Decode returns the entries of a data page or a dictionary page, and remembers a dictionary.
// The result may share body's memory.
func (d *Decoder) Decode(header *wire.PageHeader, body []byte) (Vector, error) {
	v := Empty(d.Leaf)
	entries, encoding, isData := header.Data()
	v.Entries = entries
	var err error
	switch {
	case isData && header.Type == format.DataPage:
		body, err = d.levelsV1(&v, header, body)
	case isData:
		body, err = d.levelsV2(&v, header, body)
	case header.Type == format.DictionaryPage && header.Dictionary != nil:
		v.Entries, encoding = int(header.Dictionary.NumValues), format.Plain
		body, err = codec.Decompress(d.Codec, body, int(header.UncompressedSize), d.Memory)
	default:
		return v, nil
	}
	if err != nil {
		return v, err
	}
	err = d.values(&v, encoding, body)
	if !isData {
		d.dictionary = new(v.Values)
	}
	return v, err
}

func (d *Decoder) levelsV1(v *Vector, header *wire.PageHeader, body []byte) (rest []byte, err error) {
	body, err = codec.Decompress(d.Codec, body, int(header.UncompressedSize), d.Memory)
	if err != nil {
		return nil, err
	}
	v.Rep, body, err = cutLevels(body, header.V1.RepetitionEncoding, d.Leaf.Rep, v.Entries)
	if err != nil {
		return nil, err
	}
	if runs, rest, _ := cutPrefixed(body); header.V1.DefinitionEncoding == format.RLE && allHighest(runs, d.Leaf.Def, v.Entries) {
		return rest, nil
	}
	v.Def, body, err = cutLevels(body, header.V1.DefinitionEncoding, d.Leaf.Def, v.Entries)
	return body, err
}

func cutLevels(body []byte, encoding format.Encoding, highest byte, n int) (levels, rest []byte, err error) {
	switch {
	case highest == 0:
		return nil, body, nil
	case encoding == format.BitPacked:
		return cutPackedLevels(body, highest, n)
	}
	runs, rest, err := cutPrefixed(body)
	if err != nil {
		return nil, nil, err
	}
	levels, err = decodeLevels(runs, highest, n)
	return levels, rest, err
}

// cutPackedLevels reads the retired BIT_PACKED encoding, which fills each byte from its highest bit.
func cutPackedLevels(body []byte, highest byte, n int) (levels, rest []byte, err error) {
	width := bits.Len8(highest)
	size := (n*width + 7) / 8
	if size > len(body) {
		return nil, nil, errShort
	}
	levels = make([]byte, n)
	for bit := range n * width {
		levels[bit/width] = levels[bit/width]<<1 | body[bit/8]>>(7-bit%8)&1
	}
	return levels, body[size:], nil
}

// cutPrefixed splits off bytes that follow their four-byte length.
func cutPrefixed(data []byte) (head, rest []byte, err error) {
	if len(data) < 4 || uint64(binary.LittleEndian.Uint32(data)) > uint64(len(data)-4) {
		return nil, nil, errShort
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return data[4:end], data[end:], nil
}

func (d *Decoder) levelsV2(v *Vector, header *wire.PageHeader, body []byte) (rest []byte, err error) {
	reps, defs := int(header.V2.RepetitionBytes), int(header.V2.DefinitionBytes)
	if reps < 0 || defs < 0 || defs > len(body)-reps {
		return nil, errShort
	}
	v.Rep, err = decodeLevels(body[:reps], d.Leaf.Rep, v.Entries)
	if err != nil {
		return nil, err
	}
	if runs := body[reps : reps+defs]; !allHighest(runs, d.Leaf.Def, v.Entries) {
		v.Def, err = decodeLevels(runs, d.Leaf.Def, v.Entries)
		if err != nil {
			return nil, err
		}
	}
	body = body[reps+defs:]
	if compressed := header.V2.IsCompressed; compressed != nil && !*compressed {
		return body, nil
	}
	return codec.Decompress(d.Codec, body, int(header.UncompressedSize)-reps-defs, d.Memory)
}

func (d *Decoder) values(v *Vector, encoding format.Encoding, data []byte) (err error) {
	n := v.Entries
	if len(v.Def) > 0 {
		n = bytes.Count(v.Def, []byte{v.MaxDef})
		if n == v.Entries {
			v.Def = nil
		}
	}
	switch {
	case n < 0:
		return errShort
	case n == 0:
		return nil
	case IsDictionary(encoding):
		v.Dictionary = d.dictionary
		v.Indexes, err = decodeIndexes(data, d.dictionary, n, d.Memory)
		return err
	case !Supports(encoding, *d.Leaf.Type):
		return fmt.Errorf("encoding %d of %v values: %w", encoding, d.Leaf.Type, errors.ErrUnsupported)
	}
	if err := d.decodeValues(&v.Values, encoding, data, n); err != nil {
		return err
	}
	if v.Values.Len() < n {
		return errShort
	}
	v.Values = v.Values.slice(0, n)
	return nil
}

func (d *Decoder) decodeValues(v *Values, encoding format.Encoding, data []byte, n int) (err error) {
	switch {
	case *d.Leaf.Type == format.Boolean:
		v.Data, err = decodeBooleans(data, encoding, n)
	case encoding == format.Plain && v.Width > 0:
		v.Data = data
	case encoding == format.Plain:
		err = decodePlainBytes(v, data, n, d.Memory)
	case encoding == format.ByteStreamSplit && v.Width == 8:
		var joined []int64
		joined, err = new(bytestreamsplit.Encoding).DecodeInt64(nil, data)
		v.Data = unsafecast.Slice[byte](joined)
	case encoding == format.ByteStreamSplit:
		v.Data, err = new(bytestreamsplit.Encoding).DecodeFixedLenByteArray(nil, data, v.Width)
	default:
		err = decodeDeltas(v, encoding, data, n, d.Memory)
	}
	return err
}

func decodeBooleans(data []byte, encoding format.Encoding, n int) ([]byte, error) {
	if encoding == format.RLE {
		runs, _, err := cutPrefixed(data)
		if err != nil {
			return nil, err
		}
		return decodeLevels(runs, 1, n)
	}
	if (n-1)/8 >= len(data) {
		return nil, errShort
	}
	values := make([]byte, n)
	for i := range values {
		values[i] = data[i/8] >> (i % 8) & 1
	}
	return values, nil
}

func decodePlainBytes(v *Values, data []byte, n int, memory *arena.Arena) error {
	if n > len(data)/4 {
		return errShort
	}
	// A short value is copied with what follows it, which takes no call.
	const stride = 16
	out, offsets, size := arena.Numbers[byte](memory, len(data)-4*n+stride), arena.Numbers[uint32](memory, n+1), 0
	offsets[0] = 0
	for i := range n {
		value, rest, err := cutPrefixed(data)
		if err != nil || size+len(value) > len(out)-stride {
			return errShort
		}
		if len(value) <= stride && len(data) >= 4+stride {
			*(*[stride]byte)(out[size:]) = [stride]byte(data[4:])
		} else {
			copy(out[size:], value)
		}
		size, data = size+len(value), rest
		offsets[i+1] = uint32(size)
	}
	v.Data, v.Offsets = out[:size], offsets
	return nil
}
