package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/internal/store/block"
	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/catalog"
	"github.com/parqflow/parqflow/store/internal/commit"
	"github.com/parqflow/parqflow/store/internal/retention"
	"github.com/parqflow/parqflow/store/internal/space"
	"github.com/parqflow/parqflow/store/internal/table"
	"github.com/parqflow/parqflow/store/internal/view"
)

const (
	// expiryDelay lets an upload node hear of a new file before that can expire.
	expiryDelay = 2 * time.Second
	// summarizedFiles is how many files one write of a summary covers.
	summarizedFiles = 32
)

// expirer applies the retention of a store's datasets.
type expirer struct {
	store *Store
	// busy is held during a pass, and guards clock and removedBytes.
	busy         chan struct{}
	clock        retention.Clock
	removedBytes int64

	mu sync.Mutex
	// due has when each dataset with a retention is next looked at.
	due        map[string]dueDataset
	exemptions map[string]func(name string) bool
	failed     map[string]error
}

type dueDataset struct {
	*paths.Dataset
	at time.Time
}

func newExpirer(s *Store) *expirer {
	return &expirer{
		store: s, busy: make(chan struct{}, 1), clock: retention.Clock{FS: s.fsys, Path: filepath.Join(s.state.Dir, "clock")},
		due: map[string]dueDataset{}, exemptions: map[string]func(string) bool{}, failed: map[string]error{},
	}
}

// KeepFiles has retention leave the files for which keep returns true, such as those that are not shipped yet.
// It takes the place of an earlier function with the same id, and nil removes that.
func (s *Store) KeepFiles(id string, keep func(name string) bool) {
	x := s.retention
	x.mu.Lock()
	defer x.mu.Unlock()
	x.exemptions[id] = keep
	if keep == nil {
		delete(x.exemptions, id)
	}
}

func (x *expirer) isKept(name string) bool {
	x.mu.Lock()
	keepers := slices.Collect(maps.Values(x.exemptions))
	x.mu.Unlock()
	return slices.ContainsFunc(keepers, func(keep func(string) bool) bool { return keep(name) })
}

// soon has a dataset looked at, because it has gained a file or a retention.
func (x *expirer) soon(dataset *paths.Dataset) {
	x.schedule(dataset, expiryDelay)
	x.store.upkeep.start()
}

func (x *expirer) schedule(dataset *paths.Dataset, after time.Duration) {
	x.mu.Lock()
	defer x.mu.Unlock()
	at := time.Now().Add(after)
	if known, found := x.due[dataset.Name]; !found || at.Before(known.at) {
		x.due[dataset.Name] = dueDataset{dataset, at}
	}
}

// datasets returns those that have a retention, also from other processes and earlier runs.
func (x *expirer) datasets() (datasets []*paths.Dataset) {
	for _, name := range x.store.catalog.Expiring() {
		if dataset, _, err := x.store.finder.datasetNamed(x.store.catalog.PathOf(name)); err == nil {
			datasets = append(datasets, dataset)
		}
	}
	return datasets
}

func (x *expirer) scheduleAll(after time.Duration) {
	for _, dataset := range x.datasets() {
		x.schedule(dataset, after)
	}
}

func (x *expirer) expireDue(ctx context.Context) {
	x.mu.Lock()
	var due []*paths.Dataset
	for name, d := range x.due {
		if !time.Now().Before(d.at) {
			due = append(due, d.Dataset)
			delete(x.due, name)
		}
	}
	x.mu.Unlock()
	for _, dataset := range due {
		_, waiting, err := x.expire(ctx, dataset)
		x.mu.Lock()
		if err != nil && x.failed[dataset.Name] == nil && ctx.Err() == nil {
			x.store.log.Error("old files cannot be removed", "error", err)
		}
		x.failed[dataset.Name] = err
		if err == nil {
			delete(x.failed, dataset.Name)
		}
		x.mu.Unlock()
		if waiting || err != nil {
			x.schedule(dataset, waitingExpiry)
		}
	}
}

// waitingExpiry is how soon a dataset is looked at again while a file waits for its upload or its summary.
const waitingExpiry = 15 * time.Second

// Expire applies a dataset's retention now, and returns the files that it removed. In a server's folder it leaves that to the server.
func (s *Store) Expire(ctx context.Context, name string) (removed []string, err error) {
	dataset, _, err := s.finder.datasetNamed(name)
	if err != nil {
		return nil, err
	}
	removed, _, err = s.retention.expire(ctx, dataset)
	return removed, err
}

