package columnar

import (
	"math"
	"time"

	"github.com/parqflow/parqflow/internal/schema/clock"
)

// SecondsPerDay takes no account of leap seconds, as epoch times do not.
const SecondsPerDay = 86400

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

// ReadingOf returns the time that a value of a date or timestamp type stands for.
func ReadingOf(ticks int64, t Type, zoned bool) clock.Reading {
	var seconds, nanos int64
	switch t { // Constant divisors are several times faster.
	case Date:
		seconds = ticks * SecondsPerDay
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

// TicksOf counts a time in a type's unit, dropping finer digits. Ok is false outside the type's range.
func TicksOf(r clock.Reading, t Type) (ticks int64, ok bool) {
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
		return ReadingOf(c.Ints[row], c.Type, true).Time(), true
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
