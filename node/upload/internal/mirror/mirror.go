// Package mirror copies a store's files to remote storage, and never loses or doubles a row that is already there.
//
// A local file holds only what this gateway wrote since it last deleted that file. The remote object may hold more:
// rows of earlier local files, and of other gateways. So a file replaces an object only when that object is
// an earlier copy of the same file; otherwise the two are merged, and every write is conditional on the version read.
// Each step can be repeated after a crash. With a key, merging twice changes nothing. Without one, the object's
// footer counts the rows that it has taken from each local file.
package mirror

import (
	"cmp"
	"context"
	"crypto/md5"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path"
	"runtime"
	"sync"

	"github.com/parqflow/parqflow/internal/remote"
	"github.com/parqflow/parqflow/node/upload/internal/ledger"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

// FileError is a failure that concerns one file, and that trying again soon will not cure.
// Any other error is about the destination as a whole.
type FileError struct{ error }

func (e FileError) Unwrap() error { return e.error }

// Mirror ships a store's files to one folder. Between Connect and Disconnect, different files may be handled at once.
type Mirror struct {
	Store  *store.Store
	To     remote.Location
	Ledger *ledger.Ledger
	// ScratchDir holds downloads and merges while they are under way.
	ScratchDir string
	Logf       func(level slog.Level, format string, args ...any)

	client            *remote.Client
	warnUnconditional sync.Once
}

// Connect sets up a client if there is none, with the credentials as they are now.
func (m *Mirror) Connect(ctx context.Context) (err error) {
	// Once files have gone there, a missing folder is a share that is not mounted. Making it would fill the local disk.
	if m.To.IsLocal() && m.Ledger.HasShipped() {
		if _, err := os.Stat(m.To.Path); err != nil {
			return fmt.Errorf("the destination is gone; is it mounted? %w", err)
		}
	}
	if m.client == nil {
		m.client, err = remote.Dial(ctx, m.To, remote.Options{})
	}
	return err
}

// Disconnect drops the client, if there is one.
func (m *Mirror) Disconnect() {
	if m.client != nil {
		_ = m.client.Close()
		m.client = nil
	}
}

// Types returns a dataset's fields, or none if they are not known.
func (m *Mirror) Types(dataset string) []schema.Field {
	if dataset == "" {
		return nil
	}
	layout, _ := m.Store.Layout(dataset) // a dataset with no manifest and no file has none
	return layout.Fields
}

// Changes returns the deletes and alterations of a dataset, or of the dataset of a file.
func (m *Mirror) Changes(name string) (store.Changes, error) {
	changes, err := m.Store.Changes(name)
	if store.IsPermanent(err) {
		return nil, nil // no dataset can have that name
	}
	return changes, err
}

// Ship brings a tracked file's object up to date. It returns the bytes that it sent, and whether another writer had changed the object.
func (m *Mirror) Ship(ctx context.Context, name string) (sent int64, conflict bool, err error) {
	at := m.To.Join(name)
	// Otherwise a flow could use this to write any file anywhere, which the store exists to prevent.
	if at.IsLocal() && path.Ext(name) != ".parquet" {
		if _, err := m.Store.Resolve(at.Path); err != nil {
			return 0, false, FileError{fmt.Errorf("only .parquet files go to any folder: %w", err)}
		}
	}
	r, _ := m.Ledger.File(name)
	t := &transfer{mirror: m, client: m.client, at: at, epoch: m.Ledger.Epoch(r.Dataset), record: r}
	if err := m.readLocal(t); err != nil {
		return 0, false, FileError{err}
	}
	defer t.local.close()
	if err := t.update(ctx); err != nil {
		return 0, false, err
	}
	m.warnAbout(t, r.Shipped)
	return t.sent, t.conflict, nil
}

// readLocal gives a transfer its file, its dataset's types and the changes that these have had, all as of one moment.
func (m *Mirror) readLocal(t *transfer) (err error) {
	set := cmp.Or(t.record.Dataset, t.record.Name)
	t.changes, err = m.Changes(set)
	for err == nil {
		t.local, err = m.snapshot(t.record.Name)
		if err == nil && runtime.GOOS == "windows" {
			err = t.local.detach(m.ScratchDir)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		t.types = m.Types(t.record.Dataset)
		// A change is logged before it touches a file.
		before := t.changes.Last()
		t.changes, err = m.Changes(set)
		if err == nil && t.changes.Last() == before {
			return nil
		}
		t.local.close()
	}
	return err
}

// warnAbout logs what was unusual about a transfer that followed the shipment last.
func (m *Mirror) warnAbout(t *transfer, last *ledger.Shipment) {
	switch now := t.record.Shipped; {
	case t.local == nil:
	case t.conflict:
		m.Logf(slog.LevelWarn, "%s had rows from another writer, and %s was merged with them; give each gateway a prefix of its own", t.at, t.record.Name)
	case last == nil || last.Lineage == "" || now.IsCopy():
	case last.Lineage != now.Lineage && t.local.isForeign(), t.isOlderThan(last), last.Lineage == now.Lineage && now.Rows < last.Rows:
		m.Logf(slog.LevelWarn, "%s has been replaced by hand, so it was merged with %s, which keeps the rows that it lacks", t.record.Name, t.at)
	}
	if m.client.LacksConditionalWrites() {
		m.warnUnconditional.Do(func() {
			m.Logf(slog.LevelWarn, "%s has no conditional writes, so nothing else may write under that prefix", m.To)
		})
	}
}

func (m *Mirror) snapshot(name string) (*snapshot, error) {
	path, err := m.Store.Resolve(name)
	if err != nil {
		return nil, err
	}
	return openSnapshot(path)
}

// adoptRejected moves the rows that a merge set aside to where the gateway keeps its own.
func (m *Mirror) adoptRejected(from *store.Store, name string) error {
	var rows []store.Rejection
	for row, err := range from.Rejected() {
		if err != nil {
			return err
		}
		row.ID, row.Target, row.Reason = "", name, "in the shipped copy: "+row.Reason
		rows = append(rows, row)
	}
	if len(rows) == 0 {
		return nil
	}
	m.Logf(slog.LevelWarn, "%s: %d rows were set aside %s", name, len(rows), rows[0].Reason)
	return m.Store.SetAside(rows...)
}

// Delete deletes a shipped file, if both it and its object are as they were shipped. Otherwise it counts as not shipped.
func (m *Mirror) Delete(ctx context.Context, name string) (deleted bool, err error) {
	r, _ := m.Ledger.File(name)
	intact, err := hasChecksum(ctx, m.client, m.To.Join(name), r.Shipped.Sum)
	if err != nil {
		return false, err
	}
	again := *r.Shipped
	again.Stamp = ""
	if !intact {
		again.Version = ""
		m.Logf(slog.LevelWarn, "%s is no longer what was shipped, so %s is shipped again before it is deleted", m.To.Join(name), name)
	} else if deleted, err := m.evict(ctx, r); err != nil {
		return false, FileError{err}
	} else if deleted {
		return true, nil
	}
	r.Shipped = &again
	return false, m.Ledger.Save(r)
}

// hasChecksum reports whether an object has a checksum. Where the store does not vouch for that, the object is read back.
func hasChecksum(ctx context.Context, client *remote.Client, at remote.Location, sum string) (bool, error) {
	object, err := client.Stat(ctx, at)
	found := object.MD5
	if err == nil && hex.EncodeToString(found) != sum {
		checksum := md5.New()
		err = client.Download(ctx, object, checksum)
		found = checksum.Sum(nil)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, remote.ErrChanged) {
		return false, nil
	}
	return hex.EncodeToString(found) == sum, err
}

// evict removes a file, under its lock, unless it has changed since it was shipped.
func (m *Mirror) evict(ctx context.Context, r ledger.Record) (deleted bool, err error) {
	types := m.Types(r.Dataset)
	return m.Store.Evict(ctx, r.Name, func() (bool, error) {
		current, err := m.snapshot(r.Name)
		defer current.close()
		if err != nil || current.sum != r.Shipped.LocalSum {
			return false, err
		}
		// A widening that is under way, or was cut short, will no longer find this file.
		if current.table != nil && needsWidening(current.table.Fields, types) {
			r.Shipped = new(*r.Shipped)
			r.Shipped.Epoch = ledger.NoEpoch
			err = m.Ledger.Save(r)
		}
		return true, err
	})
}
