package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/clock"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/schema/fault"
)

// bindColumn gives one incoming column its field, and adds its values to the batch.
func (b *binder) bindColumn(c *cell.Column) error {
	at := b.find(c.Name)
	field, settled := b.settledField(c.Name, at)
	if typed := c.Details().Typed; typed != nil {
		if !settled && !b.reinterprets(typed) && (at < 0 || field.Type != columnar.String) {
			field, settled = typed.Field, true
			field.Declared, field.Pinned = false, false
		}
		if field.Type == typed.Type && (at < 0 || b.stored[at].Undecided) {
			field.Local = typed.Local
		}
		if settled && columnar.SameType(field, typed.Field) {
			b.setField(at, field)
			b.Batch.Columns = append(b.Batch.Columns, columnar.Column{Field: field, Ints: typed.Ints, Floats: typed.Floats, Texts: typed.Texts, Present: typed.Present})
			return nil
		}
		c = c.Untyped()
	}
	zone := cmp.Or(c.Details().Zone, b.options.Timezone)
	if !settled {
		field = b.inferField(c, at, zone != nil)
	}
	if field.Type.Storage() != columnar.InTexts {
		c = b.withoutGaps(c)
	}
	if field.Type.IsTimestamp() || field.Type == columnar.Date {
		var err error
		c, err = b.times(c, &field, at, zone)
		if err != nil {
			return err
		}
	}
	if settled {
		field = cell.WidenFor(field, c)
	}
	b.setField(at, field)
	if c.Tags == nil {
		if len(b.options.Schema) > 0 {
			b.Batch.Columns = append(b.Batch.Columns, columnar.Nulls(field, b.rows.N))
		}
		return nil
	}
	var side *cell.Column
	if settled && field.Type == columnar.String && !field.Declared {
		c, side = b.numbersInText(c)
	}
	invalid := b.convert(c, field, zone != nil)
	if kinds := b.divertedKinds(c, field, settled); kinds != 0 && len(invalid) <= cell.MostInvalid {
		invalid, side = b.divert(c, kinds, invalid)
	}
	for _, bad := range invalid {
		b.problems = append(b.problems, problem{bad, c, slices.Contains(b.options.Key, c.Name)})
	}
	if side != nil {
		return b.bindColumn(side)
	}
	return nil
}

// reinterprets reports whether the options make something else of a typed column: the time column must hold times.
func (b *binder) reinterprets(c *columnar.Column) bool {
	return b.options.IsTime(c.Name) && !c.Type.IsTimestamp() && c.Type != columnar.Date
}

// settledField returns a column's field where the options or the dataset give its type.
func (b *binder) settledField(name string, at int) (field columnar.Field, settled bool) {
	if at >= 0 {
		field = b.stored[at]
	}
	declared := b.options.Declared(name)
	if declared == 0 {
		return field, at >= 0 && !field.Undecided
	}
	return columnar.Field{Name: name, Type: declared, Declared: true, Local: field.Local && declared.IsTimestamp(), Pinned: field.Pinned && declared == field.Type}, true
}

// inferField gives a type to a column that is new or, as the stored field at that index, undecided.
func (b *binder) inferField(c *cell.Column, at int, hasZone bool) columnar.Field {
	seen, identifies := c.Everywhere(), b.options.Identifies(c.Name)
	field := cell.Infer(c.Name, seen, identifies, hasZone)
	// A stray value in place of the time that starts a table's rows is invalid, and does not cost the other rows their type.
	if field.Type == columnar.String && b.rows.Headed && c.Name == b.rows.Columns[0].Name && c.Surveyed(b.rows.First).HasStraysAmongTimes() {
		field = cell.Infer(c.Name, seen&(cell.KindsTime|cell.KindsGap), identifies, hasZone)
	}
	if field.Type == columnar.String && !identifies && b.keepsOnlyNumbers(c) {
		field = cell.Infer(c.Name, seen&cell.KindsNumber, false, false)
	}
	switch {
	case at >= 0 && b.stored[at].Type == columnar.String && (identifies || seen&(cell.KindsFinite|cell.KindsTime|1<<cell.TagBool) == 0 || field.Type == columnar.String):
		// The stored words give way to numbers, times and booleans. Among text they stay.
		waits := seen.Within(cell.KindsNoReading | 1<<cell.TagNonFinite)
		if !waits && !identifies {
			b.explainText(c)
		}
		return columnar.Field{Name: c.Name, Type: columnar.String, Undecided: waits && !identifies}
	case b.options.IsTime(c.Name) && !field.Type.IsTimestamp() && !seen.Within(0):
		return columnar.Field{Name: c.Name, Type: columnar.Timestamp}
	case field.Type == columnar.Int64 || field.Type == columnar.Double:
		b.checkSentinels(c)
	case field.Type == columnar.String:
		b.explainText(c)
	case field.Type == columnar.Date && !identifies && !b.knowsDateOrder(c):
		b.warn("column %q is stored as text, since nothing shows the order of day and month in dates such as %s; set timeFormat=dmy or timeFormat=mdy",
			c.Name, fault.Quote(c.Texts[c.First(cell.KindsDay)]))
		field.Type = columnar.String
	}
	return field
}

// explainText records the value that made a new column text.
func (b *binder) explainText(c *cell.Column) {
	value, mixed := c.Surveyed(b.rows.First).Decider()
	if b.Deciders == nil {
		b.Deciders = map[string]string{}
	}
	b.Deciders[c.Name] = value.Text
	if mixed {
		b.warn("column %q is stored as text because of %s in row %d; to give it another type, use nullValues, types, timeColumn or splitValue", c.Name, fault.Quote(value.Text), value.Row)
		return
	}
	if b.rows.Headed {
		return
	}
	if written, isDate := clock.ParseWritten(value.Text); isDate && written.HasTime {
		b.warn("column %q is stored as text, though %s looks like a time; if it is one, set types=%[1]s:timestamp", c.Name, fault.Quote(value.Text))
	} else if cell.IsJSONNumber(value.Text) && strings.Contains(value.Text, ".") {
		b.warn("column %q is stored as text, as %s is a string; if it holds readings, set types=%[1]s:double", c.Name, fault.Quote(value.Text))
	}
}

// convert adds a column to the batch, with nulls in place of the invalid values that it returns.
func (b *binder) convert(c *cell.Column, field columnar.Field, hasZone bool) []cell.InvalidCell {
	v := cell.Conversion{From: c, To: field, HasZone: hasZone, TimeFormat: b.format.Spelling()}
	// A schema asks for rows in exactly its shape.
	v.Rounds = columnar.IndexOf(b.options.Schema, c.Name) >= 0
	b.Batch.Columns = append(b.Batch.Columns, v.Run())
	if v.Rounded > 0 {
		b.warn("the schema has column %q as %s, so fractions were rounded (%s); the first is %s in row %d",
			c.Name, field.Type, fault.Plural(v.Rounded, "value"), fault.Quote(c.Spelling(v.First)), b.rows.First+v.First)
	}
	if v.Unset > 0 {
		b.warn("column %q: %s means no time and is stored as null (%s)", c.Name, fault.Quote(c.Spelling(v.First)), fault.Plural(v.Unset, "value"))
	}
	if field.Type.IsTimestamp() {
		b.checkClock(&b.Batch.Columns[len(b.Batch.Columns)-1], c)
	}
	return v.Invalid
}
