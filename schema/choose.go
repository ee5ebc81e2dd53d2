package schema

import (
	"slices"
	"strings"

	"github.com/parqflow/parqflow/internal/textfmt"
)

// choose returns the incoming columns that are to be stored, in order.
// One that is listed but absent comes back without tags.
func (b *binder) choose() []cells {
	o, columns := b.options, b.regroup(b.rows.columns)
	if unused := func(c cells) bool { return c.optional && c.everywhere().within(0) }; slices.ContainsFunc(columns, unused) {
		columns = slices.DeleteFunc(slices.Clone(columns), unused)
	}
	listed, option := o.Fields, "fields"
	if len(o.Schema) > 0 {
		listed, option = make([]string, len(o.Schema)), "schema"
		for i := range o.Schema {
			listed[i] = o.Schema[i].Name
		}
	}
	if len(listed) == 0 {
		return b.withoutOuter(columns)
	}
	place := make(map[string]int, len(listed))
	chosen := make([]cells, len(listed))
	for i, name := range listed {
		place[name], chosen[i].name = i, name
	}
	var dropped []string
	for _, c := range columns {
		if i, wanted := place[c.name]; wanted {
			chosen[i] = c
		} else if !c.outer {
			dropped = append(dropped, c.name)
		}
	}
	if len(dropped) > 0 && option == "schema" {
		b.warn("fields that the schema does not list were dropped: %s", listNames(dropped))
	}
	for _, c := range chosen {
		if option == "fields" && c.tags == nil && c.extra == nil && b.rows.n > 0 && b.find(c.name) < 0 {
			b.warn("fields: no row has %q, so it is stored as nulls. Not chosen: %s", c.name, listNames(dropped))
		}
	}
	return chosen
}

// withoutOuter leaves out the fields of an envelope that neither the options nor the dataset name.
func (b *binder) withoutOuter(columns []cells) []cells {
	if !slices.ContainsFunc(columns, func(c cells) bool { return c.outer }) {
		return columns
	}
	var dropped []string
	columns = slices.DeleteFunc(slices.Clone(columns), func(c cells) bool {
		unwanted := c.outer && !b.options.names(c.name) && b.find(c.name) < 0
		if unwanted {
			dropped = append(dropped, c.name)
		}
		return unwanted
	})
	if len(dropped) > 0 && len(b.stored) == 0 {
		b.warn("fields outside %q are not stored: %s; to add one to each row, name it in timeColumn, key or types", b.options.Rows, listNames(dropped))
	}
	return columns
}

// regroup undoes the flattening of objects that belong in a stored JSON or nested column.
func (b *binder) regroup(columns []cells) []cells {
	for i := range b.stored {
		field := &b.stored[i]
		if field.Type != JSON && field.Type != Foreign {
			continue
		}
		prefix := field.Name + "."
		inside := func(c cells) bool {
			return c.details().typed == nil && strings.HasPrefix(c.name, prefix) && b.find(c.name) < 0
		}
		if !slices.ContainsFunc(columns, inside) {
			continue
		}
		group := cells{name: field.Name, tags: make([]tag, b.rows.n)}
		var parts, rest []cells
		for _, c := range columns {
			switch {
			case inside(c):
				c.name = c.name[len(prefix):]
				parts = append(parts, c)
			case c.name == field.Name && c.tags != nil:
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
func nest(group *cells, parts []cells) cells {
	out := group.editable()
	for row := range out.tags {
		var present []cells
		for _, part := range parts {
			if part.tags != nil && part.tags[row] != tagAbsent {
				present = append(present, part)
			}
		}
		if len(present) > 0 {
			out.set(row, tagJSON, 0, view(appendNested(nil, present, row)))
		}
	}
	out.seen = kindsOf(out.tags)
	return out
}

// appendNested spells one row of dotted columns as an object. It uses up parts.
func appendNested(dst []byte, parts []cells, row int) []byte {
	for separator := byte('{'); len(parts) > 0; separator = ',' {
		name, _, dotted := strings.Cut(parts[0].name, ".")
		dst = append(textfmt.AppendQuoted(append(dst, separator), name), ':')
		if !dotted {
			dst, parts = parts[0].appendJSON(dst, row), parts[1:]
			continue
		}
		var inner []cells
		parts = slices.DeleteFunc(parts, func(c cells) (inside bool) {
			if c.name, inside = strings.CutPrefix(c.name, name+"."); inside {
				inner = append(inner, c)
			}
			return inside
		})
		dst = appendNested(dst, inner, row)
	}
	return append(dst, '}')
}
