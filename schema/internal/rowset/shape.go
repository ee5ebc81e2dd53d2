package rowset

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/clock"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/schema/option"
)

// With returns the rows after the options that act before types are settled: nullValues, splitValue, topicColumn,
// receivedColumn and the reading of times. Rows that have been through it come back as they are.
func (r *Rows) With(from option.Origin, o *option.Options) *Rows {
	if r.Shaped {
		return r
	}
	out := r.Clone()
	out.Shape(from, o.OrDefaults())
	return out
}

// Shape is With for rows that nobody else holds yet.
func (r *Rows) Shape(from option.Origin, o *option.Options) {
	r.Shaped, r.Topic, r.Received = true, from.Topic, from.Received
	if r.N == 0 {
		return
	}
	if len(o.NullValues) > 0 {
		markers := cell.NewNullMarkers(o.NullValues)
		for i := range r.Columns {
			r.Columns[i].Edit(markers.Apply)
		}
	}
	if o.SplitValue != "" {
		names, _ := option.ParseList(o.SplitValue)
		for _, name := range names {
			r.split(name)
		}
	}
	if len(o.TimeFrom) > 0 && o.TimeColumn != "" && r.Column(o.TimeColumn) == nil {
		r.joinTime(o)
	}
	r.readTimes(o)
	if o.TopicColumn != "" && from.Topic != "" {
		r.fill(o.TopicColumn, cell.TagText, 0, strings.ToValidUTF8(from.Topic, "\uFFFD"))
	}
	if o.ReceivedColumn != "" {
		if from.Received.IsZero() {
			from.Received = time.Now()
		}
		micros := from.Received.UnixMicro()
		if o.Declared(o.ReceivedColumn) == columnar.TimestampMillis {
			micros = from.Received.UnixMilli() * 1000
		}
		r.fill(o.ReceivedColumn, cell.TagTime, micros, "")
	}
}

func (r *Rows) readTimes(o *option.Options) {
	if o.TimeColumn == "" && o.TimeFormat == "" && len(o.Schema)+len(o.Types) == 0 {
		return
	}
	format := o.ParsedTimeFormat()
	for i := range r.Columns {
		c := &r.Columns[i]
		switch declared := o.Declared(c.Name); {
		case c.Details().Typed != nil && c.Typed.Type.IsTimestamp(), declared != 0 && !declared.IsTimestamp():
		case o.IsTime(c.Name), declared != 0 && format.Pattern == "":
			c.Edit(func(c *cell.Column) *cell.Column { return c.AsTimes(format, r.Fit()) })
		case format.Pattern != "" || format.Order != 0:
			c.Edit(func(c *cell.Column) *cell.Column { return c.MatchFormat(format) })
		}
	}
}

// joinTime puts first a column that spells the parts of each row's time, with spaces between them.
func (r *Rows) joinTime(o *option.Options) {
	var parts []*cell.Column
	stated := new(cell.Extra)
	for _, name := range o.TimeFrom {
		part := r.Column(name)
		if part == nil {
			return // Bind reports it.
		}
		parts = append(parts, part.Untyped())
		stated.Zone, stated.Order = cmp.Or(stated.Zone, part.Details().Zone), cmp.Or(stated.Order, part.Details().Order)
	}
	joined := cell.Column{Name: o.TimeColumn, Tags: make([]cell.Tag, r.N), Texts: make([]string, r.N), Extra: stated}
	words, format := make([]string, len(parts)), o.ParsedTimeFormat()
	for row := range r.N {
		if slices.ContainsFunc(parts, func(c *cell.Column) bool { return c.Tags[row].Is(cell.KindsNull | cell.KindsGap) }) {
			continue
		}
		for i, part := range parts {
			words[i] = part.Spelling(row)
		}
		joined.Tags[row], joined.Texts[row] = cell.TagText, joinWords(words, format)
	}
	joined.Seen = cell.KindsOf(joined.Tags)
	r.Columns = slices.Insert(r.Columns, 0, joined)
}

// joinWords spells one time. A last part of up to three digits after the seconds is their milliseconds.
func joinWords(words []string, format clock.Format) string {
	last := words[len(words)-1]
	if len(words) > 1 && strings.Contains(words[1], ":") {
		words[0] = strings.TrimSuffix(words[0], "T00:00:00") // A spreadsheet's date may be a time at midnight.
	}
	before := strings.Join(words[:len(words)-1], " ")
	if text, ok := format.WithMillis(before, last); ok {
		return text
	}
	if strings.HasSuffix(format.Pattern, " %H%M") && len(last) < 4 {
		last = "0000"[len(last):] + last // Loggers write 00:05 as the number 5.
	}
	return strings.TrimSpace(strings.TrimSuffix(before, "T00:00:00") + " " + last)
}

// fill gives each row a value in the named column, unless it brought its own, as a retried row does.
func (r *Rows) fill(name string, t cell.Tag, bits int64, text string) {
	if own := r.Column(name); own != nil {
		filled := own.Untyped().Editable()
		for row, was := range filled.Tags {
			if was.Is(cell.KindsNull) {
				filled.Set(row, t, bits, text)
			}
		}
		filled.Seen, filled.Outer = cell.KindsOf(filled.Tags), false
		*own = filled
		return
	}
	c := cell.Column{Name: name, Tags: slices.Repeat([]cell.Tag{t}, r.N), Seen: 1 << t}
	if t == cell.TagText {
		c.Texts = slices.Repeat([]string{text}, r.N)
	} else {
		c.Bits = slices.Repeat([]int64{bits}, r.N)
	}
	r.Columns = append(r.Columns, c)
}

// split moves all that is not a number from a column to its NAME_text.
func (r *Rows) split(name string) {
	at := slices.IndexFunc(r.Columns, func(c cell.Column) bool { return c.Name == name })
	if at < 0 {
		return
	}
	mixed := r.Columns[at].Untyped()
	if mixed.Seen.Within(cell.KindsNumber) {
		return
	}
	numbers := mixed.Editable()
	if r.Column(name+"_text") == nil {
		r.Columns = slices.Insert(r.Columns, at+1, cell.Column{Name: name + "_text", Tags: make([]cell.Tag, r.N)})
	}
	target := r.Column(name + "_text")
	rest := target.Untyped().Editable()
	for row, t := range numbers.Tags {
		if !t.Is(cell.KindsNumber | cell.KindsNull) {
			rest.Set(row, cell.TagText, 0, strings.ToValidUTF8(numbers.Spelling(row), "\uFFFD"))
			numbers.Set(row, cell.TagNull, 0, "")
		}
	}
	numbers.Seen, rest.Seen = cell.KindsOf(numbers.Tags), cell.KindsOf(rest.Tags)
	r.Columns[at], *target = numbers, rest
}

// Fit says how closely these rows' times must keep to a pattern that is meant for them.
func (r *Rows) Fit() cell.Fit {
	if r.Headed {
		return cell.FitAll
	}
	return cell.FitUnlessRFC3339
}
