package cell

import (
	"cmp"
	"strings"
	"time"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/parqflow/parqflow/internal/schema/clock"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/internal/schema/option"
)

// WrittenTag returns the cell for a written date. One that has no time of day, names its zone by an abbreviation,
// or could have its day and month swapped, waits for [Column.SettleDates].
func WrittenTag(w clock.Written) (Tag, int64) {
	t := tagWritten + formLocal
	switch {
	case !w.HasTime:
		t = tagWritten + formDay
	case w.Certain() && w.Abbreviation == "":
		return TimeTag(w.DayFirst)
	case w.DayFirst.Zoned || w.Abbreviation != "":
		t = tagWritten + formZoned
	}
	switch {
	case w.Certain():
		return t + anyOrder, 0
	case !w.IsMonthFirst:
		return t + dayFirst, 0
	case !w.IsDayFirst:
		return t + monthFirst, 0
	case w.Dotted:
		return t + eitherDotted, 0
	}
	return t + eitherOrder, 0
}

// Fit says which times must fit the pattern in timeFormat.
type Fit uint8

// The choices. FitUnlessRFC3339 is for JSON, in which rows that were set aside come again with their times in that form.
const (
	FitNone Fit = iota
	FitUnlessRFC3339
	FitAll
)

// AsTimes returns a column that is meant to hold times with all that spells one retagged, epoch numbers too.
func (c *Column) AsTimes(format clock.Format, fit Fit) *Column {
	const enough = 64
	var numbers []string
	for row := 0; c.Seen&(KindsFinite|KindsString) != 0 && row < min(len(c.Tags), enough); row++ {
		if !c.Tags[row].Is(KindsNull | KindsNoReading) {
			numbers = append(numbers, c.positional(row))
		}
	}
	return c.asTimes(format.Guessing(numbers), fit)
}

func (c *Column) asTimes(format clock.Format, fit Fit) *Column {
	from := KindsFinite | KindsString
	if format.Pattern != "" {
		from |= KindsTime
	}
	return c.Retag(from, func(row int) (Tag, int64, bool) {
		text := strings.TrimSpace(c.Spelling(row))
		reading, ok := format.Match(text)
		// A workbook's own times and days have no spelling that could fit.
		if unspelled := c.Tags[row] < TagDecimal && (c.Texts == nil || c.Texts[row] == ""); !ok && (fit != FitAll || format.Pattern == "" || unspelled) {
			reading, _, ok = clock.ParseISO(text)
		}
		if !ok && fit != FitNone && format.Pattern != "" {
			return TagText, 0, c.Tags[row] != TagDay || text[4] != '-'
		}
		if !ok {
			reading, ok = format.Number(c.positional(row))
		}
		if ok {
			t, bits := TimeTag(reading)
			return t, bits, true
		}
		written, ok := clock.ParseWritten(text)
		t, bits := WrittenTag(written)
		return t, bits, ok
	})
}

// Fits reports whether the column's first time, if it has one, is spelled as the format's pattern says.
func (c *Column) Fits(format clock.Format) bool {
	row := c.First(KindsTime)
	if row < 0 {
		return false
	}
	_, ok := format.Match(strings.TrimSpace(c.Spelling(row)))
	return ok
}

// positional spells a number without an exponent, and leaves other text as it is.
func (c *Column) positional(row int) string {
	text := strings.TrimSpace(c.digits(row))
	if c.Tags[row] == TagFloat && strings.ContainsAny(text, "eE") {
		return unsafecast.String(c.appendValue(nil, row))
	}
	return text
}

