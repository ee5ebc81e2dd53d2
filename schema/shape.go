package schema

import (
	"slices"
	"strings"
	"time"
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
	if len(o.TimeFrom) > 0 && o.TimeColumn != "" && r.column(o.TimeColumn) == nil {
		r.joinTime(o)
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
		case declared.IsTimestamp(), declared == 0 && o.isTime(c.name):
			c.edit(func(c *cells) *cells { return c.asTimes(o) })
		case declared == 0 && (format.Pattern != "" || format.Order != 0):
			c.edit(func(c *cells) *cells { return c.matchFormat(format) })
		}
	}
}

// joinTime puts first a column that spells the parts of each row's time, with spaces between them.
func (r *Rows) joinTime(o *Options) {
	var parts []*cells
	for _, name := range o.TimeFrom {
		part := r.column(name)
		if part == nil {
			return // Bind reports it.
		}
		parts = append(parts, part.untyped())
	}
	joined := cells{name: o.TimeColumn, tags: make([]tag, r.n), texts: make([]string, r.n)}
	words := make([]string, len(parts))
	for row := range r.n {
		if slices.ContainsFunc(parts, func(c *cells) bool { return c.tags[row].is(kindsNull) }) {
			continue
		}
		for i, part := range parts {
			// A spreadsheet's date is a time at midnight.
			words[i] = strings.TrimSuffix(part.spelling(row), "T00:00:00")
		}
		// Loggers write 00:05 as the number 5.
		if last := &words[len(words)-1]; strings.HasSuffix(o.TimeFormat, " %H%M") && len(*last) < 4 {
			*last = "0000"[len(*last):] + *last
		}
		joined.tags[row], joined.texts[row] = tagText, strings.Join(words, " ")
	}
	joined.seen = kindsOf(joined.tags)
	r.columns = slices.Insert(r.columns, 0, joined)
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
