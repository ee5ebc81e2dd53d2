package commit

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/catalog"
	"github.com/parqflow/parqflow/store/internal/change"
	"github.com/parqflow/parqflow/store/internal/operation"
)

// A change takes two steps. First it stages the next version of every file, as far as the disk has room,
// while writes go on. Then, under the dataset's lock, it stages again what they touched, logs itself and publishes.
// So it is refused before anything changes, and once it is logged, any commit can finish it.

// ChangeRequest is a change to make.
type ChangeRequest struct {
	Dataset *paths.Dataset
	change.Change
	DryRun bool
	// Progress, where it is set, is told how many of the files have been gone through.
	Progress func(done, files int)
	// Publish is called before the lock is taken, to publish the writes that are waiting.
	Publish func()
}

// ChangeResult says what a change did, or would do.
type ChangeResult struct {
	// Files are those that changed or went.
	Files []string
	// Deleted counts rows, Nulled the values that did not fit and became null, and SetAside the rows that had one.
	Deleted, Nulled, SetAside int64
	// Manifest is the dataset afterwards.
	Manifest catalog.Manifest
}

// changer is one change on its way.
type changer struct {
	*Committer
	ChangeRequest
	ctx context.Context
	// selector is that of a deletion, and options those of an alteration.
	selector *change.Selector
	options  *operation.Options
	// before and after are the dataset.
	before, after catalog.Manifest
	multiFile     bool
	// copyOf names the file of another dataset of which this one is a copy. That must get the change's ID in any case.
	copyOf string

	mu sync.Mutex
	// staged has what was last worked out for each file, and room is how much more may be staged.
	staged map[string]*stagedFile
	room   int64
}

func changeLock(dataset *paths.Dataset) string {
	return dataset.HiddenFile(".change" + disk.LockSuffix)
}

// MakeChange makes a delete or an alteration. One at a time runs on a dataset.
func (c *Committer) MakeChange(ctx context.Context, request ChangeRequest) (ChangeResult, error) {
	result, err := c.change(ctx, request)
	return result, explain(request.Dataset, err)
}

func (c *Committer) change(ctx context.Context, request ChangeRequest) (ChangeResult, error) {
	ch := &changer{Committer: c, ChangeRequest: request, ctx: ctx, staged: map[string]*stagedFile{}}
	if _, err := c.FS.Stat(ch.Dataset.Root); err != nil {
		return ChangeResult{}, errNoDataset
	}
	if !ch.DryRun {
		defer c.Reserve.Lend()()
		unlock, err := disk.Lock(ctx, c.FS, changeLock(ch.Dataset))
		if err != nil {
			return ChangeResult{}, err
		}
		defer unlock()
		ch.ID = c.Counter.Next()
	}
	defer ch.discard()
	ch.Publish()
	if err := ch.locked(ch.plan); err != nil {
		return ChangeResult{}, err
	}
	if ch.Alter != nil && ch.Alter.Rebuilds {
		return ch.rebuild()
	}
	if free, _, err := disk.Space(ch.FS, ch.Dataset.Root); err == nil && !ch.DryRun {
		ch.room = free / 2
	}
	if err := ch.stageAll(); err != nil || ch.DryRun {
		return ch.result(), err
	}
	ch.Publish()
	err := ch.locked(func() error {
		if err := ch.replan(); err != nil {
			return err
		}
		if err := ch.stageAll(); err != nil {
			return err
		}
		if err := ch.checkRoom(); err != nil {
			return err
		}
		return ch.begin(ch.publishAll)
	})
	return ch.result(), err
}

// checkRoom refuses a change that could be logged but not finished, since that would hold up the dataset's reads and writes.
func (ch *changer) checkRoom() error {
	free, _, err := disk.Space(ch.FS, ch.Dataset.Root)
	for path, staged := range ch.staged {
		if needed := staged.edit.info.Size() + probeBytes; err == nil && staged.lacksRoom() && needed > free {
			return schema.Errorf(disk.ErrFull, "writing %s anew needs %s; deleting all of a file's rows needs no room",
				ch.Roots.Name(path), humanize.IBytes(uint64(needed)))
		}
	}
	return nil
}

// ApplyChange gives a plain copy of the file original a change from that one's log, and reports whether that changed more than its footer.
func (c *Committer) ApplyChange(ctx context.Context, dataset *paths.Dataset, original string, logged change.Change) (changed bool, err error) {
	if logged.Alter != nil && logged.Alter.Rebuilds {
		return false, nil
	}
	ch := &changer{Committer: c, ChangeRequest: ChangeRequest{Dataset: dataset, Change: logged}, ctx: ctx, staged: map[string]*stagedFile{}, copyOf: original}
	defer ch.discard()
	err = ch.locked(func() error {
		if err := ch.resume(); err != nil {
			return err
		}
		ch.multiFile = false
		return ch.publishAll()
	})
	result := ch.result()
	return result.Deleted > 0 || logged.Alter != nil && len(result.Files) > 0, explain(dataset, err)
}

var errNoDataset = schema.Errorf(fs.ErrNotExist, "there is no such file or dataset")