// expire also reports whether an expired file is left because it waits for an upload.
func (x *expirer) expire(ctx context.Context, dataset *paths.Dataset) (removed []string, waiting bool, err error) {
	s := x.store
	if s.state.Served {
		return nil, false, nil // only the server knows which files wait for an upload
	}
	x.busy <- struct{}{}
	defer func() { <-x.busy }()
	// The reserve comes back only after the manifest, which is written last.
	restore := func() {}
	defer func() { restore() }()
	err = s.committer.Expire(ctx, dataset, func(locked *commit.Expiry) error {
		m := &locked.Manifest
		if !m.Expires() {
			return nil
		}
		now, doubted := x.clock.Now()
		if doubted {
			s.log.Warn("the clock has jumped far ahead, so retention goes on from the time before that", "time", now)
		}
		policy := retention.PolicyOf(&m.Settings)
		files, evicted, err := x.list(dataset, m)
		if err != nil {
			return err
		}
		expired := policy.Expired(files, now)
		free := slices.DeleteFunc(slices.Clone(expired), func(f retention.File) bool { return x.isKept(s.Name(f.Path)) })
		waiting = len(free) < len(expired)
		for _, path := range evicted {
			if _, last, known := paths.Period(s.Name(path), time.UTC); known && last.Add(paths.WidestOffset).Before(policy.Cutoff(files, now)) {
				locked.Forget(path)
			}
		}
		if len(free) > 0 {
			restore = s.disk.reserve.Lend()
		}
		removed, err = x.remove(ctx, locked, dataset, free)
		return err
	})
	return removed, waiting, err
}

// sample measures the datasets that have a retention, for the forecast.
func (x *expirer) sample() space.Sample {
	x.busy <- struct{}{}
	defer func() { <-x.busy }()
	sample := space.Sample{Removed: x.removedBytes}
	for _, dataset := range x.datasets() {
		m, err := x.store.catalog.ReadManifest(dataset)
		if err != nil || m == nil || !m.Expires() {
			continue
		}
		files, _, _ := x.list(dataset, m) // what cannot be listed counts as other data
		policy, now := retention.PolicyOf(&m.Settings), time.Now()
		sample.Retained += retention.SizeOf(files)
		sample.Headroom += policy.Headroom(files, now)
		if slices.ContainsFunc(policy.Expired(files, now), func(f retention.File) bool { return x.isKept(x.store.Name(f.Path)) }) {
			sample.Headroom = math.Inf(1) // nothing holds a dataset whose uploads lag
		}
	}
	return sample
}

// list leaves out the files that cannot be read or have no rows.
func (x *expirer) list(dataset *paths.Dataset, m *catalog.Manifest) (files []retention.File, evicted []string, err error) {
	c := x.store.catalog
	members, err := c.MembersAndEvicted(dataset)
	timeColumn := ""
	if at, err := catalog.TimeField(m.Fields, m.Time, m.Key); err == nil {
		timeColumn = m.Fields[at].Name
	}
	for _, path := range members {
		file, err := c.Summarize(path)
		if errors.Is(err, fs.ErrNotExist) {
			evicted = append(evicted, path)
		}
		if err != nil || file.Rows == 0 {
			continue
		}
		span, known := file.Spans[timeColumn]
		if !known && m.Time != "" {
			span[0], span[1], _ = paths.Period(x.store.Name(path), time.UTC)
		}
		id := fmt.Sprint(file.Notes.Lineage.ID, "/", file.Rows, "/", file.Info.Size())
		files = append(files, retention.File{Path: path, Info: file.Info, ID: id, First: span[0], Last: span[1]})
	}
	return files, evicted, err
}

func (x *expirer) remove(ctx context.Context, locked *commit.Expiry, dataset *paths.Dataset, files []retention.File) (removed []string, err error) {
	m := &locked.Manifest
	summary := summaryName(dataset, m.Downsample)
	// A crash may have come between a summary and the removal of its files. Those go first, since the next summary forgets them.
	var summed []string
	if file, err := x.store.catalog.Summarize(summary); err == nil && m.Downsample != "" {
		summed = file.Notes.Summarized
	}
	rest := slices.DeleteFunc(slices.Clone(files), func(f retention.File) bool { return slices.Contains(summed, f.ID) })
	done := slices.DeleteFunc(files, func(f retention.File) bool { return !slices.Contains(summed, f.ID) })
	for i, group := range slices.Insert(slices.Collect(slices.Chunk(rest, summarizedFiles)), 0, done) {
		if i > 0 && m.Downsample != "" {
			if err := x.summarize(ctx, summary, m, group); err != nil {
				return removed, fmt.Errorf("its old files wait for their summary: %w", err)
			}
		}
		for _, f := range group {
			if err := locked.Remove(f.Path, f.Info); err != nil {
				return removed, err
			}
			removed = append(removed, x.store.Name(f.Path))
			x.removedBytes += f.Info.Size()
			x.store.log.Info("removed an expired file", "file", x.store.Name(f.Path), "bytes", f.Info.Size(), "retain", m.Retain, "retainSize", m.RetainSize)
		}
	}
	return removed, ctx.Err()
}

// summaryName turns plant/vat.parquet into the path of plant/vat_1h.parquet.
func summaryName(dataset *paths.Dataset, bucket string) string {
	base := dataset.Parts[len(dataset.Parts)-1]
	extension := filepath.Ext(base)
	name := strings.Trim(strings.ReplaceAll(strings.TrimSuffix(base, extension), "*", ""), "-_.")
	return filepath.Join(dataset.Root, cmp.Or(name, "summary")+"_"+bucket+extension)
}

