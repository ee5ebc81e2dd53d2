package delimited

import (
	"iter"
	"slices"
	"strconv"
	"strings"
)

// Guess returns the delimiter that gives the most of the first records one same number of fields.
// A space is one only between numbers.
func Guess(head string) byte {
	const enough = 200
	best, bestScore, limit := byte(','), 0, 2000
	// The comma loses ties, since it is also a decimal mark.
	for _, delimiter := range []byte("\t;,| ") {
		score, lines := evenRecords(head, delimiter, limit, max(enough, bestScore+1))
		if score > bestScore {
			best, bestScore = delimiter, score
		}
		limit = min(limit, lines)
	}
	return best
}

// evenRecords counts the first records that have the commonest number of fields. It passes comments, and
// stops at a limit, or sooner where it has seen enough. Lines is the limit that rival delimiters should then keep to.
func evenRecords(head string, delimiter byte, limit, enough int) (most, lines int) {
	if strings.IndexByte(head[:min(len(head), 128<<10)], delimiter) < 0 {
		return 0, limit
	}
	widths := map[int]int{}
	for record := range Records(head, 1, delimiter) {
		if most == enough || lines == limit {
			return most, lines
		}
		lines++
		fields := record.Fields
		if delimiter == ' ' {
			fields = slices.DeleteFunc(fields, func(field string) bool { return field == "" })
		}
		if len(fields) < 2 || strings.HasPrefix(fields[0], "# ") || delimiter == ' ' && !mostlyNumbers(fields) || delimiter == ',' && splitAtDecimalMarks(fields) {
			continue
		}
		widths[len(fields)]++
		most = max(most, widths[len(fields)])
	}
	return most, limit
}

// splitAtDecimalMarks reports whether a record has another delimiter, and commas only between digits.
func splitAtDecimalMarks(fields []string) bool {
	isDigit := func(c byte) bool { return '0' <= c && c <= '9' }
	for i, after := range fields[1:] {
		if before := fields[i]; before == "" || after == "" || !isDigit(before[len(before)-1]) || !isDigit(after[0]) {
			return false
		}
	}
	return slices.ContainsFunc(fields, func(field string) bool { return strings.ContainsAny(field, ";\t") })
}

// mostlyNumbers asks for more than a date and a time, or the groups of one number, would give.
func mostlyNumbers(fields []string) bool {
	numbers, groups := 0, 0
	for _, field := range fields {
		if _, err := strconv.ParseFloat(field, 64); err == nil {
			numbers++
		}
		if len(field) <= 3 && strings.Trim(field, "0123456789") == "" {
			groups++
		}
	}
	return 3*numbers >= len(fields) && numbers > 1 && (groups < len(fields) || len(fields) > 3)
}

// StatedDelimiter passes a first line such as Excel's sep=; and returns the delimiter that it states, with the number of the next line.
func (s *Scanner) StatedDelimiter() (delimiter byte, line int) {
	const prefix = len("sep=")
	first := Line(s.Text)
	hint := strings.TrimPrefix(first, `"`)
	if len(hint) <= prefix || !strings.EqualFold(hint[:prefix], "sep=") || strings.Trim(hint[prefix:], hint[prefix:prefix+1]+`" `) != "" {
		return 0, 1
	}
	s.EndField(len(first))
	return hint[prefix], 2
}

// Record is one record that is not an empty line.
type Record struct {
	// At is its position in the text.
	Line, At int
	// Fields last until the next record. After an error, the one field is the whole line.
	Fields []string
	Err    error
}

// Records yields the records of text, which starts at a line. After bad quotes it goes on at the next line.
func Records(text string, line int, delimiter byte) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		var fields []string
		for s := (Scanner{Text: text, Delimiter: delimiter}); !s.Done(); {
			at := s.At
			fields = s.AppendRecord(fields[:0])
			err := s.Err
			if err != nil {
				end := at + len(Line(text[at:]))
				fields, s.Err = append(fields[:0], text[at:end]), nil
				s.EndField(end)
			}
			if text[at] != '\n' && text[at] != '\r' && !yield(Record{line, at, fields, err}) {
				return
			}
			line += Lines(text[at:s.At])
		}
	}
}
