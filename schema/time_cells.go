package schema

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/parqflow/parqflow/schema/internal/clock"
)

func (o *Options) timeFormat() clock.Format {
	if o.TimeFormat == "" {
		return clock.Format{}
	}
	format, _ := clock.NewFormat(o.TimeFormat) // Bind reports a bad one.
	return format
}

// writtenTag returns the cell for a written date, which waits for its column where day and month could be swapped.
func writtenTag(w clock.Written) (tag, int64) {
	switch {
	case w.Certain():
		return timeTag(w.DayFirst)
	case !w.IsMonthFirst:
		return tagDayFirst, 0
	case !w.IsDayFirst:
		return tagMonthFirst, 0
	case w.Dotted:
		return tagEitherDotted, 0
	}
	return tagEitherOrder, 0
}

// asTimes returns a column that is meant to hold times with all that spells one retagged, epoch numbers too.
func (c *cells) asTimes(o *Options) *cells {
	format := o.timeFormat()
	from := kindsFinite | 1<<tagText
	if format.Pattern != "" {
		from |= kindsDated
	}
	return c.retag(from, func(row int) (tag, int64, bool) {
		text := strings.TrimSpace(c.spelling(row))
		reading, ok := format.Match(text)
		if !ok {
			reading, _, ok = clock.ParseISO(text)
		}
		if !ok {
			reading, ok = format.Number(c.positional(row))
		}
		if ok {
			t, bits := timeTag(reading)
			return t, bits, true
		}
		written, ok := clock.ParseWritten(text)
		t, bits := writtenTag(written)
		return t, bits, ok
	})
}

// positional spells a number without an exponent, and leaves other text as it is.
func (c *cells) positional(row int) string {
	text := strings.TrimSpace(c.digits(row))
	if c.tags[row] == tagFloat && strings.ContainsAny(text, "eE") {
		return view(c.appendValue(nil, row))
	}
	return text
}

// matchFormat returns the column with the text that fits the timeFormat option retagged.
func (c *cells) matchFormat(format clock.Format) *cells {
	return c.retag(kindsDated|1<<tagText, func(row int) (tag, int64, bool) {
		if !strings.ContainsAny(c.texts[row], "0123456789") {
			return 0, 0, false
		}
		if format.Pattern == "" {
			written, ok := clock.ParseWritten(c.texts[row])
			t, bits := writtenTag(written)
			return t, bits, ok && written.HasTime
		}
		reading, ok := format.Match(c.texts[row])
		t, bits := timeTag(reading)
		return t, bits, ok
	})
}

// retag returns the column with each cell of the given kinds replaced by what read makes of it. Spellings stay.
func (c *cells) retag(from kinds, read func(row int) (t tag, bits int64, ok bool)) *cells {
	out := c
	for row := 0; c.seen&from != 0 && row < len(c.tags); row++ {
		if !c.tags[row].is(from) {
			continue
		}
		if t, bits, ok := read(row); ok {
			if out == c {
				edited := c.editable()
				out = &edited
			}
			out.set(row, t, bits, c.spelling(row))
		}
	}
	if out != c {
		out.seen = kindsOf(out.tags)
	}
	return out
}

// dateOrder settles day and month from a whole column. It is 0 where the values do not say, or disagree.
func dateOrder(seen kinds) clock.Order {
	switch dayFirst, monthFirst := seen&(1<<tagDayFirst) != 0, seen&(1<<tagMonthFirst) != 0; {
	case dayFirst && monthFirst:
		return 0
	case monthFirst:
		return clock.MonthFirst
	case dayFirst, seen&(1<<tagEitherOrder) == 0: // No country puts the month first between dots.
		return clock.DayFirst
	}
	return 0
}

// yearFirst reports whether dates such as 25/03/04 all lie in the past if they start with the year, and nearer to now than if they end with it.
func (c *cells) yearFirst(now time.Time) (example string, likely bool) {
	if c.everywhere()&kindsDated != 1<<tagDayFirst {
		return "", false
	}
	var byYear, byDay int64 // the farthest from now, in seconds
	for row, t := range c.tags {
		if t != tagDayFirst {
			continue
		}
		example = strings.TrimSpace(c.texts[row])
		day, exists := clock.YearFirst(example)
		if !exists || day.Seconds > now.Unix()+secondsPerDay {
			return "", false
		}
		written, _ := clock.ParseWritten(example)
		age := now.Unix() - written.DayFirst.Seconds
		byYear, byDay = max(byYear, now.Unix()-day.Seconds), max(byDay, age, -age)
	}
	return example, byYear+secondsPerDay < byDay
}

// settleDates returns the column with its waiting dates read in one order.
func (c *cells) settleDates(o *Options) (*cells, error) {
	if c.seen&kindsDated == 0 {
		return c, nil
	}
	stated := cmp.Or(o.timeFormat().Order, clock.OrderIn(c.name))
	if example, likely := c.yearFirst(time.Now()); stated == 0 && likely {
		return nil, Errorf(ErrUnusable, "column %q has dates such as %s, which may start with the year or with the day; set timeFormat=dmy, or a pattern such as %%y/%%m/%%d %%H:%%M:%%S", c.name, quote(example))
	}
	order := cmp.Or(stated, dateOrder(c.everywhere()))
	if order == 0 && c.count(kindsDated) < c.count(kindsZoned) {
		return c, nil // They are strays among instants, and so invalid.
	}
	if order == 0 {
		row := slices.IndexFunc(c.tags, func(t tag) bool { return t.is(kindsDated) })
		problem := "no value shows whether the day or the month comes first"
		if c.everywhere()&(1<<tagDayFirst) != 0 {
			problem = "some values start with the day and some with the month"
		}
		return nil, Errorf(ErrUnusable, "column %q has dates such as %s, and %s; set timeFormat=dmy or timeFormat=mdy", c.name, quote(c.texts[row]), problem)
	}
	return c.retag(kindsDated, func(row int) (tag, int64, bool) {
		written, _ := clock.ParseWritten(strings.TrimSpace(c.texts[row]))
		reading, ok := written.DayFirst, written.IsDayFirst
		if order == clock.MonthFirst {
			reading, ok = written.MonthFirst, written.IsMonthFirst
		}
		t, bits := timeTag(reading)
		return t, bits, ok
	}), nil
}