// summarize adds the rows of some files to a summary, in one write that also notes which files they were.
func (x *expirer) summarize(ctx context.Context, path string, m *catalog.Manifest, files []retention.File) error {
	s := x.store
	at, err := catalog.TimeField(m.Fields, m.Time, m.Key)
	if err != nil {
		return err
	}
	zone, _ := time.LoadLocation(m.Zone)
	fields, key := withFolders(m)
	summary := retention.NewSummary(fields, key, m.Fields[at].Name, retention.PolicyOf(&m.Settings).Bucket, cmp.Or(zone, time.UTC))
	if err := x.readAll(ctx, files, summary.Fields(m.Fields), summary.Add); err != nil {
		return err
	}
	first, last := summary.Range()
	for batch, err := range s.Read(ctx, path, Query{From: first, To: last.Add(1)}) {
		if errors.Is(err, fs.ErrNotExist) {
			break
		} else if err != nil {
			return err
		}
		summary.AddStored(batch)
	}
	if summary.Overlaps() {
		if err := x.readAll(ctx, files, summary.Fields(m.Fields), summary.AddAgain); err != nil {
			return err
		}
		if err := x.setUncountedAside(ctx, summary, m.Fields, files); err != nil {
			return err
		}
	}
	options := &Options{Options: schema.Options{Key: summary.Key(), OnInvalid: schema.FailBatch}, Merge: true}
	options.TimeColumn, options.Limits.Columns = m.Fields[at].Name, 4*len(m.Fields)+option.DefaultMaxColumns
	j := s.jobOf(ctx, &Write{Name: path, Source: schema.FromBatch(summary.Batch()).Source(), Options: options})
	for _, f := range files {
		j.Summarizes = append(j.Summarizes, f.ID)
	}
	_, err = s.wait(ctx, j)
	return err
}

const reasonSummed = "it came after its time was summed up and removed, and the summary may have counted it before; " +
	"to have it counted, write all the rows of that span again"

func (x *expirer) setUncountedAside(ctx context.Context, summary *retention.Summary, fields []schema.Field, files []retention.File) error {
	for _, f := range files {
		name := x.store.Name(f.Path)
		err := x.read(ctx, f.Path, fields, func(batch *schema.Batch) error {
			var rows []Rejection
			for _, row := range summary.Uncounted(withFolderValues(batch, view.FoldersOf(name))) {
				rows = append(rows, Rejection{Time: time.Now(), Reason: reasonSummed, Target: name, Row: batch.AppendJSON(nil, row)})
			}
			return x.store.SetAside(rows...)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// readAll gives the rows of some files, with their folders as columns.
func (x *expirer) readAll(ctx context.Context, files []retention.File, fields []schema.Field, use func(*schema.Batch)) error {
	for _, f := range files {
		folders := view.FoldersOf(x.store.Name(f.Path))
		err := x.read(ctx, f.Path, fields, func(batch *schema.Batch) error {
			use(withFolderValues(batch, folders))
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// withFolders adds the name=value folders that are no columns to a dataset's columns and key, since they tell series apart.
func withFolders(m *catalog.Manifest) (fields []schema.Field, key []string) {
	fields, key = slices.Clone(m.Fields), slices.Clone(m.Key)
	for _, name := range m.Folders {
		if paths.IsPeriod(name) || columnar.IndexOf(fields, name) >= 0 {
			continue
		}
		fields = append(fields, schema.Field{Name: name, Type: schema.String})
		if len(m.Key) > 0 {
			key = append(key, name)
		}
	}
	return fields, key
}

func withFolderValues(rows *schema.Batch, folders []block.Folder) *schema.Batch {
	batch := &schema.Batch{Len: rows.Len, Columns: slices.Clone(rows.Columns)}
	for _, folder := range folders {
		if batch.Column(folder.Name) == nil {
			field := schema.Field{Name: folder.Name, Type: schema.String}
			batch.Columns = append(batch.Columns, schema.Column{Field: field, Texts: slices.Repeat([]string{folder.Value}, rows.Len)})
		}
	}
	return batch
}

func (x *expirer) read(ctx context.Context, path string, fields []schema.Field, use func(*schema.Batch) error) error {
	h, err := x.store.catalog.Open(path)
	if err != nil {
		return err
	}
	defer h.Close()
	file, err := x.store.catalog.OpenTable(path, h)
	if err != nil {
		return err
	}
	for batch, err := range file.Read(ctx, table.Scan{Fields: fields}) {
		if err != nil {
			return catalog.AsDamage(err)
		}
		if err := use(batch); err != nil {
			return err
		}
	}
	return nil
}

func (x *expirer) failures() (failures []error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(x.failed)) {
		failures = append(failures, x.failed[name])
	}
	return failures
}
