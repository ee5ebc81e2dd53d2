package commit

import (
	"errors"
	"io"
	"io/fs"
	"iter"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/order"
	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/catalog"
	"github.com/parqflow/parqflow/store/internal/change"
	"github.com/parqflow/parqflow/store/internal/history"
	"github.com/parqflow/parqflow/store/internal/operation"
	"github.com/parqflow/parqflow/store/internal/rejected"
)

// A new key or partition moves rows between files, so the whole dataset is written anew in a hidden folder,
// by the same commits as any write. Once that is logged, its files are moved out and the old ones removed.

// stagedSuffix keeps the files in that folder out of readers' globs.
const stagedSuffix = ".staged"

func (ch *changer) stagingDir() string { return ch.Dataset.HiddenFile(".staging") }

// rebuilder writes the hidden copy.
type rebuilder struct {
	*changer
	committer *Committer
	target    *paths.Target
	// read has the lineage of each old file, and how many rows it has given.
	read map[string]readFile
}

type readFile struct {
	lineage string
	rows    int64
}

func (ch *changer) rebuild() (result ChangeResult, err error) {
	if err := ch.checkRebuild(); err != nil {
		return result, err
	}
	r := &rebuilder{changer: ch}
	if ch.DryRun {
		unlock, err := disk.Lock(ch.ctx, ch.FS, changeLock(ch.Dataset))
		if err != nil {
			return result, err
		}
		defer unlock()
	}
	defer func() {
		// A logged change needs its files.
		if log, logErr := ch.ChangesOf(ch.Dataset); logErr == nil && !log.Unfinished {
			_ = disk.RemoveAll(ch.FS, ch.stagingDir()) // the next rebuild tries again
		}
	}()
	if err := r.copyAll(); err != nil || ch.DryRun {
		return ch.result(), err
	}
	ch.Publish()
	ch.Progress = nil
	err = ch.locked(func() error {
		if err := r.catchUp(); err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(r.read)) {
			ch.Alter.Replaced = append(ch.Alter.Replaced, ch.Catalog.StateName(name))
			ch.Alter.Lineages = append(ch.Alter.Lineages, r.read[name].lineage)
		}
		return ch.begin(ch.publishRebuilt)
	})
	return ch.result(), err
}

func (ch *changer) checkRebuild() error {
	if pattern := ch.Dataset.Pattern(); strings.Contains(pattern, "*") {
		return schema.Errorf(schema.ErrUnusable, "its files are named by placeholders, so they cannot be divided anew; load them under a plain name with `parqflow append`")
	}
	for _, folder := range ch.before.Folders {
		if !ch.isDividing(folder) {
			return schema.Errorf(schema.ErrUnusable, "its folders %s=... are not a column, so that value would be lost if the files were divided anew", folder)
		}
	}
	files, err := ch.Catalog.MembersAndEvicted(ch.Dataset)
	if at := slices.IndexFunc(files, ch.Catalog.WasEvicted); at >= 0 {
		return schema.Errorf(schema.ErrUnusable, "%s was shipped and deleted, so not all rows are here to be divided anew; write new rows under another name", ch.Roots.Name(files[at]))
	}
	return err
}

// copyAll starts the hidden copy afresh.
func (r *rebuilder) copyAll() error {
	dir := r.stagingDir()
	if err := disk.RemoveAll(r.FS, dir); err != nil {
		return err
	}
	roots, err := paths.NewRoots(dir, nil, false)
	if err != nil {
		return err
	}
	state := filepath.Join(dir, ".parqflow")
	r.committer = New(Config{
		FS: r.FS, Roots: roots, Catalog: &catalog.Catalog{FS: r.FS, Roots: roots, StateDir: state, Home: dir},
		Counter: order.NewCounter(r.FS, state), History: &history.Logs{FS: r.FS, Dir: state}, Changes: &change.Logs{FS: r.FS, Dir: state},
		Rejected: &rejected.Log{FS: r.FS, Dir: filepath.Join(state, "rejected")}, Need: func() history.Need { return history.Need{} },
		MaxFiles: math.MaxInt32, Go: r.Go,
	})
	r.target, err = roots.Target(r.Dataset.Pattern()+stagedSuffix, false)
	if err != nil {
		return err
	}
	files, err := r.candidates()
	if err != nil {
		return err
	}
	r.read = map[string]readFile{}
	clear(r.staged)
	return r.copy(files, operation.Replace)
}

