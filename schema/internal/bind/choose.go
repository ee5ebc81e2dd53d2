package bind

import (
	"slices"
	"strings"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/internal/textfmt"
)

// choose returns the incoming columns that are to be stored, in order.
// One that is listed but absent comes back without tags.
func (b *binder) choose() []cell.Column {
	o, columns := b.options, b.regroup(b.rows.Columns)
	if unused := func(c cell.Column) bool { return c.Optional && c.Everywhere().Within(0) }; slices.ContainsFunc(columns, unused) {
		columns = slices.DeleteFunc(slices.Clone(columns), unused)
	}
	listed, by := o.Fields, "fields"
	if len(o.Schema) > 0 {
		listed, by = make([]string, len(o.Schema)), "schema"
		for i := range o.Schema {
			listed[i] = o.Schema[i].Name
		}
	}
	if len(listed) == 0 {
		return b.withoutOuter(columns)
	}
	place := make(map[string]int, len(listed))
	chosen := make([]cell.Column, len(listed))
	for i, name := range listed {
		place[name], chosen[i].Name = i, name
	}
	var dropped []string
	for _, c := range columns {
		if i, wanted := place[c.Name]; wanted {
			chosen[i] = c
		} else if !c.Outer {
			dropped = append(dropped, c.Name)
		}
	}
	if len(dropped) > 0 && by == "schema" {
		b.warn("fields that the schema does not list were dropped: %s", fault.ListNames(dropped))
	}
	for _, c := range chosen {
		if by == "fields" && c.Tags == nil && c.Extra == nil && b.rows.N > 0 && b.find(c.Name) < 0 {
			b.warn("fields: no row has %q, so it is stored as nulls. Not chosen: %s", c.Name, fault.ListNames(dropped))
		}
	}
	return chosen
}

// withoutOuter leaves out the fields of an envelope that neither the options nor the dataset name.
func (b *binder) withoutOuter(columns []cell.Column) []cell.Column {
	if !slices.ContainsFunc(columns, func(c cell.Column) bool { return c.Outer }) {
		return columns
	}
	var dropped []string
	columns = slices.DeleteFunc(slices.Clone(columns), func(c cell.Column) bool {
		unwanted := c.Outer && !b.options.Names(c.Name) && b.find(c.Name) < 0
		if unwanted {
			dropped = append(dropped, c.Name)
		}
		return unwanted
	})
	if len(dropped) > 0 && len(b.stored) == 0 {
		b.warn("fields outside %q are not stored: %s; to add one to each row, name it in timeColumn, key or types", b.options.Rows, fault.ListNames(dropped))
	}
	return columns
}

// regroup undoes the flattening of objects that belong in a stored JSON or nested column.
func (b *binder) regroup(columns []cell.Column) []cell.Column {
	for i := range b.stored {
		field := &b.stored[i]
		if field.Type != columnar.JSON && field.Type != columnar.Foreign {
			continue
		}
		prefix := field.Name + "."
		inside := func(c cell.Column) bool {
			return c.Details().Typed == nil && strings.HasPrefix(c.Name, prefix) && b.find(c.Name) < 0
		}
		if !slices.ContainsFunc(columns, inside) {
			continue
		}
		group := cell.Column{Name: field.Name, Tags: make([]cell.Tag, b.rows.N)}
		var parts, rest []cell.Column
		for _, c := range columns {
			switch {
			case inside(c):
				c.Name = c.Name[len(prefix):]
				parts = append(parts, c)
			case c.Name == field.Name && c.Tags != nil:
				group = c
			default:
				rest = append(rest, c)
			}
		}
		columns = append(rest, nest(&group, parts))
	}
	return columns
}

// nest returns group with an object in each row where any of its parts has a value.
func nest(group *cell.Column, parts []cell.Column) cell.Column {
	out := group.Editable()
	for row := range out.Tags {
		var present []cell.Column
		for _, part := range parts {
			if part.Tags != nil && part.Tags[row] != cell.TagAbsent {
				present = append(present, part)
			}
		}
		if len(present) > 0 {
			out.Set(row, cell.TagJSON, 0, unsafecast.String(appendNested(nil, present, row)))
		}
	}
	out.Seen = cell.KindsOf(out.Tags)
	return out
}

// appendNested spells one row of dotted columns as an object. It uses up parts.
func appendNested(dst []byte, parts []cell.Column, row int) []byte {
	for separator := byte('{'); len(parts) > 0; separator = ',' {
		name, _, dotted := strings.Cut(parts[0].Name, ".")
		dst = append(textfmt.AppendQuoted(append(dst, separator), name), ':')
		if !dotted {
			dst, parts = parts[0].AppendJSON(dst, row), parts[1:]
			continue
		}
		var inner []cell.Column
		parts = slices.DeleteFunc(parts, func(c cell.Column) (inside bool) {
			c.Name, inside = strings.CutPrefix(c.Name, name+".")
			if inside {
				inner = append(inner, c)
			}
			return inside
		})
		dst = appendNested(dst, inner, row)
	}
	return append(dst, '}')
}

// matchNames gives a table's column the name of the one stored column that differs from it only in letter case or padding,
// unless the table has that column too.
func (b *binder) matchNames() {
	if !b.rows.Headed || len(b.stored) == 0 {
		return
	}
	var names *columnar.LooseNames
	for i, c := range b.rows.Columns {
		if b.find(c.Name) >= 0 {
			continue
		}
		if names == nil {
			names, b.rows = new(columnar.LooseNames), b.rows.Clone()
			for _, field := range b.stored {
				names.Add(field.Name)
			}
		}
		if name, found := names.Match(c.Name); found && b.rows.Column(name) == nil {
			b.rows.Columns[i].Name = name
		}
	}
}
