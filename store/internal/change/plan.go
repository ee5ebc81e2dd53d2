package change

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/catalog"
	"github.com/parqflow/parqflow/store/internal/operation"
)

// This file checks an alteration against a dataset, and works out the dataset that it leaves.

// AlterOptions are the write options that an alteration takes.
var AlterOptions = slices.Concat([]string{"types", "key", "partition", "compression", "pageEncoding", "retain", "retainSize", "downsample"}, valueOptions)

func refuse(format string, args ...any) error {
	return schema.Errorf(schema.ErrUnusable, format, args...)
}

// Plan refuses an alteration that the dataset cannot take, and otherwise completes it.
// Sample returns some stored values of a column, by its old name, or nil if it has none.
func (a *Alteration) Plan(m *catalog.Manifest, manyFiles bool, sample func(column string) (*schema.Column, error)) error {
	if len(a.Rename)+len(a.Drop)+len(a.Options) == 0 {
		return schema.Errorf(schema.ErrMalformed, "nothing is to be altered; give rename, drop or one of %s", strings.Join(AlterOptions[:8], ", "))
	}
	for name := range a.Options {
		if !slices.Contains(AlterOptions, name) {
			return schema.Errorf(schema.ErrMalformed, "there is no option %q for altering. Options: rename, drop, %s", name, strings.Join(AlterOptions, ", "))
		}
	}
	o, err := new(operation.Options).With(a.Options)
	if err != nil {
		return err
	}
	if err := a.checkNames(m, o); err != nil {
		return err
	}
	if err := a.planTypes(m, o, sample); err != nil {
		return err
	}
	after, err := a.After(*m)
	if err != nil {
		return err
	}
	for _, name := range slices.Concat(after.Key, dividing(&after)) {
		if columnar.IndexOf(after.Fields, name) < 0 {
			return columnar.UnknownColumn("key or partition", name, after.Fields)
		}
		a.Rebuilds = a.Rebuilds || columnar.IndexOf(a.Types, name) >= 0
	}
	renamedKey := Changes{{Alter: a}}.Names(m.Key)
	a.Rebuilds = a.Rebuilds || !slices.Equal(after.Key, renamedKey) || !slices.Equal(after.Partition, m.Partition) || a.Options["partition"] != "" && m.OthersUntil != 0
	return after.CheckRetention(len(after.Partition) > 0 || manyFiles && !a.Rebuilds)
}

func isPeriod(by string) bool { return by == "month" || by == "day" || by == "hour" }

// dividing returns the columns that choose a row's file.
func dividing(m *catalog.Manifest) []string {
	columns := slices.DeleteFunc(slices.Clone(m.Partition), isPeriod)
	if at, err := catalog.TimeField(m.Fields, m.Time, m.Key); err == nil && len(columns) < len(m.Partition) {
		columns = append(columns, m.Fields[at].Name)
	}
	return columns
}

func (a *Alteration) checkNames(m *catalog.Manifest, o *operation.Options) error {
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(a.Rename)), a.Drop) {
		if columnar.IndexOf(m.Fields, name) < 0 {
			return columnar.UnknownColumn("the", name, m.Fields)
		}
	}
	for _, name := range a.Drop {
		_, renamed := a.Rename[name]
		switch {
		case renamed:
			return refuse("column %q cannot be both renamed and dropped", name)
		case slices.Contains(m.Key, name) && a.Options["key"] == "":
			return refuse("column %q is part of the key (%s), so it cannot be dropped; name a key without it too", name, strings.Join(m.Key, ","))
		case slices.Contains(dividing(m), name) && a.Options["partition"] == "":
			return refuse("column %q chooses each row's file, so it cannot be dropped; name another partition too", name)
		}
	}
	taken := map[string]string{}
	for _, old := range slices.Sorted(maps.Keys(a.Rename)) {
		name := a.Rename[old]
		// DuckDB and Spark ignore letter case.
		clash := slices.IndexFunc(m.Fields, func(f schema.Field) bool {
			return f.Name != old && strings.EqualFold(f.Name, name) && (f.Name == name || !slices.Contains(a.Drop, f.Name))
		})
		switch {
		case strings.TrimSpace(name) == "":
			return refuse("column %q needs a new name, as in rename=%[1]s:NAME", old)
		case name == old:
			return refuse("column %q has that name already", old)
		case clash >= 0:
			return refuse("column %q cannot be renamed to %q, because the dataset has a column %q; drop that one first", old, name, m.Fields[clash].Name)
		case taken[strings.ToLower(name)] != "":
			return refuse("columns %q and %q cannot both be renamed to %q", taken[strings.ToLower(name)], old, name)
		}
		taken[strings.ToLower(name)] = old
	}
	if len(a.FieldsAfter(m.Fields)) == 0 {
		return refuse("a dataset needs at least one column")
	}
	if len(o.Types) == 0 && (a.Options["splitValue"] != "" || a.Options["nullValues"] != "" || a.Options["onInvalid"] != "") {
		return refuse("splitValue, nullValues and onInvalid go with types, which names the columns that they are for")
	}
	return nil
}

