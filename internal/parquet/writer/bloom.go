package writer

import (
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/bloom"
	"github.com/parquet-go/parquet-go/format"

	"github.com/parqflow/parqflow/internal/parquet/column"
	"github.com/parqflow/parqflow/internal/parquet/crypt"
	"github.com/parqflow/parqflow/internal/parquet/tree"
	"github.com/parqflow/parqflow/internal/parquet/wire"
)

// bloomFilter gathers a chunk's hashes. A nil one does nothing.
type bloomFilter struct {
	size   int
	hashes []uint64
}

// newBloomFilter gives a boolean column none, as the format defines no hash for it.
func newBloomFilter(leaf *tree.Node, size int) *bloomFilter {
	if size == 0 || *leaf.Type == format.Boolean {
		return nil
	}
	return &bloomFilter{size: size}
}

func (b *bloomFilter) add(values *column.Values) {
	if b != nil {
		for i := range values.Len() {
			b.hashes = append(b.hashes, bloom.XXH64{}.Sum64(values.At(i)))
		}
	}
}

// encode returns the filter with its header.
func (b *bloomFilter) encode(cipher *crypt.Cipher) []byte {
	if b == nil {
		return nil
	}
	size := b.size
	if size == column.BloomAuto {
		const least, most, bitsPerValue = 1 << 10, 128 << 20, 11 // under 1% false positives
		slices.Sort(b.hashes)
		b.hashes = slices.Compact(b.hashes)
		size = min(max(len(b.hashes)/8*bitsPerValue, least), most)
	}
	size = 1 << bits.Len(uint(max(size, bloom.BlockSize)-1))
	filter := make(bloom.SplitBlockFilter, size/bloom.BlockSize)
	filter.InsertBulk(b.hashes)
	header := format.BloomFilterHeader{
		NumBytes:    int32(size),
		Algorithm:   format.BloomFilterAlgorithm{Value: &format.SplitBlockAlgorithm{}},
		Hash:        format.BloomFilterHash{Value: &format.XxHash{}},
		Compression: format.BloomFilterCompression{Value: &format.BloomFilterUncompressed{}},
	}
	return append(cipher.Seal(crypt.BloomHeader, 0, wire.Encode(&header)), cipher.Seal(crypt.BloomBits, 0, filter.Bytes())...)
}
