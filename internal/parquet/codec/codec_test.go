package codec

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

func compressed(t *testing.T, codec format.CompressionCodec, levels Levels, data []byte) []byte {
	t.Helper()
	compress, err := levels.Compressor(codec)
	if err != nil {
		t.Fatal(err)
	}
	packed, err := compress(nil, data)
	if err != nil {
		t.Fatal(err)
	}
	return packed
}

func TestEveryCodecRoundTripsAtItsEndLevels(t *testing.T) {
	for _, codec := range writable {
		for _, data := range [][]byte{[]byte("x"), bytes.Repeat([]byte("21.5,vat-01;"), 15000)} {
			for _, level := range []int{levelRanges[codec].least, min(levelRanges[codec].most, 9)} {
				got, err := Decompress(codec, compressed(t, codec, Levels{codec: level}, data), len(data), nil)
				if err != nil || !bytes.Equal(got, data) {
					t.Errorf("%v at level %d: %v", codec, level, err)
				}
			}
		}
	}
}

func TestQuickGzipIsReadByTheStandardLibrary(t *testing.T) {
	compress, _ := Quick(format.Gzip)
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{0, 1, 13, 200, 4000, 32<<10 - 1, 32 << 10, 100_000} {
		for _, kinds := range []int{1, 4, 256} {
			page := make([]byte, size)
			for i := range page {
				page[i] = byte(random.IntN(kinds))
			}
			packed, err := compress(nil, page)
			r, unframed := gzip.NewReader(bytes.NewReader(packed))
			if err := errors.Join(err, unframed); err != nil {
				t.Fatal(err)
			}
			if got, err := io.ReadAll(r); err != nil || !bytes.Equal(got, page) {
				t.Errorf("%d bytes of %d kinds came back wrong: %v", size, kinds, err)
			}
		}
	}
}

func TestAWrongSizeOrDamageIsAnError(t *testing.T) {
	data := bytes.Repeat([]byte("reading "), 500)
	for _, codec := range writable[1:] {
		packed := compressed(t, codec, nil, data)
		for _, size := range []int{-1, len(data) - 1, len(data) + 1, 1<<31 - 1} {
			if _, err := Decompress(codec, packed, size, nil); err == nil {
				t.Errorf("%v took the size %d", codec, size)
			}
		}
		if _, err := Decompress(codec, packed[:len(packed)/2], len(data), nil); err == nil {
			t.Errorf("%v took half a page", codec)
		}
	}
	if _, err := Decompress(format.LZO, data, 1, nil); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("LZO: %v", err)
	}
}

func TestLZ4InItsOwnFraming(t *testing.T) {
	var packed bytes.Buffer
	w := lz4.NewWriter(&packed)
	if _, err := w.Write([]byte("framed")); errors.Join(err, w.Close()) != nil {
		t.Fatal(err)
	}
	if got, err := Decompress(format.Lz4, packed.Bytes(), 6, nil); string(got) != "framed" {
		t.Errorf("%q, %v", got, err)
	}
}
