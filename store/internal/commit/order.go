package commit

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/parqflow/parqflow/internal/order"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/change"
	"github.com/parqflow/parqflow/store/internal/history"
	"github.com/parqflow/parqflow/store/internal/merge"
	"github.com/parqflow/parqflow/store/internal/operation"
	"github.com/parqflow/parqflow/store/internal/table"
)

// This file gives each operation its place in the order: it turns rows into what the file's history lets them write.

// portion is the rows of one operation that fall in one file.
type portion struct {
	path  string
	op    *operation.Operation
	batch *schema.Batch
	// unsure says that some time might mean either of two hours.
	unsure bool

	// write is nil until the history has been asked.
	write *history.Write
	// refused says that the rows cannot be placed, and are all set aside.
	refused bool
	// deletions have overtaken the rows. written has the digests of the keys that they may have to remove again.
	deletions []change.Later
	written   map[uint64]bool
	// rule is for whole rows, and others for those that later operations have touched.
	rule   merge.Rule
	others []*merge.Rule
}

func (p *portion) rules() []*merge.Rule { return append(slices.Clip(p.others), &p.rule) }

// parts opens the file, and returns what its portions may write, in order. It starts the draft if there is any.
func (t *transaction) parts(e *edit) (parts []merge.Part, err error) {
	if len(e.portions) == 0 {
		return nil, nil
	}
	if err := t.open(e); err != nil {
		return nil, err
	}
	for _, p := range e.portions {
		if p.write == nil {
			if err := t.place(e, p); err != nil {
				return nil, err
			}
		}
		if p.batch != nil {
			admitted, err := t.admit(e, p)
			if err != nil {
				return nil, err
			}
			parts, p.batch = append(parts, admitted...), nil
		}
	}
	if len(parts) == 0 && !e.replaced {
		return nil, nil
	}
	e.forced = e.forced || t.retentionChanged()
	return parts, t.start(e, t.Key, t.Fields, e.portions[0].op.Options)
}

// place asks the history what has reached the file ahead of an operation.
func (t *transaction) place(e *edit, p *portion) error {
	op := p.op
	p.write = &history.Write{
		Receipt: &op.Receipt, Key: t.Key, Merge: op.Options.Merge, Partial: len(op.Options.Schema) > 0,
		IfAbsent: op.IfAbsent, Leftover: op.Retry == operation.RetryOfRow, Record: t.records(op),
	}
	if op.Kind == operation.Create {
		p.write.Key = nil // its rows replace none, so the history need only know them again
	}
	var err error
	p.deletions, err = t.deletionsFor(p)
	if err != nil {
		return err
	}
	// A held row that is then deleted must not replace a newer one first, and take that along.
	if len(p.deletions) > 0 && !op.Restates {
		unheld := op.Receipt
		unheld.HeldFrom, unheld.HeldUntil = order.Position{}, order.Position{}
		p.write.Receipt = &unheld
	}
	// Part of a row cannot show that the whole was deleted, so what the write has stored before is not written again.
	p.write.Leftover = p.write.Leftover || len(p.deletions) > 0 && op.Receipt.Repeat && (p.write.Merge || p.write.Partial)
	if err := t.historyOf(e).Begin(p.write); err != nil {
		return err
	}
	// The history of a file that was evicted long ago is gone, and its rows are elsewhere.
	if op.Receipt.Rerun() && e.stored == nil && e.notes.Lineage.Follows && e.notes.History == 0 {
		p.write.InDoubt = true
	}
	// The files of a dataset that was divided anew have no history.
	p.write.InDoubt = p.write.InDoubt || slices.ContainsFunc(t.changes.Ahead(&op.Receipt), func(c change.Change) bool {
		return c.Alter != nil && c.Alter.Rebuilds && op.Receipt.YieldsTo(c.Position)
	})
	placeFormat1(e, p)
	zoneless := slices.ContainsFunc(t.Key, func(name string) bool { return t.Fields[columnar.IndexOf(t.Fields, name)].Local })
	p.rule = merge.Rule{
		Merge: p.write.Merge, Partial: p.write.Partial, KeepDisplaced: zoneless, KeepOwnDisplaced: true,
		IfAbsent: op.IfAbsent || p.write.InDoubt, OnlyStored: !op.IfAbsent,
	}
	p.rule.KeepAdded = p.rule.IfAbsent && e.notes.Lineage.Follows
	if op.Kind != operation.Replace || p.write.Wiped || p.write.Stored {
		return nil
	}
	if err := t.keepSurvivors(e, p); err != nil || p.refused {
		return err
	}
	e.replaced, e.forced = true, true
	e.history.Overwrite(p.write)
	return nil
}

