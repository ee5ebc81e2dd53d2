package commit

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/internal/order"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/change"
	"github.com/parqflow/parqflow/store/internal/operation"
	"github.com/parqflow/parqflow/store/internal/table"
)

// This file fits a write to what the dataset has become: its remembered settings, and the changes that overtook the write.

// optionsKey identifies the operations whose options come to the same.
type optionsKey struct {
	given  *operation.Options
	target *paths.Target
	ahead  int
}

// adoptSettings gives each operation its options as they apply to the dataset now.
func (t *transaction) adoptSettings() error {
	derived := map[optionsKey]*operation.Options{}
	for _, op := range t.ops {
		ahead := t.changes.Ahead(&op.Receipt)
		key := optionsKey{op.Given, op.Target, len(ahead)}
		if derived[key] == nil {
			o, err := afterChanges(op.Given, ahead)
			if err != nil {
				return err
			}
			derived[key] = t.withSettings(op, o)
		}
		op.Options = derived[key]
	}
	return nil
}

// afterChanges returns options with the names and types that some changes have given the columns.
func afterChanges(given *operation.Options, changes change.Changes) (o *operation.Options, err error) {
	o = given
	for i, c := range changes {
		if c.Alter == nil {
			continue
		}
		one := changes[i : i+1]
		o = o.Clone()
		o.Key, o.Fields, o.Schema, o.Types = one.Names(o.Key), one.Names(o.Fields), one.Fields(o.Schema), one.Fields(o.Types)
		o.Partition, o.TimeFrom = one.Names(o.Partition), one.Names(o.TimeFrom)
		o.TimeColumn, _ = one.Name(o.TimeColumn)
		o.Types = slices.DeleteFunc(o.Types, func(f schema.Field) bool { return columnar.IndexOf(c.Alter.Types, f.Name) >= 0 })
		for i, field := range o.Schema {
			if at := columnar.IndexOf(c.Alter.Types, field.Name); at >= 0 {
				o.Schema[i].Type = c.Alter.Types[at].Type
			}
		}
		// The later operation has the last word on the dataset's settings.
		for name, option := range map[string]*string{"compression": &o.Compression, "retain": &o.Retain, "retainSize": &o.RetainSize, "downsample": &o.Downsample} {
			if c.Alter.Options[name] != "" {
				*option = ""
			}
		}
	}
	return o, nil
}

// withSettings fills in the options that the dataset remembers, and keeps to those that an alteration has fixed.
func (t *transaction) withSettings(op *operation.Operation, o *operation.Options) *operation.Options {
	given, partition := o, t.rememberedPartition(op.Target)
	own := func() *operation.Options {
		if o == given {
			o = o.Clone()
		}
		return o
	}
	if t.KeyFixed && len(o.Key) > 0 && !slices.Equal(o.Key, t.Key) {
		op.Warn("the dataset's key was altered to (%s), and these rows are stored by that", strings.Join(t.Key, ","))
		own().Key = nil
	}
	if t.PartitionFixed && len(o.Partition) > 0 && !slices.Equal(o.Partition, t.Partition) {
		op.Warn("the dataset's partition was altered to (%s), and these rows are stored by that", strings.Join(t.Partition, ","))
		own().Partition = nil
	}
	if len(o.Partition) == 0 && len(partition) > 0 {
		own().Partition = partition
	}
	if o.Timezone == nil && t.Timezone != "" {
		_ = own().Set("timezone", t.Timezone) // it was valid when it was stored
	}
	return o
}

// rememberedPartition returns the dataset's partition, unless the target's name spells some of its folders.
func (t *transaction) rememberedPartition(target *paths.Target) []string {
	partition := t.Partition
	if partition == nil && len(t.Key) > 0 {
		partition = paths.PartitionOf(t.Folders) // format 1 kept only these
	}
	var name strings.Builder
	for _, p := range target.Pieces {
		name.WriteString(cmp.Or(p.Text, p.Name))
	}
	if len(t.dataset.HiveNames(name.String()))+paths.FolderCount(partition) != len(t.Folders) {
		return nil
	}
	return partition
}

// rowsAfterChanges returns rows with the names and the readings of values that alterations have brought since they came.
func (t *transaction) rowsAfterChanges(op *operation.Operation, rows *schema.Rows) (*schema.Rows, error) {
	for _, c := range t.changes.Ahead(&op.Receipt) {
		if c.Alter == nil {
			continue
		}
		values, err := new(operation.Options).With(c.Alter.ValueOptions())
		if err != nil {
			return nil, err
		}
		rows = rows.With(schema.Origin{}, &op.Given.Options).Renamed(c.Alter.Name).With(schema.Origin{}, &values.Options)
	}
	return rows, nil
}

