package change

import (
	"maps"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/catalog"
	"github.com/parqflow/parqflow/store/internal/operation"
	"github.com/parqflow/parqflow/store/internal/table"
)

// Alteration changes a dataset's columns, layout or settings. Columns are renamed and dropped first;
// all else speaks of them by their new names.
type Alteration struct {
	Rename map[string]string `json:"rename,omitempty"`
	Drop   []string          `json:"drop,omitempty"`
	// Options are write options: types with splitValue, nullValues and onInvalid, key, partition, compression and retention.
	Options map[string]string `json:"options,omitempty"`
	// Types are the fields that the types option has come to.
	Types catalog.Columns `json:"types,omitempty"`
	// Fields, where splitValue adds a column, are all that the dataset has afterwards.
	Fields catalog.Columns `json:"columns,omitempty"`

	// Rebuilds says that the rows are written anew, into files that take the place of those in Replaced.
	Rebuilds bool     `json:"rebuilds,omitempty"`
	Replaced []string `json:"replaced,omitempty"`
	// Lineages are those of the files in Replaced, which is sorted.
	Lineages []string `json:"lineages,omitempty"`
}

// Name returns a column's new name, and false if it is dropped.
func (a *Alteration) Name(name string) (string, bool) {
	if renamed, found := a.Rename[name]; found {
		return renamed, true
	}
	return name, !slices.Contains(a.Drop, name)
}

// FieldsAfter returns what becomes of the fields of a file or a dataset.
func (a *Alteration) FieldsAfter(fields []schema.Field) []schema.Field {
	fields = Changes{{Alter: a}}.Fields(fields)
	for i, field := range fields {
		if at := columnar.IndexOf(a.Types, field.Name); at >= 0 {
			fields[i] = a.Types[at]
		}
	}
	for _, field := range a.Fields {
		if columnar.IndexOf(fields, field.Name) < 0 {
			fields = append(fields, field)
		}
	}
	return fields
}

// Outcome is what an alteration did to stored values.
type Outcome struct {
	// Nulled counts the values that became null, and Left are the rows that were left out.
	Nulled int64
	Left   []*schema.Batch
}

// Apply alters a draft's columns.
func (a *Alteration) Apply(draft *table.Draft) (outcome Outcome, err error) {
	fields := a.FieldsAfter(draft.Fields())
	draft.Rename(a.Name)
	var converted []string
	for i, field := range draft.Fields() {
		if !columnar.SameType(field, fields[i]) || columnar.IndexOf(a.Types, field.Name) >= 0 && a.Options["nullValues"] != "" {
			converted = append(converted, field.Name)
		}
	}
	if len(converted) == 0 {
		draft.SetFields(fields)
		return outcome, nil
	}
	c, err := a.converter(fields)
	if err != nil {
		return outcome, err
	}
	for _, name := range converted {
		if text := name + "_text"; slices.Contains(c.split, name) && columnar.IndexOf(draft.Fields(), text) >= 0 {
			converted = append(converted, text)
		}
	}
	err = draft.Convert(fields, table.Converter{
		Columns: converted, Convert: c.convert,
		Left: func(rows *schema.Batch) { outcome.Left = append(outcome.Left, rows) },
	})
	outcome.Nulled = c.nulled
	return outcome, err
}

// ValueOptions returns the options that decide how stored values, and those of late writes, become the new types.
func (a *Alteration) ValueOptions() map[string]string {
	options := maps.Clone(a.Options)
	maps.DeleteFunc(options, func(name, _ string) bool { return !slices.Contains(valueOptions, name) })
	return options
}

var valueOptions = []string{"splitValue", "nullValues", "onInvalid", "timezone", "timeFormat"}

func (a *Alteration) converter(fields []schema.Field) (*converter, error) {
	o, err := new(operation.Options).With(a.ValueOptions())
	if err != nil {
		return nil, err
	}
	c := &converter{fields: fields, options: o.Options, onInvalid: strings.ToLower(a.Options["onInvalid"])}
	c.split, _ = option.ParseList(o.SplitValue)
	// Text is read as a file's would be, and what does not fit is dealt with afterwards.
	c.options.Types, c.options.SplitValue, c.options.OnInvalid = a.Types, "", schema.NullCell
	return c, nil
}
