package influx

import (
	"math"
	"slices"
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
}

// Len is the number of rows.
func (t *Table) Len() int { return len(t.Cells) / max(1, len(t.Columns)) }

// Row returns one row's cells.
func (t *Table) Row(i int) []Value { return t.Cells[i*len(t.Columns) : (i+1)*len(t.Columns)] }

func (t *Table) index(column string) int { return slices.Index(t.Columns, column) }

// Reader reads a reply table by table.
type Reader interface {
	// Next returns a table that is valid until the next call. It returns io.EOF only after a whole
	// reply: one that reports an error or is cut short gives an error that matches schema.ErrMalformed
	// or is the connection's own.
	Next() (*Table, error)
}
