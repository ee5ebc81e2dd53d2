package change

import (
	"cmp"
	"slices"
	"time"

	"github.com/parqflow/parqflow/internal/store/condition"
	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/catalog"
	"github.com/parqflow/parqflow/store/internal/table"
)

// Deletion chooses rows. With no condition it chooses all.
type Deletion struct {
	// From and To bound the rows' time. To is excluded.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
	// Where is a condition, whose relative times count from Now, and whose times without a zone are in Zone.
	Where string    `json:"where,omitempty"`
	Now   time.Time `json:"now,omitzero"`
	Zone  string    `json:"zone,omitempty"`
	// Folders are name=value folders, all of which a file must be in.
	Folders []string `json:"folders,omitempty"`

	// TimeColumn and Fields are the dataset's at the time, as far as the condition needs them.
	TimeColumn string          `json:"timeColumn,omitempty"`
	Fields     catalog.Columns `json:"columns,omitempty"`
	// Newest is the latest time that a deleted row may have had, here or in a shipped copy.
	Newest time.Time `json:"newest,omitzero"`

	// A shipped copy may have a deleted row with older values, which the condition does not choose. So Keys has the
	// [catalog.KeyDigests] of the rows that went from each file that follows an evicted one, by the file's name, and
	// Emptied the lineages of the other files that lost all their rows.
	Keys    map[string][]string `json:"keys,omitempty"`
	Emptied []string            `json:"emptied,omitempty"`
}

// Selector finds the rows of a deletion.
type Selector struct {
	*Deletion
	condition condition.Condition
}

// Selector compiles the deletion.
func (d *Deletion) Selector() (*Selector, error) {
	s := &Selector{Deletion: d}
	if d.Where == "" {
		return s, nil
	}
	if condition.Compile == nil {
		return nil, schema.Errorf(schema.ErrUnusable, "a condition needs the query package; import it")
	}
	var zone schema.Options
	for _, setting := range zone.Settings() {
		if setting.Name == "timezone" {
			if err := setting.Set(d.Zone); err != nil {
				return nil, err
			}
		}
	}
	var err error
	s.condition, err = condition.Compile(d.Where, d.Fields, d.TimeColumn, d.Now, cmp.Or(zone.Timezone, time.UTC))
	return s, err
}

// HasRange reports whether the deletion is bounded in time.
func (d *Deletion) HasRange() bool { return !d.From.IsZero() || !d.To.IsZero() }

// Overlaps reports whether rows from first to last may be in the deletion's range.
func (d *Deletion) Overlaps(first, last time.Time) bool {
	return (d.From.IsZero() || !last.Before(d.From)) && (d.To.IsZero() || first.Before(d.To))
}

// Covers reports whether a file is in the deletion's folders.
func (d *Deletion) Covers(path string) bool {
	parts := paths.Split(path)
	return !slices.ContainsFunc(d.Folders, func(folder string) bool { return !slices.Contains(parts, folder) })
}

// Rows returns the places of the chosen rows, in order, and the latest time among them.
func (s *Selector) Rows(batch *schema.Batch) (rows []int32, newest time.Time, err error) {
	if s.condition != nil {
		rows, err = s.condition.Rows(batch)
	} else {
		rows = make([]int32, batch.Len)
		for row := range rows {
			rows[row] = int32(row)
		}
	}
	times := batch.Column(s.TimeColumn)
	rows = slices.DeleteFunc(rows, func(row int32) bool {
		if times == nil || times.IsNull(int(row)) {
			return s.HasRange()
		}
		at, isTime := times.Time(int(row))
		if !isTime || !s.Overlaps(at, at) {
			return s.HasRange()
		}
		if at.After(newest) {
			newest = at
		}
		return false
	})
	return rows, newest, err
}

// Removal is what a deletion took from one file.
type Removal struct {
	Deleted int64
	Newest  time.Time
	// Keys and Emptied are the file's part of those in [Deletion].
	Keys    []string
	Emptied string
}

// Record notes what the deletion took from the file of a name.
func (d *Deletion) Record(name string, r *Removal) {
	if r.Newest.After(d.Newest) {
		d.Newest = r.Newest
	}
	if r.Emptied != "" {
		d.Emptied = append(d.Emptied, r.Emptied)
	}
	if len(r.Keys) == 0 {
		return
	}
	if d.Keys == nil {
		d.Keys = map[string][]string{}
	}
	d.Keys[name] = r.Keys
}

// Apply deletes the chosen rows from the draft of a file that has a key and notes.
func (s *Selector) Apply(draft *table.Draft, key []string, notes *catalog.Notes) (r Removal, err error) {
	spare := func(bounds *schema.Column) bool {
		first, _ := bounds.Time(0)
		last, _ := bounds.Time(1)
		return !s.Overlaps(first, last)
	}
	// Otherwise every version of a row is chosen if one is.
	byValue := len(key) > 0 && (s.Where != "" || s.HasRange() && !slices.Contains(key, s.TimeColumn))
	r.Deleted, err = draft.Delete(s.TimeColumn, spare, func(batch *schema.Batch) ([]int32, error) {
		rows, latest, err := s.Rows(batch)
		if latest.After(r.Newest) {
			r.Newest = latest
		}
		if byValue && notes.Lineage.Follows {
			r.Keys = appendReplacing(r.Keys, catalog.KeyDigests(batch, key), rows, notes.IfAbsent)
		}
		return rows, err
	})
	if byValue && !notes.Lineage.Follows && r.Deleted > 0 && draft.Rows() == 0 {
		r.Emptied = notes.Lineage.ID
	}
	return r, err
}

// appendReplacing appends the keys of those rows that would have replaced a shipped one.
func appendReplacing(keys []string, digestOf func(row int) string, rows []int32, ifAbsent catalog.IfAbsentRows) []string {
	for _, row := range rows {
		digest := digestOf(int(row))
		if _, yields := ifAbsent[digest]; !yields {
			keys = append(keys, digest)
		}
	}
	return keys
}

// ApplyKeys deletes from the draft of a copy the rows whose keys went from the file of a name.
func (d *Deletion) ApplyKeys(draft *table.Draft, key []string, name string) (deleted int64, err error) {
	if len(key) == 0 || len(d.Keys[name]) == 0 {
		return 0, nil
	}
	gone := slices.Sorted(slices.Values(d.Keys[name]))
	return draft.Delete("", nil, func(batch *schema.Batch) (rows []int32, _ error) {
		digestOf := catalog.KeyDigests(batch, key)
		for row := range batch.Len {
			if _, found := slices.BinarySearch(gone, digestOf(row)); found {
				rows = append(rows, int32(row))
			}
		}
		return rows, nil
	})
}

// Later is a deletion as it applies to rows that come after it, with the names that their columns have by then.
type Later struct {
	*Selector
	// Since are the changes after it.
	Since Changes
}

// Rows returns the places of the chosen rows, in order.
func (l Later) Rows(batch *schema.Batch) ([]int32, error) {
	asThen := &schema.Batch{Len: batch.Len}
	for _, field := range l.Fields {
		name, stays := l.Since.Name(field.Name)
		if column := batch.Column(name); stays && column != nil {
			asThen.Columns = append(asThen.Columns, *column)
			asThen.Columns[len(asThen.Columns)-1].Name = field.Name
		}
	}
	rows, _, err := l.Selector.Rows(asThen)
	return rows, err
}
