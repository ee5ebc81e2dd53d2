package httpio

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"

	"github.com/parqflow/parqflow/internal/arena"
	"github.com/parqflow/parqflow/internal/heap"
)

const (
	unknownSize = -1
)

// ReadBody returns the whole body of a request that came through [Intake.Limit], undoing its Content-Encoding.
func ReadBody(r *http.Request) ([]byte, error) {
	b := r.Body.(*body)
	encoding := strings.ToLower(r.Header.Get("Content-Encoding"))
	switch encoding {
	case "", "identity":
		return b.readAll(b, r.ContentLength)
	case "gzip", "x-gzip":
		packed, err := b.readAll(b, r.ContentLength)
		if err != nil {
			return nil, err
		}
		return b.gunzip(packed)
	case "deflate":
		from, err := zlib.NewReader(b)
		if err != nil {
			return nil, b.unreadable(err)
		}
		return b.readAll(from, unknownSize)
	}
	return nil, Errorf(http.StatusUnsupportedMediaType, "Content-Encoding %q is not supported; use gzip or none", encoding)
}

// ReadFile is [ReadBody] for a body that is a data file, which may itself be a .gz file.
func ReadFile(r *http.Request) ([]byte, error) {
	data, err := ReadBody(r)
	if err != nil || !bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		return data, err
	}
	return r.Body.(*body).gunzip(data)
}

// Borrow makes the next read of the body allocate from an arena, which the caller frees.
func Borrow(r *http.Request, memory *arena.Arena) { r.Body.(*body).memory = memory }

// gunzip asks for its memory at once, by the size that gzip puts last. Bodies that grew at the same time could each wait for the other's memory.
func (b *body) gunzip(packed []byte) ([]byte, error) {
	from, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, b.unreadable(err)
	}
	size := int64(binary.LittleEndian.Uint32(packed[len(packed)-4:]))
	if limit := b.intake.limits.MaxBody; size > limit {
		// Either it is too large, or it is truncated and its last bytes are no size. Inflating it and discarding the output tells which.
		if _, err := io.CopyN(io.Discard, from, limit+1); err != nil {
			return nil, b.unreadable(err)
		}
	}
	return b.readAll(from, size)
}

// readAll reserves memory in steps, so that a client must send a large body, not just announce it, to get room for it.
func (b *body) readAll(from io.Reader, size int64) ([]byte, error) {
	limit := b.intake.limits.MaxBody
	var data []byte
	for size <= limit && int64(len(data)) <= limit {
		if len(data) == cap(data) {
			room := min(nextRoom(int64(len(data)), size), limit)
			if err := b.reserve(room); err != nil {
				return nil, err
			}
			if err := b.claimHeap(room); err != nil {
				return nil, err
			}
			heap.MakeRoom(room)
			// The spare byte shows the end of the body, or that it is too large.
			data = append(arena.Numbers[byte](b.memory, int(room+1))[:0], data...)
		}
		n, err := from.Read(data[len(data):cap(data)])
		data = data[:len(data)+n]
		if errors.Is(err, io.EOF) && int64(len(data)) <= limit {
			return data, nil
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, b.unreadable(err)
		}
	}
	return nil, Errorf(http.StatusRequestEntityTooLarge,
		"the body is larger than %s; send the rows in several requests, or raise serve --max-body", humanize.IBytes(uint64(limit)))
}

func nextRoom(have, size int64) int64 {
	const first = 16 << 10
	switch {
	case have > size: // the size is unknown, or was that of the last of several gzip members
		return max(first, (have-1)*4)
	case have == 0 && size > 2*smallBody:
		return first
	default:
		return size
	}
}

func (b *body) unreadable(err error) error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return Errorf(http.StatusRequestTimeout, "the body stopped arriving for %s", b.intake.limits.Stall)
	}
	return Errorf(http.StatusBadRequest, "the body is cut short or not compressed as it says: %w", err)
}
