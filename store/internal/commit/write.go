package commit

import (
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/order"
	"github.com/parqflow/parqflow/internal/parquet/wire"
	"github.com/parqflow/parqflow/internal/rejection"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/catalog"
	"github.com/parqflow/parqflow/store/internal/merge"
	"github.com/parqflow/parqflow/store/internal/operation"
)

// write puts the next version into the hidden folder and syncs it, if anything changed.
func (t *transaction) write(e *edit) (err error) {
	if e.draft == nil || !e.draft.Changed() && !e.forced {
		return nil
	}
	for _, p := range e.portions {
		e.notes.Rule = joinRule(e.notes.Rule, p.op.Options)
		if p.op.Summarizes != nil {
			e.notes.Summarized = p.op.Summarizes
		}
	}
	if len(e.portions) > 0 {
		t.forgetFormat1(e)
	}
	if e.stored != nil && !e.replaced {
		e.notes.Lineage.Deleted = e.stored.Notes.Lineage.Deleted + max(0, e.stored.Rows-e.draft.Rows())
	}
	mark := t.historyOf(e).Next()
	e.notes.History, e.notes.Latest, e.notes.Settings = mark.Head, mark.Latest, t.Settings
	e.notes.Change = order.Latest(e.notes.Change, t.lastChange)
	e.notes.Written, e.notes.Time, e.notes.Zone = time.Now().UnixNano(), t.Time, t.Zone
	if t.multiFile && !strings.Contains(e.notes.Dataset, "*") {
		e.notes.Dataset = t.dataset.Pattern()
	}
	if c := t.copying; c != nil {
		e.notes.Dataset, e.notes.Change = c.pattern, c.change
	}
	text, err := json.Marshal(&e.notes)
	if err != nil {
		return err
	}
	version, tail, err := e.draft.Write(func() (io.Writer, error) { return t.createPending(e) }, text, e.othersToKeep())
	if err != nil {
		return err
	}
	e.draft, e.next = nil, &catalog.File{Header: version.Header, Notes: e.notes, Version: version, Tail: tail, Size: version.Bytes}
	if len(t.edits) > concurrentFiles*concurrentFiles {
		e.next.Version, e.next.Tail = nil, nil // too many to keep in memory
	}
	return e.pending.Seal()
}

// createPending gives the edit the file that its next version goes into.
func (t *transaction) createPending(e *edit) (*disk.Pending, error) {
	hidden, err := t.Roots.Guard(filepath.Join(filepath.Dir(e.real), disk.TempDir), true)
	if err != nil {
		return nil, err
	}
	if t.sweeps {
		t.Sweeper.Sweep(hidden, t.lock)
	}
	e.pending, err = disk.Create(t.FS, e.real)
	if err == nil && e.info != nil {
		e.pending.KeepMode(e.info)
	}
	return e.pending, err
}

// othersToKeep returns other programs' footer entries, less their copies of a schema that no longer holds.
func (e *edit) othersToKeep() []wire.KeyValue {
	if e.stored == nil || e.replaced {
		return nil
	}
	if slices.EqualFunc(e.stored.Fields, e.draft.Fields(), func(a, b schema.Field) bool { return a.Name == b.Name && columnar.SameType(a, b) }) {
		return e.stored.Others
	}
	return slices.DeleteFunc(slices.Clone(e.stored.Others), func(entry wire.KeyValue) bool {
		return slices.Contains([]string{"ARROW:schema", "pandas", "org.apache.spark.sql.parquet.row.metadata", "parquet.avro.schema", "iceberg.schema"}, entry.Key)
	})
}

// tally adds what the file's portions did to their operations' results, and sets aside the rows that they pushed out or held back.
func (t *transaction) tally(e *edit) {
	name := t.Roots.Name(e.path)
	for _, p := range e.portions {
		op, r := p.op, &p.op.Result
		if op.Kind != operation.Create {
			r.Files = append(r.Files, name)
		}
		for _, rule := range p.rules() {
			r.RowsInserted += rule.Inserted
			r.RowsReplaced += rule.Replaced
			r.RowsUnchanged += rule.Unchanged
			if op.IfAbsent && !op.KeepWithheld && !p.refused {
				r.RowsUnchanged += len(rule.Withheld)
			} else {
				t.rejectWithheld(op, rule)
			}
			t.rejectDisplaced(op, rule)
		}
		r.RowsWritten = r.RowsInserted + r.RowsReplaced + r.RowsUnchanged
	}
}

func (t *transaction) rejectWithheld(op *operation.Operation, rule *merge.Rule) {
	n := t.rejectAll(op, rule.Withheld, rejection.Withheld)
	op.Result.RowsSkipped += n
	if n > 0 {
		op.Warn("rows that came late are kept among the rejected rows, since a later write may have taken their place")
	}
}

func (t *transaction) rejectDisplaced(op *operation.Operation, rule *merge.Rule) {
	if n := t.rejectAll(op, rule.Displaced, rejection.SameLocalTime); n > 0 {
		op.Warn("%s replaced by others with the same local time, and kept among the rejected rows; if the clocks went back, set timezone", english.Plural(n, "row was", "rows were"))
	}
	if len(rule.OwnDisplaced) == 0 {
		return
	}
	key, differing := strings.Join(t.Key, ","), strings.Join(rule.Differing[:min(len(rule.Differing), 10)], ", ")
	n := t.rejectAll(op, rule.OwnDisplaced, fmt.Sprintf("a later row of the same input %s (%s) and other values in %s", rejection.HasItsKey, key, differing))
	advice := "add the column that tells them apart to the key"
	if rule.KeepDisplaced {
		advice += ", or if the clocks went back, set timezone"
	}
	op.Warn("%s the same key (%s) as a later row of this input, but other values in %s, and %s kept among the rejected rows; %s",
		english.Plural(n, "row has", "rows have"), key, differing, english.PluralWord(n, "is", "are"), advice)
}
