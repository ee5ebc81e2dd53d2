package numeral

import (
	"fmt"
	"strings"
)

// Count counts numbers of one kind, and keeps the first.
type Count struct {
	N     int
	First string
}

// Add counts n more.
func (c *Count) Add(n int, first string) {
	if c.N == 0 {
		c.First = strings.Clone(first)
	}
	c.N += n
}

// Marks counts what a table's numbers say of its decimal mark.
type Marks struct {
	// Point and Comma count numbers that only one decimal mark explains.
	Point, Comma Count
	// EitherPoint counts numbers such as 1.250, and EitherComma such as 1,250.
	EitherPoint, EitherComma Count
}

// Add takes in the counts of a later part of the table.
func (m *Marks) Add(other *Marks) {
	m.Point.Add(other.Point.N, other.Point.First)
	m.Comma.Add(other.Comma.N, other.Comma.First)
	m.EitherPoint.Add(other.EitherPoint.N, other.EitherPoint.First)
	m.EitherComma.Add(other.EitherComma.N, other.EitherComma.First)
}

// Read is [Plain], and counts the number.
func (m *Marks) Read(text string, mark byte) string {
	asPoint, asComma := Plain(text, '.'), Plain(text, ',')
	switch {
	case asPoint == asComma:
	case asComma == "":
		m.Point.Add(1, text)
	case asPoint == "":
		m.Comma.Add(1, text)
	case strings.Contains(text, "."):
		m.EitherPoint.Add(1, text)
	default:
		m.EitherComma.Add(1, text)
	}
	if mark == ',' {
		return asComma
	}
	return asPoint
}

// Decide returns the decimal mark, with a note where there was room for doubt. With an error, the mark is only the likelier one.
func (m *Marks) Decide(delimiter byte) (mark byte, note string, err error) {
	mark, against, grouped := byte('.'), m.Comma, m.EitherComma
	if m.Comma.N > m.Point.N || m.Comma.N == m.Point.N && delimiter == ';' {
		mark, against, grouped = ',', m.Point, m.EitherPoint
	}
	const settle = "set decimal=point or decimal=comma"
	switch silent := m.Point.N+m.Comma.N == 0; {
	case grouped.N > 0 && (silent || against.N > 0):
		err = fmt.Errorf("%.80q could hold a decimal mark or a thousands mark, and the other numbers do not settle it; %s", grouped.First, settle)
	case against.N > 0:
		note = fmt.Sprintf("the decimal mark is taken to be %q, but %.80q has the other (%d such); such values are numbers only in a column of decimal fractions", mark, against.First, against.N)
	case mark == ',' && silent && m.EitherComma.N > 0:
		note = fmt.Sprintf("the comma in %.80q is read as a decimal mark; if it marks thousands, set decimal=point", m.EitherComma.First)
	case silent && m.EitherPoint.N > 0 && delimiter != ',':
		note = fmt.Sprintf("the point in %.80q is read as a decimal mark; if it marks thousands, set decimal=comma", m.EitherPoint.First)
	case mark == ',' && delimiter == ',':
		note = fmt.Sprintf("the comma in %.80q is read as a decimal mark; if it is not one, set decimal=point", m.Comma.First)
	}
	return mark, note, err
}
