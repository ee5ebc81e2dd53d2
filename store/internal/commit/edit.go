package commit

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/catalog"
	"github.com/parqflow/parqflow/store/internal/history"
	"github.com/parqflow/parqflow/store/internal/merge"
	"github.com/parqflow/parqflow/store/internal/operation"
	"github.com/parqflow/parqflow/store/internal/table"
)

// edit is one file's part in a commit.
type edit struct {
	// path is as the write named it, and real with links followed.
	path, real string
	portions   []*portion

	// info and stored are nil if there was no file. handle is closed between steps when a commit has many files.
	info    fs.FileInfo
	stored  *catalog.File
	handle  *catalog.Handle
	notes   catalog.Notes
	history *history.File
	// inheritedKey is that of an evicted file of this name. ownsIfAbsent says that notes has a map of its own.
	inheritedKey []string
	ownsIfAbsent bool

	draft *table.Draft
	// held is the memory that the draft holds between the chunks of a stream.
	held int
	// replaced says that an overwrite starts the file anew, and survivors are the rows that it must keep.
	replaced  bool
	survivors []merge.Part
	// forced says that the file is written even if no row changes.
	forced bool
	// width is how many of the dataset's columns a file gets that only has its columns updated.
	width int
	// leads marks the empty file that [transaction.leadFile] makes.
	leads bool

	pending *disk.Pending
	next    *catalog.File
}

func (e *edit) ops() (ops []*operation.Operation) {
	for _, s := range e.portions {
		ops = append(ops, s.op)
	}
	return ops
}

func (e *edit) release() {
	if e.handle != nil {
		_ = e.handle.Close() // it was only read
		e.handle = nil
	}
}

func (e *edit) close() {
	e.release()
	if e.pending != nil {
		e.pending.Discard()
	}
}

// open reads what the edit starts from. Later calls only open the file again.
func (t *transaction) open(e *edit) (err error) {
	if e.real != "" {
		return t.reopen(e)
	}
	if t.ops[0].Kind == operation.Create && len(e.portions) > 0 {
		e.real, e.history = e.path, t.History.OpenSeries(t.Catalog.StateName(seriesPath(e)), t.since)
		return nil
	}
	e.real, err = t.Roots.Guard(e.path, false)
	if err != nil {
		return err
	}
	e.handle, err = t.Catalog.Open(e.real)
	if errors.Is(err, fs.ErrNotExist) {
		return t.inherit(e)
	} else if err != nil {
		return err
	}
	e.stored, err = t.Catalog.Load(e.real, e.handle)
	if err != nil {
		return err
	}
	e.info, e.notes = e.handle.Info, e.stored.Notes
	if t.multiFile {
		return t.before.Covers(&e.stored.Header)
	}
	return nil
}

// inherit gives the edit of a file that does not exist what an evicted file of that name left.
func (t *transaction) inherit(e *edit) error {
	left, err := t.Catalog.ReadTombstone(e.real)
	if err != nil {
		return err
	}
	e.notes = left.Notes
	if t.Catalog.WasEvicted(e.real) {
		e.inheritedKey, e.notes.Lineage.Follows = left.Key, true
		if left.Version == 0 {
			e.notes.Latest = t.now // nothing tells how late its rows were
		}
	}
	return nil
}

func (t *transaction) reopen(e *edit) (err error) {
	if e.handle != nil || e.info == nil {
		return nil
	}
	e.handle, err = t.Catalog.Open(e.real)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !catalog.SameFile(e.info, e.handle.Info) {
		return catalog.ErrChanged
	}
	if err == nil && e.draft != nil {
		e.draft.SetBase(e.handle.File)
	}
	return err
}

// start gives the edit a draft with that key and those fields.
func (t *transaction) start(e *edit, key []string, fields []schema.Field, o *operation.Options) error {
	fresh := e.replaced
	if e.draft != nil {
		e.draft.SetFields(fields)
		return nil
	}
	tuning := o.Tuning(format.Gzip, false)
	if e.stored != nil {
		tuning = o.Tuning(e.stored.Codec, e.stored.Plain)
	}
	e.beginLineage()
	if e.stored != nil && !fresh && e.stored.Version != nil && e.stored.Version.Fits(key, fields) {
		e.draft = e.stored.Version.Edit(tuning, &t.scratch)
		e.draft.SetBase(e.handle.File)
		e.draft.SetFields(fields)
		return nil
	}
	e.draft = table.NewDraft(key, tuning, &t.scratch)
	e.draft.SetFields(fields)
	if e.stored == nil || fresh {
		return nil
	}
	return t.adopt(e, e.draft, key)
}

// adopt takes a file's rows into a new draft, sorting them by a key that must tell them all apart.
func (t *transaction) adopt(e *edit, draft *table.Draft, key []string) error {
	file, err := t.Catalog.OpenTable(e.real, e.handle)
	if err != nil {
		return err
	}
	for _, name := range key {
		if file.Rows > 0 && columnar.IndexOf(file.Fields, name) < 0 {
			return columnar.UnknownColumn("in the stored rows, the key", name, file.Fields)
		}
	}
	var rule merge.Rule
	for batch, err := range file.Read(t.ctx, table.Scan{Fields: draft.Fields()}) {
		if err != nil {
			return err
		}
		for _, name := range key {
			if slices.Contains(batch.Column(name).Present, 0) {
				return schema.Errorf(schema.ErrUnusable, "column %q cannot be in the key: some stored rows have no value for it", name)
			}
		}
		if err := draft.Feed(merge.Part{Batch: batch, Rule: &rule}); err != nil {
			return err
		}
		if err := draft.SpillFull(); err != nil {
			return err
		}
	}
	if err := draft.Drain(); err != nil {
		return err
	}
	if lost := rule.Replaced + rule.Unchanged; lost > 0 {
		return schema.Errorf(schema.ErrUnusable, "the key %s would collapse stored rows: %d of %d have the same key as another. Add a column to it, or use `parqflow merge --key` to keep only the last of each",
			strings.Join(key, ","), lost, file.Rows)
	}
	return nil
}

// feed takes the present chunk of a stream, which has that number.
func (t *transaction) feed(e *edit, chunk int) error {
	parts, err := t.parts(e)
	if err != nil || len(parts) == 0 {
		return err
	}
	e.draft.Chunk = chunk
	for _, part := range parts {
		// The rows with another rule have keys of their own, so they need not wait for the rest.
		if part.Rule == &e.portions[0].rule {
			err = e.draft.Feed(part)
		} else {
			err = e.draft.Upsert([]merge.Part{part})
		}
		if err != nil {
			return err
		}
	}
	err = e.draft.SpillFull()
	e.trackIfAbsent(t.Key, parts)
	e.held = e.draft.Held()
	return err
}

func (t *transaction) spill(e *edit) error {
	if err := t.reopen(e); err != nil {
		return err
	}
	e.held = 0
	return e.draft.Spill()
}

// merge takes in all the rows that are waiting for the file.
func (t *transaction) merge(e *edit) error {
	parts, err := t.parts(e)
	if err != nil || e.draft == nil {
		return err
	}
	if err := e.draft.Upsert(parts); err != nil {
		return err
	}
	defer e.trackIfAbsent(t.Key, parts)
	if err := e.draft.Drain(); err != nil {
		return err
	}
	for _, p := range e.portions {
		if err := t.deleteAgain(e, p); err != nil {
			return err
		}
	}
	return e.draft.Upsert(e.survivors)
}
