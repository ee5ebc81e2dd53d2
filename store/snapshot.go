package store

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/parqflow/parqflow/internal/order"
	"github.com/parqflow/parqflow/internal/store/block"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/catalog"
	"github.com/parqflow/parqflow/store/internal/commit"
	"github.com/parqflow/parqflow/store/internal/operation"
	"github.com/parqflow/parqflow/store/internal/paths"
	"github.com/parqflow/parqflow/store/internal/queue"
	"github.com/parqflow/parqflow/store/internal/view"
)

// Snapshot is a file or a dataset as a query sees it. It holds no file open.
type Snapshot struct {
	Name   string
	Fields []schema.Field
	Key    []string
	// TimeColumn holds the row's time. Where none does, NoTime says why.
	TimeColumn string
	NoTime     error
	// Files are in the order of their names, and must not be changed. A damaged one fails only when it is opened.
	Files []*block.File
}

// Snapshot describes a file or a dataset for the query package. It has the rows of every paced write that was submitted
// before it, and does not hurry them: they are laid over the published files in memory.
// From and to, each of which may be zero, are the times that matter. What it says of others may be half a minute old.
func (s *Store) Snapshot(ctx context.Context, name string, from, to time.Time) (*Snapshot, error) {
	return s.steadySnapshot(ctx, name, view.Span{From: from, To: to}, true)
}

// steadySnapshot takes a snapshot at a moment when no delete or alteration has reached only some of the files.
func (s *Store) steadySnapshot(ctx context.Context, name string, span view.Span, withWaiting bool) (*Snapshot, error) {
	sel, err := s.locate(name)
	if err != nil {
		return nil, err
	}
	for {
		before, err := s.finishChange(sel.dataset)
		var previews []*commit.Preview
		if err == nil && withWaiting {
			previews, err = s.previews(ctx, sel.name)
		}
		if err != nil {
			return nil, err
		}
		snapshot, err := s.snapshot(sel, span, before.Last(), previews)
		if after, logErr := s.committer.ChangesOf(sel.dataset); logErr != nil || after.Changes.Last() == before.Last() {
			return snapshot, err
		}
	}
}

// previews works out what the waiting writes will make of a file or a dataset. Those that cannot be shown so are published:
// each of them mostly needs a commit of its own, so that costs few more writes.
func (s *Store) previews(ctx context.Context, name string) (previews []*commit.Preview, err error) {
	for _, dataset := range s.queue.Waiting() {
		if dataset.Name != name && !Belongs(dataset.Name, name) {
			continue
		}
		waits := false
		preview, err := queue.Preview(ctx, s.queue, dataset, func(ops []*operation.Operation) *commit.Preview {
			waits = true
			return s.committer.Preview(dataset, ops)
		}, s.committer.Holds)
		switch {
		case err != nil:
			return nil, err
		case preview != nil:
			previews = append(previews, preview)
		case waits && slices.ContainsFunc(s.queue.Busy(), func(busy *paths.Dataset) bool { return busy.Name == dataset.Name }):
			_ = s.apply(ctx, operation.Barrier, dataset) // its writes report their own errors
		}
	}
	return previews, ctx.Err()
}

func (s *Store) snapshot(sel *selection, span view.Span, lastChange order.Position, previews []*commit.Preview) (*Snapshot, error) {
	var listing *view.Listing
	err := s.examine(sel)
	if err == nil {
		listing, err = s.list(sel, span, lastChange)
	}
	if err != nil {
		return nil, err
	}
	m := cmp.Or(sel.manifest, &catalog.Manifest{})
	s.catalog.Inspect(sel.dataset, m, listing.Samples())
	var waiting []commit.PreviewFile
	for _, preview := range previews {
		before := len(waiting)
		for _, file := range preview.Files {
			if sel.includes(file.Path) {
				waiting = append(waiting, file)
			}
		}
		if len(waiting) > before {
			m.Add(&preview.Manifest)
		}
	}
	snapshot := &Snapshot{Name: sel.dataset.Name, Fields: m.Fields, Key: m.Key}
	var timeField schema.Field
	at, noTime := catalog.TimeField(m.Fields, m.Time, m.Key)
	if noTime == nil {
		timeField = m.Fields[at]
	}
	snapshot.TimeColumn, snapshot.NoTime = timeField.Name, noTime
	snapshot.Files = listing.Files(timeField.Name, m.Zone)
	for _, file := range waiting {
		snapshot.put(s.views.Waiting(file, m.Fields, timeField))
	}
	switch {
	case len(snapshot.Files) == 0 && !sel.existsWithoutFiles():
		return nil, sel.missing()
	case len(snapshot.Files) > 0 && len(m.Fields) == 0 && snapshot.Files[0].Damage != nil:
		return nil, snapshot.Files[0].Damage
	}
	return snapshot, nil
}

func (s *Store) list(sel *selection, span view.Span, lastChange order.Position) (*view.Listing, error) {
	switch {
	case sel.single:
		return s.views.Of([]string{sel.path}), nil
	case sel.path == sel.dataset.Plain():
		return s.views.Dataset(sel.dataset, sel.manifest, span, lastChange)
	}
	files, err := s.catalog.Members(sel.dataset)
	return s.views.Of(slices.DeleteFunc(files, func(file string) bool { return !sel.includes(file) })), err
}

// put adds a file, in the place of any that has its name.
func (s *Snapshot) put(file *block.File) {
	at, found := slices.BinarySearchFunc(s.Files, file.Name, func(f *block.File, name string) int { return cmp.Compare(f.Name, name) })
	if found {
		s.Files[at] = file
	} else {
		s.Files = slices.Insert(s.Files, at, file)
	}
}

// Names lists in order the datasets in and below a folder, also those whose first rows still wait.
func (s *Store) Names(folder string) ([]string, error) {
	names, err := s.views.Names(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, dataset := range s.queue.Waiting() {
		if fs.ValidPath(dataset.Name) {
			names = append(names, dataset.Name)
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		for name != "." && name != folder {
			name = path.Dir(name)
		}
		return name != folder
	})
	slices.Sort(names)
	return slices.Compact(names), nil
}
