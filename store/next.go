package store

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/parquet/wire"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/table"
)

// write puts the next version into the hidden folder and syncs it, if anything changed.
func (c *commit) write(e *edit) (err error) {
	if e.draft == nil || !e.draft.Changed() && !e.forced {
		return nil
	}
	e.notes.record(e.jobs())
	e.notes.Written, e.notes.Time, e.notes.Zone = time.Now().UnixNano(), c.Time, c.Zone
	if c.spread && !strings.Contains(e.notes.Dataset, "*") {
		e.notes.Dataset = strings.Join(c.place.parts, "/")
	}
	text, err := json.Marshal(&e.notes)
	if err != nil {
		return err
	}
	hidden, err := c.s.guard(filepath.Join(filepath.Dir(e.real), disk.TempDir), true)
	if err != nil {
		return err
	}
	c.s.clearStale(hidden, c.lock)
	if e.pending, err = disk.Create(c.s.config.FS, e.real); err != nil {
		return err
	}
	if e.info != nil {
		e.pending.KeepMode(e.info)
	}
	version, tail, err := e.draft.Write(e.pending, text, e.othersToKeep())
	if err != nil {
		return err
	}
	e.draft, e.next = nil, &stored{Header: version.Header, notes: e.notes, version: version, tail: tail, size: version.Bytes}
	if len(c.edits) > concurrentFiles*concurrentFiles {
		e.next.version, e.next.tail = nil, nil // too many to keep in memory
	}
	return e.pending.Seal()
}

// othersToKeep returns other programs' footer entries, less their copies of a schema that no longer holds.
func (e *edit) othersToKeep() []wire.KeyValue {
	if e.stored == nil || e.notes.Overwritten != e.stored.notes.Overwritten {
		return nil
	}
	if slices.EqualFunc(e.stored.Fields, e.draft.Fields(), func(a, b schema.Field) bool { return a.Name == b.Name && table.SameType(a, b) }) {
		return e.stored.Others
	}
	return slices.DeleteFunc(slices.Clone(e.stored.Others), func(entry wire.KeyValue) bool {
		return slices.Contains([]string{"ARROW:schema", "pandas", "org.apache.spark.sql.parquet.row.metadata", "parquet.avro.schema", "iceberg.schema"}, entry.Key)
	})
}

// tally adds what the file's shares did to their jobs' results, and sets aside the rows that they pushed out or held back.
func (c *commit) tally(e *edit) {
	name := c.s.Name(e.path)
	for _, s := range e.shares {
		j, r := s.job, &s.job.result
		r.RowsInserted, r.RowsReplaced, r.RowsUnchanged = r.RowsInserted+s.rule.Inserted, r.RowsReplaced+s.rule.Replaced, r.RowsUnchanged+s.rule.Unchanged
		if j.Action != Create {
			r.Files = append(r.Files, name)
		}
		if j.IfAbsent && !j.retry && !j.absorbed {
			r.RowsUnchanged += len(s.rule.Withheld)
		} else {
			r.RowsSkipped += c.rejects.addAll(j, s.rule.Withheld, "a later write took the place of this row before it was stored")
		}
		if n := c.rejects.addAll(j, s.rule.Displaced, displaced); n > 0 {
			j.warn("%d rows were replaced by others with the same local time, and are kept among the rejected rows; if the clocks went back, set timezone", n)
		}
		r.RowsWritten = r.RowsInserted + r.RowsReplaced + r.RowsUnchanged
	}
}

const displaced = "a row with the same local time and other values replaced it, as happens when the clocks go back"
