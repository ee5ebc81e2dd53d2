package decode_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/schema/internal/decode"
	"github.com/parqflow/parqflow/schema/internal/rowset"
)

func sparseBody(rows, columns int) []byte {
	var body []byte
	for row := range rows {
		body = fmt.Appendf(body, "{\"c%d\":1}\n", row%columns)
	}
	return body
}

func countBody(data []byte, o *option.Options) (count int, err error) {
	stream, err := decode.OpenBody(data, option.Origin{}, o)
	if err != nil {
		return 0, err
	}
	defer stream.Close()
	for {
		switch rows, err := stream.Next(); {
		case errors.Is(err, rowset.ErrRestart):
			count = 0
		case errors.Is(err, io.EOF):
			return count, nil
		case err != nil:
			return 0, err
		default:
			count += rows.Len()
		}
	}
}

func TestABodyOfManyCellsIsLeftToAStream(t *testing.T) {
	for rows, body := range map[int][]byte{
		5000:    sparseBody(5000, 2000),
		600_000: []byte("a,b\n" + strings.Repeat("1,2\n", 600_000)),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := decode.Chunk(body, option.Origin{}, nil)
		runtime.ReadMemStats(&after)
		if taken := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, decode.ErrManyRows) || taken > 40<<20 {
			t.Errorf("%d rows at once: %v, after taking %d bytes", rows, err, taken)
		}
		if count, err := countBody(body, nil); count != rows || err != nil {
			t.Errorf("%d rows in chunks: got %d, %v", rows, count, err)
		}
	}
	if rows, err := decode.Chunk(sparseBody(500, 500), option.Origin{}, nil); err != nil || rows.Len() != 500 {
		t.Errorf("a small body: %v", err)
	}
}

func TestABodyInChunksKeepsToTheLimitsOfAWholeOne(t *testing.T) {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write(bytes.Repeat([]byte("{\"a\":1}\n"), 200_000))
	_ = writer.Close()
	for want, body := range map[string][]byte{"cells empty": sparseBody(9000, 500), "once it is unpacked": packed.Bytes()} {
		_, err := countBody(body, &option.Options{Limits: option.Limits{Bytes: 1 << 20, EmptyCells: 3_000_000}})
		if !errors.Is(err, fault.ErrTooLarge) || !strings.Contains(err.Error(), want) {
			t.Errorf("want a refusal that says %q, got %v", want, err)
		}
	}
}
