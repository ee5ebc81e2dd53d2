package pfor

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/parquet-go/bitpack"
)

// Reader decodes a page. It unpacks a vector when the first of its values is read, and never one that is skipped.
type Reader[T Int] struct {
	body              []byte // the offsets and the vectors
	count, vectorSize int
	next              int
	current           int // the vector that values holds, or -1
	values            []T
	padded            []byte
}

// NewReader checks a page's header and offsets. Each vector is checked when it is read.
func NewReader[T Int](page []byte) (*Reader[T], error) {
	if len(page) < headerBytes {
		return nil, malformed("%d bytes are too few for a header", len(page))
	}
	logSize, count := page[1], int32(binary.LittleEndian.Uint32(page[3:]))
	switch {
	case page[0] != version:
		return nil, malformed("unknown version %d", page[0])
	case logSize < minLogVectorSize || logSize > maxLogVectorSize:
		return nil, malformed("vectors of 2^%d values", logSize)
	case int(page[2]) != valueBytes[T]():
		return nil, malformed("values of %d bytes in a column of %d", page[2], valueBytes[T]())
	case count < 0:
		return nil, malformed("a count of %d values", count)
	}
	r := &Reader[T]{body: page[headerBytes:], count: int(count), vectorSize: 1 << logSize, current: -1}
	if err := r.checkOffsets(); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Reader[T]) vectors() int {
	return int((int64(r.count) + int64(r.vectorSize) - 1) / int64(r.vectorSize))
}

// offset is where a vector starts in body; for the one after the last, where the page ends.
func (r *Reader[T]) offset(vector int) int64 {
	if vector == r.vectors() {
		return int64(len(r.body))
	}
	return int64(binary.LittleEndian.Uint32(r.body[vector*offsetBytes:]))
}

func (r *Reader[T]) checkOffsets() error {
	vectors := r.vectors()
	if len(r.body)/offsetBytes < vectors {
		return malformed("%d bytes are too few for the offsets of %d vectors", len(r.body), vectors)
	}
	if r.offset(0) != int64(vectors*offsetBytes) {
		return malformed("the vectors do not start where the offsets end")
	}
	for vector := range vectors {
		if r.offset(vector+1)-r.offset(vector) < int64(valueBytes[T]()+infoBytes) {
			return malformed("the offsets leave no room for vector %d", vector)
		}
	}
	return nil
}

// Len is the number of values that are left.
func (r *Reader[T]) Len() int { return r.count - r.next }

// Skip passes over n values.
func (r *Reader[T]) Skip(n int) error {
	if n < 0 || n > r.Len() {
		return fmt.Errorf("cannot skip %d values of a PFOR page that has %d left", n, r.Len())
	}
	r.next += n
	return nil
}

// Read fills dst, or as much of it as there are values left. With none left it returns io.EOF.
func (r *Reader[T]) Read(dst []T) (int, error) {
	if r.Len() == 0 {
		return 0, io.EOF
	}
	read := 0
	for read < len(dst) && r.Len() > 0 {
		if vector := r.next / r.vectorSize; vector != r.current {
			if err := r.load(vector); err != nil {
				return read, err
			}
		}
		n := copy(dst[read:], r.values[r.next%r.vectorSize:])
		read, r.next = read+n, r.next+n
	}
	return read, nil
}

func (r *Reader[T]) load(vector int) error {
	data, size := r.body[r.offset(vector):r.offset(vector+1)], valueBytes[T]()
	frame, width, exceptions := readValue[T](data), int(data[size]), int(binary.LittleEndian.Uint16(data[size+1:]))
	data = data[size+infoBytes:]
	count := min(r.vectorSize, r.count-vector*r.vectorSize)
	packed := packedBytes(count, width)
	switch want := packed + exceptions*(positionBytes+size); {
	case width > 8*size:
		return malformed("vector %d has a width of %d bits", vector, width)
	case exceptions > count:
		return malformed("vector %d has %d exceptions among %d values", vector, exceptions, count)
	case len(data) != want:
		return malformed("vector %d has %d bytes where its header calls for %d", vector, len(data), want)
	}
	r.current = -1
	r.unpack(data[:packed], count, width, frame)
	if err := patch(r.values, data[packed:], exceptions); err != nil {
		return fmt.Errorf("%w in vector %d", err, vector)
	}
	r.current = vector
	return nil
}

func (r *Reader[T]) unpack(packed []byte, count, width int, frame T) {
	r.values = append(r.values[:0], make([]T, count)...)
	if width > 0 {
		// Unpack reads past the end of its input, and the last vector ends with the page.
		r.padded = append(append(r.padded[:0], packed...), make([]byte, bitpack.PaddingInt64)...)
		bitpack.Unpack(r.values, r.padded, uint(width))
	}
	for i := range r.values {
		r.values[i] += frame
	}
}

func patch[T Int](values []T, data []byte, exceptions int) error {
	stored, previous := data[exceptions*positionBytes:], -1
	for i := range exceptions {
		position := int(binary.LittleEndian.Uint16(data[i*positionBytes:]))
		if position <= previous || position >= len(values) {
			return malformed("exception position %d is out of order or range", position)
		}
		values[position], previous = readValue[T](stored[i*valueBytes[T]():]), position
	}
	return nil
}

func malformed(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrMalformed, fmt.Sprintf(format, args...))
}
