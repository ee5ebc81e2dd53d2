// Package delimited splits CSV text into fields, a block at a time, so that blocks can be read in parallel.
package delimited

import (
	"errors"
	"strings"

	"github.com/parqflow/parqflow/internal/swar"
)

// The ways in which quoting can be wrong.
var (
	ErrUnclosedQuote  = errors.New("a quote opens here and is never closed")
	ErrTextAfterQuote = errors.New("text follows a closing quote; a quote may be unclosed, or the delimiter may be another")
)

// Scanner reads fields from whole records. Lines may end in LF, CRLF or CR.
// A quote is special only at the start of a field, so 5" needs no escape.
type Scanner struct {
	Text string
	// At is the position of the next field. After an error it is that of the bad field.
	At        int
	Delimiter byte
	// KeepsPadding leaves an unquoted field its spaces.
	KeepsPadding bool
	Err          error
}

// Done reports whether the text is used up or an error has stopped the scan.
func (s *Scanner) Done() bool { return s.At >= len(s.Text) || s.Err != nil }

// Field reads a field, and reports whether it ends its record. An unquoted field loses its padding, unless that is kept.
func (s *Scanner) Field() (field string, last bool) {
	text, start := s.Text, s.SkipPadding(s.At)
	if start < len(text) && text[start] == '"' {
		return s.quoted(start)
	}
	end := FieldEnd(text, start, s.Delimiter)
	if s.KeepsPadding && s.Delimiter != ' ' {
		field = text[s.At:end]
		last, _ = s.EndField(end)
		return field, last
	}
	last, _ = s.EndField(end)
	for end > start && isPadding(text[end-1]) {
		end--
	}
	return text[start:end], last
}

// FieldEnd returns the position of the first closer or line end from a position on, or else the text's length.
func FieldEnd(text string, at int, closer byte) int {
	for ; at < len(text); at++ {
		for ; at+8 < len(text); at += 8 {
			word := swar.Load(text, at)
			if marks := swar.Equal(word, closer) | swar.Below(word, '\r'+1); marks != 0 {
				at += swar.First(marks)
				break
			}
		}
		if c := text[at]; c == closer || c == '\n' || c == '\r' {
			break
		}
	}
	return at
}

func isPadding(c byte) bool { return c == ' ' || c == '\t' }

// SkipPadding returns the first position from i on that is no padding. It also passes a run of spaces that are the delimiter, which aligned columns have.
func (s *Scanner) SkipPadding(i int) int {
	for i < len(s.Text) && (s.Text[i] == ' ' || s.Text[i] == '\t' && s.Delimiter != '\t') {
		i++
	}
	return i
}

// EndField moves past a field that ends at i, if a delimiter or the end of a record is there.
func (s *Scanner) EndField(i int) (last, ok bool) {
	switch {
	case i >= len(s.Text):
		s.At = i
		return true, true
	case s.Text[i] == s.Delimiter:
		s.At = i + 1
		return false, true
	case s.Text[i] == '\r' && i+1 < len(s.Text) && s.Text[i+1] == '\n':
		s.At = i + 2
		return true, true
	case s.Text[i] == '\n' || s.Text[i] == '\r':
		s.At = i + 1
		return true, true
	}
	return false, false
}

func (s *Scanner) quoted(open int) (field string, last bool) {
	end, escaped := closingQuote(s.Text, open)
	if end < 0 {
		s.Err = ErrUnclosedQuote
		return "", true
	}
	last, ok := s.EndField(end + 1)
	if !ok {
		last, ok = s.EndField(s.SkipPadding(end + 1))
		if !ok {
			s.Err = ErrTextAfterQuote
			return "", true
		}
	}
	field = s.Text[open+1 : end]
	if escaped {
		field = strings.ReplaceAll(field, `""`, `"`)
	}
	return field, last
}

// closingQuote returns the position of the quote that closes the one at open, or -1.
func closingQuote(text string, open int) (end int, escaped bool) {
	for end = open + 1; ; end, escaped = end+2, true {
		end = nextQuote(text, end)
		if end < 0 {
			return -1, false
		}
		if end+1 == len(text) || text[end+1] != '"' {
			return end, escaped
		}
	}
}

// nextQuote returns the position of the first quote from a position on, or -1. It is mostly too near for a call to pay.
func nextQuote(text string, from int) int {
	if from+8 <= len(text) {
		if quotes := swar.Equal(swar.Load(text, from), '"'); quotes != 0 {
			return from + swar.First(quotes)
		}
	}
	if next := strings.IndexByte(text[from:], '"'); next >= 0 {
		return from + next
	}
	return -1
}

// Record reads the fields up to the end of a record.
func (s *Scanner) Record() []string { return s.AppendRecord(nil) }

// AppendRecord is Record with the memory of fields.
func (s *Scanner) AppendRecord(fields []string) []string {
	for last := false; !last; {
		var field string
		field, last = s.Field()
		fields = append(fields, field)
	}
	return fields
}

// CutLines returns the length of the whole lines at the start of text, which more text follows.
func CutLines(text string) int {
	return strings.LastIndexAny(strings.TrimSuffix(text, "\r"), "\r\n") + 1
}

// Cut is CutLines for records, whose quoted fields may hold line ends.
func Cut(text string, delimiter byte) int {
	// A CR at the very end may be half of a CRLF.
	text = strings.TrimSuffix(text, "\r")
	// recordStart is the start of a record before the latest quoted field, which ends before outside.
	recordStart, outside := 0, 0
	for at := 0; ; {
		at = nextQuote(text, at)
		if at < 0 {
			return lastLine(text, outside, len(text), recordStart)
		}
		if !opensField(text[:at], delimiter) {
			at++
			continue
		}
		recordStart = lastLine(text, outside, at, recordStart)
		end, _ := closingQuote(text, at)
		if end < 0 {
			return recordStart
		}
		at, outside = end+1, end+1
	}
}

// lastLine returns the start of the last line that begins after from and not after to, or else otherwise.
func lastLine(text string, from, to, otherwise int) int {
	for ; to > from; to-- {
		if c := text[to-1]; c == '\n' || c == '\r' {
			return to
		}
	}
	return otherwise
}

// opensField reports whether a field starts after before, padding aside.
func opensField(before string, delimiter byte) bool {
	for i := len(before) - 1; i >= 0; i-- {
		if c := before[i]; c == delimiter || !isPadding(c) {
			return c == delimiter || c == '\n' || c == '\r'
		}
	}
	return true
}

// Lines counts the line ends in text.
func Lines(text string) int {
	lines, returns := strings.Count(text, "\n"), strings.Count(text, "\r")
	if returns > 0 {
		lines += returns - strings.Count(text, "\r\n")
	}
	return lines
}
