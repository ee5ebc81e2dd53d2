package store

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"maps"
	"slices"
	"time"

	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/table"
)

// Lineage tells the versions of one file from those of another file that had the same name.
type Lineage struct {
	// ID is new when a file is first made or overwritten.
	ID string `json:"id"`
	// Overwrote says that the file began with an overwrite, and Adopted that it began as another program's.
	Overwrote bool `json:"overwrote,omitempty"`
	Adopted   bool `json:"adopted,omitempty"`
	// Follows says that it took the name of a file that was evicted, whose rows its writes could not see.
	Follows bool `json:"follows,omitempty"`
}

func newLineageID() string { return rand.Text() }

// beginLineage gives a lineage to a file that has none, and a new one to a file that is overwritten.
func (e *edit) beginLineage(fresh bool) {
	switch n := &e.notes; {
	case fresh:
		n.Lineage, n.Rule, n.Tentative = Lineage{ID: newLineageID(), Overwrote: true}, nil, nil
	case n.Lineage.ID == "":
		n.Lineage.ID, n.Lineage.Adopted = newLineageID(), e.stored != nil
	}
}

// upsertRule is how a file's rows are laid over those of the file before it.
type upsertRule struct {
	Merge bool `json:"merge,omitempty"`
	// Listed are the columns of the schema option.
	Listed []string `json:"listed,omitempty"`
}

// and returns the rule for rows of which some were written by r, which may be nil, and some with o.
// Where the two differ, only merging is sure to erase no value that its writer would have kept.
func (r *upsertRule) and(o *Options) *upsertRule {
	switch {
	case r == nil:
		r = &upsertRule{Merge: o.Merge}
		for _, field := range o.Schema {
			r.Listed = append(r.Listed, field.Name)
		}
	case r.Merge && r.Listed == nil:
	case r.Merge != o.Merge || !slices.EqualFunc(r.Listed, o.Schema, func(name string, f schema.Field) bool { return name == f.Name }):
		r = &upsertRule{Merge: true}
	}
	return r
}

// tentative has the rows that were stored only because their key was absent, in a file that follows another.
// That one may have the key, and then its row must win. The map goes from a digest of the key to the columns
// that later writes have merged into the row, which win in any case.
type tentative map[string][]string

// trackTentative notes the rows that the last parts stored tentatively, and those that they confirmed.
func (e *edit) trackTentative(key []string, parts []table.Part) {
	if !e.notes.Lineage.Follows || len(key) == 0 {
		return
	}
	for _, s := range e.shares {
		for _, row := range s.rule.Added {
			e.changeTentative()[digestsOf(row, key)(0)] = nil
		}
		s.rule.Added = nil
	}
	for _, part := range parts {
		if !part.Rule.IfAbsent && len(e.notes.Tentative) > 0 {
			e.confirm(key, part)
		}
	}
}

func (e *edit) confirm(key []string, part table.Part) {
	digestOf := digestsOf(part.Batch, key)
	for row := range part.Batch.Len {
		digest := digestOf(row)
		firm, found := e.notes.Tentative[digest]
		if !found {
			continue
		}
		if !part.Rule.Merge && !part.Rule.Partial {
			delete(e.changeTentative(), digest)
			continue
		}
		for i := range part.Batch.Columns {
			if c := &part.Batch.Columns[i]; !c.IsNull(row) && !slices.Contains(key, c.Name) && !slices.Contains(firm, c.Name) {
				firm = append(slices.Clip(firm), c.Name)
				e.changeTentative()[digest] = firm
			}
		}
	}
}

// changeTentative returns a map that the published version does not share, and has the file written even if no row changes.
func (e *edit) changeTentative() tentative {
	if !e.ownsTentative {
		own := tentative{}
		maps.Copy(own, e.notes.Tentative)
		e.notes.Tentative, e.ownsTentative, e.forced = own, true, true
	}
	return e.notes.Tentative
}

// digestsOf returns a function that names the key of a row. Widening a column leaves the name as it is.
func digestsOf(batch *schema.Batch, key []string) func(row int) string {
	columns := make([]*schema.Column, len(key))
	for i, name := range key {
		columns[i] = batch.Column(name)
	}
	var text []byte
	return func(row int) string {
		text = text[:0]
		for _, column := range columns {
			if column.Type.IsTimestamp() {
				moment, _ := column.Time(row)
				text = moment.UTC().AppendFormat(text, time.RFC3339Nano)
			} else {
				text = column.AppendText(text, row)
			}
			text = binary.BigEndian.AppendUint32(text, uint32(len(text)))
		}
		sum := sha256.Sum256(text)
		return base64.RawStdEncoding.EncodeToString(sum[:9])
	}
}
