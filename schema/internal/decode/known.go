package decode

import (
	"cmp"
	"io"
	"math"

	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/schema/internal/rowset"
)

// gap is text that is read as empty lines, so that later lines keep their numbers. The zero gap has no text.
type gap struct {
	// firstLine counts from 1, and end counts bytes of UTF-8.
	firstLine int
	end       int64
}

// gapReader leaves a gap in a text.
type gapReader struct {
	text io.Reader
	gap
	lineEnds int
	at       int64
}

func (g *gapReader) Read(p []byte) (kept int, err error) {
	for kept == 0 && err == nil && len(p) > 0 {
		var n int
		n, err = g.text.Read(p)
		for _, b := range p[:n] {
			if b == '\n' || g.lineEnds+1 < g.firstLine || g.at >= g.end {
				p[kept] = b
				kept++
			}
			if b == '\n' {
				g.lineEnds++
			}
			g.at++
		}
	}
	return kept, err
}

// readKnown counts the rows in the known part of an input. One that cannot be read by itself has none, so that no row is lost.
// A damaged line in it was refused when it was new, and must not refuse all later ones. So a gap covers the known part from there on.
func (s *streamState) readKnown(input Input) (rows int, skipped gap) {
	rows, _, err := s.count(input, input.Known, gap{})
	damaged := fault.LineOf(err)
	if damaged == 0 {
		return rows, gap{}
	}
	if _, _, err := s.count(input, 0, gap{}); fault.LineOf(err) == 0 {
		return 0, gap{} // the known part merely ended within a row
	}
	// The error may not be that of the first damaged line, and a line that was cut short may only show in the next.
	const mostTries = 4
	for try := 0; try < mostTries && damaged > 1; try++ {
		rows, end, err := s.count(input, input.Known, gap{damaged, math.MaxInt64})
		if rows > 0 {
			return rows, gap{damaged, end}
		}
		damaged = min(fault.LineOf(err), damaged-1)
	}
	return 0, gap{}
}

// count reads an input as far as [reader.upTo]. If there is a gap, it also returns the length of the text. After an error, both are 0.
func (s *streamState) count(input Input, upTo int64, skipped gap) (rows int, length int64, err error) {
	options := *s.options
	options.Decimal = cmp.Or(options.Decimal, '.') // only a later number may have settled it
	r := reader{from: input.Origin, options: &options, chunked: true, upTo: upTo, skipping: gapReader{gap: skipped}, take: func(chunk *rowset.Rows) error {
		rows += chunk.N
		return nil
	}}
	if err := r.read(&watchedReader{input.Reader, s}, input.Size); err != nil {
		return 0, 0, err
	}
	return rows, r.skipping.at, nil
}
