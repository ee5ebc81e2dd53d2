package schema

import (
	"slices"
	"strings"

	"github.com/parqflow/parqflow/schema/internal/delimited"
	"github.com/parqflow/parqflow/schema/internal/table"
)

// csvDialect is how one file is written.
type csvDialect struct {
	*heading
	delimiter, decimal byte
}

// csvFindings is what reading found besides the rows. A tally's row is a line number.
type csvFindings struct {
	marks                                            markEvidence
	errorCells, short, markers, headlines, summaries tally
}

func (f *csvFindings) add(other *csvFindings) {
	f.marks.add(&other.marks)
	f.errorCells.add(other.errorCells)
	f.short.add(other.short)
	f.markers.add(other.markers)
	f.headlines.add(other.headlines)
	f.summaries.add(other.summaries)
}

// csvParser reads blocks of whole records. Each goroutine has its own.
type csvParser struct {
	csvDialect
	delimited.Scanner
	csvFindings
	builder *Builder
	cells   []*Cell
	// asText marks the columns that are declared as text, where nothing is guessed.
	asText    []bool
	firstLine int
	words     [256]word
}

func newCSVParser(dialect csvDialect, o *Options) *csvParser {
	p := &csvParser{csvDialect: dialect, builder: NewBuilder(o), asText: make([]bool, len(dialect.names))}
	p.cells = dialect.cells(p.builder)
	for i, name := range dialect.names {
		p.asText[i] = o.declared(name) == String || o.declared(name) == Binary
	}
	return p
}

// parse reads a block that starts at the given line and has that many line ends.
func (p *csvParser) parse(block string, line, lines int) (*Rows, error) {
	p.builder.reserved = min(lines, len(block)/len(p.cells)) + 1
	p.Scanner, p.csvFindings, p.firstLine = delimited.Scanner{Text: block, Delimiter: p.delimiter}, csvFindings{}, line
	if at := strings.IndexByte(block, 0); at >= 0 {
		return nil, Errorf(ErrMalformed, "CSV line %d holds a NUL byte: the file is binary, or was damaged, as by a power cut", p.line(at))
	}
	for !p.Done() {
		if p.skipsRecord() {
			continue
		}
		if err := p.record(); err != nil {
			return nil, err
		}
	}
	if p.Err != nil {
		return nil, Errorf(ErrMalformed, "CSV line %d: %w", p.line(p.At), p.Err)
	}
	return p.builder.Rows()
}

func (p *csvParser) line(at int) int { return p.firstLine + delimited.Lines(p.Text[:at]) }

func (p *csvParser) count(t *tally, at int, text string) {
	if t.n == 0 {
		t.row, t.text = p.line(at), strings.Clone(text)
	}
	t.n++
}

// skipsRecord passes a record that is no data: an empty one, the header again, totals, or one of WinCC's markers.
func (p *csvParser) skipsRecord() bool {
	start := p.At
	if c := p.Text[start]; c-'0' <= 9 {
		return false
	}
	first, _ := p.Field()
	p.At = start
	if table.IsSummary(first) {
		if p.count(&p.summaries, start, first); p.timeFirst {
			p.Record()
		}
		return p.timeFirst
	}
	marker := strings.HasPrefix(first, "$RT_") && strings.HasSuffix(first, "$")
	if first != "" && !marker && (p.given == nil || first != p.given[0].Text) {
		return false
	}
	blank, header := true, p.given != nil
	for i, last := 0, false; !last && (blank || header || marker); i++ {
		var field string
		field, last = p.Field()
		field = strings.TrimSpace(field)
		blank = blank && field == ""
		header = header && (i < len(p.given) && field == p.given[i].Text || i >= len(p.given) && field == "") && (!last || i+1 >= len(p.given))
	}
	switch {
	case p.Err != nil, blank:
	case marker:
		p.count(&p.markers, start, first)
	case header && len(p.given) > 1:
		p.count(&p.headlines, start, first)
	default:
		p.At = start
		return false
	}
	return true
}

func (p *csvParser) record() error {
	start := p.At
	for i := 0; i < len(p.cells); i++ {
		if p.cells[i].numeric {
			if i = p.numbers(i); i == len(p.cells) {
				break
			}
		}
		c := p.cells[i]
		last, done := false, false
		if end := p.plainValue(c, i); end > 0 {
			if p.Text[end] == p.delimiter {
				p.At = end + 1
				continue
			}
			last, done = p.EndField(end)
		}
		if !done {
			var field string
			field, last = p.Field()
			p.put(c, field, p.asText[i])
		}
		if last {
			return p.endRecord(start, i+1)
		}
	}
	for extra, last := len(p.cells)+1, false; !last; extra++ {
		var field string
		if field, last = p.Field(); field != "" {
			return Errorf(ErrMalformed, "CSV line %d has too many fields: field %d is %s, but there are %s. Put quotes around values that hold %q, or set delimiter or headerRow",
				p.line(start), extra, quote(field), plural(len(p.cells), "column"), p.delimiter)
		}
	}
	return p.builder.EndRow()
}

func (p *csvParser) endRecord(start, fields int) error {
	if fields < len(p.cells) && slices.ContainsFunc(p.cells[fields:], func(c *Cell) bool { return !c.optional }) {
		p.count(&p.short, start, p.names[fields])
	}
	// The first row puts the columns in order.
	for i := fields; p.builder.rows == 0 && i < len(p.cells); i++ {
		p.cells[i].Null()
	}
	return p.builder.EndRow()
}
