package store

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/parqflow/parqflow/internal/store/block"
	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/store/internal/commit"
	"github.com/parqflow/parqflow/store/internal/operation"
	"github.com/parqflow/parqflow/store/internal/queue"
	"github.com/parqflow/parqflow/store/internal/view"
)

// Snapshot describes a file or a dataset for the query package. It has the rows of every paced write that was submitted
// before it, and does not hurry them: they are laid over the published files in memory.
// From and to, each of which may be zero, are the times that matter. What it says of others may be half a minute old.
func (s *Store) Snapshot(ctx context.Context, name string, from, to time.Time) (*block.Snapshot, error) {
	return s.consistentSnapshot(ctx, name, view.Span{From: from, To: to}, true)
}

// consistentSnapshot takes a snapshot at a moment when no delete or alteration has reached only some of the files.
func (s *Store) consistentSnapshot(ctx context.Context, name string, span view.Span, withWaiting bool) (*block.Snapshot, error) {
	sel, err := s.finder.locate(name)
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
		snapshot, err := s.finder.snapshot(sel, span, before.Last(), previews)
		if after, logErr := s.committer.ChangesOf(sel.dataset); logErr != nil || after.Changes.Last() == before.Last() {
			return snapshot, err
		}
	}
}

// previews works out what the waiting writes will make of a file or a dataset. It publishes those that it cannot preview.
// Most of those need a commit of their own anyway, so that adds few writes to the disk.
func (s *Store) previews(ctx context.Context, name string) (previews []*commit.Preview, err error) {
	for _, dataset := range s.queue.Waiting() {
		if dataset.Name != name && !paths.Belongs(dataset.Name, name) {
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

// Names lists in order the datasets in and below a folder, also those whose first rows still wait.
func (s *Store) Names(folder string) ([]string, error) {
	names, err := s.finder.views.Names(folder)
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