// records reports whether the history must remember what an operation writes.
func (t *transaction) records(op *operation.Operation) bool {
	needed := t.need.Any() || op.Receipt.MayRepeat || t.rejects.any()
	return needed && !op.Receipt.Position.IsZero()
}

func (t *transaction) historyOf(e *edit) *history.File {
	if e.history == nil {
		mark := history.Mark{Head: e.notes.Head(), Latest: e.notes.Latest}
		// A position from the future was given by another counter, as in a file that was copied here.
		if !t.now.IsZero() && mark.Latest.After(t.now) {
			mark = history.Mark{Head: mark.Head}
		}
		e.history = t.History.Open(t.Catalog.StateName(e.real), mark, t.since)
	}
	return e.history
}

// admit returns the parts of a portion's present batch that are to be written, and counts the rest.
func (t *transaction) admit(e *edit, p *portion) (parts []merge.Part, err error) {
	isRetry := p.op.Retry != operation.NoRetry
	switch {
	case p.refused, p.write.Wiped && isRetry:
		p.rule.Withheld = append(p.rule.Withheld, p.batch)
		return nil, nil
	case p.write.Wiped, p.write.Stored:
		p.rule.Unchanged += p.batch.Len
		return nil, nil
	}
	p.write.Record = t.records(p.op)
	p.rule.KeepDisplaced = p.rule.KeepDisplaced || p.unsure
	batch, err := t.withoutRemoved(e, p)
	if err != nil {
		return nil, err
	}
	if !p.replacesRows() {
		batch, err = p.withoutDeleted(batch)
		if err != nil {
			return nil, err
		}
	}
	admitted := e.history.Admit(p.write, batch)
	if p.replacesRows() {
		p.written = history.AddDigests(p.written, admitted.Whole, p.write.Key)
	}
	p.rule.Unchanged += admitted.Stored
	add := func(batch *schema.Batch, rule merge.Rule) {
		p.others = append(p.others, &rule)
		parts = append(parts, merge.Part{Batch: batch, Rule: &rule})
	}
	if admitted.Whole.Len > 0 {
		parts = append(parts, merge.Part{Batch: admitted.Whole, Rule: &p.rule})
	}
	if again := admitted.Again; again != nil {
		if p.replacesRows() {
			p.written = history.AddDigests(p.written, again, p.write.Key)
		}
		add(again, merge.Rule{
			Merge: p.rule.Merge, Partial: p.rule.Partial, IfAbsent: p.rule.IfAbsent, OnlyStored: true, KeepAdded: p.rule.KeepAdded,
			KeepOwnDisplaced: true, FollowsOwn: true,
		})
	}
	for _, part := range admitted.Parts {
		part.Batch, err = p.withoutDeleted(part.Batch)
		if err != nil {
			return nil, err
		}
		switch rest := t.without(part, p.write); {
		case part.Batch.Len == 0 || len(rest.Columns) == len(t.Key) && !p.rule.IfAbsent:
			p.rule.Unchanged += part.Batch.Len
		case p.op.IfAbsent:
			parts = append(parts, merge.Part{Batch: part.Batch, Rule: &p.rule})
		case p.write.InDoubt: // a later write has its key, and may be in this very commit
			p.rule.Withheld = append(p.rule.Withheld, part.Batch)
		default:
			add(rest, merge.Rule{Merge: p.write.Merge, Partial: true})
		}
	}
	keepsSuperseded := isRetry || p.write.Contested
	// The row that superseded it may have been deleted since, and it must not fill the gap.
	if keepsSuperseded && admitted.Superseded != nil {
		admitted.Superseded, err = p.withoutDeleted(admitted.Superseded)
		if err != nil {
			return nil, err
		}
	}
	switch superseded := admitted.Superseded; {
	case superseded == nil || superseded.Len == 0:
	case keepsSuperseded && e.stored != nil && !e.notes.Lineage.Follows:
		// It is done if the later row has the same values, and stays among the rejected rows if not.
		add(superseded, merge.Rule{Merge: p.write.Merge, Partial: p.write.Partial, IfAbsent: true})
	case keepsSuperseded:
		p.rule.Withheld = append(p.rule.Withheld, superseded)
	default:
		p.rule.Unchanged += superseded.Len
	}
	return parts, nil
}

