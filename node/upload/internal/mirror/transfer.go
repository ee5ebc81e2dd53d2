package mirror

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/remote"
	"github.com/parqflow/parqflow/node/upload/internal/ledger"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

// The names of an object's versions in a scratch store.
const (
	fetchedName = "fetched.parquet"
	widenedName = "widened.parquet"
)

// transfer brings one object up to date.
type transfer struct {
	client *remote.Client
	at     remote.Location
	// local is nil when the file is gone, and only the types and the changes need bringing up to date.
	local *snapshot
	// types are the dataset's fields, as of epoch.
	types []schema.Field
	epoch int
	// changes are the dataset's deletes and alterations. The local file has them all.
	changes store.Changes

	record ledger.Record
	// mirror is nil for an object that no ledger tracks, which has no local file either.
	mirror *Mirror

	// sent counts the bytes that were put. conflict says that another writer had changed the object.
	sent     int64
	conflict bool

	object  remote.Object
	scratch *scratchStore
	fetched *snapshot
}

// update ships the local file, unless it is as it was shipped or is damaged.
func (t *transfer) update(ctx context.Context) error {
	last := t.record.Shipped
	// A copy has every change that its file has.
	isCurrent := t.local != nil && last != nil && last.LocalSum == t.local.sum && last.Epoch == t.epoch &&
		(last.IsCopy() || len(last.Lacks(t.changes, t.record.Name)) == 0)
	switch {
	case t.local == nil && last == nil && t.record.Trying == nil:
		return nil
	case t.local == nil:
	case isCurrent && last.Stamp == t.local.stamp && last.Change == t.changes.Last():
		return nil
	case isCurrent && last.Stamp != "":
		return t.markShipped(t.next(last))
	case t.local.table != nil || t.record.Dataset != "" || last != nil && last.Lineage != "" || strings.EqualFold(path.Ext(t.record.Name), ".parquet"):
		if err := t.local.verify(); err != nil {
			return FileError{fmt.Errorf("it is damaged (%s); move it away, or put a good copy in its place", damageOf(err))}
		}
	}
	return t.run(ctx)
}

func (t *transfer) run(ctx context.Context) error {
	_, err := retryOnConflict(ctx, func() (struct{}, error) {
		defer func() {
			t.scratch.close()
			t.scratch, t.fetched = nil, nil
		}()
		return struct{}{}, t.attempt(ctx)
	})
	return err
}

// retryOnConflict repeats an attempt for as long as another writer comes first, within reason.
func retryOnConflict[T any](ctx context.Context, attempt func() (T, error)) (T, error) {
	pauses := &backoff.ExponentialBackOff{InitialInterval: 20 * time.Millisecond, RandomizationFactor: 1, Multiplier: 1.5, MaxInterval: time.Second}
	return backoff.Retry(ctx, func() (T, error) {
		result, err := attempt()
		if err != nil && !errors.Is(err, remote.ErrChanged) {
			err = backoff.Permanent(err)
		}
		return result, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(20), backoff.WithMaxElapsedTime(0))
}

func (t *transfer) attempt(ctx context.Context) (err error) {
	t.object, err = t.client.Stat(ctx, t.at)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && t.local == nil:
		return t.markShipped(t.next(t.record.Shipped))
	case missing:
		return t.put(ctx, t.local, t.next(nil), remote.Condition{Absent: true})
	case err != nil:
		return err
	}
	if t.local == nil && t.record.Trying == nil && len(t.record.Shipped.Lacks(t.changes, t.record.Name)) == 0 {
		file, err := store.OpenFile(t.client.Ranges(ctx, t.object), t.object.Size)
		if err == nil && !needsWidening(file.Fields, t.types) {
			return t.markShipped(t.next(t.record.Shipped))
		}
	}
	ours, err := t.findShipment(ctx)
	switch {
	case err != nil:
		return err
	case t.local != nil && ours != nil && ours.Sum == t.local.sum:
		return t.markShipped(t.next(ours))
	case t.local != nil && ours != nil && t.supersedes(ours):
		return t.put(ctx, t.local, t.next(nil), remote.Condition{Version: t.object.Version})
	case t.local == nil && ours != nil && t.wasDivided(ours):
		return t.remove(ctx, t.next(ours))
	}
	return t.combine(ctx, ours)
}

// next describes the shipment that is being made, with the object as it was in base.
func (t *transfer) next(base *ledger.Shipment) ledger.Shipment {
	var s ledger.Shipment
	if base != nil {
		s = *base
	}
	s.Epoch, s.Change = t.epoch, t.changes.Last()
	if t.local == nil {
		return s
	}
	if s.LocalSum != t.local.sum {
		s.Uptime = t.mirror.Ledger.Uptime()
	}
	if t.local.table != nil && !t.isOlderThan(base) {
		s.Rows, s.Latest = t.local.rowsEver(), t.local.table.Latest
	}
	s.Stamp, s.LocalSum, s.Lineage, s.Empty = t.local.stamp, t.local.sum, t.local.lineage(), false
	return s
}

