package store

import (
	"math"
	"slices"
	"time"

	"github.com/parqflow/parqflow/schema"
)

// Keys are compared within one file. This file keeps a change of partition from storing one in two.

// unknownTime is later than any row, in Unix seconds.
const unknownTime = math.MaxInt64

// checkFolders refuses keyed rows that might have the key of a row in a file that is partitioned in another way.
// Rows that name no partition are refused in any case, since they have most likely forgotten it.
func (c *commit) checkFolders(path string, rows *schema.Batch) error {
	if !c.spread || len(c.Key) == 0 || len(c.before.Fields) == 0 {
		return nil
	}
	names := c.place.hiveNames(path)
	usual := slices.Equal(names, c.Folders)
	if usual && c.OthersUntil == 0 {
		return nil
	}
	column, from := firstTime(rows, c.Key)
	if usual && from.Unix() > c.OthersUntil {
		return nil
	}
	paths, err := c.s.members(c.place)
	if err != nil {
		return err
	}
	var until int64
	for _, other := range paths {
		if slices.Equal(names, c.place.hiveNames(other)) {
			continue
		}
		file, err := c.s.summarize(other)
		if err != nil {
			return err
		}
		span, known := file.spans[column]
		if file.Rows > 0 && (len(names) == 0 || !known || !from.After(span[1])) {
			return schema.Errorf(schema.ErrUnusable, "these rows would go to %s, but the dataset has %s, so a key could be stored twice; "+
				"set partition as before, use another name, or move the older files away", c.s.Name(path), c.s.Name(other))
		}
		until = max(until, span[1].Unix(), 1)
	}
	if usual {
		c.OthersUntil = until
	}
	return nil
}

// firstTime returns the key's first timestamp column, if it has one, and the earliest time in it.
func firstTime(rows *schema.Batch, key []string) (column string, first time.Time) {
	for _, name := range key {
		if c := rows.Column(name); c.Type.IsTimestamp() {
			first, _ = (&schema.Column{Field: c.Field, Ints: []int64{slices.Min(c.Ints)}}).Time(0)
			return name, first
		}
	}
	return "", first
}

// noteFolders remembers how the newest files are partitioned. Names that spell their own folders may differ in that, with a warning.
func (c *commit) noteFolders(edits []*edit) {
	for _, e := range edits {
		names := c.place.hiveNames(e.path)
		if slices.Equal(names, c.Folders) {
			continue
		}
		if c.Folders = names; len(c.before.Fields) == 0 {
			continue
		}
		c.OthersUntil = unknownTime
		for _, j := range e.jobs() {
			if j.target.spread && len(j.Options.Partition) == 0 && len(c.Key) > 0 {
				j.warn("the dataset's older files are partitioned in another way; a key that they hold is not replaced, since keys are compared within one file")
			}
		}
	}
}
