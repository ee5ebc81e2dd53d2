package change

import (
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/schema"

	"github.com/parqflow/parqflow/store/internal/table"
)

// converter turns stored columns into their new types, and changes no value unless it is told to.
type converter struct {
	fields  []schema.Field
	options schema.Options
	// onInvalid is the option as it is spelled.
	onInvalid string
	split     []string
	nulled    int64
}

func (c *converter) convert(batch *schema.Batch) (converted *schema.Batch, left []int32, err error) {
	converted = &schema.Batch{Len: batch.Len}
	for i := range batch.Columns {
		old := &batch.Columns[i]
		if columnar.IndexOf(c.options.Types, old.Name) < 0 {
			continue
		}
		values, misfits, err := c.convertColumn(old)
		if err != nil {
			return nil, nil, err
		}
		converted.Columns = append(converted.Columns, *values)
		switch {
		case slices.Contains(c.split, old.Name):
			converted.Columns = append(converted.Columns, c.splitOff(old, misfits, batch.Column(old.Name+"_text")))
		case len(misfits) == 0:
		case c.onInvalid == "null":
			c.nulled += int64(len(misfits))
		case c.onInvalid == "skip":
			left = append(left, misfits...)
		default:
			return nil, nil, schema.Errorf(schema.ErrUnusable, "column %q holds %q, which %v cannot hold unchanged; "+
				"set splitValue to move such values to %[1]s_text, nullValues if they mean no reading, or onInvalid to null or skip",
				old.Name, old.AppendText(nil, int(misfits[0])), values.Type)
		}
	}
	slices.Sort(left)
	left = slices.Compact(left)
	return table.Without(converted, left), left, nil
}

// convertColumn returns a column in its new type, with nulls for the values that do not fit, and the places of those.
func (c *converter) convertColumn(old *schema.Column) (values *schema.Column, misfits []int32, err error) {
	field := c.fields[columnar.IndexOf(c.fields, old.Name)]
	o := c.options
	o.Types = []schema.Field{field}
	meant, err := bindColumn(old, nil, &schema.Options{NullValues: o.NullValues, Types: []schema.Field{old.Field}})
	if err != nil {
		return nil, nil, err
	}
	values, err = bindColumn(old, []schema.Field{field}, &o)
	if err != nil {
		return nil, nil, err
	}
	if !columnar.SameType(values.Field, field) {
		values = new(columnar.Nulls(field, old.Len()))
	}
	present := make([]byte, old.Len())
	for row := range present {
		switch {
		case meant.IsNull(row):
		case values.IsNull(row) || !sameValue(old, values, row):
			misfits = append(misfits, int32(row))
		default:
			present[row] = 1
		}
	}
	values.Field, values.Present = field, present
	if !slices.Contains(present, 0) {
		values.Present = nil
	}
	return values, misfits, nil
}

func bindColumn(column *schema.Column, stored []schema.Field, o *schema.Options) (*schema.Column, error) {
	if column.AllNull() {
		return new(columnar.Nulls(o.Types[0], column.Len())), nil
	}
	bound, err := schema.FromBatch(&schema.Batch{Len: column.Len(), Columns: []schema.Column{*column}}).Bind(stored, o)
	if err != nil {
		return nil, err
	}
	return bound.Batch.Column(column.Name), nil
}

// sameValue reports whether a converted value says what the old one did.
func sameValue(old, converted *schema.Column, row int) bool {
	isTime := func(c *schema.Column) bool { return c.Type.IsTimestamp() || c.Type == schema.Date }
	before, after := string(old.AppendText(nil, row)), string(converted.AppendText(nil, row))
	switch {
	case before == after, converted.Texts != nil, isTime(converted) && !isTime(old):
		return true
	case isTime(old) && isTime(converted):
		a, _ := old.Time(row)
		b, _ := converted.Time(row)
		return a.Equal(b)
	case converted.Type == schema.Boolean:
		return true
	}
	before = strings.TrimSpace(before)
	if digits := strings.TrimLeft(before, "+-"); len(digits) > 1 && digits[0] == '0' && digits[1] != '.' {
		return false // an id such as 007
	}
	a, errA := decimal.NewFromString(before)
	b, errB := decimal.NewFromString(after)
	return errA != nil || errB != nil || a.Equal(b)
}

// splitOff returns the column NAME_text with the misfits of a column added. Existing may be nil.
func (c *converter) splitOff(old *schema.Column, misfits []int32, existing *schema.Column) schema.Column {
	field := c.fields[columnar.IndexOf(c.fields, old.Name+"_text")]
	text := columnar.Nulls(field, old.Len())
	for row := range old.Len() {
		if existing != nil && !existing.IsNull(row) {
			text.Texts[row], text.Present[row] = existing.Texts[row], 1
		}
	}
	for _, row := range misfits {
		text.Texts[row], text.Present[row] = string(old.AppendText(nil, int(row))), 1
	}
	return text
}
