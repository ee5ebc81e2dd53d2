package store

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/parqflow/parqflow/internal/order"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/change"
	"github.com/parqflow/parqflow/store/internal/commit"
	"github.com/parqflow/parqflow/store/internal/operation"
)

// Delete chooses the rows to remove from a dataset. It needs a condition, or All.
type Delete struct {
	// Name is a file or a dataset. With name=value folders it stands for the files below them.
	Name string
	// From and To bound the rows' time. To is excluded.
	From, To time.Time
	// Where is a condition as in a query, such as section = 'vat-01' AND TempPV > 70. It needs the query package
	// in the program. Timezone is that of times without a zone, whether in Where or stored, and defaults to UTC.
	Where    string
	Timezone *time.Location
	All      bool
	// DryRun changes nothing, and returns what would happen.
	DryRun bool
	// Progress, where it is set, is told how many of the files have been gone through.
	Progress func(done, files int)
}

// Deleted says what a delete did. Files are those that lost rows.
type Deleted struct {
	RowsDeleted int64    `json:"rowsDeleted"`
	Files       []string `json:"files"`
}

// Delete removes rows, in the order of writes: no write that came before it brings them back.
// Writes go on meanwhile. If a crash cuts it short, it is finished by the next write, read or start.
func (s *Store) Delete(ctx context.Context, d Delete) (Deleted, error) {
	dataset, folders, err := s.finder.datasetNamed(d.Name)
	if err != nil {
		return Deleted{}, err
	}
	if err := s.fitRange(ctx, &d); err != nil {
		return Deleted{}, err
	}
	deletion := &change.Deletion{From: d.From, To: d.To, Where: strings.TrimSpace(d.Where), Folders: folders}
	switch {
	case !deletion.HasRange() && deletion.Where == "" && !d.All:
		return Deleted{}, schema.Errorf(schema.ErrMalformed, "%s: say which rows to delete with from, to or where; to delete every row, set all", d.Name)
	case !d.From.IsZero() && !d.To.IsZero() && !d.From.Before(d.To):
		return Deleted{}, schema.Errorf(schema.ErrMalformed, "%s: from (%s) must be before to (%s)", d.Name, d.From.Format(time.RFC3339), d.To.Format(time.RFC3339))
	case deletion.Where != "":
		deletion.Now = time.Now()
		if d.Timezone != nil {
			deletion.Zone = d.Timezone.String()
		}
	}
	deletion.Newest = s.newestUnseen(dataset, d.To)
	result, err := s.change(ctx, commit.ChangeRequest{Dataset: dataset, Change: change.Change{Delete: deletion}, DryRun: d.DryRun, Progress: d.Progress})
	if err != nil {
		return Deleted{}, err
	}
	if !d.DryRun {
		s.log.Info("deleted rows", "dataset", dataset.Name, "rows", result.Deleted, "files", len(result.Files))
	}
	return Deleted{result.Deleted, result.Files}, nil
}

// fitRange turns the bounds into readings of the zone's clock where the rows' times are such readings, as a query does.
func (s *Store) fitRange(ctx context.Context, d *Delete) error {
	if d.Timezone == nil || d.From.IsZero() && d.To.IsZero() {
		return nil
	}
	snapshot, err := s.Snapshot(ctx, d.Name, d.From, d.To)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // the rows may be only in shipped copies
	} else if err != nil {
		return err
	}
	if at := columnar.IndexOf(snapshot.Fields, snapshot.TimeColumn); at < 0 || !snapshot.Fields[at].Local {
		return nil
	}
	for _, bound := range []*time.Time{&d.From, &d.To} {
		if _, ahead := bound.In(d.Timezone).Zone(); !bound.IsZero() {
			*bound = bound.Add(time.Duration(ahead) * time.Second).UTC()
		}
	}
	return nil
}

// newestUnseen returns the latest time that a delete may meet among rows that are only in shipped copies, or zero.
func (s *Store) newestUnseen(dataset *paths.Dataset, to time.Time) time.Time {
	now := time.Now()
	if !to.IsZero() && to.Before(now) {
		return to.Add(-1)
	}
	if files, _ := s.catalog.MembersAndEvicted(dataset); slices.ContainsFunc(files, s.catalog.WasEvicted) { // the delete itself reports a failure
		return now
	}
	return time.Time{}
}

// Alter is a change to a whole dataset. Columns are renamed and dropped first; the options use their new names.
type Alter struct {
	Name string
	// Rename maps old names to new ones.
	Rename map[string]string
	Drop   []string
	// Options are write options as text, of those in [AlterOptions]. Types takes splitValue, nullValues and onInvalid
	// for stored values that do not fit; without them such a value refuses the alteration.
	// Key, partition, retain, retainSize and downsample also take "none".
	Options map[string]string
	// DryRun and Progress are as in [Delete].
	DryRun   bool
	Progress func(done, files int)
}