// catchUp copies what writes have added meanwhile, and starts again if they have done more than add.
func (r *rebuilder) catchUp() error {
	fields := r.after.Fields
	if err := r.replan(); err != nil {
		return err
	}
	files, err := r.candidates()
	if err != nil {
		return err
	}
	var changed []string
	known, onlyAdded := 0, slices.Equal(fields, r.after.Fields)
	for _, path := range files {
		file, err := r.Catalog.Summarize(path)
		if err != nil {
			return err
		}
		read, seen := r.read[path]
		if seen {
			known++
		}
		if !seen || !catalog.SameFile(r.staged[path].edit.info, file.Info) {
			changed = append(changed, path)
			// Without the old key in the new one, a replaced row would not find its copy.
			replaces := slices.ContainsFunc(r.after.Key, func(name string) bool { return !slices.Contains(file.Key, name) }) || len(r.after.Key) == 0
			onlyAdded = onlyAdded && (!seen || read.lineage == file.Notes.Lineage.ID && (len(file.Key) == 0 || !replaces))
		}
	}
	if !onlyAdded || known < len(r.read) {
		return r.copyAll()
	}
	return r.copy(changed, operation.Upsert)
}

// copy writes the rows of some files to the hidden copy, and checks that this then has one row for each of the dataset's.
func (r *rebuilder) copy(files []string, kind operation.Kind) error {
	if len(files) == 0 {
		return nil
	}
	next, stop := iter.Pull2(r.rowsOf(files))
	defer stop()
	o := &operation.Options{Partition: r.after.Partition, Compression: r.options.Compression, PageEncoding: r.options.PageEncoding}
	o.Key, o.OnInvalid, o.Limits.Columns = r.after.Key, schema.FailBatch, math.MaxInt32
	if last, err := r.Catalog.Summarize(files[len(files)-1]); err == nil {
		tuning := o.Tuning(last.Codec, last.Plain)
		o.Compression, o.PageEncoding = strings.ToLower(tuning.Codec.String()), map[bool]string{true: "plain", false: "compact"}[tuning.Plain]
	}
	op := &operation.Operation{Kind: kind, Target: r.target, Options: o, Ctx: r.ctx, Source: batchSource(next), Received: time.Now()}
	r.committer.copying = &copyOf{r.after, r.Dataset.Pattern(), r.ID}
	defer r.committer.Counter.Close()
	if err := op.Start(); err != nil {
		return err
	}
	r.committer.Run(r.target.Dataset, []*operation.Operation{op})
	if op.Err != nil {
		return schema.Errorf(op.Err, "%s", strings.ReplaceAll(op.Err.Error(), stagedSuffix, ""))
	}
	return r.checkCount()
}

// copyOf is what the commits of a hidden copy take from the dataset that it is to become.
type copyOf struct {
	manifest catalog.Manifest
	pattern  string
	change   order.Position
}

func (r *rebuilder) checkCount() error {
	copies, err := r.committer.Catalog.Members(r.target.Dataset)
	if err != nil {
		return err
	}
	var read, written int64
	for _, file := range r.read {
		read += file.rows
	}
	for _, path := range copies {
		file, err := r.committer.Catalog.Summarize(path)
		if err != nil {
			return err
		}
		written += file.Rows
	}
	if written != read {
		return schema.Errorf(schema.ErrUnusable, "the key %s would collapse stored rows: %d of %d have the same key as another. Add a column to it",
			strings.Join(r.after.Key, ","), read-written, read)
	}
	return nil
}