var errDeleteBetween = errors.New("a delete lies between the writes")

// deleteLiesBetween reports whether a delete has overtaken only some of the operations. They cannot share a commit,
// since the later ones would merge their rows into those that it removes.
func deleteLiesBetween(changes change.Changes, ops []*operation.Operation) bool {
	fewest, most := len(changes), 0
	for _, op := range ops {
		ahead := len(changes.Ahead(&op.Receipt))
		fewest, most = min(fewest, ahead), max(most, ahead)
	}
	return slices.ContainsFunc(changes[len(changes)-most:len(changes)-fewest], func(c change.Change) bool { return c.Delete != nil })
}

// deletionsFor returns the deletions that come after a portion's write, though they have reached its file first.
// Rows that only restate what a source had before are subject to every deletion.
func (t *transaction) deletionsFor(p *portion) (deletions []change.Later, err error) {
	changes := t.changes.Ahead(&p.op.Receipt)
	if p.op.Restates {
		changes = t.changes
	}
	for i, c := range changes {
		late := p.op.Receipt.YieldsTo(c.Position)
		if c.Delete == nil || !late && !p.op.Restates || !c.Delete.Covers(p.path) {
			continue
		}
		deletion := *c.Delete
		if !late && deletion.TimeColumn != "" {
			// What the source has gained since then is new.
			if deletion.Newest.IsZero() {
				continue
			}
			deletion.To = deletion.Newest.Add(1)
		}
		selector, err := deletion.Selector()
		if err != nil {
			return nil, err
		}
		deletions = append(deletions, change.Later{Selector: selector, Since: changes[i+1:]})
	}
	return deletions, nil
}

// withoutDeleted returns the rows that none of a portion's deletions chooses.
func (p *portion) withoutDeleted(batch *schema.Batch) (*schema.Batch, error) {
	for _, deletion := range p.deletions {
		rows, err := deletion.Rows(batch)
		if err != nil {
			return nil, err
		}
		p.rule.Unchanged += len(rows)
		batch = table.Without(batch, rows)
	}
	return batch, nil
}

// withoutRemoved sets aside the late rows that were joined or collected with newer ones, and so would pass the
// overwrite or the delete that removed them. They are not dropped, since a newer message might have the same values.
func (t *transaction) withoutRemoved(e *edit, p *portion) (*schema.Batch, error) {
	receipt := &p.op.Receipt
	among := receipt.Among.First()
	if p.op.Kind != operation.Upsert || among.IsZero() && (!receipt.Rerun() || len(receipt.Messages) < 2) {
		return p.batch, nil
	}
	deletedAt := map[int32]order.Position{}
	for i, c := range t.changes {
		passed := !c.Position.After(receipt.Position) || !among.IsZero() && !receipt.YieldsTo(c.Position)
		if c.Delete == nil || !c.Position.After(receipt.Earliest()) || !passed || !c.Delete.Covers(p.path) {
			continue
		}
		selector, err := c.Delete.Selector()
		if err != nil {
			return nil, err
		}
		rows, err := change.Later{Selector: selector, Since: t.changes[i+1:]}.Rows(p.batch)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			deletedAt[row] = c.Position
		}
	}
	removed := e.history.Removed(p.write, p.batch, func(row int32, after order.Position) bool { return deletedAt[row].After(after) })
	if len(removed) > 0 {
		p.rule.Withheld = append(p.rule.Withheld, p.batch.Take(removed))
	}
	return table.Without(p.batch, removed), nil
}

// replacesRows reports whether a late row that a deletion chooses must still take the stored row with its key along.
func (p *portion) replacesRows() bool {
	return len(p.deletions) > 0 && len(p.write.Key) > 0 && !p.rule.IfAbsent && !p.op.Restates
}

// deleteAgain applies the deletions that overtook a portion to the rows that it has written since.
func (t *transaction) deleteAgain(e *edit, p *portion) error {
	for _, deletion := range p.deletions {
		if len(p.written) == 0 {
			break
		}
		_, err := e.draft.Delete("", nil, func(batch *schema.Batch) ([]int32, error) {
			rows, err := deletion.Rows(batch)
			if err != nil {
				return nil, err
			}
			return e.history.StillOwn(p.write, p.written, batch, rows)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
