package schema

import (
	"errors"
	"io"
	"slices"
	"strings"
)

// blockSize is a variable so that tests can cross many boundaries with little data.
var blockSize = 1 << 20

// errNoBoundary means that one row is longer than the limit.
var errNoBoundary = errors.New("no row ends within the limit")

// blocks gives out text in pieces that end where a row does.
type blocks struct {
	source io.Reader
	// pending has been read but not given out.
	pending []byte
	ended   bool
	limit   int64
}

// wholeText is one block.
func wholeText(text []byte) *blocks { return &blocks{pending: text, ended: true} }

func (b *blocks) done() bool { return b.ended && len(b.pending) == 0 }

// fill reads until size bytes are pending, in the memory of buffer.
func (b *blocks) fill(buffer []byte, size int) error {
	buffer = append(slices.Grow(buffer[:0], size), b.pending...)
	for len(buffer) < size && !b.ended {
		n, err := b.source.Read(buffer[len(buffer):size])
		if buffer, b.ended = buffer[:len(buffer)+n], err == io.EOF; err != nil && !b.ended {
			return err
		}
	}
	b.pending = buffer
	return nil
}

// peek returns the start of the text, enough to hold a heading.
func (b *blocks) peek() (head string, err error) {
	const size = 1 << 20
	if len(b.pending) < size && !b.ended {
		if err = b.fill(nil, sniffSize); err == nil && !b.ended {
			err = b.fill(nil, size)
		}
	}
	return b.text(), err
}

// text leaves out the Ctrl-Z with which DOS programs end a file.
func (b *blocks) text() string {
	if b.ended {
		return strings.TrimSuffix(view(b.pending), "\x1a")
	}
	return view(b.pending)
}

func (b *blocks) skip(n int) { b.pending = b.pending[n:] }

// next returns the next block, or io.EOF. Cut says how much of some text is whole rows.
// The block is in *buffer, which next allocates or reuses.
func (b *blocks) next(buffer *[]byte, cut func(text string) int) (string, error) {
	for size := blockSize; b.source != nil; size *= 2 {
		if len(b.pending) < size && !b.ended {
			if err := b.fill(*buffer, size); err != nil {
				return "", err
			}
			*buffer = b.pending
		}
		if b.ended && len(b.pending) <= size {
			break
		}
		if n := cut(view(b.pending[:size])); n > 0 {
			block := view(b.pending[:n])
			b.skip(n)
			return block, nil
		}
		if int64(size) >= b.limit {
			return "", errNoBoundary
		}
	}
	if len(b.pending) == 0 {
		return "", io.EOF
	}
	block := b.text()
	b.pending = nil
	return block, nil
}

// Read gives the rest of the text to a format that cuts it itself.
func (b *blocks) Read(p []byte) (int, error) {
	switch {
	case len(b.pending) > 0:
		n := copy(p, b.pending)
		b.skip(n)
		return n, nil
	case b.ended:
		return 0, io.EOF
	}
	return b.source.Read(p)
}