type batchSource func() (*schema.Batch, error, bool)

func (next batchSource) Next() (*schema.Rows, error) {
	batch, err, more := next()
	switch {
	case !more:
		return nil, io.EOF
	case err != nil:
		return nil, err
	}
	return schema.FromBatch(batch), nil
}

// rowsOf yields the altered rows of files. Of one without a key, it leaves out those that it has given before.
func (r *rebuilder) rowsOf(files []string) iter.Seq2[*schema.Batch, error] {
	return func(yield func(*schema.Batch, error) bool) {
		for i, path := range files {
			more, err := r.yieldFile(path, yield)
			if err != nil {
				yield(nil, &operation.FileError{Err: r.nameFile(path, catalog.AsDamage(err)), Path: path})
			}
			if !more || err != nil {
				return
			}
			if r.Progress != nil {
				r.Progress(i+1, len(files))
			}
		}
	}
}

func (r *rebuilder) yieldFile(path string, yield func(*schema.Batch, error) bool) (more bool, err error) {
	t, e := r.transaction(), &edit{path: path}
	defer t.scratch.Close()
	defer func() { e.release(); e.stored, e.draft = nil, nil }()
	staged, err := r.apply(t, e)
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	skip := r.read[path].rows
	if len(e.stored.Key) > 0 {
		skip = 0
	}
	staged.changes = true
	r.staged[path], r.read[path] = staged, readFile{e.stored.Notes.Lineage.ID, e.draft.Rows()}
	for batch, err := range e.draft.Batches() {
		if err != nil {
			return false, err
		}
		from := min(skip, int64(batch.Len))
		skip -= from
		if int(from) < batch.Len && !yield(batch.Slice(int(from), batch.Len), nil) {
			return false, nil
		}
	}
	return true, nil
}

// publishRebuilt moves the hidden copy's files into the dataset, and removes the old ones.
func (ch *changer) publishRebuilt() error {
	t := ch.transaction()
	for _, staged := range ch.staged {
		if err := ch.setAside(ch.transaction(), staged.Left); err != nil {
			return err
		}
	}
	if err := ch.moveOut(t, ch.stagingDir()); err != nil {
		return err
	}
	for _, name := range ch.Alter.Replaced {
		e := &edit{path: ch.Catalog.PathOf(name)}
		if ch.hasChange(e.path) {
			continue
		}
		err := t.open(e)
		e.release()
		if err == nil && e.stored != nil {
			err = t.remove(e, false)
		}
		if err != nil {
			return err
		}
	}
	ch.multiFile = ch.multiFile || len(ch.after.Partition) > 0
	if err := ch.saveManifest(); err != nil {
		return err
	}
	return disk.RemoveAll(ch.FS, ch.stagingDir())
}

func (ch *changer) moveOut(t *transaction, dir string) error {
	entries, err := ch.FS.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		from := filepath.Join(dir, entry.Name())
		inside, _ := paths.Within(ch.stagingDir(), from)
		name, isStaged := strings.CutSuffix(inside, stagedSuffix)
		switch {
		case entry.IsDir() && !paths.IsHidden(entry.Name()):
			err = ch.moveOut(t, from)
		case isStaged:
			err = t.moveIn(from, filepath.Join(ch.Dataset.Root, name))
		}
		if err != nil {
			return err
		}
	}
	return err
}

func (t *transaction) moveIn(from, path string) error {
	to, err := t.Roots.Guard(path, false)
	if err != nil {
		return err
	}
	unlock, err := t.lockFile(to)
	if err != nil {
		return err
	}
	defer unlock()
	if err := disk.MkdirAll(t.FS, filepath.Dir(to)); err != nil {
		return err
	}
	if err := t.FS.Rename(from, to); err != nil {
		return err
	}
	return errors.Join(t.FS.SyncDir(filepath.Dir(to)), t.FS.SyncDir(filepath.Dir(from)))
}
