package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/parqflow/parqflow/internal/order"
	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/catalog"
	"github.com/parqflow/parqflow/store/internal/view"
)

// Dataset describes the files that differ only in their name=value folders or placeholders.
type Dataset struct {
	// Name has no name=value folders, and * for each placeholder.
	Name       string
	Fields     []schema.Field
	Key        []string
	TimeColumn string
	Files      []FileInfo
	// These are the write options that it remembers beside its key, as users spell them.
	Partition                                []string
	Timezone, Retain, RetainSize, Downsample string
}

// Total describes all its files as one, by the dataset's name.
func (d *Dataset) Total() FileInfo {
	total := FileInfo{Name: d.Name}
	for _, file := range d.Files {
		total.Rows, total.Size = total.Rows+file.Rows, total.Size+file.Size
		if !file.From.IsZero() && (total.From.IsZero() || file.From.Before(total.From)) {
			total.From = file.From
		}
		if file.To.After(total.To) {
			total.To = file.To
		}
		if file.Modified.After(total.Modified) {
			total.Modified = file.Modified
		}
	}
	return total
}

// FileInfo describes one file. From and To are its first and last time, or zero where statistics do not tell.
type FileInfo struct {
	Name               string
	Rows, Size         int64
	From, To, Modified time.Time
}

// Describe says what the footers of a file or a dataset say.
func (s *Store) Describe(name string) (Dataset, error) {
	sel, err := s.finder.locate(name)
	if err == nil {
		err = s.finder.examine(sel)
	}
	if err != nil {
		return Dataset{}, err
	}
	d, damage, err := s.describe(sel)
	switch {
	case err != nil || len(d.Files) > 0 || len(damage) > 1:
		return d, err
	case len(damage) == 1:
		return Dataset{}, damage[0]
	case !sel.existsWithoutFiles():
		return Dataset{}, sel.missing()
	}
	return d, nil
}

// describe leaves out the files that cannot be read, and returns why.
func (s *Store) describe(sel *selection) (d Dataset, damage []error, err error) {
	var lastChange order.Position
	if log, err := s.committer.ChangesOf(sel.dataset); err == nil { // the files can be described without it
		lastChange = log.Changes.Last()
	}
	listing, err := s.finder.list(sel, view.Span{}, lastChange)
	if err != nil {
		return d, nil, err
	}
	m := cmp.Or(sel.manifest, &catalog.Manifest{})
	s.catalog.Inspect(sel.dataset, m, listing.Samples())
	d = Dataset{Name: sel.dataset.Name, Fields: m.Fields, Key: m.Key, Partition: partitionOf(m)}
	d.Timezone, d.Retain, d.RetainSize, d.Downsample = m.Timezone, m.Retain, m.RetainSize, m.Downsample
	if at, err := catalog.TimeField(m.Fields, m.Time, m.Key); err == nil {
		d.TimeColumn = m.Fields[at].Name
	}
	listing.Each(func(name string, file *catalog.Summary, err error) {
		if err != nil {
			damage = append(damage, err)
			return
		}
		span := file.Spans[d.TimeColumn]
		d.Files = append(d.Files, FileInfo{name, file.Rows, file.Info.Size(), span[0], span[1], file.Info.ModTime()})
	})
	slices.SortFunc(d.Files, func(a, b FileInfo) int { return cmp.Compare(a.Name, b.Name) })
	return d, damage, nil
}

// Datasets describes the Parquet files in the store's folder that can be read, by name.
func (s *Store) Datasets() (datasets []Dataset, err error) {
	names, err := s.finder.views.Names(".")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, name := range names {
		root := s.roots.Dir()
		dataset := s.roots.DatasetOf(root, filepath.Join(root, name))
		sel := &selection{name: name, path: dataset.Plain(), dataset: dataset}
		sel.manifest, _ = s.catalog.ReadManifest(dataset) // the footers say as much
		if d, _, _ := s.describe(sel); len(d.Files) > 0 {
			datasets = append(datasets, d)
		}
	}
	return datasets, nil
}

// Layout is what a write needs to know to continue a dataset.
type Layout struct {
	Fields []schema.Field
	Key    []string
	// TimeColumn is blank where the dataset has none, and Partition is the option of its newest files.
	TimeColumn string
	Partition  []string
}

// Layout reads no footer where the dataset has a manifest, and knows it also when all its files have been moved away.
func (s *Store) Layout(dataset string) (Layout, error) {
	path, root, err := s.roots.Locate(dataset)
	if err != nil {
		return Layout{}, err
	}
	m, err := s.catalog.ReadManifest(s.roots.DatasetOf(root, path))
	if err == nil && (m == nil || m.Version == 0) {
		var p *paths.Dataset
		var files []string
		p, m, files, err = s.finder.find(dataset)
		if err == nil {
			s.catalog.Inspect(p, m, files)
		}
	}
	if err != nil {
		return Layout{}, err
	}
	layout := Layout{Fields: m.Fields, Key: m.Key, Partition: partitionOf(m)}
	if at, err := catalog.TimeField(m.Fields, m.Time, m.Key); err == nil {
		layout.TimeColumn = m.Fields[at].Name
	}
	return layout, nil
}

// partitionOf goes by the folders where a dataset remembers none.
func partitionOf(m *catalog.Manifest) []string {
	if m.Partition == nil {
		return paths.PartitionOf(m.Folders)
	}
	return m.Partition
}

// Files names a dataset's files. It is no error that there are none.
func (s *Store) Files(dataset string) ([]string, error) {
	_, _, files, err := s.finder.find(dataset)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("listing %s: %w", dataset, err)
	}
	for i, path := range files {
		files[i] = s.Name(path)
	}
	return files, nil
}