// locked runs work under the dataset's lock, once an earlier change is finished.
func (ch *changer) locked(work func() error) error {
	_, unlock, err := ch.lock(ch.ctx, ch.Dataset)
	if err != nil {
		return err
	}
	defer unlock()
	if _, err := ch.finishChange(ch.ctx, ch.Dataset); err != nil {
		return err
	}
	return work()
}

// transaction returns one for a step of the change. The files that it writes have the change's ID.
func (ch *changer) transaction() *transaction {
	op := &operation.Operation{Kind: operation.Repair, Target: &paths.Target{Dataset: ch.Dataset}, Options: &operation.Defaults, Given: &operation.Defaults}
	lock, _ := ch.Roots.Guard(ch.Dataset.Lock(), true) // taking it has shown that it is allowed
	t := ch.newTransaction(ch.ctx, ch.Dataset, lock, []*operation.Operation{op})
	t.lastChange = ch.ID
	return t
}

// describe learns the dataset as it is now.
func (ch *changer) describe() error {
	t := ch.transaction()
	defer t.close()
	op := t.ops[0]
	// The files may be in conflict, which an alteration is there to end.
	if ch.Alter != nil {
		types, err := op.Given.With(map[string]string{"types": ch.Alter.Options["types"]})
		if err != nil {
			return err
		}
		op.Given, op.Options = types, types
	}
	_, err := ch.FS.Stat(ch.Dataset.Plain())
	op.Target.MultiFile = err != nil
	err = t.begin(false)
	ch.before, ch.after, ch.multiFile = t.before, t.before, t.multiFile
	if err == nil && ch.Delete != nil && len(ch.before.Fields) == 0 && ch.Catalog.WasEvicted(ch.Dataset.Plain()) {
		return ch.describeEvicted()
	}
	if ch.before.Partition == nil {
		ch.before.Partition = paths.PartitionOf(slices.DeleteFunc(slices.Clone(t.Folders), func(name string) bool { return !ch.isDividing(name) }))
	}
	return err
}

// describeEvicted learns a single file of which only the shipped copy is left.
func (ch *changer) describeEvicted() error {
	left, err := ch.Catalog.ReadTombstone(ch.Dataset.Plain())
	if err == nil {
		ch.before.Fields, ch.before.Key, ch.before.Time, ch.multiFile = left.Fields, left.Key, left.Time, false
	}
	return err
}

// isDividing reports whether the rows themselves choose the folders of a name.
func (ch *changer) isDividing(folder string) bool {
	return paths.IsPeriod(folder) || columnar.IndexOf(ch.before.Fields, folder) >= 0
}

// plan checks the change against the dataset.
func (ch *changer) plan() error {
	if err := ch.describe(); err != nil {
		return err
	}
	if len(ch.before.Fields) == 0 && ch.Catalog.WasEvicted(ch.Dataset.Plain()) {
		return schema.Errorf(schema.ErrUnusable, "it was shipped and deleted, and its columns are not known here; write a row to it first")
	}
	if len(ch.before.Fields) == 0 {
		return errNoDataset
	}
	if ch.Alter != nil {
		if err := ch.Alter.Plan(&ch.before, ch.multiFile, ch.sample); err != nil {
			return err
		}
		return ch.prepare()
	}
	d := ch.Delete
	d.Fields = ch.before.Fields
	at, err := catalog.TimeField(ch.before.Fields, ch.before.Time, ch.before.Key)
	if err == nil {
		d.TimeColumn = ch.before.Fields[at].Name
	} else if d.HasRange() {
		return err
	}
	if d.Where == "" {
		d.Fields = slices.DeleteFunc(slices.Clone(d.Fields), func(f schema.Field) bool { return f.Name != d.TimeColumn })
	}
	return ch.prepare()
}

// replan takes in the columns that writes have added or widened since the plan.
func (ch *changer) replan() error {
	planned := ch.before
	if err := ch.describe(); err != nil {
		return err
	}
	if ch.Alter == nil || slices.Equal(planned.Fields, ch.before.Fields) && slices.Equal(planned.Key, ch.before.Key) {
		return ch.prepare()
	}
	rebuilds, fields := ch.Alter.Rebuilds, ch.Alter.Fields
	ch.Alter.Types, ch.Alter.Fields = nil, nil
	if err := ch.Alter.Plan(&ch.before, ch.multiFile, ch.sample); err != nil {
		return err
	}
	if rebuilds != ch.Alter.Rebuilds {
		return catalog.ErrChanged
	}
	if !slices.Equal(fields, ch.Alter.Fields) {
		ch.discard()
	}
	return ch.prepare()
}

// prepare works out what applying a planned change needs.
func (ch *changer) prepare() (err error) {
	ch.options = &operation.Defaults
	if ch.Delete != nil {
		ch.selector, err = ch.Delete.Selector()
		return err
	}
	ch.options, err = new(operation.Options).With(ch.Alter.Options)
	if err == nil {
		ch.after, err = ch.Alter.After(ch.before)
	}
	return err
}

