package tabular

import (
	"strings"

	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/schema/internal/table"
)

// batchLines is the most lines that are read a column at a time. Their text stays in a core's first cache.
// Tests change it; with 0, every record is read by itself.
var batchLines = 256

// batchCells bounds the fields that may have to wait.
const batchCells = 128 << 10

// batch is a run of lines that are read a column at a time. That is several times faster than a record at a time:
// one loop meets one kind of value, and no field has to wait for the end of the one before it.
//
// It takes only lines that are each one record with a field for every column. The columns' loops set the cells whose
// reading leaves no finding. The other cells wait until all lines have proved regular, and are then read in their order.
type batch struct {
	// first is the row of the first line.
	first int
	// at has the place of each line's next field, ends that of its line end, and next that of the line after it.
	at, ends, next []int
	// waiting has, for each column, the fields that its loop has left.
	waiting [][]waitingField
	// misses counts, for each column, the latest words that were new.
	misses []int
	// limit is how many lines to try, and pause how many records to leave alone first. Both follow how regular the lines are.
	limit, pause int
}

type waitingField struct {
	// line counts from the batch's first, and end is the place after the field's delimiter.
	line, end int
	text      string
}

// readBatch reads some lines a column at a time, and reports whether it has read any.
func (p *csvParser) readBatch() bool {
	b := &p.batch
	if b.pause > 0 {
		b.pause--
		return false
	}
	b.first = p.builder.Row
	tried := p.findLines()
	if tried == 0 {
		return false
	}
	filled := p.builder.Filled
	for column := 0; column < len(p.cells) && len(b.at) > 0; column++ {
		p.readColumn(column)
	}
	lines := len(b.at)
	for line, at := range b.at {
		if at != b.ends[line]+1 {
			lines = line
			break
		}
	}
	b.limit = 2 * lines
	if lines < tried {
		for _, c := range p.cells {
			c.Unset(b.first+lines, b.first+tried)
		}
	}
	if lines == 0 {
		b.pause = 16
		p.builder.Row, p.builder.Filled = b.first, filled
		return false
	}
	p.finishBatch(lines)
	p.At, p.builder.Row, p.builder.Filled = b.next[lines-1], b.first+lines, filled+int64(lines*len(p.cells))
	return true
}

// findLines starts a batch with the next lines of data, and counts them.
func (p *csvParser) findLines() int {
	b, text := &p.batch, p.Text[:max(0, len(p.Text)-cell.FieldSlack)]
	most := min(max(b.limit, 4), batchLines, batchCells/len(p.cells))
	for _, c := range p.cells {
		most = min(most, len(c.Tags)-b.first)
	}
	b.at, b.ends, b.next = b.at[:0], b.ends[:0], b.next[:0]
	for at := p.At; len(b.at) < most && at < len(text) && (text[at]-'0' <= 9 || p.OpensData(text[at:]) || p.isData(at)); {
		length := strings.IndexByte(text[at:], p.newline)
		if length <= 0 {
			b.pause = batchLines // the search may have been long
			break
		}
		end := at + length
		b.at, b.next = append(b.at, at), append(b.next, end+1)
		at = end + 1
		if text[end-1] == '\r' && p.newline == '\n' {
			end--
		}
		b.ends = append(b.ends, end)
	}
	return len(b.at)
}

// isData reports whether skipRecord would leave no trace of the record at a position.
func (p *csvParser) isData(at int) bool {
	verdict, first := p.judge(at)
	return verdict == table.Data && first != "" && !strings.HasPrefix(p.Text[at:], byteOrderMark)
}

// readColumn reads the next field of each line. It cuts the batch short before a line that proves irregular.
func (p *csvParser) readColumn(column int) {
	b, c := &p.batch, p.cells[column]
	b.waiting[column] = b.waiting[column][:0]
	stop, isLast := p.delimiter, column == len(p.cells)-1
	if isLast {
		stop = p.Text[b.ends[0]]
	}
	if p.delimiter == ' ' || p.Text[b.at[0]] == ' ' {
		for line, at := range b.at {
			b.at[line] = p.SkipPadding(at)
		}
	}
	var numbers *cell.FieldScanner
	if c.Numeric {
		numbers = cell.FieldScannerFor(p.decimal, stop)
	}
	for line := 0; line < len(b.at); {
		from := line
		if row := b.first + line; numbers != nil {
			line += numbers.Scan(p.Text, b.at[line:], c.Tags[row:], c.Bits[row:])
		}
		if c.TimeLength > 0 && p.delimiter != ' ' {
			line = p.readTimes(c, line, stop)
		}
		line = p.readWords(column, line, stop)
		switch {
		case line > from:
		case p.leaveField(column, line, isLast):
			line++
		default:
			b.at = b.at[:line]
		}
	}
}

// leaveField passes a field that has to wait, and reports whether it ends as those of a regular line do.
func (p *csvParser) leaveField(column, line int, isLast bool) bool {
	b, s := &p.batch, p.Scanner
	s.At = b.at[line]
	text, last := s.Field()
	if s.Err != nil || last != isLast || isLast && s.At != b.next[line] || !isLast && s.At > b.ends[line] {
		return false
	}
	b.waiting[column] = append(b.waiting[column], waitingField{line, s.At, text})
	b.at[line] = min(s.At, b.ends[line]+1)
	return true
}

// finishBatch counts the numbers of the first lines, and reads their waiting fields.
func (p *csvParser) finishBatch(lines int) {
	// A finding quotes its first example, so these columns are gone through in the order of the text.
	type slowColumn struct {
		column    int
		waiting   []waitingField
		uncounted bool
	}
	b := &p.batch
	var slow []slowColumn
	for column, c := range p.cells {
		uncounted := c.Numeric && !p.found.marks.countMore(c.Tags[b.first:][:lines], c.Bits[b.first:][:lines], p.decimal)
		if uncounted || len(b.waiting[column]) > 0 {
			slow = append(slow, slowColumn{column, b.waiting[column], uncounted})
		}
	}
	for line := 0; line < lines && slow != nil; line++ {
		row := b.first + line
		for i := range slow {
			switch s, c := &slow[i], p.cells[slow[i].column]; {
			case len(s.waiting) > 0 && s.waiting[0].line == line:
				p.builder.Row, p.At = row, s.waiting[0].end
				p.put(c, s.waiting[0].text, p.declared[s.column])
				s.waiting = s.waiting[1:]
			case s.uncounted && c.Tags[row].IsDecimal():
				number := cell.Column{Tags: c.Tags[row:], Bits: c.Bits[row:]}
				p.found.marks.count(number.Spelling(0), c.Tags[row], c.Bits[row])
			}
		}
	}
}
