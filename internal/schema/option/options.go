// Package option has the options that say how input becomes typed rows, as Go values and as users spell them.
package option

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/parqflow/parqflow/internal/schema/clock"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/schema/fault"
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
	Schema, Types []columnar.Field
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
	// SplitValue names a column, or several with commas between them. * stands for every column that needs it.
	SplitValue                  string
	TopicColumn, ReceivedColumn string

	// These override what is otherwise guessed from the input.
	InputFormat, Encoding, Sheet string
	Delimiter, Decimal           byte
	// HeaderRow counts from 1. [None] means that the first row is data.
	HeaderRow int
	// DataRow is the first row of data, counted from 1.
	DataRow int
	// FooterRows is how many rows at the end are no data. [None] means that there are no such rows, and 0 leaves it to be found.
	FooterRows int
	// KeepWords makes a word among a table's numbers a value like any other, and not a missing reading or a fault.
	KeepWords bool

	Limits Limits

	// order comes with a timezone that was set from text, and is shared by copies.
	order *clock.Arrivals
}

// None is the HeaderRow of a table without column names, and the FooterRows of one without a footer.
const None = -1

// Limits bound what one input may cost. A zero field takes its default.
type Limits struct {
	// Bytes bounds a body after decompression. In a file that is read in chunks it bounds one row.
	Bytes int64
	// Depth bounds the nesting of JSON.
	Depth   int
	Columns int
	// EmptyCells bounds the nulls that stand in for absent fields in one body, since they cost memory but no input.
	EmptyCells int

	// Cells, unless it is 0, bounds the cells that are decoded at once.
	Cells int
}

// The default [Limits].
const (
	DefaultMaxBytes      = 64 << 20
	DefaultMaxDepth      = 64
	DefaultMaxColumns    = 4096
	DefaultMaxEmptyCells = 12_000_000
)

// OrDefaults fills in the limits that are 0.
func (l Limits) OrDefaults() Limits {
	return Limits{
		Bytes:      cmp.Or(l.Bytes, DefaultMaxBytes),
		Depth:      cmp.Or(l.Depth, DefaultMaxDepth),
		Columns:    cmp.Or(l.Columns, DefaultMaxColumns),
		EmptyCells: cmp.Or(l.EmptyCells, DefaultMaxEmptyCells),
		Cells:      l.Cells,
	}
}

var defaultOptions Options

// OrDefaults returns o or, if it is nil, defaults that must not be changed.
func (o *Options) OrDefaults() *Options { return cmp.Or(o, &defaultOptions) }

// ForRejected returns the options under which a rejected row is read again:
// the same, less those that describe the original input.
func (o *Options) ForRejected() Options {
	flat := *o.OrDefaults()
	flat.Rows, flat.Encoding, flat.InputFormat = "", "", FormatJSON
	return flat
}

// ForReading returns those options that say what an input's text means, and none that choose or demand columns.
// Times stay local, since only a write can set aside the row that one from the repeated hour displaces.
func (o *Options) ForReading() Options {
	reading := Options{
		Types:      slices.DeleteFunc(slices.Clone(o.Types), func(f columnar.Field) bool { return f.Type != columnar.String }),
		NullValues: o.NullValues, SplitValue: o.SplitValue,
		InputFormat: o.InputFormat, Encoding: o.Encoding, Sheet: o.Sheet, Delimiter: o.Delimiter, Decimal: o.Decimal,
		HeaderRow: o.HeaderRow, DataRow: o.DataRow, FooterRows: o.FooterRows, KeepWords: o.KeepWords, Limits: o.Limits,
	}
	if o.TimeFormat == "dmy" || o.TimeFormat == "mdy" {
		reading.TimeFormat = o.TimeFormat
	}
	return reading
}

// Declared returns the type that the options give a column, or 0.
func (o *Options) Declared(name string) columnar.Type {
	if i := columnar.IndexOf(o.Schema, name); i >= 0 {
		return o.Schema[i].Type
	}
	if i := columnar.IndexOf(o.Types, name); i >= 0 {
		return o.Types[i].Type
	}
	return 0
}

// IsTime reports whether the timeColumn option names a column, whose name may be empty.
func (o *Options) IsTime(column string) bool { return column == o.TimeColumn && column != "" }

// Names reports whether any option asks for a column.
func (o *Options) Names(column string) bool {
	return o.IsTime(column) || o.Declared(column) != 0 || slices.Contains(o.Key, column) || slices.Contains(o.Fields, column)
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

// OfFile returns the origin of a file's content that comes with a message. It keeps the topic only for its column,
// since with a topic a file of one line would pass for a bare value.
func (from Origin) OfFile(name string, o *Options) Origin {
	from.Name, from.ContentType, from.Bare = name, "", false
	if o.TopicColumn == "" {
		from.Topic = ""
	}
	return from
}

// Arrivals returns the order in which messages have come under these options, or nil.
func (o *Options) Arrivals() *clock.Arrivals { return o.order }

// TimeField finds the row's time among fields: the timeColumn option, else the first timestamp of the key, else the only timestamp.
// A column that timeColumn names may be of another type, where the dataset already stored it so.
func TimeField(fields []columnar.Field, o *Options) (int, error) {
	o = o.OrDefaults()
	if o.TimeColumn != "" {
		if i := columnar.IndexOf(fields, o.TimeColumn); i >= 0 {
			return i, nil
		}
		return -1, columnar.UnknownColumn("time", o.TimeColumn, fields)
	}
	for _, name := range o.Key {
		if i := columnar.IndexOf(fields, name); i >= 0 && fields[i].Type.IsTimestamp() {
			return i, nil
		}
	}
	var names []string
	for _, field := range fields {
		if field.Type.IsTimestamp() {
			names = append(names, field.Name)
		}
	}
	switch len(names) {
	case 0:
		return -1, fault.Errorf(fault.ErrUnusable, "no column is a timestamp; name the column with the row's time in timeColumn, or add one with receivedColumn")
	case 1:
		return columnar.IndexOf(fields, names[0]), nil
	}
	return -1, fault.Errorf(fault.ErrUnusable, "several columns are timestamps (%s); name the one with the row's time in timeColumn", fault.ListNames(names))
}

// ParsedTimeFormat returns the timeFormat option, with the timezone.
func (o *Options) ParsedTimeFormat() clock.Format {
	if o.TimeFormat == "" {
		return clock.Format{Zone: o.Timezone}
	}
	format, _ := clock.NewFormat(o.TimeFormat) // Bind reports a bad one.
	format.Zone = o.Timezone
	return format
}

// SplitsAll reports whether the splitValue option holds *.
func (o *Options) SplitsAll() bool {
	if !strings.Contains(o.SplitValue, "*") {
		return false
	}
	names, _ := ParseList(o.SplitValue)
	return slices.Contains(names, "*")
}

// Identifies reports whether a column is the time column or a part of the key.
func (o *Options) Identifies(column string) bool {
	return o.IsTime(column) || slices.Contains(o.Key, column)
}
