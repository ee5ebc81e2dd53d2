package mirror

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"slices"

	"github.com/parqflow/parqflow/internal/order"
	"github.com/parqflow/parqflow/internal/remote"
	"github.com/parqflow/parqflow/node/upload/internal/ledger"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

// This file has an object follow its dataset's deletes and alterations. Each reaches it once, and before any row
// that was written afterwards: the ledger has the last that it has had, and a merged object states that too.

// ownLineages returns those of an object's origins that are this gateway's files.
func (t *transfer) ownLineages(ours *ledger.Shipment, from origins) []string {
	own := []string{t.local.lineage()}
	for _, s := range []*ledger.Shipment{t.record.Shipped, t.record.Trying} {
		if s != nil {
			own = append(own, s.Lineage)
		}
	}
	return slices.DeleteFunc(slices.Collect(maps.Keys(from)), func(lineage string) bool {
		return (ours == nil || ours.Shared) && !slices.Contains(own, lineage)
	})
}

// lackedChanges returns the changes that the object may lack. Those from before it had rows of ours are not for it.
func (t *transfer) lackedChanges(ours *ledger.Shipment, from origins) store.Changes {
	var had ledger.Shipment
	hasOurRows := t.record.Shipped != nil
	if hasOurRows {
		had = *t.record.Shipped
	}
	if ours == nil {
		had.Spans, had.Shared = nil, true
	}
	for _, lineage := range t.ownLineages(ours, from) {
		had.Change, had.Empty, hasOurRows = order.Latest(had.Change, from[lineage].change), false, true
	}
	if !hasOurRows {
		return nil
	}
	return had.Lacks(t.changes, t.record.Name)
}

// wasDivided reports whether all the rows of an object were written anew, into the files of another key or partition.
func (t *transfer) wasDivided(ours *ledger.Shipment) bool {
	lineage, replaced := ours.Lacks(t.changes, t.record.Name).Replaced(t.record.Name)
	return replaced && ours.IsCopy() && !ours.Shared && lineage == ours.Lineage
}

var errDivided = errors.New("the dataset was divided anew, and the object holds rows that the local file lacked; load those with `parqflow append`, and move the object away")

// follow gives the fetched object the changes that it lacks, and reports whether they changed it.
func (t *transfer) follow(ctx context.Context, ours *ledger.Shipment, from origins) (changed bool, err error) {
	lacked := t.lackedChanges(ours, from)
	if len(lacked) == 0 {
		return false, nil
	}
	if _, replaced := lacked.Replaced(t.record.Name); replaced {
		return false, errDivided
	}
	// Without a key, the rows that the object has of the local file are known by their number, which a change may lower.
	lineage, object := t.local.lineage(), t.fetched.table
	origin, counted := from[lineage]
	counted = counted && len(object.Key) == 0
	hasThemLast := ours != nil && !ours.Shared && origin.rows <= object.Rows
	if counted && hasThemLast {
		origin.rows, err = t.rowsLeft(ctx, object.Rows-origin.rows, lacked)
		if err != nil {
			return false, err
		}
	}
	t.scratch.release()
	changed, err = t.scratch.apply(ctx, fetchedName, t.record.Name, lacked)
	if err == nil {
		t.fetched, err = t.scratch.open(fetchedName)
	}
	if err == nil && counted && !hasThemLast && changed {
		var found int64
		found, err = leadingRowsIn(t.local.table, t.fetched.table, true)
		origin.rows = min(origin.rows, found)
	}
	if counted {
		from[lineage] = origin
	}
	return changed, err
}

// precedesDeletes reports whether the local file has late rows with a key, all written before some changes that are all deletes.
// Such a row may be only a part of the object's, so the two are merged before a condition judges them.
func (t *transfer) precedesDeletes(lacked store.Changes) bool {
	if len(lacked) == 0 || t.local == nil || t.local.table == nil {
		return false
	}
	local := t.local.table
	return local.Lineage.Follows && len(local.Key) > 0 && local.Rows > 0 && lacked[0].Position.After(local.Latest) &&
		!slices.ContainsFunc(lacked, func(c store.Change) bool { return c.Delete == nil }) && !needsWidening(t.fetched.table.Fields, t.types)
}

// mergeIntoFetched lays all the local rows over the fetched object.
func (t *transfer) mergeIntoFetched(ctx context.Context) (changed bool, err error) {
	t.scratch.release()
	changed, err = t.merge(ctx, fetchedName, 0)
	if err == nil {
		t.fetched, err = t.scratch.open(fetchedName)
	}
	return changed, err
}

// rowsLeft counts the fetched object's rows after the first skip that some changes leave.
func (t *transfer) rowsLeft(ctx context.Context, skip int64, changes store.Changes) (int64, error) {
	const name = "last.parquet"
	if skip == t.fetched.table.Rows {
		return 0, nil
	}
	last, err := openScratch(t.mirror.ScratchDir, t.client) // so that the rows which are set aside are so only once
	if err != nil {
		return 0, err
	}
	defer last.close()
	options := &store.Options{Options: schema.Options{OnInvalid: schema.FailBatch}}
	if _, err := last.Write(ctx, store.Write{Name: name, Source: t.fetched.table.Source(skip), Options: options}); err != nil {
		return 0, err
	}
	if _, err := last.apply(ctx, name, t.record.Name, changes); err != nil {
		return 0, err
	}
	left, err := last.open(name)
	if err != nil {
		return 0, err
	}
	return left.table.Rows, nil
}

// apply gives a copy of the file original some changes, and reports whether they changed it.
func (w *scratchStore) apply(ctx context.Context, name, original string, changes store.Changes) (changed bool, err error) {
	for _, c := range changes {
		did, err := w.ApplyChange(ctx, name, original, c)
		if err != nil {
			return changed, fmt.Errorf("it cannot take a delete or alteration of its dataset: %w", err)
		}
		changed = changed || did
	}
	return changed, nil
}

// remove deletes an object whose rows are all deleted or elsewhere. Without the right to, it leaves one with no rows.
func (t *transfer) remove(ctx context.Context, next ledger.Shipment) error {
	switch err := t.client.Remove(ctx, t.object); {
	case err == nil:
		t.mirror.Logf(slog.LevelInfo, "removed %s, as its file has been deleted or divided anew", t.at)
		return t.markShipped(next.Emptied())
	case !errors.Is(err, fs.ErrPermission):
		return err
	}
	t.mirror.Logf(slog.LevelWarn, "%s may not be deleted, so it is left with no rows", t.at)
	if err := t.fetch(ctx); err != nil {
		return err
	}
	t.scratch.release()
	if _, err := t.scratch.Delete(ctx, store.Delete{Name: fetchedName, All: true}); err != nil {
		return err
	}
	empty, err := t.scratch.finish(fetchedName, origins{})
	if err != nil {
		return err
	}
	return t.put(ctx, empty, next.Emptied(), remote.Condition{Version: t.object.Version})
}
