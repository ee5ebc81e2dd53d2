package influx

import (
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/parqflow/parqflow/schema"
)

// KeyGuard fits the rows of one reply, which may come as several results, to keys that hold their time.
// A tag that a series lacks becomes empty text, which a key can hold, and rows of
// different series that share a key are an error. It is safe for concurrent use.
type KeyGuard struct {
	mutex sync.Mutex
	// series maps the hash of a key and its values to the hash of the tags that the key lacks.
	series map[uint64]uint64
}

var hashSeed = maphash.MakeSeed()

// fitter returns the function that each row of r must pass. A nil guard passes all.
func (g *KeyGuard) fitter(r *Result, hasSeries bool, o *schema.Options) func(*Table) (*Table, error) {
	var columns, tags []string
	fixedColumns := true
	for _, b := range r.blocks {
		columns, tags = union(columns, b.head.Columns), union(tags, b.head.Tags)
		fixedColumns = fixedColumns && b.head.Measurement != "" // as in InfluxQL
	}
	if g == nil || o == nil || !slices.ContainsFunc(o.Key, func(name string) bool { return isTime(name) && slices.Contains(columns, name) }) {
		return func(row *Table) (*Table, error) { return row, nil }
	}
	keyedBySeries := hasSeries && slices.Contains(o.Key, SeriesColumn)
	lacking := slices.DeleteFunc(slices.Clone(tags), func(tag string) bool { return keyedBySeries || slices.Contains(o.Key, tag) })
	// A name that no row has is a tag that came later, unless the key looks mistyped. Binding then reports it.
	optional := slices.DeleteFunc(slices.Clone(o.Key), func(name string) bool {
		mistyped := len(lacking) > 0 && len(lacking) == len(tags) || slices.ContainsFunc(columns, func(c string) bool { return strings.EqualFold(c, name) })
		return !slices.Contains(tags, name) &&
			(mistyped || isTime(name) || name == SeriesColumn || name == o.TopicColumn || name == o.ReceivedColumn || r.hasLongField(name))
	})
	mayCollide := len(lacking) > 0 || !fixedColumns || !slices.Contains(o.Key, FluxMeasurement) && r.hasSeveralMeasurements()
	var out Table
	return func(row *Table) (*Table, error) {
		row = withEmptyTags(row, optional, &out)
		if mayCollide && !g.admit(row, o.Key) {
			return nil, collision(row, o.Key, lacking)
		}
		return row, nil
	}
}

func isTime(column string) bool { return column == TimeColumn || column == fluxTime }

func union(names, more []string) []string {
	for _, name := range more {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// withEmptyTags returns row, or a copy in out if it lacks a value for one of tags.
func withEmptyTags(row *Table, tags []string, out *Table) *Table {
	for _, tag := range tags {
		at := row.index(tag)
		if at >= 0 && row.Cells[at].Kind != Null {
			continue
		}
		if row != out {
			columns, cells := append(out.Columns[:0], row.Columns...), append(out.Cells[:0], row.Cells...)
			*out = *row
			out.Columns, out.Cells, row = columns, cells, out
		}
		if at < 0 {
			out.Columns, out.Cells = append(out.Columns, tag), append(out.Cells, textValue(""))
		} else {
			out.Cells[at] = textValue("")
		}
	}
	return row
}

// admit reports whether no row of another series had this row's key.
func (g *KeyGuard) admit(row *Table, key []string) bool {
	type cell struct {
		column string
		Value
	}
	id, series := uint64(0), maphash.String(hashSeed, row.Measurement)
	for _, name := range key {
		c := cell{column: name}
		if at := row.index(name); at >= 0 {
			c.Value = row.Cells[at]
		}
		id += maphash.Comparable(hashSeed, c)
	}
	for i, name := range row.Columns {
		if row.Cells[i].Text != "" && (row.Flux && name == FluxMeasurement || slices.Contains(row.Tags, name)) {
			series += maphash.Comparable(hashSeed, cell{name, row.Cells[i]})
		}
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if known, seen := g.series[id]; seen {
		return known == series
	}
	if g.series == nil {
		g.series = map[uint64]uint64{}
	}
	g.series[id] = series
	return true
}

func collision(row *Table, key, lacking []string) error {
	if row.index(FluxMeasurement) >= 0 && len(lacking) == 0 {
		lacking = []string{FluxMeasurement}
	}
	at := row.Cells[max(row.index(TimeColumn), row.index(fluxTime), 0)].Bits
	return schema.Errorf(schema.ErrUnusable, "the key (%s) lacks %s, so points of different series at %s would replace each other; add every tag to the key",
		strings.Join(key, ","), strings.Join(lacking, ", "), time.Unix(0, at).UTC().Format(time.RFC3339Nano))
}
