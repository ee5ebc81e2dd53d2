package tabular

import (
	"fmt"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/internal/delimited"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/internal/textblock"
	"github.com/parqflow/parqflow/schema/internal/rowset"
	"github.com/parqflow/parqflow/schema/internal/table"
)

// csvParser reads blocks of whole records. Each goroutine has its own, and only reads what it shares with the others.
type csvParser struct {
	*reading
	delimited.Scanner
	// These two are copies, which the quickest loops reach sooner.
	delimiter, decimal byte
	builder            *rowset.Builder
	cells              []*rowset.Cell
	// declared holds the type that the options give each column, or 0.
	declared []columnar.Type
	// newline ends the lines that may be read in batches. It is 0 where none may.
	newline byte
	batch   batch
	words   words
	// The rest is what came of the latest block.
	block   textblock.Block
	found   findings
	footer  table.Footer
	parsed  *rowset.Rows
	sums    []total
	failure error
}

func newCSVParser(t *reading) *csvParser {
	p := &csvParser{reading: t, delimiter: t.delimiter, decimal: t.decimal, builder: rowset.NewBuilder(t.Options)}
	p.cells = t.cells(p.builder)
	p.batch.waiting, p.batch.misses = make([][]waitingField, len(p.cells)), make([]int, len(p.cells))
	for _, name := range t.names {
		p.declared = append(p.declared, t.Options.Declared(name))
	}
	return p
}

// Parse implements [textblock.Parser].
func (p *csvParser) Parse(block textblock.Block) {
	p.builder.Reserved = min(block.Lines, len(block.Text)/len(p.cells)) + 1
	p.Scanner, p.found, p.block = delimited.Scanner{Text: block.Text, Delimiter: p.delimiter}, findings{}, block
	p.parsed, p.failure = p.records()
	if p.failure == nil {
		p.sums = sumsOf(p.parsed, p.footer.Totals)
	}
}

func (p *csvParser) records() (*rowset.Rows, error) {
	if at := strings.IndexByte(p.Text, 0); at >= 0 {
		return nil, badLine(p.block.LineAt(at), " holds a NUL byte: the file is binary, or was damaged, as by a power cut")
	}
	if p.block.Last {
		p.cutFooter()
	}
	p.chooseNewline()
	p.batch.pause = 0
	for !p.Done() {
		if p.newline != 0 && p.readBatch() {
			continue
		}
		if p.Text[p.At]-'0' > 9 {
			if skipped, err := p.skipRecord(); err != nil {
				return nil, err
			} else if skipped {
				continue
			}
		}
		var err error
		if p.aligned != nil {
			err = p.alignedRecord()
		} else {
			err = p.record()
		}
		if err != nil {
			return nil, err
		}
	}
	if p.Err != nil {
		return nil, badLine(p.block.LineAt(p.At), ": %w", p.Err)
	}
	return p.builder.Rows()
}

// badLine is the error for a malformed line. Its text goes on after the line's number.
func badLine(line int, format string, args ...any) error {
	return fault.OnLine(line, fault.Errorf(fault.ErrMalformed, "CSV line %d%w", line, fmt.Errorf(format, args...)))
}

func (p *csvParser) chooseNewline() {
	switch {
	case p.aligned != nil || strings.IndexByte(",;\t| ", p.delimiter) < 0: // another delimiter may lie inside a number or a time
		p.newline = 0
	case strings.Contains(p.Text, "\n"):
		p.newline = '\n'
	default:
		p.newline = '\r'
	}
}

const byteOrderMark = "\uFEFF"

// skipRecord passes a record that is no data.
func (p *csvParser) skipRecord() (skipped bool, err error) {
	// Files that were joined end to end each keep their byte order mark.
	if strings.HasPrefix(p.Text[p.At:], byteOrderMark) {
		p.At += len(byteOrderMark)
	}
	switch verdict, first := p.judge(p.At); {
	case verdict == table.Data:
		return false, nil
	case verdict == table.OtherHeader:
		return false, p.secondHeader(p.block.LineAt(p.At))
	case first != "":
		p.count(&p.found.skipped[verdict], p.At, first)
		if verdict == table.PossibleTotal {
			return false, nil
		}
	}
	p.Record()
	return true, nil
}

// judge says what the record at a position is, and returns its first field that is not empty. One that has none is a note.
func (p *csvParser) judge(start int) (verdict table.Verdict, first string) {
	ahead := delimited.Scanner{Text: p.Text, At: start, Delimiter: p.delimiter}
	first, column, last := nextFilled(&ahead, false)
	if ahead.Err != nil {
		return table.Data, ""
	}
	if first == "" {
		return table.Note, ""
	}
	alone := last || ahead.Done() || ahead.Text[ahead.At] <= '"' || ahead.Text[ahead.At] == p.delimiter
	if alone {
		second, _, _ := nextFilled(&ahead, last)
		alone = second == ""
	}
	return p.Judge(first, column, alone, func() table.Row { return p.rowAt(start, 0, false) }), first
}

// nextFilled reads up to a record's next field that is not empty, unless the record has ended, and counts those that it passes.
func nextFilled(s *delimited.Scanner, ended bool) (field string, passed int, last bool) {
	for last = ended; !last; passed++ {
		field, last = s.Field()
		field = strings.TrimSpace(field)
		if field != "" {
			break
		}
	}
	return field, passed, last
}

func (p *csvParser) count(t *fault.Tally, at int, text string) {
	if t.N == 0 {
		t.Row, t.Text = p.block.LineAt(at), strings.Clone(text)
	}
	t.N++
}

// alignedRecord reads a line whose blank cells only their position shows, and any other as a record.
func (p *csvParser) alignedRecord() error {
	line := delimited.Line(p.Text[p.At:])
	fields := p.aligned.Fields(line)
	if fields == nil {
		return p.record()
	}
	p.EndField(p.At + len(line))
	for i, field := range fields {
		p.put(p.cells[i], field, p.declared[i])
	}
	return p.builder.EndRow()
}

func (p *csvParser) record() error {
	start := p.At
	for i, c := range p.cells {
		field, last := p.Field()
		p.put(c, field, p.declared[i])
		if last {
			return p.endRecord(start, i+1)
		}
	}
	for extra, last := len(p.cells)+1, false; !last; extra++ {
		var field string
		field, last = p.Field()
		if field != "" {
			return badLine(p.block.LineAt(start), " has too many fields: field %d is %s, but there are %s. Put quotes around values that hold %q, or set delimiter or headerRow",
				extra, fault.Quote(field), fault.Plural(len(p.cells), "column"), p.delimiter)
		}
	}
	return p.builder.EndRow()
}

func (p *csvParser) endRecord(start, fields int) error {
	if fields < len(p.cells) && slices.ContainsFunc(p.cells[fields:], func(c *rowset.Cell) bool { return !c.Optional }) {
		p.count(&p.found.short, start, p.names[fields])
	}
	// The first row puts the columns in order.
	for i := fields; p.builder.Row == 0 && i < len(p.cells); i++ {
		p.cells[i].Null()
	}
	return p.builder.EndRow()
}
