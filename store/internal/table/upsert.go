package table

import (
	"bytes"
	"slices"
	"sort"
)

const (
	// roundCells bounds the cells of many small parts that are lined up at once.
	roundCells = 2 << 20
	// heldBytes is how much a draft keeps decoded before it encodes to the scratch file.
	heldBytes = 24 << 20
)

// Upsert merges parts in, in order: the last row for a key wins. Without a key it adds them at the end.
func (d *Draft) Upsert(parts []Part) error {
	for len(parts) > 0 {
		n, cells := 0, 0
		for ; n < len(parts) && cells < roundCells && (n == 0 || !d.standsAlone(parts[n-1].Batch.Len) && !d.standsAlone(parts[n].Batch.Len)); n++ {
			cells += parts[n].Batch.Len * len(d.fields)
		}
		in, err := d.gather(parts[:n])
		if err != nil {
			return err
		}
		if err := d.upsert(in); err != nil {
			return err
		}
		parts = parts[n:]
	}
	return nil
}

// standsAlone reports whether a batch is large enough for a row group of its own. Batches from several clients come
// out of order, and one that fell between two others in one group would have that group merged again.
func (d *Draft) standsAlone(rows int) bool {
	return len(d.key) > 0 && !d.streaming && d.tuning.GroupRows == 0 && rows >= 2*smallBatch*hotRows
}

func (d *Draft) upsert(in *incoming) error {
	if in.len() == 0 {
		return nil
	}
	d.taken += in.len()
	d.shape = shapeFor(in, d.tuning.GroupRows)
	if len(d.key) == 0 {
		for _, rule := range in.rules {
			rule.Inserted++
		}
		d.insert(len(d.groups), in.columns)
		return nil
	}
	// Going backwards keeps the places of the groups still to come.
	for end := in.len(); end > 0; {
		at, start, overlaps := d.route(in, end)
		var err error
		if overlaps {
			err = d.mergeInto(at, in.slice(start, end))
		} else {
			err = d.mergeAfter(at, in.slice(start, end))
		}
		if err != nil {
			return err
		}
		if end = start; end > 0 && d.Held() > heldBytes {
			if err := d.Spill(); err != nil {
				return err
			}
		}
	}
	return nil
}

// route finds the last group that starts at or before row end-1 (or -1), the first row that also falls to it,
// and whether those rows reach into it or only follow it.
func (d *Draft) route(in *incoming, end int) (at, start int, overlaps bool) {
	at = sort.Search(len(d.groups), func(i int) bool { return bytes.Compare(d.groups[i].first, in.keys.At(end-1)) > 0 }) - 1
	if at < 0 {
		return at, 0, false
	}
	g := d.groups[at]
	start = sort.Search(end, func(row int) bool { return bytes.Compare(in.keys.At(row), g.first) >= 0 })
	return at, start, bytes.Compare(in.keys.At(start), g.last) <= 0
}

// mergeAfter adds rows that fall between the group at and the next.
func (d *Draft) mergeAfter(at int, in *incoming) error {
	if at < 0 && len(d.groups) > 0 && d.groups[0].rows+in.len() <= d.shape.hot {
		return d.mergeInto(0, in)
	}
	m, err := d.match(&group{}, in)
	if err != nil {
		return err
	}
	d.insert(at+1, m.result())
	return nil
}

// mergeInto merges rows with the group at, which it leaves alone if they change nothing.
func (d *Draft) mergeInto(at int, in *incoming) error {
	g := d.groups[at]
	m, err := d.match(g, in)
	if err != nil || m.inserts == 0 && !slices.Contains(m.columnChanged, true) {
		return err
	}
	d.changed = true
	columns := m.result()
	if m.inserts > 0 {
		d.groups = slices.Replace(d.groups, at, at+1, d.cut(columns, m.placed, len(d.groups))...)
		return nil
	}
	// No row moved, so the columns without a new value keep their bytes.
	next := &group{rows: g.rows, cells: make([]*cell, len(columns)), first: g.first, last: g.last, hot: true}
	for i := range columns {
		if next.cells[i] = g.cell(i); m.columnChanged[i] {
			next.cells[i] = decodedCell(columns[i])
		}
	}
	d.groups[at] = next
	return nil
}
