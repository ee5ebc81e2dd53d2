package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/table"
)

// errChanged is a file that is not as it was when the commit looked: a sync tool moved it, or another program wrote it.
var errChanged = errors.New("the file changed while it was being written; try again")

const (
	attempts = 5
	// concurrentFiles is more than the cores of a gateway, since much of a file's time goes to waiting for its sync.
	concurrentFiles = 4
)

// commit takes some writes of one dataset into its files, under the dataset's lock:
// it binds their rows, writes and syncs every next version, and only then renames any.
type commit struct {
	s     *Store
	ctx   context.Context
	place *place
	lock  string
	jobs  []*job

	// manifest is the dataset as the jobs leave it, and before as they found it. saved is what its manifest file holds.
	manifest
	before manifest
	saved  *manifest
	// spread says that the dataset is more than one plain file.
	spread bool

	edits   map[string]*edit
	scratch table.Scratch
	rejects rejects
	router  *router
	// keyed holds the options of the jobs that name no key, with the remembered one.
	keyed map[*Options]*schema.Options
}

// fileError is the failure of one file, which spares the jobs that have no rows for it.
type fileError struct {
	error
	jobs []*job
}

func (e *fileError) Unwrap() error { return e.error }

// commit returns the bytes that it published. Jobs that fail alone get their own error.
func (s *Store) commit(p *place, jobs []*job) (written int64, err error) {
	if !slices.ContainsFunc(jobs, (*job).hasWork) {
		for _, j := range jobs {
			j.reset()
		}
		return 0, nil
	}
	ctx := context.Background()
	if len(jobs) == 1 {
		ctx = jobs[0].ctx
	}
	lock, err := s.guard(p.own(lockSuffix), true)
	if err != nil {
		return 0, p.explain(err)
	}
	unlock, err := lockFile(ctx, s.config.FS, lock)
	if err != nil {
		return 0, p.explain(err)
	}
	defer unlock()
	s.slots <- struct{}{}
	defer func() { <-s.slots }()
	s.clearStale(filepath.Dir(lock), lock)
	start := time.Now()
	for attempt := 1; ; attempt++ {
		c := &commit{s: s, ctx: ctx, place: p, lock: lock, jobs: jobs, edits: map[string]*edit{}}
		written, err = c.run(attempt > 1 || jobs[0].streams)
		if errors.Is(err, schema.ErrRestart) || errors.Is(err, errChanged) && !jobs[0].streams && written == 0 && attempt < attempts {
			continue
		}
		if written > 0 && s.config.OnCommit != nil {
			s.config.OnCommit(time.Since(start))
		}
		return written, p.explain(err)
	}
}

// hasWork is false for a write of no rows, which should not even make a folder.
func (j *job) hasWork() bool {
	return j.streams || j.Action == Overwrite || j.Name == "" && j.target.spread ||
		slices.ContainsFunc(j.chunks, func(rows *schema.Rows) bool { return rows.Len() > 0 })
}

func (j *job) reset() {
	j.err, j.result = nil, Result{Files: []string{}, Warnings: []string{}, Dataset: j.target.name}
}

// explain puts the dataset's name before an error, unless it names a file already.
func (p *place) explain(err error) error {
	var failure *fileError
	switch {
	case err == nil, errors.Is(err, ErrDamaged), errors.As(err, &failure) && !disk.IsFull(err):
		return err
	case disk.IsFull(err):
		return fmt.Errorf("%s: the disk is full, and the stored rows are as they were; free some space (%w)", p.name, err)
	}
	return fmt.Errorf("%s: %w", p.name, err)
}