// begin logs the change, which from then on has happened, and carries it out.
func (ch *changer) begin(publish func() error) error {
	ch.Position = ch.Counter.Next()
	for path, staged := range ch.staged {
		if ch.Delete != nil {
			ch.Delete.Record(ch.Catalog.StateName(path), &staged.Removal)
		}
	}
	if err := ch.ctx.Err(); err != nil {
		return err
	}
	if err := ch.Changes.Begin(ch.stateName(ch.Dataset), &ch.Change); err != nil {
		return err
	}
	ch.ctx = context.WithoutCancel(ch.ctx)
	if err := publish(); err != nil {
		return err
	}
	return ch.Changes.Finish(ch.stateName(ch.Dataset))
}

func (c *Committer) stateName(dataset *paths.Dataset) string {
	return c.Catalog.StateName(dataset.Plain())
}

// ChangesOf returns the log of a dataset's changes.
func (c *Committer) ChangesOf(dataset *paths.Dataset) (*change.Log, error) {
	return c.Changes.Read(c.stateName(dataset))
}

// finishChange completes a change that was cut short, and returns all the dataset's. The caller holds its lock.
func (c *Committer) finishChange(ctx context.Context, dataset *paths.Dataset) (change.Changes, error) {
	log, err := c.ChangesOf(dataset)
	if err != nil {
		return nil, err
	}
	if !log.Unfinished {
		return log.Changes, nil
	}
	defer c.Reserve.Lend()()
	ch := &changer{Committer: c, ctx: context.WithoutCancel(ctx), staged: map[string]*stagedFile{}}
	ch.Dataset, ch.Change = dataset, log.Changes[len(log.Changes)-1]
	defer ch.discard()
	if err := ch.resume(); err != nil {
		return nil, err
	}
	if ch.Alter != nil && ch.Alter.Rebuilds {
		err = ch.publishRebuilt()
	} else {
		err = ch.publishAll()
	}
	if err != nil {
		return nil, err
	}
	return log.Changes, c.Changes.Finish(c.stateName(dataset))
}

// resume is plan for a logged change, whose files may be of both kinds.
func (ch *changer) resume() error {
	saved, err := ch.Catalog.ReadManifest(ch.Dataset)
	if err != nil {
		return err
	}
	_, err = ch.FS.Stat(ch.Dataset.Plain())
	ch.multiFile = saved != nil || err != nil && !ch.Catalog.WasEvicted(ch.Dataset.Plain())
	if saved != nil && saved.Version > 0 {
		ch.before = *saved
	} else {
		files, err := ch.Catalog.Members(ch.Dataset)
		if err != nil {
			return err
		}
		lacking := slices.DeleteFunc(slices.Clone(files), ch.hasChange)
		if len(lacking) > 0 {
			files = lacking
		}
		ch.Catalog.Inspect(ch.Dataset, &ch.before, files)
	}
	ch.after = ch.before
	return ch.prepare()
}

// hasChange reports whether a file was written by the change or after it.
func (ch *changer) hasChange(path string) bool {
	file, err := ch.Catalog.Summarize(path)
	return err == nil && !ch.ID.IsZero() && !ch.ID.After(file.Notes.Change)
}

// candidates lists the files that the change may touch.
func (ch *changer) candidates() ([]string, error) {
	d := ch.Delete
	if !ch.multiFile {
		return []string{ch.Dataset.Plain()}, nil
	}
	if d == nil {
		return ch.Catalog.Members(ch.Dataset)
	}
	// Folders tell the times of their rows only where the store has chosen them.
	byTime := d.HasRange() && ch.before.Zone != "" && ch.before.OthersUntil == 0 && ch.before.Time == d.TimeColumn
	files, err := ch.Catalog.MembersWhere(ch.Dataset, func(dir string) bool {
		first, last, isPeriod := paths.Period(filepath.ToSlash(strings.TrimPrefix(dir, ch.Dataset.Root)), time.UTC)
		return !byTime || !isPeriod || d.Overlaps(first.Add(-paths.WidestOffset), last.Add(paths.WidestOffset))
	})
	return slices.DeleteFunc(files, func(path string) bool {
		file, err := ch.Catalog.Summarize(path)
		if !d.Covers(path) || errors.Is(err, fs.ErrNotExist) {
			return true
		} else if err != nil {
			zone, _ := time.LoadLocation(ch.before.Zone)
			first, last, isPeriod := paths.Period(filepath.ToSlash(path), cmp.Or(zone, time.UTC))
			return byTime && isPeriod && zone != nil && !d.Overlaps(first, last)
		}
		span, known := file.Spans[d.TimeColumn]
		return known && !d.Overlaps(span[0], span[1])
	}), err
}

func (ch *changer) result() ChangeResult {
	result := ChangeResult{Files: []string{}, Manifest: ch.after}
	for path, staged := range ch.staged {
		if staged.changes {
			result.Files = append(result.Files, ch.Roots.Name(path))
		}
		result.Deleted, result.Nulled = result.Deleted+staged.Deleted, result.Nulled+staged.Nulled
		for _, rows := range staged.Left {
			result.SetAside += int64(rows.Len)
		}
	}
	slices.Sort(result.Files)
	return result
}
