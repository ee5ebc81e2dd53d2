package codec

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/parquet-go/parquet-go/compress/gzip"
	"github.com/parquet-go/parquet-go/format"
)

// quickLevels are low: on dictionary indexes and deltas, higher ones cost several times as much and save about 1%.
var quickLevels = Levels{format.Gzip: 1, format.Zstd: 1, format.Brotli: 2}

var (
	quickCompressors sync.Map
	huffmanGzip      = Compressor((&gzip.Codec{Level: gzip.HuffmanOnly}).Encode)
	// StoredGzip frames bytes as GZIP without coding them.
	StoredGzip = Compressor((&gzip.Codec{Level: gzip.NoCompression}).Encode)
)

// Quick returns a codec's compressor for pages that are written often.
func Quick(codec format.CompressionCodec) (Compressor, error) {
	if known, ok := quickCompressors.Load(codec); ok {
		return known.(Compressor), nil
	}
	compress, err := quickLevels.Compressor(codec)
	if err != nil {
		return nil, err
	}
	if codec == format.Gzip {
		compress = sampledGzip(compress)
	}
	quickCompressors.Store(codec, compress)
	return compress, nil
}

// sampledGzip tries a sample of each large page. Ids and noisy readings have no repeats worth the search:
// Huffman codes alone, or no coding, are then as small and several times as fast to write and to read.
func sampledGzip(search Compressor) Compressor {
	const sampleSize = 4 << 10
	candidates := []struct {
		compress Compressor
		// worthwhile is the share of the best size so far at which it repays its time.
		worthwhile float64
	}{{huffmanGzip, 0.96}, {search, 0.85}}
	return func(dst, src []byte) ([]byte, error) {
		if len(src) < 8*sampleSize {
			return smallGzip(dst, src)
		}
		sample := src[len(src)/2:][:sampleSize]
		best, size := StoredGzip, float64(sampleSize)
		for _, candidate := range candidates {
			packed, err := candidate.compress(dst, sample)
			if err != nil {
				return nil, err
			}
			if float64(len(packed)) < candidate.worthwhile*size {
				best, size = candidate.compress, float64(len(packed))
			}
		}
		return best(dst, src)
	}
}

// smallGzip is for pages of under 32 KiB. Its search keeps no state, and so has a table an eighth the size,
// which a commit need not fetch from memory. The gzip package would end each page with an empty block.
func smallGzip(dst, src []byte) ([]byte, error) {
	const header = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff" // RFC 1952: deflate, with no name, time or system
	out := bytes.NewBuffer(append(dst[:0], header...))
	err := flate.StatelessDeflate(out, src, true, nil)
	packed := binary.LittleEndian.AppendUint32(out.Bytes(), crc32.ChecksumIEEE(src))
	return binary.LittleEndian.AppendUint32(packed, uint32(len(src))), err
}