// without returns the columns that a write sets in some rows, less those that later operations have set.
func (t *transaction) without(part history.Part, w *history.Write) *schema.Batch {
	batch := &schema.Batch{Len: part.Batch.Len}
	for _, field := range t.Fields {
		switch own := part.Batch.Column(field.Name); {
		case slices.Contains(part.Columns, field.Name) && !slices.Contains(t.Key, field.Name):
		case own != nil:
			batch.Columns = append(batch.Columns, *own)
		case !w.Merge && !w.Partial:
			batch.Columns = append(batch.Columns, columnar.Nulls(field, batch.Len))
		}
	}
	return batch
}

// keepSurvivors reads the rows that later operations have written, which a late overwrite must leave in the file.
// Where it cannot be sure of them all, the overwrite is refused.
func (t *transaction) keepSurvivors(e *edit, p *portion) error {
	survivors := e.history.Survivors(p.write)
	// Without a key, rows are known by all their values, which a write's types may have converted.
	mayLack := len(t.Key) > 0 && t.onlyDeletesOvertook(p) && !e.notes.Lineage.Follows
	p.refused = p.write.InDoubt || survivors != nil && e.stored == nil && !mayLack
	if survivors == nil || e.stored == nil || p.refused {
		return nil
	}
	file, err := t.Catalog.OpenTable(e.real, e.handle)
	if err != nil {
		return err
	}
	fields := t.Fields
	var parts []merge.Part
	for batch, err := range file.Read(t.ctx, table.Scan{Fields: file.Fields}) {
		if err != nil {
			return err
		}
		for _, part := range survivors.Pick(batch) {
			part.Batch.Columns = slices.DeleteFunc(part.Batch.Columns, func(c schema.Column) bool {
				return part.Columns != nil && !slices.Contains(part.Columns, c.Name) || part.Columns == nil && c.AllNull()
			})
			bound, err := schema.FromBatch(part.Batch).Bind(fields, nil)
			if err != nil || len(bound.Rejected) > 0 {
				p.refused = true
				return nil
			}
			fields = bound.Fields
			parts = append(parts, merge.Part{Batch: bound.Batch, Rule: &merge.Rule{Partial: part.Columns != nil}})
		}
	}
	if !survivors.Complete() && !mayLack {
		p.refused = true
		return nil
	}
	e.survivors = parts
	if !t.multiFile {
		t.Fields = fields
	}
	return nil
}

// onlyDeletesOvertook reports whether a later delete explains why rows of later writes are missing.
// After an alteration they may be there under other names or types.
func (t *transaction) onlyDeletesOvertook(p *portion) bool {
	return len(p.deletions) > 0 && !slices.ContainsFunc(t.changes.Ahead(&p.op.Receipt), func(c change.Change) bool { return c.Alter != nil })
}

// recordUnchanged saves the history of the files that the operations left as they were.
// Such an operation still takes its place, or an earlier one that comes late would undo it.
func (t *transaction) recordUnchanged() error {
	unchanged := slices.DeleteFunc(t.sortedEdits(), func(e *edit) bool { return e.pending != nil || e.history == nil })
	return t.each(unchanged, func(e *edit) error {
		// The version that has the rows may be from a process that was killed before it synced the folder.
		if err := t.FS.SyncDir(filepath.Dir(e.real)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if !e.history.Recorded() {
			return nil
		}
		return t.publishFile(e)
	})
}
