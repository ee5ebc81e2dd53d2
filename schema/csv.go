package schema

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"

	"github.com/parqflow/parqflow/schema/internal/clock"
	"github.com/parqflow/parqflow/schema/internal/delimited"
	"github.com/parqflow/parqflow/schema/internal/table"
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

// csvDialect reads all that comes before the data, and returns the line that text is then at. An empty file has no heading.
func (r *reading) csvDialect(text *blocks) (dialect csvDialect, line int, err error) {
	head, err := text.peek()
	if err != nil {
		return dialect, 0, err
	}
	s := delimited.Scanner{Text: head}
	stated, line := separatorLine(&s)
	s.Delimiter = cmp.Or(r.options.Delimiter, stated)
	if s.Delimiter == 0 {
		s.Delimiter = delimited.Guess(head[:min(len(head), 1<<20)])
	}
	if !text.ended {
		s.Text = head[:max(delimited.Cut(head, s.Delimiter), s.At)]
	}
	start := s
	sample, err := sampleRows(&s, line, r.options)
	if len(sample) == 0 {
		if err == nil && !text.ended {
			err = Errorf(ErrMalformed, "CSV: no whole line is in the first %d bytes; a quote may be unclosed", len(head))
		}
		return dialect, 0, err
	}
	if len(sample) == 1 && err == nil && r.options.HeaderRow == 0 && r.hinted() != formatCSV {
		return dialect, 0, Errorf(ErrMalformed, "the input is not JSON, nor CSV with rows under a header: %s", quote(strings.TrimSpace(head)))
	}
	h, headingErr := findHeading(sample, "line", r.options)
	if headingErr != nil {
		return dialect, 0, cmp.Or(err, headingErr)
	}
	if len(h.names) == 1 && len(strings.Fields(h.names[0])) > 1 && r.options.Delimiter == 0 {
		h.note("the file is read as one column, %s; if it has more, set delimiter", quote(h.names[0]))
	}
	var evidence markEvidence
	for _, row := range sample {
		for i := 0; row.Number >= h.dataRow && i < len(row.Cells); i++ {
			if row.Cells[i].Value && mayBeNumber(row.Cells[i].Text) {
				evidence.localNumber(row.Cells[i].Text, '.')
			}
		}
	}
	guess, _, _ := evidence.decide(s.Delimiter)
	for s = start; line < h.dataRow && !s.Done(); {
		from := s.At
		s.Record()
		line += delimited.Lines(s.Text[from:s.At])
	}
	text.skip(s.At)
	return csvDialect{h, s.Delimiter, cmp.Or(r.options.Decimal, r.decimal, guess)}, line, nil
}

// separatorLine passes Excel's sep=; and returns the delimiter that it states, with the number of the next line.
func separatorLine(s *delimited.Scanner) (delimiter byte, line int) {
	const prefix = len("sep=")
	first := s.Text
	if end := strings.IndexAny(first, "\r\n"); end >= 0 {
		first = first[:end]
	}
	hint := strings.TrimPrefix(first, `"`)
	if len(hint) <= prefix || !strings.EqualFold(hint[:prefix], "sep=") || strings.Trim(hint[prefix:], hint[prefix:prefix+1]+`" `) != "" {
		return 0, 1
	}
	s.EndField(len(first))
	return hint[prefix], 2
}

// sampleRows reads the first rows that are not empty, up to any error.
func sampleRows(s *delimited.Scanner, line int, o *Options) (rows []table.Row, err error) {
	limit := o.Limits.orDefaults().Columns
	for !s.Done() && (len(rows) < table.SampleRows || line <= o.HeaderRow) {
		start, row := s.At, table.Row{Number: line}
		for last := false; !last; {
			var field string
			field, last = s.Field()
			if field = strings.TrimSpace(field); len(row.Cells) < limit {
				row.Cells = append(row.Cells, table.Cell{Text: strings.Clone(field), Value: spellsValue(field)})
			} else if field != "" {
				return nil, tooManyColumns(limit)
			}
		}
		if line += delimited.Lines(s.Text[start:s.At]); s.Err != nil {
			return rows, Errorf(ErrMalformed, "CSV line %d: %w", line, s.Err)
		}
		if !row.IsEmpty() && (o.HeaderRow == 0 || row.Number >= o.HeaderRow) {
			rows = append(rows, row)
		}
	}
	if len(rows) == 0 && o.HeaderRow > 0 && len(s.Text) > 0 {
		return nil, Errorf(ErrUnusable, "line %d, which headerRow names, is empty or does not exist", o.HeaderRow)
	}
	return rows, nil
}

// spellsValue reports whether text is a number, a date or a boolean, and so unlikely to be a column's name.
func spellsValue(text string) bool {
	if _, isBool := parseBool(text); isBool || isNaNWord(text) || mayBeNumber(strings.TrimSuffix(text, "%")) && text[0]|0x20 != 'e' {
		return true
	}
	_, isDate := clock.ParseWritten(text)
	return isDate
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
