package merge

import (
	"slices"

	"github.com/parqflow/parqflow/internal/arena"
	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/columns"
	"github.com/parqflow/parqflow/store/internal/rowkey"
)

// Rows are new rows, with all of a file's columns.
type Rows struct {
	Columns []schema.Column
	// Keys is empty for a file without a key.
	Keys rowkey.Keys
	// Memory, where it is set, holds the columns, and may hold what is made of them.
	Memory *arena.Arena

	rules []*Rule // one for each row
	// unique says that the keys are known to differ.
	unique bool
}

// Len is the number of rows.
func (in *Rows) Len() int { return len(in.rules) }

// countAdded tells a row's rule that the row has met no other.
func (in *Rows) countAdded(row int) {
	rule := in.rules[row]
	rule.Inserted++
	if rule.KeepAdded {
		rule.Added = append(rule.Added, oneRow(in.Columns, row))
	}
}

// countAllAdded is countAdded for every row.
func (in *Rows) countAllAdded() {
	for row := 0; row < in.Len(); {
		rule, from := in.rules[row], row
		in.countAdded(row)
		row++
		for !rule.KeepAdded && row < in.Len() && in.rules[row] == rule {
			row++
		}
		rule.Inserted += row - from - 1
	}
}

// Slice returns rows from..to, sharing their memory.
func (in *Rows) Slice(from, to int) *Rows {
	batch := schema.Batch{Columns: in.Columns}
	out := &Rows{Columns: batch.Slice(from, to).Columns, rules: in.rules[from:to], unique: in.unique, Memory: in.Memory}
	if in.Keys.Len() > 0 {
		out.Keys = in.Keys.Slice(from, to)
	}
	return out
}

// Gather lines parts up as one set of columns, with their keys if there is a key.
func Gather(fields []schema.Field, key []string, parts []Part) (*Rows, error) {
	rows := 0
	for _, part := range parts {
		rows += part.Batch.Len
	}
	in := &Rows{Columns: make([]schema.Column, len(fields)), rules: rulesOf(parts, rows)}
	for _, part := range parts {
		if part.Rule.Partial {
			part.Rule.hasColumn = make([]bool, len(fields))
		}
	}
	if err := in.gatherColumns(fields, parts); err != nil || len(key) == 0 {
		return in, err
	}
	in.Keys = rowkey.Of(columns.Named(in.Columns, key), in.Len())
	return in, nil
}

// rulesOf returns the rule of each row. The result must not be changed.
func rulesOf(parts []Part, rows int) []*Rule {
	if len(parts) == 1 {
		return parts[0].Rule.repeated(rows)
	}
	rules := make([]*Rule, 0, rows)
	for _, part := range parts {
		for range part.Batch.Len {
			rules = append(rules, part.Rule)
		}
	}
	return rules
}

func (in *Rows) gatherColumns(fields []schema.Field, parts []Part) error {
	places := make(map[string]int, len(fields))
	for i, field := range fields {
		places[field.Name] = i
	}
	at := 0
	for _, part := range parts {
		for j := range part.Batch.Columns {
			source := &part.Batch.Columns[j]
			i := j
			if j >= len(fields) || fields[j].Name != source.Name {
				i = places[source.Name]
			}
			if part.Rule.Partial {
				part.Rule.hasColumn[i] = true
			}
			if err := copyPart(&in.Columns[i], fields[i], source, at, in.Len()); err != nil {
				return err
			}
		}
		at += part.Batch.Len
	}
	// The columns that no part brings share one column of nulls for each storage.
	nulls := map[schema.Storage]schema.Column{}
	for i, field := range fields {
		switch c, storage := &in.Columns[i], field.Type.Storage(); {
		case c.Type == 0:
			if nulls[storage].Type == 0 {
				nulls[storage] = columns.Nulls(field, in.Len())
			}
			*c = nulls[storage]
			c.Field = field
		case !slices.Contains(c.Present, 0):
			c.Present = nil
		}
	}
	return nil
}

// copyPart copies source into dst from row at. Dst starts as all nulls, unless source fills it alone.
func copyPart(dst *schema.Column, field schema.Field, source *schema.Column, at, rows int) error {
	if !columnar.SameType(source.Field, field) {
		converted, err := cell.Convert(source, field)
		if err != nil {
			return err
		}
		source = &converted
	}
	if source.Len() == rows {
		*dst = *source
		dst.Field = field
		return nil
	}
	if dst.Type == 0 {
		*dst = columnar.Nulls(field, rows)
	}
	columns.CopyRows(dst, at, source, 0, source.Len())
	return nil
}

// Sort puts rows that have keys in their order. Rows with one key stay as they came.
func (in *Rows) Sort() {
	order, differ := in.Keys.Order()
	in.unique = differ
	if order == nil {
		return
	}
	rules := make([]*Rule, len(order))
	for i, row := range order {
		rules[i] = in.rules[row]
	}
	in.rules, in.Keys = rules, in.Keys.Take(order)
	_ = columns.Each(len(in.Columns), in.Len(), func(i int) error {
		if !in.Columns[i].AllNull() {
			in.Columns[i] = in.Columns[i].Take(order)
		}
		return nil
	})
}

// Distinct counts and returns rows that meet no stored row, with those of one key folded into one.
func (in *Rows) Distinct() []schema.Column {
	if in.unique || in.Keys.Len() <= 0 {
		in.countAllAdded()
		return in.Columns
	}
	m, values := Match(nil, 0, in, nil), make([]schema.Column, len(in.Columns))
	_ = columns.Each(len(values), in.Len()-m.Inserts, func(i int) error {
		values[i], _ = m.Apply(i, &schema.Column{Field: in.Columns[i].Field}, in.Memory)
		return nil
	})
	m.Count()
	return values
}

// Part returns the rows as one writer's, with only the columns that it brought.
func (in *Rows) Part(rule *Rule) Part {
	batch := &schema.Batch{Len: in.Len()}
	for i, c := range in.Columns {
		if rule.brings(i) {
			batch.Columns = append(batch.Columns, c)
		}
	}
	return Part{batch, rule}
}

// Whole returns rows that have all of a file's columns, and one rule.
func Whole(all []schema.Column, key []string, rule *Rule) *Rows {
	rows := all[0].Len()
	return &Rows{Columns: all, Keys: rowkey.Of(columns.Named(all, key), rows), rules: rule.repeated(rows)}
}
