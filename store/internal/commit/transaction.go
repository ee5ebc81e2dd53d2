package commit

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/order"
	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/catalog"
	"github.com/parqflow/parqflow/store/internal/change"
	"github.com/parqflow/parqflow/store/internal/history"
	"github.com/parqflow/parqflow/store/internal/operation"
	"github.com/parqflow/parqflow/store/internal/table"
)

// concurrentFiles is more than the cores of a gateway, since much of a file's time goes to waiting for its sync.
const concurrentFiles = 4

// transaction is one attempt at a commit, under the dataset's lock.
type transaction struct {
	*Committer
	ctx     context.Context
	dataset *paths.Dataset
	lock    string
	ops     []*operation.Operation

	// Manifest is the dataset as the operations leave it, and before as they found it. saved is what its file holds.
	catalog.Manifest
	before catalog.Manifest
	saved  *catalog.Manifest
	// multiFile says that the dataset is more than one plain file.
	multiFile bool

	// need is the history that others may ask for, and since the oldest position that these operations may ask about.
	need  history.Need
	since order.Position
	// now is after every position that this state folder has given to a stored write.
	now order.Position
	// changes are the dataset's deletes and alterations, and lastChange the ID that the files get.
	changes    change.Changes
	lastChange order.Position
	// sweeps says that the dataset's lock is held throughout, so that unfinished files may be cleared.
	sweeps bool
	// hasEffects says that something of the operations may be on disk.
	hasEffects bool

	// series are the edits of a create operation, which has put those of its files in their place.
	series []*edit

	// listings is nil unless the file system is known to ignore case.
	listings *caseListings

	edits   map[string]*edit
	scratch table.Scratch
	rejects rejects
	router  *router
	// keyed holds the options of the operations that name no key, with the remembered one.
	keyed map[*operation.Options]*schema.Options
}

func (c *Committer) newTransaction(ctx context.Context, dataset *paths.Dataset, lock string, ops []*operation.Operation) *transaction {
	t := &transaction{Committer: c, ctx: ctx, dataset: dataset, lock: lock, ops: ops, edits: map[string]*edit{}}
	t.scratch.Create = func() (*disk.Pending, error) {
		base := strings.ReplaceAll(dataset.Parts[len(dataset.Parts)-1], "*", "_")
		return disk.Create(c.FS, filepath.Join(dataset.Root, base))
	}
	for _, op := range ops {
		op.Reset()
		t.since = order.Earliest(t.since, op.Receipt.Earliest())
	}
	if c.Counter.InUse() {
		t.need, t.now = c.Need(), c.Counter.Next()
	}
	return t
}

// run is the whole sequence of a commit. With distrust it reads the dataset's columns from its files.
func (t *transaction) run(distrust bool) (written int64, err error) {
	defer t.close()
	if err := t.begin(distrust); err != nil {
		return 0, err
	}
	for _, op := range t.ops {
		if err := t.take(op); err != nil {
			return 0, err
		}
	}
	edits, err := t.prepare()
	if err != nil {
		return 0, err
	}
	t.Counter.Announce()
	// Rows that a write displaces must be safe before the file loses them.
	t.hasEffects = true
	if err := t.Rejected.Save(t.ctx, t.rejects.entries()); err != nil {
		return 0, err
	}
	if t.multiFile {
		written, err = t.publishMultiFile(edits)
	} else {
		written, err = t.publish(edits)
	}
	if err != nil {
		return written, err
	}
	t.recordCreated()
	grew := slices.ContainsFunc(edits, func(e *edit) bool { return e.info == nil })
	if t.Expires() && t.OnGrowth != nil && (grew || t.retentionChanged()) {
		t.OnGrowth(t.dataset)
	}
	return written, t.recordUnchanged()
}

func (t *transaction) retentionChanged() bool {
	return t.Retain != t.before.Retain || t.RetainSize != t.before.RetainSize || t.Downsample != t.before.Downsample
}

func (t *transaction) close() {
	for _, e := range t.edits {
		e.close()
	}
	t.scratch.Close()
}