func (a *Alteration) planTypes(m *catalog.Manifest, o *operation.Options, sample func(string) (*schema.Column, error)) error {
	renamed := a.FieldsAfter(m.Fields)
	for _, declared := range o.Types {
		at := slices.IndexFunc(m.Fields, func(f schema.Field) bool {
			name, stays := a.Name(f.Name)
			return stays && name == declared.Name
		})
		if at < 0 {
			return columnar.UnknownColumn("types:", declared.Name, renamed)
		}
		old := m.Fields[at]
		field := schema.Field{Name: declared.Name, Type: declared.Type, Declared: true, Local: old.Local && declared.Type.IsTimestamp()}
		// Whether times have a zone is the same in every file, so the first values decide.
		if field.Type.IsTimestamp() && !old.Type.IsTimestamp() {
			values, err := sample(old.Name)
			if err == nil && values != nil {
				values.Name = field.Name
				values, err = bindColumn(values, nil, &schema.Options{
					Types: []schema.Field{field}, Timezone: o.Timezone, TimeFormat: o.TimeFormat, NullValues: o.NullValues, OnInvalid: schema.NullCell,
				})
			}
			if err != nil {
				return err
			}
			field.Local = values != nil && values.Local
		}
		a.Types = append(a.Types, field)
	}
	split, _ := option.ParseList(o.SplitValue)
	fields := a.FieldsAfter(m.Fields)
	for _, name := range split {
		switch at := columnar.IndexOf(fields, name+"_text"); {
		case columnar.IndexOf(a.Types, name) < 0:
			return refuse("splitValue names %q, so types must give its new type, as in types=%[1]s:double", name)
		case at < 0:
			fields = append(fields, schema.Field{Name: name + "_text", Type: schema.String})
		case fields[at].Type != schema.String:
			return refuse("column %q is %v, so the values that do not fit cannot move there", fields[at].Name, fields[at].Type)
		}
		a.Fields = fields
	}
	return nil
}

// After returns the manifest that the alteration leaves, as far as that does not depend on the files.
// Applying it twice changes nothing more.
func (a *Alteration) After(m catalog.Manifest) (catalog.Manifest, error) {
	o, err := new(operation.Options).With(a.Options)
	if err != nil {
		return m, err
	}
	changes := Changes{{Alter: a}}
	m.Fields, m.Key, m.Former = a.FieldsAfter(m.Fields), changes.Names(m.Key), nil
	m.Time, _ = a.Name(m.Time)
	if columnar.IndexOf(m.Fields, m.Time) < 0 {
		m.Time = ""
	}
	m.Partition = slices.Clone(m.Partition)
	for i, by := range m.Partition {
		if !isPeriod(by) {
			m.Partition[i], _ = a.Name(by)
		}
	}
	if text := a.Options["key"]; text != "" {
		m.Key, m.KeyFixed = noneAsNil(o.Key), true
	}
	if text := a.Options["partition"]; text != "" {
		m.Partition, m.PartitionFixed = noneAsNil(o.Partition), true
		if o.Timezone != nil {
			m.Zone = o.Timezone.String()
		}
	}
	// A writer that still has the old name of a column in its key would otherwise be refused.
	m.KeyFixed = m.KeyFixed || slices.ContainsFunc(slices.Collect(maps.Values(a.Rename)), func(name string) bool { return slices.Contains(m.Key, name) })
	m.Settings = m.Settings.With(o)
	if a.Options["partition"] != "" {
		m.Zone = cmp.Or(m.Zone, m.Timezone)
	}
	return m, nil
}

func noneAsNil(names []string) []string {
	if len(names) == 1 && names[0] == operation.None {
		return nil
	}
	return names
}
