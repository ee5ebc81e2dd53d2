package commit

import (
	"maps"
	"slices"

	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/catalog"
	"github.com/parqflow/parqflow/store/internal/merge"
	"github.com/parqflow/parqflow/store/internal/operation"
)

// This file keeps the notes by which an upload lays a file over an earlier one of its name.

// beginLineage gives a lineage to a file that has none, and a new one to a file that is overwritten.
func (e *edit) beginLineage() {
	switch n := &e.notes; {
	case e.replaced:
		n.Lineage, n.Rule, n.IfAbsent = catalog.Lineage{ID: catalog.NewLineageID(), Overwrote: true}, nil, nil
	case n.Lineage.ID == "":
		n.Lineage.ID, n.Lineage.Adopted = catalog.NewLineageID(), e.stored != nil
	}
}

// joinRule returns the rule for rows of which some were written by r, which may be nil, and some with o.
// Where the two differ, only merging is sure to erase no value that its writer would have kept.
func joinRule(r *catalog.UpsertRule, o *operation.Options) *catalog.UpsertRule {
	switch {
	case r == nil:
		r = &catalog.UpsertRule{Merge: o.Merge}
		for _, field := range o.Schema {
			r.Listed = append(r.Listed, field.Name)
		}
	case r.Merge && r.Listed == nil:
	case r.Merge != o.Merge || !slices.EqualFunc(r.Listed, o.Schema, func(name string, f schema.Field) bool { return name == f.Name }):
		r = &catalog.UpsertRule{Merge: true}
	}
	return r
}

// trackIfAbsent notes the rows that the last parts stored only because their key was absent, and those that they confirmed.
func (e *edit) trackIfAbsent(key []string, parts []merge.Part) {
	if !e.notes.Lineage.Follows || len(key) == 0 {
		return
	}
	for _, s := range e.portions {
		for _, rule := range s.rules() {
			for _, row := range rule.Added {
				e.writableIfAbsent()[catalog.KeyDigests(row, key)(0)] = nil
			}
			rule.Added = nil
		}
	}
	for _, part := range parts {
		if !part.Rule.IfAbsent && len(e.notes.IfAbsent) > 0 {
			e.confirm(key, part)
		}
	}
}

func (e *edit) confirm(key []string, part merge.Part) {
	digestOf := catalog.KeyDigests(part.Batch, key)
	for row := range part.Batch.Len {
		digest := digestOf(row)
		merged, found := e.notes.IfAbsent[digest]
		if !found {
			continue
		}
		if !part.Rule.Merge && !part.Rule.Partial {
			delete(e.writableIfAbsent(), digest)
			continue
		}
		for i := range part.Batch.Columns {
			if c := &part.Batch.Columns[i]; !c.IsNull(row) && !slices.Contains(key, c.Name) && !slices.Contains(merged, c.Name) {
				merged = append(slices.Clip(merged), c.Name)
				e.writableIfAbsent()[digest] = merged
			}
		}
	}
}

// writableIfAbsent returns a map that the published version does not share, and has the file written even if no row changes.
func (e *edit) writableIfAbsent() catalog.IfAbsentRows {
	if !e.ownsIfAbsent {
		own := catalog.IfAbsentRows{}
		maps.Copy(own, e.notes.IfAbsent)
		e.notes.IfAbsent, e.ownsIfAbsent, e.forced = own, true, true
	}
	return e.notes.IfAbsent
}
