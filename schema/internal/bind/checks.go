package bind

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/clock"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/schema/fault"
)

// checkNames checks that the options name real columns, and that each row has its whole key.
func (b *binder) checkNames() error {
	o := b.options
	if len(b.Batch.Columns) == 0 {
		return fault.Errorf(fault.ErrUnusable, "%s", strings.Join(append([]string{"the rows have no fields to store"}, b.Warnings...), "; "))
	}
	if err := b.checkTimeParts(); err != nil {
		return err
	}
	if o.TimeColumn != "" && columnar.IndexOf(b.Fields, o.TimeColumn) < 0 {
		return columnar.UnknownColumn("time", o.TimeColumn, b.Fields)
	}
	if c := b.Batch.Column(o.TimeColumn); c != nil && o.TimeColumn != "" && !c.Declared && (c.Type == columnar.Int64 || c.Type == columnar.Double) && !c.Undecided {
		b.warn("the time column %q is already stored as %s and stays so; to convert it, set types=%[1]s:timestamp", c.Name, c.Type)
	}
	if o.TimeFormat != "" && !slices.ContainsFunc(b.Fields, func(f columnar.Field) bool { return f.Type.IsTimestamp() || f.Type == columnar.Date }) {
		if b.format.Pattern != "" && b.rows.Topic == "" && len(b.stored) == 0 {
			return fault.Errorf(fault.ErrUnusable, "timeFormat=%s fits no column; correct it or, for a column of digits or a time in several columns, set timeColumn and timeFrom", o.TimeFormat)
		}
		if b.format.Order == 0 || b.format.Pattern != "" {
			b.warn("timeFormat=%s has no effect until timeColumn names the column of times", o.TimeFormat)
		}
	}
	for _, name := range o.Key {
		column := b.Batch.Column(name)
		known := column != nil || columnar.IndexOf(b.Fields, name) >= 0
		if column == nil && len(o.Schema) > 0 && (known || b.rows.Column(name) != nil) {
			return fault.Errorf(fault.ErrUnusable, "key column %q is not in the schema option; add it there", name)
		}
		if !known {
			return columnar.UnknownColumn("key", name, b.Fields)
		}
		for row := 0; (column == nil || column.Present != nil) && row < b.rows.N && !b.tooManyInvalid(); row++ {
			if column == nil || column.IsNull(row) {
				b.problems = append(b.problems, problem{cell.InvalidCell{Row: row}, &cell.Column{Name: name}, true})
			}
		}
	}
	return nil
}

func (b *binder) checkTimeParts() error {
	o := b.options
	switch {
	case len(o.TimeFrom) == 0:
		return nil
	case o.TimeColumn == "" || slices.Contains(o.TimeFrom, o.TimeColumn):
		return fault.Errorf(fault.ErrUnusable, "timeFrom needs a new name for the joined time in timeColumn, such as timeColumn=timestamp")
	}
	for _, name := range o.TimeFrom {
		if b.rows.Column(name) == nil && b.rows.Column(o.TimeColumn) == nil {
			return columnar.UnknownColumn("timeFrom", name, b.Fields)
		}
	}
	return nil
}

// checkClock warns of a time that is unlikely to be true: one in January 1970 or, as the row's time, over a year ahead,
// as clocks give that were not set, and an epoch number from before 2000, which may count from another year.
func (b *binder) checkClock(column *columnar.Column, c *cell.Column) {
	const january = 31 * columnar.SecondsPerDay
	perSecond, now := column.Type.TicksPerSecond(), clock.Now()
	from, to := clock.RecentFrom*perSecond, (now+clock.SecondsPerYear)*perSecond
	for row, ticks := range column.Ints {
		if ticks >= from && ticks < to || column.IsNull(row) {
			continue
		}
		switch second := ticks / perSecond; {
		case second < january && second > -columnar.SecondsPerDay:
			b.warn("row %d, field %q: %s looks like a clock that was not set; the row is stored", b.rows.First+row, c.Name, fault.Quote(c.Spelling(row)))
		case b.options.TimeFormat == "" && !column.Local && c.Texts != nil && cell.IsJSONNumber(c.Texts[row]):
			b.warn("row %d, field %q: %s is read as an epoch time, %s; if the clock was right and it is another, set timeFormat", b.rows.First+row, c.Name, c.Texts[row], column.AppendText(nil, row))
		case ticks >= to && b.isRowTime(c.Name):
			b.warn("row %d, field %q: %s is over a year ahead, as from a clock that is wrong; the row is stored", b.rows.First+row, c.Name, fault.Quote(c.Spelling(row)))
		default:
			if ticks < to {
				continue
			}
		}
		return
	}
}

// isRowTime reports whether the options name a column as the row's time or, failing that, it is the first timestamp.
func (b *binder) isRowTime(name string) bool {
	first := slices.IndexFunc(b.Fields, func(f columnar.Field) bool { return f.Type.IsTimestamp() })
	return b.options.Identifies(name) || b.options.TimeColumn == "" && b.Fields[first].Name == name
}

// checkSentinels warns where a new column holds a number with which loggers say that they have no reading.
func (b *binder) checkSentinels(c *cell.Column) {
	for row, t := range c.Tags {
		if c.Bits == nil || c.Bits[row] >= 0 {
			continue
		}
		var value float64
		if t == cell.TagInt {
			value = float64(c.Bits[row])
		} else if t.Plain() == cell.TagFloat {
			value = c.Float(row)
		}
		if value == -6999 || value == -7999 || value == -9999 {
			b.warn("column %q holds %v, which is stored as a number; if it means no reading, set nullValues=%[2]v", c.Name, value)
			return
		}
	}
}

// checkCase warns of new columns that DuckDB and Spark cannot tell from others, as they ignore letter case.
func (b *binder) checkCase() {
	if len(b.Fields) == len(b.stored) {
		return
	}
	folded := make(map[string]string, len(b.Fields))
	for i, field := range b.Fields {
		lower := strings.ToLower(field.Name)
		if other, clash := folded[lower]; clash && i >= len(b.stored) {
			b.warn("the new column %q differs from %q only in letter case, which some readers ignore", field.Name, other)
		}
		folded[lower] = field.Name
	}
}

// checkColumnwise warns of a first write that is one object of equally long arrays, which its sender may take for a table.
func (b *binder) checkColumnwise() {
	if b.rows.N != 1 || b.rows.Headed || len(b.Deciders) < 2 || len(b.Deciders) != len(b.rows.Columns) {
		return
	}
	length := 0
	for i := range b.rows.Columns {
		var values []json.RawMessage
		c := b.rows.Columns[i].Untyped()
		if c.Tags == nil || json.Unmarshal([]byte(c.Spelling(0)), &values) != nil || i > 0 && len(values) != length {
			return
		}
		length = len(values)
	}
	b.warn("each field is an array of %s, and is stored as JSON text in one row; for a row each, send an array of objects", fault.Plural(length, "value"))
}
