package tabular

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/clock"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/schema/internal/rowset"
	"github.com/parqflow/parqflow/schema/internal/workbook"
)

// date reads a cell that is formatted as one. A time of day with days in it is a date too.
func (s *sheetReader) date(c workbook.Cell) (clock.Reading, bool) {
	if c.Kind != workbook.Date && c.Kind != workbook.Day && c.Kind != workbook.TimeOfDay {
		return clock.Reading{}, false
	}
	days, isNumber := sheetFloat(c.Text)
	reading, ok := clock.Serial(days, s.from1904)
	const fewestDays = 366
	return reading, ok && isNumber && (c.Kind != workbook.TimeOfDay || days > fewestDays)
}

func (s *sheetReader) putCell(to *rowset.Cell, c workbook.Cell, row int) {
	one := fault.Tally{N: 1, Row: row, Text: to.Name}
	switch text := strings.TrimSpace(c.Text); c.Kind {
	case workbook.Text, workbook.ISODate:
		s.putText(to, text, c.Text)
	case workbook.Boolean:
		to.Bool(text == "1" || text == "true")
	case workbook.Error:
		s.errorCells.Add(fault.Tally{N: 1, Row: row, Text: text})
		to.Null()
	case workbook.Uncalculated:
		s.uncalculated.Add(one)
		to.Null()
	default:
		s.putNumber(to, c, one)
	}
}

func (s *sheetReader) putNumber(to *rowset.Cell, c workbook.Cell, where fault.Tally) {
	value, isNumber := sheetFloat(c.Text)
	reading, isDate := s.date(c)
	switch {
	case !isNumber:
		to.Text(c.Text)
	case isDate && c.Kind == workbook.Day && value == math.Trunc(value):
		to.PutText(cell.TagDay, 0, strings.TrimSuffix(reading.String(), "T00:00:00"))
	case isDate:
		to.PutTime(reading, "")
	case c.Kind == workbook.TimeOfDay && value >= 0:
		to.Text(timeOfDay(c))
	case c.Kind == workbook.Duration:
		s.duration.Add(where)
		to.Float(value)
	case value != math.Trunc(value) || math.Abs(value) >= 1<<63:
		to.Float(value)
	case math.Abs(value) < 1<<53:
		to.Int(int64(value))
	default: // The file's digits may be more than a double holds.
		if exact, ok := new(big.Rat).SetString(c.Text); ok && exact.IsInt() && exact.Num().IsInt64() {
			to.Int(exact.Num().Int64())
		} else {
			to.Float(value)
		}
	}
}

func sheetFloat(text string) (float64, bool) {
	const longest = 400
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil && len(text) <= longest
}

// putText reads a text cell as CSV would, but that a whole number is one only among decimal fractions.
func (s *sheetReader) putText(to *rowset.Cell, text, padded string) {
	if text == "" {
		to.Null()
		return
	}
	if takesText(s.Options.Declared(to.Name)) || isFootnote(text) {
		to.PutKept(cell.TagText, 0, padded)
		return
	}
	switch t, bits, _, isNumber := s.marks.number(text, s.decimal); {
	case isNumber && t == cell.TagInt:
		to.PutKept(cell.TagWholeText, bits, padded)
	case isNumber && strings.ContainsAny(text, ".,．"):
		to.PutKept(t, bits, padded)
	case !to.PutWritten(text):
		t, bits := textOrOtherMark(text, s.decimal, s.Options)
		to.PutKept(t, bits, padded)
	}
}

func timeOfDay(c workbook.Cell) string {
	days, _ := sheetFloat(c.Text)
	elapsed := time.Duration(math.Round(days*columnar.SecondsPerDay*1000)) * time.Millisecond
	return fmt.Sprintf("%02d:%s", int(elapsed.Hours()), time.Time{}.Add(elapsed).Format("04:05.999"))
}