// AlterOptions names the write options that [Alter] takes.
func AlterOptions() []string { return slices.Clone(change.AlterOptions) }

// Altered says what an alteration did.
type Altered struct {
	// Files are those that were written anew or replaced.
	Files []string `json:"files"`
	// Columns are the dataset's afterwards, as NAME:TYPE.
	Columns []string `json:"columns"`
	// ValuesNulled and RowsSkipped count what onInvalid did. The rows are among the rejected ones.
	ValuesNulled int64 `json:"valuesNulled"`
	RowsSkipped  int64 `json:"rowsSkipped"`
}

// Alter changes a dataset's columns, key, partition, compression or retention. It is refused before anything changes,
// or done for every file. Writes go on meanwhile, and those that came before it are altered too.
func (s *Store) Alter(ctx context.Context, a Alter) (Altered, error) {
	dataset, folders, err := s.finder.datasetNamed(a.Name)
	if err != nil {
		return Altered{}, err
	}
	if len(folders) > 0 {
		return Altered{}, schema.Errorf(schema.ErrUnusable, "%s is only a part of a dataset, whose files must stay alike; alter %s", a.Name, dataset.Name)
	}
	alteration := &change.Alteration{Rename: a.Rename, Drop: a.Drop, Options: maps.Clone(a.Options)}
	maps.DeleteFunc(alteration.Options, func(_, text string) bool { return text == "" })
	result, err := s.change(ctx, commit.ChangeRequest{Dataset: dataset, Change: change.Change{Alter: alteration}, DryRun: a.DryRun, Progress: a.Progress})
	if err != nil {
		return Altered{}, err
	}
	altered := Altered{Files: result.Files, ValuesNulled: result.Nulled, RowsSkipped: result.SetAside}
	for _, field := range result.Manifest.Fields {
		altered.Columns = append(altered.Columns, field.Name+":"+field.Type.String())
	}
	if a.DryRun {
		return altered, nil
	}
	s.log.Info("altered", "dataset", dataset.Name, "files", len(result.Files))
	if result.Manifest.Expires() {
		s.retention.soon(dataset)
	}
	return altered, nil
}

func (s *Store) change(ctx context.Context, request commit.ChangeRequest) (commit.ChangeResult, error) {
	request.Publish = func() {
		if slices.ContainsFunc(s.queue.Busy(), func(busy *paths.Dataset) bool { return busy.Name == request.Dataset.Name }) {
			_ = s.apply(ctx, operation.Barrier, request.Dataset) // its writes report their own errors
		}
	}
	return s.committer.MakeChange(ctx, request)
}

// finishChange waits until a dataset's files all have its last change, and returns the ID of that.
func (s *Store) finishChange(dataset *paths.Dataset) (change.Changes, error) {
	log, err := s.committer.ChangesOf(dataset)
	if err == nil && log.Unfinished {
		err = s.apply(context.Background(), operation.Repair, dataset)
		if err == nil {
			log, err = s.committer.ChangesOf(dataset)
		}
	}
	if err != nil {
		return nil, err
	}
	return log.Changes, nil
}

type (
	// Change is a delete or an alteration as the store has logged it. Its ID is in [File.LastChange] of the files that have it.
	Change = change.Change
	// Changes are a dataset's, oldest first. The method After gives those that a file lacks.
	Changes = change.Changes
)

// Changes returns a dataset's logged changes, for those who keep copies of its files.
// One whose Alter has Rebuilds has put new files in the place of those that its Replaced names.
func (s *Store) Changes(dataset string) (Changes, error) {
	d, _, err := s.finder.datasetNamed(dataset)
	if err != nil {
		return nil, err
	}
	return s.finishChange(d)
}

// ApplyChange gives one file of this store, a copy of the file original, a change from another store.
// The caller knows which changes the copy lacks. It reports whether the file changed. Rows that an alteration leaves out are set aside here.
func (s *Store) ApplyChange(ctx context.Context, name, original string, c Change) (changed bool, err error) {
	dataset, _, err := s.finder.datasetNamed(name)
	if err != nil || c.Delete != nil && !c.Delete.Covers(original) {
		return false, err
	}
	if c.Alter != nil && c.Alter.Rebuilds && c.Alter.Rewrites() {
		// A copy keeps its key and its rows, but its columns follow.
		c.Alter = new(*c.Alter)
		c.Alter.Rebuilds, c.Alter.Options = false, maps.Clone(c.Alter.Options)
		delete(c.Alter.Options, "key")
		delete(c.Alter.Options, "partition")
	}
	c.ID = order.Position{} // the copy's footer may have one from any store's order
	return s.committer.ApplyChange(ctx, dataset, original, c)
}
