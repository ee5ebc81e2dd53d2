package schema

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"

	"github.com/parqflow/parqflow/schema/internal/delimited"
)

// GuessDelimiter returns the character that most likely separates the fields of CSV text, given its start.
func GuessDelimiter(head []byte) byte { return delimited.Guess(view(head)) }

// readCSV guesses the decimal mark from the first rows. Where the whole file says otherwise, it ends with errReadAgain.
func (r *reading) readCSV(text *blocks) error {
	dialect, line, err := r.csvDialect(text)
	if dialect.heading == nil || err != nil {
		return err
	}
	settled := cmp.Or(r.options.Decimal, r.decimal) != 0
	var found csvFindings
	doubted := false
	r.note(dialect.notes...)
	err = parseBlocks(text, dialect, line, r.options, func(rows *Rows, more *csvFindings) error {
		found.add(more)
		if mark, _, err := found.marks.decide(dialect.delimiter); !settled && (mark != dialect.decimal || err != nil) && found.marks != (markEvidence{}) {
			doubted = true
		}
		if doubted {
			return nil
		}
		return r.emit(rows)
	})
	if err != nil {
		return err
	}
	if r.options.Decimal == 0 {
		mark, note, err := found.marks.decide(dialect.delimiter)
		if r.decimal = mark; err != nil || doubted {
			return cmp.Or(err, errReadAgain)
		}
		r.note(note)
	}
	r.note(found.notes(dialect.heading)...)
	return nil
}

func (f *csvFindings) notes(h *heading) (notes []string) {
	add := func(t tally, noun, format string) {
		if t.n > 0 {
			notes = append(notes, fmt.Sprintf(format, plural(t.n, noun), quote(t.text), t.row))
		}
	}
	add(f.errorCells, "error cell", "%s stored as null; the first is %s on line %d")
	add(f.summaries, "line", "%s of totals "+h.summaryFate()+"; the first starts with %s on line %d")
	add(f.markers, "marker line", "%s skipped; the first is %s on line %d")
	add(f.headlines, "line", "%s skipped for repeating the header; the first starts with %s on line %d")
	add(f.short, "line", "%s with too few fields, filled with nulls; the first ends before column %s on line %d")
	return notes
}

type parsedBlock struct {
	rows  *Rows
	found csvFindings
	err   error
}

// parseBlocks parses the rest of text on several cores, and passes the results to take in order.
func parseBlocks(text *blocks, dialect csvDialect, line int, o *Options, take func(*Rows, *csvFindings) error) error {
	const mostWorkers = 4
	var running sync.WaitGroup
	defer running.Wait()
	var queue []chan parsedBlock
	workers := min(runtime.GOMAXPROCS(0), mostWorkers)
	parsers, buffers := make([]*csvParser, workers), make([][]byte, workers)
	for n := 0; ; n++ {
		for len(queue) == workers || text.done() && len(queue) > 0 {
			parsed := <-queue[0]
			if queue = queue[1:]; parsed.err != nil {
				return parsed.err
			}
			if err := take(parsed.rows, &parsed.found); err != nil {
				return err
			}
		}
		block, err := text.next(&buffers[n%workers], func(s string) int { return delimited.Cut(s, dialect.delimiter) })
		switch {
		case errors.Is(err, io.EOF) && len(queue) == 0:
			return nil
		case errors.Is(err, io.EOF):
			continue
		case errors.Is(err, errNoBoundary):
			return Errorf(ErrMalformed, "CSV line %d does not end within %d bytes; a quote may be unclosed", line, text.limit)
		case err != nil:
			return err
		}
		if parsers[n%workers] == nil {
			parsers[n%workers] = newCSVParser(dialect, o)
		}
		parser, first, lines, result := parsers[n%workers], line, delimited.Lines(block), make(chan parsedBlock, 1)
		running.Go(func() {
			rows, err := parser.parse(block, first, lines)
			result <- parsedBlock{rows, parser.csvFindings, err}
		})
		queue, line = append(queue, result), line+lines
	}
}