func (c *commit) run(distrust bool) (written int64, err error) {
	c.scratch.Create = func() (*disk.Pending, error) {
		return disk.Create(c.s.config.FS, filepath.Join(c.place.root, strings.ReplaceAll(c.place.parts[len(c.place.parts)-1], "*", "_")))
	}
	defer c.close()
	for _, j := range c.jobs {
		j.reset()
	}
	if err := c.begin(distrust); err != nil {
		return 0, err
	}
	for _, j := range c.jobs {
		if err := c.take(j); err != nil {
			return 0, err
		}
	}
	edits, err := c.prepare()
	if err != nil {
		return 0, err
	}
	// Rows that a write displaces must be safe before the file loses them.
	if err := c.s.rejected.save(c.ctx, &c.rejects); err != nil {
		return 0, err
	}
	if c.spread {
		return c.publishSpread(edits)
	}
	return c.publish(edits)
}

func (c *commit) close() {
	for _, e := range c.edits {
		e.close()
	}
	c.scratch.Close()
}

// begin learns the dataset's columns and key.
func (c *commit) begin(distrust bool) (err error) {
	first := c.jobs[0]
	if c.saved, err = c.s.readManifest(c.place); err != nil {
		return err
	}
	c.spread = c.saved != nil || slices.ContainsFunc(c.jobs, func(j *job) bool { return j.target.spread || len(j.Options.Partition) > 0 })
	switch {
	case c.spread:
		err = c.beginSpread(distrust)
	case first.Action != Create:
		err = c.beginPlain(first)
	}
	if c.before = c.manifest; len(first.Options.Key) > 0 {
		c.Key = first.Options.Key
	}
	return err
}

func (c *commit) beginPlain(first *job) error {
	e := c.edit(c.place.plain())
	if err := c.open(e); err != nil || e.stored == nil {
		if first.Action == Append {
			c.Key = e.inheritedKey
		}
		return err
	}
	if first.Action == Append {
		c.Fields, c.Key, c.Time = e.stored.Fields, e.stored.Key, e.notes.Time
	} else if len(first.Options.Key) == 0 && len(e.stored.Key) > 0 {
		if c.Key = e.stored.Key; !first.identifiedBy(c.Key) {
			c.Key = nil
			first.warn("the file's key (%s) is forgotten, since it is not known to tell these rows apart; name it again to keep it", strings.Join(e.stored.Key, ","))
		}
	}
	return nil
}

func (c *commit) edit(path string) *edit {
	e := c.edits[path]
	if e == nil {
		e = &edit{path: path}
		c.edits[path] = e
	}
	return e
}

// prepare writes and syncs the next version of each file that changes, and returns those in the order of their names.
func (c *commit) prepare() ([]*edit, error) {
	edits := slices.SortedFunc(maps.Values(c.edits), func(a, b *edit) int { return strings.Compare(a.path, b.path) })
	err := c.each(edits, func(e *edit) error {
		if err := c.merge(e); err != nil || c.jobs[0].Action == Create {
			return err
		}
		return c.write(e)
	})
	if err != nil {
		return nil, err
	}
	for _, e := range edits {
		c.tally(e)
	}
	if c.jobs[0].Action == Create {
		if edits, err = c.create(c.jobs[0], edits); err != nil {
			return nil, err
		}
	}
	for _, j := range c.jobs {
		if j.retry && j.result.RowsWritten == 0 {
			c.rejects.drop(j)
		}
	}
	return slices.DeleteFunc(edits, func(e *edit) bool { return e.pending == nil }), nil
}

// each runs work on several files at once. It names the file in an error.
func (c *commit) each(edits []*edit, work func(*edit) error) error {
	one := func(e *edit) error {
		err := c.ctx.Err()
		if err == nil {
			err = asDamage(work(e))
		}
		if len(c.edits) > concurrentFiles {
			e.release()
		}
		if name := c.s.Name(e.path); err != nil && !strings.HasPrefix(err.Error(), name) && !disk.IsFull(err) {
			err = fmt.Errorf("%s: %w", strings.ReplaceAll(name, partMark, "{part}"), err)
		}
		if err != nil {
			return &fileError{err, e.jobs()}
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