// MatchFormat returns the column with the text that fits the timeFormat option retagged.
func (c *Column) MatchFormat(format clock.Format) *Column {
	if c.Texts == nil {
		return c
	}
	return c.Retag(KindsTime|KindsString, func(row int) (Tag, int64, bool) {
		text := strings.TrimSpace(c.Texts[row])
		if !strings.ContainsAny(text, "0123456789") {
			return 0, 0, false
		}
		if format.Pattern == "" {
			written, ok := clock.ParseWritten(text)
			t, bits := WrittenTag(written)
			return t, bits, ok && written.HasTime && c.Tags[row].Is(KindsString)
		}
		reading, ok := format.Match(text)
		t, bits := TimeTag(reading)
		return t, bits, ok
	})
}

// DateOrder settles day and month from a whole column. It is 0 where the values do not say, or disagree.
func DateOrder(seen Kinds) clock.Order {
	switch day, month := seen&(everyForm<<dayFirst) != 0, seen&(everyForm<<monthFirst) != 0; {
	case day && month:
		return 0
	case month:
		return clock.MonthFirst
	case day, seen&(everyForm<<eitherOrder) == 0: // No country puts the month first between dots.
		return clock.DayFirst
	}
	return 0
}

// yearFirst reports whether dates such as 25/03/04 all lie in the past if they start with the year, and nearer to now than if they end with it.
func (c *Column) yearFirst(now time.Time) (example string, likely bool) {
	if !(c.Everywhere() & KindsDated).Within(everyForm << dayFirst) {
		return "", false
	}
	var byYear, byDay int64 // the farthest from now, in seconds
	for row, t := range c.Tags {
		if !t.Is(everyForm << dayFirst) {
			continue
		}
		example = strings.TrimSpace(c.Texts[row])
		day, exists := clock.YearFirst(example)
		if !exists || day.Seconds > now.Unix()+columnar.SecondsPerDay {
			return "", false
		}
		written, _ := clock.ParseWritten(example)
		age := now.Unix() - written.DayFirst.Seconds
		byYear, byDay = max(byYear, now.Unix()-day.Seconds), max(byDay, age, -age)
	}
	return example, byYear+columnar.SecondsPerDay < byDay
}

// ResolveDates returns the column with its waiting dates read in one order, and in the zones that they name.
func (c *Column) ResolveDates(format clock.Format) (*Column, error) {
	if c.Seen&KindsDated == 0 {
		return c, nil
	}
	order, err := c.dateOrder(format)
	if order == 0 {
		return c, err
	}
	c = c.Retag(KindsDated, func(row int) (Tag, int64, bool) {
		written, _ := clock.ParseWritten(strings.TrimSpace(c.Texts[row]))
		reading, ok := written.DayFirst, written.IsDayFirst
		if order == clock.MonthFirst {
			reading, ok = written.MonthFirst, written.IsMonthFirst
		}
		if ok && written.Abbreviation != "" {
			offset, known := clock.OffsetOf(written.Abbreviation, reading.Seconds, format.Zone)
			if !known && err == nil {
				err = fault.Errorf(fault.ErrUnusable, "column %q has times such as %s, and %s is the name of several zones; set timezone to the one in which it is used, such as America/Chicago for CST",
					c.Name, fault.Quote(c.Texts[row]), written.Abbreviation)
			}
			reading.Seconds, reading.Zoned = reading.Seconds-int64(offset), true
		}
		t, bits := TimeTag(reading)
		return t, bits, ok
	})
	return c, err
}

// dateOrder is 0, without an error, for a few strays among instants, which are then invalid.
func (c *Column) dateOrder(format clock.Format) (clock.Order, error) {
	if stated := cmp.Or(format.Order, c.Details().Order, clock.OrderIn(c.Name)); stated != 0 {
		return stated, nil
	}
	if example, likely := c.yearFirst(time.Now()); likely {
		return 0, fault.Errorf(fault.ErrUnusable, "column %q has dates such as %s, which may start with the year or with the day; set timeFormat=dmy, or a pattern such as %%y/%%m/%%d %%H:%%M:%%S", c.Name, fault.Quote(example))
	}
	if order := DateOrder(c.Everywhere()); order != 0 || c.Count(KindsDated) < c.Count(KindsZoned) && c.Seen&(everyOrder<<formZoned) == 0 {
		return order, nil
	}
	problem := "no value shows whether the day or the month comes first"
	if c.Everywhere()&(everyForm<<dayFirst) != 0 {
		problem = "some values start with the day and some with the month"
	}
	example := c.Texts[max(c.First(KindsDated&^everyForm), c.First(KindsDated))]
	return 0, fault.Errorf(fault.ErrUnusable, "column %q has dates such as %s, and %s; set timeFormat=dmy or timeFormat=mdy", c.Name, fault.Quote(example), problem)
}

