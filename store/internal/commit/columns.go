package commit

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/operation"
)

// varyingPart is what a device that puts a counter, a time or an id into its field names changes each time.
var varyingPart = regexp.MustCompile(`[0-9a-fA-F-]*[0-9][0-9a-fA-F-]*`)

// checkNewColumns refuses a new column whose name is like those of a quarter of all the columns that there may be,
// unless the rows bring most of those too, as a wide table does. So a device that invents names leaves room for the others.
func checkNewColumns(stored []schema.Field, bound *schema.Bound, o *operation.Options) error {
	limit := cmp.Or(o.Limits.Columns, option.DefaultMaxColumns) / 4
	if len(bound.Fields) == len(stored) || len(stored) < limit {
		return nil
	}
	formOf := func(name string) string { return varyingPart.ReplaceAllString(name, "#") }
	others := map[string]int{}
	for _, field := range stored {
		others[formOf(field.Name)]++
	}
	brought := map[string]int{}
	for i := range bound.Batch.Columns {
		brought[formOf(bound.Batch.Columns[i].Name)]++
	}
	for _, field := range bound.Fields[len(stored):] {
		if form := formOf(field.Name); !field.Declared && others[form] >= limit && brought[form] < others[form]/2 {
			return schema.Errorf(schema.ErrTooLarge, "the new column %q is one of over %d with names like it, as when a device puts a counter or an id "+
				"into a field's name; store that in a column of its own, name the column in the types option, or raise --max-columns", field.Name, limit)
		}
	}
	return nil
}

// withFormerTypes gives a column that comes back the type that it had in the files that were taken away,
// so that those and the new ones can still be read together.
func (t *transaction) withFormerTypes(fields []schema.Field) []schema.Field {
	for i := len(t.Fields); i < len(fields) && len(t.Former) > 0; i++ {
		at := columnar.IndexOf(t.Former, fields[i].Name)
		if at < 0 {
			continue
		}
		if wider, ok := columnar.Widen(fields[i], t.Former[at]); ok {
			fields[i].Type, fields[i].Undecided, fields[i].Local = wider.Type, wider.Undecided, wider.Local
		}
		t.Former = slices.Delete(slices.Clone(t.Former), at, at+1)
	}
	return fields
}