// findShipment returns the shipment that left the object as it is now, or nil if another writer did.
func (t *transfer) findShipment(ctx context.Context) (*ledger.Shipment, error) {
	if last := t.record.Shipped; last != nil && last.Version != "" && last.Version == t.object.Version {
		return last, nil
	}
	known := []*ledger.Shipment{t.record.Shipped, t.record.Trying}
	if t.local != nil {
		known = append(known, &ledger.Shipment{Sum: t.local.sum, LocalSum: t.local.sum, Uptime: t.mirror.Ledger.Uptime()})
	}
	find := func(sum string) *ledger.Shipment {
		for _, s := range known {
			if s != nil && sum != "" && s.Sum == sum {
				found := *s
				found.Version = t.object.Version
				t.record.Shipped = &found
				return &found
			}
		}
		return nil
	}
	if found := find(hex.EncodeToString(t.object.MD5)); found != nil {
		return found, nil
	}
	if err := t.fetch(ctx); err != nil {
		return nil, err
	}
	if t.mirror != nil && t.mirror.Ledger.SentUnrecorded(t.fetched.sum) {
		known = append(known, &ledger.Shipment{Sum: t.fetched.sum})
	}
	return find(t.fetched.sum), nil
}

func (t *transfer) fetch(ctx context.Context) (err error) {
	if t.fetched != nil {
		return nil
	}
	parent := ""
	if t.mirror != nil {
		parent = t.mirror.ScratchDir
	}
	t.scratch, err = openScratch(parent, t.client)
	if err == nil {
		t.fetched, err = t.scratch.fetch(ctx, t.object, fetchedName)
	}
	return err
}

// supersedes reports whether the local file may simply replace what an earlier shipment left: it is a later
// version of that file, or an overwrite. Another program's file replaces only a copy of another program's.
func (t *transfer) supersedes(earlier *ledger.Shipment) bool {
	isCopy := earlier.IsCopy()
	switch id := t.local.lineage(); {
	case id != "" && id == earlier.Lineage:
		return isCopy && t.local.rowsEver() >= earlier.Rows && !t.isOlderThan(earlier)
	case earlier.Shared:
		return false
	case earlier.Empty:
		return true
	case !earlier.Lacks(t.changes, t.record.Name).LastRebuild().IsZero():
		return t.wasDivided(earlier)
	case t.local.isForeign():
		return isCopy && earlier.Lineage == "" && (id == "" || len(t.local.table.Key) == 0)
	}
	return t.local.table.Lineage.Overwrote
}

// isOlderThan reports whether the local file is an earlier version than one that was shipped, as from a backup.
func (t *transfer) isOlderThan(shipped *ledger.Shipment) bool {
	id := t.local.lineage()
	return shipped != nil && id != "" && id == shipped.Lineage && shipped.Latest.After(t.local.table.Latest)
}

// combine puts a version that has the object's rows, after the dataset's changes and in its types, and the local rows that it lacks.
func (t *transfer) combine(ctx context.Context, ours *ledger.Shipment) error {
	if err := t.fetch(ctx); err != nil {
		return err
	}
	next := t.next(cmp.Or(ours, t.record.Shipped))
	next.Version, next.Sum = t.object.Version, t.fetched.sum
	next.Spans = t.fetched.spans()
	if ours == nil {
		next.Shared, t.conflict = true, true
	}
	body, err := t.rebuild(ctx, ours)
	switch {
	case errors.Is(err, errUnmergeable) || errors.Is(err, errDivided) || errors.Is(err, store.ErrDamaged) || store.IsPermanent(err):
		return FileError{fmt.Errorf("%s was left as it is: %w", t.at, err)}
	case err != nil:
		return fmt.Errorf("merging with %s: %w", t.at, err)
	case body == nil:
		return t.markShipped(next)
	case t.local == nil && t.mirror != nil && !next.Shared && body.table.Rows == 0:
		return t.remove(ctx, next)
	}
	return t.put(ctx, body, next, remote.Condition{Version: t.object.Version})
}

var errUnmergeable = errors.New("move that object away to have the file shipped, and give each gateway a prefix of its own")