// Repeats reports whether a row holds a wall-clock time that comes twice in a zone, or that ends the hour which does.
func (c *Column) Repeats(row int, zone *time.Location) bool {
	twice := func(wall clock.Reading) bool {
		first, _, _ := clock.Instants(wall.Seconds-1, zone)
		_, last, exists := clock.Instants(wall.Seconds, zone)
		return exists && last-first > 1
	}
	if c.Tags[row].Is(KindsDated) {
		written, _ := clock.ParseWritten(c.Texts[row])
		return twice(written.DayFirst) || twice(written.MonthFirst)
	}
	return c.Tags[row].Is(KindsLocal) && twice(c.Reading(row))
}

// ParseTime reads one time in any spelling that a time column takes, under the timezone and timeFormat of o.
// Without a timezone, a time that states none is read as UTC.
func ParseTime(text string, o *option.Options) (time.Time, error) {
	o = o.OrDefaults()
	format := o.ParsedTimeFormat()
	c := &Column{Name: "time", Tags: []Tag{TagText}, Texts: []string{text}, Seen: 1 << TagText}
	c, err := c.asTimes(format, FitNone).ResolveDates(format)
	if err != nil {
		return time.Time{}, err
	}
	if !c.Tags[0].Is(KindsZoned | KindsLocal) {
		return time.Time{}, fault.Errorf(fault.ErrUnusable, "%s is not a time; write it as 2025-03-04T08:00:00Z", fault.Quote(text))
	}
	reading := c.Reading(0)
	if !reading.Zoned && o.Timezone != nil {
		reading.Seconds, _, _ = clock.Instants(reading.Seconds, o.Timezone)
	}
	return reading.Time(), nil
}

// HasShortDottedDates reports whether the column's dates are such as 04.08.21, with none to show that the day comes first.
// Nobody puts the month first between dots before a full year, but some loggers do before a short one.
func (c *Column) HasShortDottedDates() bool {
	row := c.First(everyForm << eitherDotted)
	return row >= 0 && c.Everywhere()&(everyForm<<dayFirst|everyForm<<monthFirst) == 0 && len(strings.TrimSpace(c.Texts[row])) == len("04.08.21") &&
		strings.LastIndexByte(strings.TrimSpace(c.Texts[row]), '.') == len("04.08")
}

// DottedTwelveHourTime returns a time such as 12.01.2026 08:00 AM, if no value shows the order of day and month.
// The dots speak for the day first, and the clock for the month.
func (c *Column) DottedTwelveHourTime() (example string, found bool) {
	row := c.First(everyForm << eitherDotted)
	if row < 0 || c.Everywhere()&(everyForm<<dayFirst|everyForm<<monthFirst) != 0 {
		return "", false
	}
	text := strings.ToUpper(strings.ReplaceAll(c.Texts[row], ".", ""))
	return c.Texts[row], strings.Contains(text, "AM") || strings.Contains(text, "PM")
}

// ParseUTC is [ParseTime] with no options, and is quick for RFC 3339 and plain dates.
func ParseUTC(text string) (time.Time, error) {
	if t, ok := columnar.ParseRFC3339(text); ok {
		return t, nil
	}
	if t, err := time.Parse(time.DateOnly, text); err == nil {
		return t, nil
	}
	return ParseTime(text, nil)
}
