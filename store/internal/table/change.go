package table

import (
	"iter"
	"slices"

	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/schema"
)

// This file changes the rows and columns that a draft already has. Only the chunks that change are decoded.

// Delete removes the rows that choose lists, in ascending order, and returns their number.
// Spare, which may be nil, is shown the first and last time of a group in one column, and passes a group over unread.
func (d *Draft) Delete(column string, spare func(bounds *schema.Column) bool, choose func(*schema.Batch) ([]int32, error)) (deleted int64, err error) {
	at := columnar.IndexOf(d.fields, column)
	var kept []*group
	for _, g := range d.groups {
		if bounds := g.bounds(at); bounds != nil && spare != nil && spare(bounds) {
			kept = append(kept, g)
			continue
		}
		columns, err := d.loadAll(g, d.fields)
		if err != nil {
			return 0, err
		}
		batch := &schema.Batch{Len: g.rows, Columns: columns}
		rows, err := choose(batch)
		if err != nil {
			return 0, err
		}
		deleted += int64(len(rows))
		if len(rows) == 0 {
			kept = append(kept, g)
			continue
		}
		kept, err = d.appendGroup(kept, Without(batch, rows))
		if err != nil {
			return 0, err
		}
	}
	d.groups, d.changed = kept, d.changed || deleted > 0
	return deleted, nil
}

// bounds returns the least and the greatest value of a column of times, or nil where statistics do not tell.
func (g *group) bounds(column int) *schema.Column {
	if column < 0 || g.column(column).leaves == nil {
		return nil
	}
	c := g.column(column)
	stats := c.leaves[0].Meta.Statistics
	if !c.layout.Field.Type.IsTimestamp() || stats == nil || stats.Min == nil || stats.Max == nil {
		return nil
	}
	return new(c.layout.Extremes(string(stats.Min), string(stats.Max)))
}

// Without returns a batch less some rows, which are in ascending order.
func Without(batch *schema.Batch, rows []int32) *schema.Batch {
	if len(rows) == 0 {
		return batch
	}
	others := make([]int32, 0, batch.Len-len(rows))
	for row := range int32(batch.Len) {
		if len(rows) > 0 && rows[0] == row {
			rows = rows[1:]
		} else {
			others = append(others, row)
		}
	}
	return batch.Take(others)
}

// appendGroup adds a group of a batch with all the draft's columns, unless that is empty.
func (d *Draft) appendGroup(groups []*group, batch *schema.Batch) ([]*group, error) {
	if batch.Len == 0 {
		return groups, nil
	}
	groups = append(groups, d.newGroup(batch.Columns, 0, batch.Len))
	return groups, d.spillLarge(groups[len(groups)-1:])
}

// spillLarge keeps the decoded groups of a large file out of memory.
func (d *Draft) spillLarge(groups []*group) error {
	if len(d.groups) < 2 || groups[0].rows <= smallBatch*hotRows {
		return nil
	}
	return d.spillGroups(groups)
}

// Rename gives each column the name that a function returns, and drops those for which that is false.
func (d *Draft) Rename(name func(string) (string, bool)) {
	var fields []schema.Field
	var from []int
	for i, field := range d.fields {
		renamed, stays := name(field.Name)
		if stays {
			field.Name = renamed
			fields, from = append(fields, field), append(from, i)
		}
	}
	if slices.Equal(fields, d.fields) {
		return
	}
	for at, g := range d.groups {
		next := &group{rows: g.rows, first: g.first, last: g.last, columns: make([]*columnChunk, len(fields))}
		for i, field := range fields {
			next.columns[i] = g.column(from[i]).named(field.Name)
		}
		d.groups[at] = next
	}
	d.key = slices.Clone(d.key)
	for i, part := range d.key {
		d.key[i], _ = name(part)
	}
	d.fields, d.layouts, d.changed = fields, nil, true
}

// named returns the chunk with its leaves filed under a column's name.
func (c *columnChunk) named(name string) *columnChunk {
	renamed := *c
	renamed.leaves = slices.Clone(c.leaves)
	for i, leaf := range renamed.leaves {
		meta := *leaf.Meta
		meta.Path = slices.Concat([]string{name}, meta.Path[1:])
		renamed.leaves[i].Meta = &meta
	}
	return &renamed
}

// Converter works out some columns anew. It is given the columns that it names, and returns any of the draft's next fields
// for the rows that stay, and the places of the others.
type Converter struct {
	Columns []string
	Convert func(*schema.Batch) (converted *schema.Batch, left []int32, err error)
	// Left is given those other rows, whole and as they were.
	Left func(*schema.Batch)
}

// Convert gives the draft fields of which some have other types, and the last may be new.
// If it converts a column of the key, the rows are no longer in order, and may only be read.
func (d *Draft) Convert(fields []schema.Field, c Converter) error {
	before := d.fields
	d.fields, d.changed = fields, true
	var groups []*group
	for _, g := range d.groups {
		input := &schema.Batch{Len: g.rows}
		for i, field := range before {
			if !slices.Contains(c.Columns, field.Name) {
				continue
			}
			values, err := d.load(g.column(i), field)
			if err != nil {
				return err
			}
			input.Columns = append(input.Columns, values)
		}
		converted, left, err := c.Convert(input)
		if err != nil {
			return err
		}
		next := &group{rows: g.rows, first: g.first, last: g.last, columns: slices.Grow(slices.Clone(g.columns), len(fields))[:len(fields)]}
		if len(left) > 0 {
			columns, err := d.loadAll(g, before)
			if err != nil {
				return err
			}
			whole := &schema.Batch{Len: g.rows, Columns: columns}
			c.Left(whole.Take(left))
			whole = Without(whole, left)
			if whole.Len == 0 {
				continue
			}
			next = d.newGroup(whole.Columns, 0, whole.Len)
		}
		for _, values := range converted.Columns {
			next.columns[columnar.IndexOf(fields, values.Name)] = decodedChunk(values)
		}
		groups = append(groups, next)
		if err := d.spillLarge(groups[len(groups)-1:]); err != nil {
			return err
		}
	}
	d.groups = groups
	return nil
}

// Batches yields the draft's rows, a group at a time.
func (d *Draft) Batches() iter.Seq2[*schema.Batch, error] {
	return func(yield func(*schema.Batch, error) bool) {
		for _, g := range d.groups {
			columns, err := d.loadAll(g, d.fields)
			if !yield(&schema.Batch{Len: g.rows, Columns: columns}, err) || err != nil {
				return
			}
		}
	}
}
