package schema

import (
	"cmp"
	"slices"
	"time"
)

// OnInvalid says what becomes of a row with an invalid value.
type OnInvalid uint8

// The choices for [Options.OnInvalid].
const (
	SkipRow   OnInvalid = iota // leave the row out and report it
	NullCell                   // keep the row, with that cell null
	FailBatch                  // refuse all the rows
)

// Options say how input becomes typed rows. The zero value, like a nil pointer, gives the defaults.
// [Options.Settings] describes each one.
type Options struct {
	Key           []string
	Schema, Types []Field
	// Fields chooses columns and orders them, leaving their types to inference.
	Fields     []string
	OnInvalid  OnInvalid
	NullValues []string

	TimeColumn string
	// TimeFrom names columns, such as a date and a time of day, that are joined to make TimeColumn.
	TimeFrom   []string
	Timezone   *time.Location
	TimeFormat string

	Rows string
	// SplitValue names a column, or several with commas between them.
	SplitValue                  string
	TopicColumn, ReceivedColumn string

	// These override what is otherwise guessed from the input.
	InputFormat, Encoding, Sheet string
	Delimiter, Decimal           byte
	// HeaderRow counts from 1. [NoHeader] means that the first row is data.
	HeaderRow int
	// DataRow is the first row of data, counted from 1.
	DataRow int

	Limits Limits

	// passes comes with a timezone that was set from text, and is shared by copies.
	passes *passMemory
}

// NoHeader is the [Options.HeaderRow] of a table without column names.
const NoHeader = -1

// Limits bound what one input may cost. A zero field takes its default.
type Limits struct {
	// Bytes bounds a body after decompression. In a file that is read in chunks it bounds one row.
	Bytes int64
	// Depth bounds the nesting of JSON.
	Depth   int
	Columns int
	// EmptyCells bounds the nulls that stand in for absent fields in one body, since they cost memory but no input.
	EmptyCells int

	// cells, unless it is 0, bounds the cells that are decoded at once.
	cells int
}

// The default [Limits].
const (
	DefaultMaxBytes      = 64 << 20
	DefaultMaxDepth      = 64
	DefaultMaxColumns    = 4096
	DefaultMaxEmptyCells = 12_000_000
)

func (l Limits) orDefaults() Limits {
	return Limits{
		Bytes:      cmp.Or(l.Bytes, DefaultMaxBytes),
		Depth:      cmp.Or(l.Depth, DefaultMaxDepth),
		Columns:    cmp.Or(l.Columns, DefaultMaxColumns),
		EmptyCells: cmp.Or(l.EmptyCells, DefaultMaxEmptyCells),
		cells:      l.cells,
	}
}

var defaultOptions Options

func (o *Options) orDefaults() *Options { return cmp.Or(o, &defaultOptions) }

// ForRejected returns the options under which [Decode] reads the Row of a [Rejected]:
// the same, less those that describe the original input.
func (o *Options) ForRejected() Options {
	flat := *o.orDefaults()
	flat.Rows, flat.Encoding, flat.InputFormat = "", "", formatJSON
	return flat
}

// declared returns the type that the options give a column, or 0.
func (o *Options) declared(name string) Type {
	if i := IndexOf(o.Schema, name); i >= 0 {
		return o.Schema[i].Type
	}
	if i := IndexOf(o.Types, name); i >= 0 {
		return o.Types[i].Type
	}
	return 0
}

// isTime reports whether the timeColumn option names a column, whose name may be empty.
func (o *Options) isTime(column string) bool { return column == o.TimeColumn && column != "" }

// names reports whether any option asks for a column.
func (o *Options) names(column string) bool {
	return o.isTime(column) || o.declared(column) != 0 || slices.Contains(o.Key, column) || slices.Contains(o.Fields, column)
}

// IndexOf returns the place of the field with that name, or -1.
func IndexOf(fields []Field, name string) int {
	for i := range fields {
		if fields[i].Name == name {
			return i
		}
	}
	return -1
}

// Origin says where an input came from. Every field is optional.
type Origin struct {
	// Name is a file's name, and ContentType a body's. Both are hints of the format.
	Name, ContentType string
	Topic             string
	Received          time.Time
	// Bare lets the input be a single value, such as 21.5 or on. A Topic implies it.
	Bare bool
}
