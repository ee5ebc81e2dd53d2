package column

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go/format"
)

// BloomAuto is the Bloom of a filter that is sized to its values.
const BloomAuto = -1

// Storage says how a column is stored. A nil field is not known, or left to the default.
type Storage struct {
	Encoding *format.Encoding
	// Inherited says that nobody asked for Encoding, so a writer may leave it for values that common readers would misread.
	Inherited bool
	Codec     *format.CompressionCodec
	OmitStats bool
	// Bloom is the size of the bloom filter in bytes, 0 for none, or BloomAuto.
	Bloom int
}

var encodings = []format.Encoding{
	format.Plain, format.RLE, format.BitPacked, format.DeltaBinaryPacked, format.DeltaByteArray,
	format.DeltaLengthByteArray, format.ByteStreamSplit, format.RLEDictionary, format.PlainDictionary,
}

var errPFOR = errors.New("PFOR cannot be written to a file: the Parquet format has no number for this encoding yet, " +
	"so no other program could read it; use DELTA_BINARY_PACKED, or run \"parqflow encodings FILE\" to see what PFOR would save")

// EncodingNamed finds an encoding for values of a type, by its name in any letter case.
// The format has no BIT_PACKED for values, so that name gives PLAIN, which packs booleans into bits.
func EncodingNamed(name string, physical format.Type) (format.Encoding, error) {
	if strings.EqualFold(name, "PFOR") {
		return 0, errPFOR
	}
	var suitable []format.Encoding
	for _, encoding := range encodings {
		named := strings.EqualFold(name, encoding.String())
		switch {
		case named && encoding == format.BitPacked && physical <= format.Int64:
			return format.Plain, nil
		case Supports(encoding, physical) && named:
			return encoding, nil
		case Supports(encoding, physical):
			suitable = append(suitable, encoding)
		}
	}
	return 0, fmt.Errorf("encoding %q cannot store %v values; use one of %v", name, physical, suitable)
}

// ParseBloom reads true, false or a size in bytes.
func ParseBloom(text string) (int, error) {
	const least, most = 32, 128 << 20
	switch size, err := strconv.Atoi(text); {
	case strings.EqualFold(text, "true"):
		return BloomAuto, nil
	case strings.EqualFold(text, "false"):
		return 0, nil
	case err == nil && size >= least && size <= most && size&(size-1) == 0:
		return size, nil
	}
	return 0, fmt.Errorf("bloom filter %q is not true, false or a power of 2 from %d to %d", text, least, most)
}
