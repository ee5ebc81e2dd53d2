package influx

import (
	"math"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// Kind is the type of a [Value].
type Kind uint8

// The kinds of value.
const (
	Null Kind = iota
	Bool
	Int
	Uint
	Float
	Text
	Time
)

// Value is one cell. The zero Value is null.
type Value struct {
	Kind Kind
	// Bits holds a boolean as 0 or 1, a uint64 or float by its bits, and a time in nanoseconds since 1970.
	Bits int64
	Text string
}

// Float returns the number in a value of kind Float.
func (v Value) Float() float64 { return math.Float64frombits(uint64(v.Bits)) }

func floatValue(f float64) Value { return Value{Kind: Float, Bits: int64(math.Float64bits(f))} }
func textValue(s string) Value   { return Value{Kind: Text, Text: s} }

// unicodeOf reads text that is not UTF-8 as Latin-1. InfluxDB 1 stores any bytes, and older devices send those.
func unicodeOf(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	decoded, _ := charmap.ISO8859_1.NewDecoder().String(text) // every byte is a character
	return decoded
}

func boolValue(b bool) Value {
	if b {
		return Value{Kind: Bool, Bits: 1}
	}
	return Value{Kind: Bool}
}

// tableCells is the size at which a reader ends a table and starts another, to bound its memory.
const tableCells = 1 << 15

// Table is a run of rows with the same columns.
type Table struct {
	// Statement counts the statements of an InfluxQL query, from 0.
	Statement int
	// Measurement is set where the reply names it outside the columns, as InfluxQL does.
	Measurement string
	Columns     []string
	// Cells holds the rows one after another.
	Cells []Value
	// Flux marks a table of a Flux reply, in which columns such as _field and _start have a meaning.
	Flux bool
	// Tags names the columns that are known to be tags, in sorted order.
	Tags []string
	// Shadowed names the tags and fields that are called result or table. Flux's own column is then _result or _table.
	Shadowed []string
}

// Len is the number of rows.
func (t *Table) Len() int { return len(t.Cells) / max(1, len(t.Columns)) }

func (t *Table) index(column string) int { return slices.Index(t.Columns, column) }

// own returns the index of Flux's own result or table column, or -1.
func (t *Table) own(name string) int {
	switch {
	case !t.Flux:
		return -1
	case slices.Contains(t.Shadowed, name):
		return t.index("_" + name)
	}
	return t.index(name)
}

// IsLong reports whether the rows are in Flux's long form, with one _field and _value each.
func (t *Table) IsLong() bool {
	return t.Flux && t.index(fieldColumn) >= 0 && t.index(valueColumn) >= 0
}

// InferTags takes each column of text for a tag unless it is a field, for a reply that does not say which are tags.
func (t *Table) InferTags(isField func(column string) bool) {
	tags := slices.Clone(t.Tags)
	for i, name := range t.Columns {
		at := i
		for at < len(t.Cells) && t.Cells[at].Kind == Null {
			at += len(t.Columns)
		}
		if at < len(t.Cells) && t.Cells[at].Kind == Text && !isField(name) {
			tags = append(tags, name)
		}
	}
	slices.Sort(tags)
	t.Tags = slices.Compact(tags)
}

// Reader reads a reply table by table.
type Reader interface {
	// Next returns a table that is valid until the next call. It returns io.EOF only after a whole
	// reply: one that reports an error or is cut short gives an error that matches schema.ErrMalformed
	// or is the connection's own.
	Next() (*Table, error)
}
