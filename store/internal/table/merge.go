package table

import (
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/parqflow/parqflow/internal/arena"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/columns"
	"github.com/parqflow/parqflow/store/internal/merge"
)

// mergeScattered merges rows that touch many stored values. Each column is encoded as soon as it is merged, so memory
// follows the column. Groups run side by side, since one column of ids can cost more than all the others.
func (d *Draft) mergeScattered(routes []*route) error {
	if err := d.updateLayouts(); err != nil {
		return err
	}
	var workers errgroup.Group
	workers.SetLimit(2)
	for _, r := range routes {
		if !r.overlaps {
			continue
		}
		workers.Go(func() (err error) {
			r.merged, err = d.merge(d.groups[r.at], r.rows, true)
			if err != nil || r.merged[0] == d.groups[r.at] {
				return err
			}
			return d.spillGroups(r.merged)
		})
	}
	return workers.Wait()
}

// merger makes new groups of one group and the rows that reach into it.
type merger struct {
	*Draft
	*merge.Matching
	old *group
	// pieces take the place of old, if any column has changed.
	pieces  []*group
	changed atomic.Bool
	// encode says that the pieces get encoded chunks.
	encode bool
}

// merge returns the groups that rows make of g: g itself, if they change nothing.
func (d *Draft) merge(g *group, in *merge.Rows, encode bool) ([]*group, error) {
	m := &merger{Draft: d, old: g, encode: encode}
	if err := m.mergeKey(in); err != nil {
		return nil, err
	}
	if err := columns.Each(len(d.fields), m.Len, m.mergeColumn); err != nil {
		return nil, err
	}
	d.counting.Lock()
	defer d.counting.Unlock()
	d.streamed.AddMatched(m.Matching)
	m.Count()
	if !m.changed.Load() {
		return []*group{g}, nil
	}
	return m.pieces, nil
}

// newArena returns nil where the decoded values are kept.
func (m *merger) newArena() *arena.Arena {
	if m.encode {
		return new(arena.Arena)
	}
	return nil
}

// mergeKey finds the places of the rows, and so the pieces, and gives those their key columns.
func (m *merger) mergeKey(in *merge.Rows) error {
	memory := m.newArena()
	defer memory.Free()
	parts, changed := make([]*schema.Column, len(m.key)), make([]bool, len(m.key))
	for i, name := range m.key {
		column := columnar.IndexOf(m.fields, name)
		stored, err := m.withArena(memory).load(m.old.column(column), m.fields[column])
		if err != nil {
			return err
		}
		parts[i] = &stored
	}
	m.Matching = merge.Match(parts, m.old.rows, in, m.streamed)
	for i, name := range m.key {
		*parts[i], changed[i] = m.Apply(columnar.IndexOf(m.fields, name), parts[i], memory)
	}
	if m.Inserts > 0 {
		m.pieces = m.cut(parts, m.Placed)
	} else {
		m.pieces = []*group{{rows: m.old.rows, columns: make([]*columnChunk, len(m.fields)), first: m.old.first, last: m.old.last, hot: true}}
	}
	for i, name := range m.key {
		if err := m.distribute(columnar.IndexOf(m.fields, name), parts[i], changed[i]); err != nil {
			return err
		}
	}
	return nil
}

func (m *merger) mergeColumn(column int) error {
	if m.pieces[0].columns[column] != nil {
		return nil // part of the key
	}
	memory := m.newArena()
	defer memory.Free()
	stored, err := m.withArena(memory).load(m.old.column(column), m.fields[column])
	if err != nil {
		return err
	}
	merged, changed := m.Apply(column, &stored, memory)
	return m.distribute(column, &merged, changed)
}

// distribute gives each piece its rows of a column. A column with no new value keeps its bytes.
func (m *merger) distribute(column int, values *schema.Column, changed bool) (err error) {
	if !changed {
		m.pieces[0].columns[column] = m.old.column(column)
		return nil
	}
	m.changed.Store(true)
	from := 0
	for _, piece := range m.pieces {
		c := decodedChunk(values.Slice(from, from+piece.rows))
		if m.encode {
			c.layout = m.layouts[column]
			c.leaves, err = c.layout.Encode(c.values, m.tuning.Tuning)
			if err != nil {
				return err
			}
			c.values = nil
		}
		piece.columns[column], from = c, from+piece.rows
	}
	return nil
}
