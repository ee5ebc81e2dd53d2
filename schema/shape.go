package schema

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/parqflow/parqflow/schema/internal/clock"
)

// With returns the rows after the options that act before types are settled: nullValues, splitValue, topicColumn,
// receivedColumn and the reading of times. [Decode] and [Open] have done this. Rows from a [Builder]
// or [FromBatch] need it only to be given an origin, since [Rows.Bind] otherwise does it.
func (r *Rows) With(from Origin, o *Options) *Rows {
	if r.shaped {
		return r
	}
	out := r.clone()
	out.shape(from, o.orDefaults())
	return out
}

func (r *Rows) shape(from Origin, o *Options) {
	r.shaped, r.topic, r.received = true, from.Topic, from.Received
	if r.n == 0 {
		return
	}
	if len(o.NullValues) > 0 {
		markers := newNullMarkers(o.NullValues)
		for i := range r.columns {
			r.columns[i].edit(markers.apply)
		}
	}
	if o.SplitValue != "" {
		names, _ := ParseList(o.SplitValue)
		for _, name := range names {
			r.split(name)
		}
	}
	r.readTimes(o)
	if o.TopicColumn != "" && from.Topic != "" {
		r.fill(o.TopicColumn, tagText, 0, strings.ToValidUTF8(from.Topic, "\uFFFD"))
	}
	if o.ReceivedColumn != "" {
		if from.Received.IsZero() {
			from.Received = time.Now()
		}
		micros := from.Received.UnixMicro()
		if o.declared(o.ReceivedColumn) == TimestampMillis {
			micros = from.Received.UnixMilli() * 1000
		}
		r.fill(o.ReceivedColumn, tagTime, micros, "")
	}
}

// edit replaces the column by what change makes of it. A typed column that does not change stays typed.
func (c *cells) edit(change func(*cells) *cells) {
	before := c.untyped()
	if after := change(before); after != before {
		*c = *after
	}
}

func (r *Rows) readTimes(o *Options) {
	if o.TimeColumn == "" && o.TimeFormat == "" && len(o.Schema)+len(o.Types) == 0 {
		return
	}
	format := o.timeFormat()
	for i := range r.columns {
		c := &r.columns[i]
		switch declared := o.declared(c.name); {
		case c.details().typed != nil && c.typed.Type.IsTimestamp():
		case declared.IsTimestamp(), declared == 0 && c.name == o.TimeColumn:
			c.edit(func(c *cells) *cells { return c.asTimes(o) })
		case declared == 0 && format.Pattern != "":
			c.edit(func(c *cells) *cells { return c.matchPattern(format) })
		}
	}
}

// fill gives each row a value in the named column, unless it brought its own, as a retried row does.
func (r *Rows) fill(name string, t tag, bits int64, text string) {
	if own := r.column(name); own != nil {
		filled := own.untyped().editable()
		for row, was := range filled.tags {
			if was.is(kindsNull) {
				filled.set(row, t, bits, text)
			}
		}
		filled.seen, filled.outer = kindsOf(filled.tags), false
		*own = filled
		return
	}
	c := cells{name: name, tags: slices.Repeat([]tag{t}, r.n), seen: 1 << t}
	if t == tagText {
		c.texts = slices.Repeat([]string{text}, r.n)
	} else {
		c.bits = slices.Repeat([]int64{bits}, r.n)
	}
	r.columns = append(r.columns, c)
}

// split moves all that is not a number from a column to its NAME_text.
func (r *Rows) split(name string) {
	at := slices.IndexFunc(r.columns, func(c cells) bool { return c.name == name })
	if at < 0 {
		return
	}
	mixed := r.columns[at].untyped()
	if mixed.seen.within(kindsNumber) {
		return
	}
	numbers := mixed.editable()
	if r.column(name+"_text") == nil {
		r.columns = slices.Insert(r.columns, at+1, cells{name: name + "_text", tags: make([]tag, r.n)})
	}
	target := r.column(name + "_text")
	rest := target.untyped().editable()
	for row, t := range numbers.tags {
		if !t.is(kindsNumber | kindsNull) {
			rest.set(row, tagText, 0, strings.ToValidUTF8(numbers.spelling(row), "\uFFFD"))
			numbers.set(row, tagNull, 0, "")
		}
	}
	numbers.seen, rest.seen = kindsOf(numbers.tags), kindsOf(rest.tags)
	r.columns[at], *target = numbers, rest
}

// nullMarkers are the values of the nullValues option. A number matches by value, so -7999 matches -7999.0.
type nullMarkers struct {
	texts     []string
	ints      []int64
	floats    []float64
	nonFinite []string
	// spelled is the kinds that could match by their spelling.
	spelled kinds
}

func newNullMarkers(values []string) *nullMarkers {
	m := &nullMarkers{texts: values, spelled: kindsVerbatim | 1<<tagBigInt}
	for _, text := range values {
		t, bits, isNumber := parseNumber(text)
		_, isBool := parseBool(text)
		_, isTime := clock.ParseWritten(text)
		switch {
		case isNumber && t == tagInt:
			m.ints, m.floats = append(m.ints, bits), append(m.floats, float64(bits))
		case isNumber && t != tagBigInt:
			v := math.Float64frombits(uint64(bits))
			if m.floats = append(m.floats, v); v == float64(int64(v)) {
				m.ints = append(m.ints, int64(v))
			}
		case isNaNWord(text):
			m.nonFinite = append(m.nonFinite, nonFiniteName(text))
		case isBool:
			m.spelled |= 1 << tagBool
		case isTime:
			m.spelled |= kindsTime
		case strings.ContainsAny(text, "0123456789"): // A number in a local spelling.
			m.spelled |= kindsFinite
		}
	}
	return m
}

// nonFiniteName gives NaN and each infinity one spelling.
func nonFiniteName(text string) string {
	name := strings.TrimSuffix(strings.ToLower(strings.TrimPrefix(text, "+")), "inity")
	return strings.Replace(name, "-nan", "nan", 1)
}

func (m *nullMarkers) matches(c *cells, row int) bool {
	switch t := c.tags[row]; {
	case t == tagInt && slices.Contains(m.ints, c.bits[row]), t.plain() == tagFloat && slices.Contains(m.floats, c.float(row)):
		return true
	case t == tagNonFinite || t == tagNaNWord || t == tagNaNString:
		return slices.Contains(m.nonFinite, nonFiniteName(c.spelling(row)))
	default:
		return t.is(m.spelled) && slices.Contains(m.texts, c.spelling(row))
	}
}

func (m *nullMarkers) apply(c *cells) *cells {
	out := c.retag(^kindsNull, func(row int) (tag, int64, bool) { return tagNull, 0, m.matches(c, row) })
	for row := 0; out != c && row < len(out.tags); row++ {
		if out.tags[row] == tagNull {
			out.texts[row] = ""
		}
	}
	return out
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