// begin learns the dataset's columns and key.
func (t *transaction) begin(distrust bool) (err error) {
	first := t.ops[0]
	t.saved, err = t.Catalog.ReadManifest(t.dataset)
	if err != nil {
		return err
	}
	t.multiFile = t.saved != nil || slices.ContainsFunc(t.ops, func(op *operation.Operation) bool {
		return op.Target.MultiFile || len(op.Options.Partition) > 0
	}) || first.Kind != operation.Create && t.Catalog.LostManifest(t.dataset)
	switch {
	case t.multiFile:
		err = t.beginMultiFile(distrust)
	case first.Kind != operation.Create:
		err = t.beginPlain(first)
	}
	if err != nil {
		return err
	}
	t.before = t.Manifest
	if err := t.adoptSettings(); err != nil {
		return err
	}
	if c := t.copying; c != nil && len(t.Fields) == 0 {
		t.Fields, t.Time, t.Zone, t.Settings = c.manifest.Fields, c.manifest.Time, c.manifest.Zone, c.manifest.Settings
	}
	switch {
	case len(first.Options.Key) > 0:
		t.Key = first.Options.Key
	// A long input cannot be looked through first. It keeps the key of many files, and what that displaces is set aside.
	case first.Kind == operation.Replace && len(t.Key) > 0 && (!t.multiFile || !first.Streams) && !identifies(t.Key, first):
		first.Warn("the key (%s) is forgotten, since it is not known to tell these rows apart; name it again to keep it", strings.Join(t.Key, ","))
		t.Key, t.KeyFixed = nil, false
	}
	return nil
}

func (t *transaction) beginPlain(first *operation.Operation) error {
	e := t.edit(t.dataset.Plain())
	if err := t.open(e); err != nil {
		return &operation.FileError{Err: t.nameFile(e.path, err), Path: e.path}
	}
	t.Settings = e.notes.Settings
	switch {
	case e.stored == nil && first.Kind == operation.Upsert:
		t.Key = e.inheritedKey
	case e.stored == nil:
	case first.Kind != operation.Replace:
		t.Fields, t.Key, t.Time = e.stored.Fields, e.stored.Key, e.notes.Time
	default:
		t.Key = e.stored.Key
	}
	return nil
}

func (t *transaction) edit(path string) *edit {
	e := t.edits[path]
	if e == nil {
		e = &edit{path: path}
		t.edits[path] = e
	}
	return e
}

func (t *transaction) sortedEdits() []*edit {
	return slices.SortedFunc(maps.Values(t.edits), func(a, b *edit) int { return strings.Compare(a.path, b.path) })
}

// prepare writes and syncs the next version of each file that changes, and returns those in the order of their names.
func (t *transaction) prepare() ([]*edit, error) {
	edits, creates := t.sortedEdits(), t.ops[0].Kind == operation.Create
	err := t.each(edits, func(e *edit) error {
		if err := t.merge(e); err != nil || creates {
			return err
		}
		return t.write(e)
	})
	if err != nil {
		return nil, err
	}
	for _, e := range edits {
		t.tally(e)
	}
	if creates {
		edits, err = t.create(t.ops[0], edits)
		if err != nil {
			return nil, err
		}
	}
	// A retry that stores nothing leaves its rejection as it is.
	t.rejects.drop(func(op *operation.Operation) bool { return op.Retry != operation.NoRetry && op.Result.RowsWritten == 0 })
	return slices.DeleteFunc(edits, func(e *edit) bool { return e.pending == nil }), nil
}

// each runs work on several files at once. It names the file in an error.
func (t *transaction) each(edits []*edit, work func(*edit) error) error {
	one := func(e *edit) error {
		err := t.ctx.Err()
		if err == nil {
			err = catalog.AsDamage(work(e))
		}
		if len(t.edits) > concurrentFiles {
			e.release()
		}
		if err != nil {
			return &operation.FileError{Err: t.nameFile(e.path, err), Path: e.path, Ops: e.ops()}
		}
		return nil
	}
	if len(edits) == 1 {
		return one(edits[0])
	}
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(concurrentFiles)
	for _, e := range edits {
		if failed.Err() == nil {
			group.Go(func() error { return one(e) })
		}
	}
	return group.Wait()
}

func (c *Committer) nameFile(path string, err error) error {
	name := c.Roots.Name(path)
	if strings.HasPrefix(err.Error(), name) || disk.IsFull(err) {
		return err
	}
	return fmt.Errorf("%s: %w", strings.ReplaceAll(name, paths.PartMark, "{part}"), err)
}
