package frame

import (
	"cmp"
	"math"
	"time"

	"github.com/influxdata/influxql"

	"github.com/parqflow/parqflow/internal/arena"
	"github.com/parqflow/parqflow/schema"
)

// Column says how a query sees a stored column.
type Column struct {
	Stored schema.Field
	// Name, unless it is empty, is what the query calls the column.
	Name string
	// As, unless it is 0, is the type that the values are cast to.
	As schema.Type
	// Absent marks a column that the table lacks. It is all null.
	Absent bool
	// Blank turns nulls into the type's zero, as a missing tag is the empty text.
	Blank bool
}

// Time is a column of times, dates or RFC 3339 text, as nanoseconds since 1970. Times past their range get its ends.
func Time(stored schema.Field) Column { return Column{Stored: stored, As: schema.TimestampNanos} }

// Absent is a column of nulls.
func Absent(name string, t schema.Type) Column {
	return Column{Stored: schema.Field{Name: name, Type: t}, Absent: true}
}

// Field is the name and type of the values that the query gets.
func (c Column) Field() schema.Field {
	field := c.Stored
	if c.casts() {
		field = schema.Field{Type: c.As}
	}
	field.Name = cmp.Or(c.Name, c.Stored.Name)
	return field
}

func (c Column) asStored() Column { return Column{Stored: c.Stored, Absent: c.Absent} }

func (c Column) casts() bool { return c.As != 0 && c.As != c.Stored.Type }

// keepsOrder reports whether the cast of a least value is the least of the casts.
func (c Column) keepsOrder() bool {
	return !c.casts() || c.As == schema.Double || c.As == schema.TimestampNanos && c.Stored.Type != schema.String
}

func (c Column) cast(from schema.Column, memory *arena.Arena) schema.Column {
	if c.Blank && c.Stored.Type == schema.String && !c.casts() || c.Blank && c.Absent {
		from.Present = nil
	}
	if !c.casts() {
		from.Name = c.Field().Name
		return from
	}
	to, n := schema.Column{Field: c.Field(), Present: from.Present}, from.Len()
	switch c.As {
	case schema.String:
		to.Texts = texts(&from)
		if c.Blank {
			to.Present = nil
		}
	case schema.Double:
		to.Floats = arena.Numbers[float64](memory, n)
		for i := range n {
			to.Floats[i] = from.Float(i)
		}
	case schema.TimestampNanos:
		to.Ints, to.Present = nanoseconds(&from, memory)
	default:
		to.Ints = from.Ints
		for _, f := range from.Floats {
			to.Ints = append(to.Ints, int64(f))
		}
	}
	return to
}

func texts(from *schema.Column) []string {
	texts := make([]string, from.Len())
	var text []byte
	for i := range texts {
		text = from.AppendText(text[:0], i)
		texts[i] = string(text)
	}
	return texts
}

func nanoseconds(from *schema.Column, memory *arena.Arena) (times []int64, present []byte) {
	times = arena.Numbers[int64](memory, from.Len())
	if from.Type.IsTimestamp() {
		scale := 1e9 / from.Type.TicksPerSecond()
		most := math.MaxInt64 / scale
		for i, ticks := range from.Ints {
			if uint64(ticks+most) > 2*uint64(most) {
				ticks = max(-most, min(ticks, most))
			}
			times[i] = ticks * scale
		}
		return times, from.Present
	}
	present = make([]byte, len(times))
	for i := range times {
		times[i] = 0
		if at, ok := from.Time(i); ok {
			times[i], present[i] = Nanos(at), 1
		}
	}
	return times, present
}

// The ends of time, which stand for no bound.
const (
	MinTime = influxql.MinTime
	MaxTime = influxql.MaxTime
)

// Nanos counts a time from 1970, within [MinTime] and [MaxTime].
func Nanos(t time.Time) int64 {
	return max(MinTime, min(int64(t.Sub(time.Unix(0, 0))), MaxTime))
}

// FitsNanos reports whether a time is well within the range of [Nanos]. Others, as from a clock that is wrong, all look alike there.
func FitsNanos(t time.Time) bool { return t.Year() > 1677 && t.Year() < 2262 }