// rebuild returns the object's next version, or nil if it needs no change.
func (t *transfer) rebuild(ctx context.Context, ours *ledger.Shipment) (*snapshot, error) {
	// A merge copies the row groups that it does not change, and would carry damage along unseen.
	if err := t.fetched.verify(); err != nil {
		return nil, fmt.Errorf("it is damaged or not Parquet (%s); %w", damageOf(err), errUnmergeable)
	}
	from, stated, err := originsOf(t.fetched)
	if err != nil {
		return nil, fmt.Errorf("%w; %w", err, errUnmergeable)
	}
	mergesFirst := t.precedesDeletes(t.lackedChanges(ours, from))
	changed := false
	if mergesFirst {
		changed, err = t.mergeIntoFetched(ctx)
		if err != nil {
			return nil, err
		}
	}
	followed, err := t.follow(ctx, ours, from)
	if err != nil {
		return nil, err
	}
	object, changed := t.fetched.table, changed || followed
	if changed && !mergesFirst && object.Rows == 0 && t.local != nil && ours != nil && !ours.Shared {
		return t.local, nil
	}
	var held int64
	if t.local != nil {
		held, err = t.rowsHeld(from, stated)
		if err != nil {
			return nil, err
		}
	}
	name := fetchedName
	if needsWidening(object.Fields, t.types) {
		name, changed = widenedName, true
		if err := t.scratch.widen(ctx, object, t.types, name); err != nil {
			return nil, err
		}
	}
	t.scratch.release()
	if t.local != nil && held < t.local.table.Rows {
		merged := false
		if !mergesFirst {
			merged, err = t.merge(ctx, name, held)
		}
		if err != nil {
			return nil, err
		}
		if last := t.record.Shipped; last != nil {
			delete(from, last.Lineage) // if that is another file, it is gone for good
		}
		from[t.local.lineage()], changed = origin{rows: t.local.table.Rows}, changed || merged
		delete(from, "")
	}
	if t.mirror != nil {
		if err := t.mirror.adoptRejected(t.scratch.Store, t.record.Name); err != nil {
			return nil, err
		}
	}
	if !changed {
		return nil, nil
	}
	for _, lineage := range t.ownLineages(ours, from) {
		from[lineage] = origin{from[lineage].rows, t.changes.Last()}
	}
	return t.scratch.finish(name, from)
}

// merge lays the local rows after the first skip over a file in the scratch store. Those of an older version replace none.
func (t *transfer) merge(ctx context.Context, name string, skip int64) (changed bool, err error) {
	if !t.isOlderThan(t.record.Shipped) {
		return t.scratch.MergeFile(ctx, name, t.local.table, skip)
	}
	result, err := t.scratch.Write(ctx, store.Write{Name: name, Source: t.local.table.Source(skip), IfAbsent: true})
	return result.RowsInserted > 0, err
}

// rowsHeld counts the local file's first rows that must not be merged again.
func (t *transfer) rowsHeld(from origins, stated bool) (int64, error) {
	local, object := t.local.table, t.fetched.table
	origin, known := from[t.local.lineage()]
	held := origin.rows
	switch {
	case local == nil || !known && local.Lineage.Overwrote:
		return 0, fmt.Errorf("the local file would replace it, and it holds another writer's rows; %w", errUnmergeable)
	case len(local.Key) > 0 || t.local.isForeign() && len(object.Key) > 0:
		return 0, nil
	case !known && t.local.isForeign():
		// With no key, only a file that begins with all of the object's rows is sure to lose and double none.
		common, err := leadingRowsIn(local, object, false)
		if err == nil && common < object.Rows {
			err = fmt.Errorf("another program has replaced the local file, which lacks some of its rows; %w", errUnmergeable)
		}
		return common, err
	case !known:
		return 0, nil
	case !stated:
		// It began as a copy of this file, and either may have grown since.
		return leadingRowsIn(local, object, false)
	case held > local.Rows:
		return 0, fmt.Errorf("it holds %d rows of the local file, which has only %d, as after a restored backup; %w", held, local.Rows, errUnmergeable)
	}
	return held, nil
}

// put writes the object. The record is saved first, so that a write whose answer is lost is still known as ours.
func (t *transfer) put(ctx context.Context, body *snapshot, next ledger.Shipment, when remote.Condition) error {
	next.Sum, next.Version, next.Spans = body.sum, "", body.spans()
	t.record.Trying = new(next)
	switch err := t.save(); {
	case disk.IsFull(err) && t.local != nil && t.local.table != nil && t.local.table.Lineage.Overwrote:
		// After a crash, the next overwrite would take the object for another writer's.
		return FileError{err}
	case err != nil && !disk.IsFull(err):
		return err
	}
	if err := t.client.Put(ctx, t.at, body.reader(), when); err != nil {
		return err
	}
	t.sent += body.size
	stored, err := t.client.Stat(ctx, t.at)
	switch {
	case err != nil:
		return err
	case stored.Size != body.size:
		return fmt.Errorf("%s has %d bytes after %d were sent: %w", t.at, stored.Size, body.size, remote.ErrChanged)
	}
	next.Version = stored.Version
	return t.markShipped(next)
}

// save makes the record durable. A full disk stops no shipment but an overwrite, since shipping frees it.
func (t *transfer) save() error {
	if t.mirror == nil {
		return nil
	}
	return t.mirror.Ledger.SaveDurably(t.record)
}

func (t *transfer) markShipped(done ledger.Shipment) error {
	t.record.Shipped, t.record.Trying = &done, nil
	if err := t.save(); !disk.IsFull(err) {
		return err
	}
	return nil
}
