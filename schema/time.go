package schema

import (
	"math"
	"time"

	"github.com/parqflow/parqflow/schema/internal/clock"
)

const secondsPerDay = 86400

// TicksPerSecond is the resolution of a timestamp type.
func (t Type) TicksPerSecond() int64 {
	switch t {
	case TimestampMillis:
		return 1e3
	case TimestampNanos:
		return 1e9
	default:
		return 1e6
	}
}

func readingOf(ticks int64, t Type, zoned bool) clock.Reading {
	var seconds, nanos int64
	switch t { // Constant divisors are several times faster.
	case Date:
		seconds = ticks * secondsPerDay
	case TimestampMillis:
		seconds, nanos = ticks/1e3, ticks%1e3*1e6
	case TimestampNanos:
		seconds, nanos = ticks/1e9, ticks%1e9
	default:
		seconds, nanos = ticks/1e6, ticks%1e6*1e3
	}
	if nanos < 0 {
		seconds, nanos = seconds-1, nanos+1e9
	}
	return clock.Reading{Seconds: seconds, Nanos: int32(nanos), Zoned: zoned}
}

// ticksOf counts a time in a type's unit, dropping finer digits. Ok is false outside the type's range.
func ticksOf(r clock.Reading, t Type) (ticks int64, ok bool) {
	within := func(limit int64) bool { return r.Seconds < limit && r.Seconds > -limit }
	switch t {
	case TimestampMillis:
		return r.Seconds*1e3 + int64(r.Nanos/1e6), within(math.MaxInt64 / 1000)
	case TimestampNanos:
		return r.Seconds*1e9 + int64(r.Nanos), within(math.MaxInt64 / 1_000_000_000)
	default:
		return r.Seconds*1e6 + int64(r.Nanos/1e3), within(math.MaxInt64 / 1_000_000)
	}
}

// Time returns a row of a timestamp or date column, or of a STRING column that holds an RFC 3339 time there.
// A time with no zone comes back as if it were in UTC.
func (c *Column) Time(row int) (t time.Time, ok bool) {
	switch {
	case c.IsNull(row):
		return t, false
	case c.Type == Date || c.Type.IsTimestamp():
		return readingOf(c.Ints[row], c.Type, true).Time(), true
	case c.Type == String:
		return ParseRFC3339(c.Texts[row])
	}
	return t, false
}

// ParseRFC3339 quickly reads the spellings that inference takes for times. One with no zone is read as UTC.
func ParseRFC3339(text string) (t time.Time, ok bool) {
	reading, _, ok := clock.ParseISO(text)
	return reading.Time(), ok
}

// ParseTime reads one time in any spelling that a time column takes, under the timezone and timeFormat of o.
// Without a timezone, a time that states none is read as UTC.
func ParseTime(text string, o *Options) (time.Time, error) {
	o = o.orDefaults()
	c := &cells{name: "time", tags: []tag{tagText}, texts: []string{text}, seen: 1 << tagText}
	c, err := c.asTimes(o).settleDates(o)
	if err != nil {
		return time.Time{}, err
	}
	if !c.tags[0].is(kindsZoned | kindsLocal) {
		return time.Time{}, Errorf(ErrUnusable, "%s is not a time; write it as 2025-03-04T08:00:00Z", quote(text))
	}
	reading := c.reading(0)
	if !reading.Zoned && o.Timezone != nil {
		reading.Seconds, _, _ = clock.Instants(reading.Seconds, o.Timezone)
	}
	return reading.Time(), nil
}

// TimeField finds the row's time among fields: the timeColumn option, else the first timestamp of the key, else the only timestamp.
// A column that timeColumn names may be of another type, where the dataset already stored it so.
func TimeField(fields []Field, o *Options) (int, error) {
	o = o.orDefaults()
	if o.TimeColumn != "" {
		if i := IndexOf(fields, o.TimeColumn); i >= 0 {
			return i, nil
		}
		return -1, UnknownColumn("time", o.TimeColumn, fields)
	}
	for _, name := range o.Key {
		if i := IndexOf(fields, name); i >= 0 && fields[i].Type.IsTimestamp() {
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
		return -1, Errorf(ErrUnusable, "no column is a timestamp; name the column with the row's time in timeColumn, or add one with receivedColumn")
	case 1:
		return IndexOf(fields, names[0]), nil
	}
	return -1, Errorf(ErrUnusable, "several columns are timestamps (%s); name the one with the row's time in timeColumn", listNames(names))
}
