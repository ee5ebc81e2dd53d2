package table

import (
	"io"
	"math"
	"slices"
	"sync"

	"github.com/parqflow/parqflow/internal/parquet/wire"
	"github.com/parqflow/parqflow/internal/parquet/writer"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/chunk"
	"github.com/parqflow/parqflow/store/internal/columns"
	"github.com/parqflow/parqflow/store/internal/merge"
	"github.com/parqflow/parqflow/store/internal/rowkey"
)

// Tuning is how a draft lays out what it writes. Zero sizes are chosen from the data.
type Tuning struct {
	writer.Tuning
	GroupRows int
}

// Draft is the next version of a file. One goroutine uses it at a time.
type Draft struct {
	// Chunk numbers the present chunk of a long input, from 1, for a caller that asks for [Draft.OldestChunk].
	Chunk int

	sources
	tuning Tuning
	sizes  groupSizes

	fields []schema.Field
	key    []string
	groups []*group
	// backlog is nil unless rows wait to be sorted.
	backlog *backlog

	layouts []*chunk.Layout
	schema  []wire.SchemaElement

	// counting guards the rules while several groups are merged.
	counting *sync.Mutex

	changed bool
	// streaming says that the rows are the chunks of one long input.
	streaming bool
	// streamed has the keys that such an input has written so far, if its rule asks which rows it displaces.
	streamed *merge.KeyRanges
	// sequential says that the last rows fell in one place. Only then may a last group stay decoded,
	// since it keeps alive the whole batch that it is a slice of.
	sequential bool
	// rowsIn counts the rows that came in.
	rowsIn int
	// previous is the version that the draft started from, or nil.
	previous *Version
}

// NewDraft starts a file with no rows.
func NewDraft(key []string, tuning Tuning, scratch *Scratch) *Draft {
	return &Draft{sources: sources{scratch: scratch}, key: key, tuning: tuning, counting: new(sync.Mutex)}
}

// Edit starts the version after v, which [Version.Fits] the key and fields.
func (v *Version) Edit(tuning Tuning, scratch *Scratch) *Draft {
	d := NewDraft(v.Key, tuning, scratch)
	d.fields, d.groups = v.Fields, slices.Clone(v.groups)
	d.layouts, d.schema = v.layouts, v.schema
	d.previous = v
	return d
}

// SetBase gives the draft the file that it started from. It needs that only during its calls.
func (d *Draft) SetBase(file io.ReaderAt) { d.base = file }

// Fields returns the draft's columns.
func (d *Draft) Fields() []schema.Field { return d.fields }

// SetFields widens and adds columns. The present ones keep their places. A column of nulls is no change.
func (d *Draft) SetFields(fields []schema.Field) {
	for i, field := range d.fields {
		d.changed = d.changed || !columnar.SameType(field, fields[i])
	}
	d.fields = fields
}

// Changed reports whether the draft differs from the version that it started from.
func (d *Draft) Changed() bool { return d.changed }

// Rows counts the rows that are merged in so far.
func (d *Draft) Rows() int64 { return rowsOf(d.groups) }

func rowsOf(groups []*group) (rows int64) {
	for _, g := range groups {
		rows += int64(g.rows)
	}
	return rows
}

// Held is the memory that rows not yet encoded take.
func (d *Draft) Held() (bytes int) {
	for _, g := range d.groups {
		for _, c := range g.columns {
			if c != nil && c.leaves == nil {
				bytes += c.held()
			}
		}
	}
	return bytes
}

// OldestChunk returns the lowest [Draft.Chunk] whose memory the draft may still use.
func (d *Draft) OldestChunk() int {
	if d.backlog != nil {
		return 0
	}
	oldest := math.MaxInt
	for _, g := range d.groups {
		if slices.ContainsFunc(g.columns, func(c *columnChunk) bool { return c != nil && c.leaves == nil }) {
			oldest = min(oldest, g.chunk)
		}
	}
	return oldest
}

// newGroup makes a group of rows from..to of columns, sharing their memory.
func (d *Draft) newGroup(values []schema.Column, from, to int) *group {
	g := d.emptyGroup(columns.Named(values, d.key), from, to)
	for i := range values {
		g.columns[i] = decodedChunk(values[i].Slice(from, to))
	}
	return g
}

// emptyGroup makes a group for rows from..to of the key's columns, with no chunk filled.
func (d *Draft) emptyGroup(key []*schema.Column, from, to int) *group {
	g := &group{rows: to - from, columns: make([]*columnChunk, len(d.fields))}
	if len(key) > 0 {
		g.first, g.last = rowkey.Append(nil, key, from), rowkey.Append(nil, key, to-1)
	}
	return g
}

// Split divides the draft into drafts of the given number of rows, the last perhaps fewer.
func (d *Draft) Split(rows int) ([]*Draft, error) {
	var parts []*Draft
	room := 0
	for _, g := range d.groups {
		var values []schema.Column
		for from := 0; from < g.rows; {
			if room == 0 {
				part := *d
				part.groups, room = nil, rows
				parts = append(parts, &part)
			}
			part, piece, n := parts[len(parts)-1], g, min(room, g.rows-from)
			if n < g.rows {
				if values == nil {
					var err error
					values, err = d.loadAll(g, d.fields)
					if err != nil {
						return nil, err
					}
				}
				piece = d.newGroup(values, from, from+n)
			}
			part.groups = append(part.groups, piece)
			if err := part.Spill(); err != nil {
				return nil, err
			}
			from, room = from+n, room-n
		}
	}
	return parts, nil
}
