package store

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/parqflow/parqflow/internal/order"
	"github.com/parqflow/parqflow/internal/store/block"
	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/catalog"
	"github.com/parqflow/parqflow/store/internal/commit"
	"github.com/parqflow/parqflow/store/internal/view"
)

// finder says which datasets and files a name stands for. It changes nothing on disk.
type finder struct {
	catalog *catalog.Catalog
	views   view.Views
}

// selection is what a name stands for: one file, a dataset, or the part of a dataset below some name=value folders.
type selection struct {
	name, path string
	dataset    *paths.Dataset
	// manifest is nil where the dataset has none, and for a single file.
	manifest *catalog.Manifest
	single   bool
}

// locate finds the dataset of a name, inside the allowed folders. [finder.examine] completes the selection.
func (f *finder) locate(name string) (*selection, error) {
	path, root, err := f.catalog.Roots.Locate(name)
	if err != nil {
		return nil, err
	}
	sel := &selection{name: f.catalog.Roots.Name(path), path: path, dataset: f.catalog.Roots.DatasetOf(root, path)}
	_, err = f.catalog.Roots.Guard(sel.dataset.Root, false)
	return sel, err
}

// examine reads the manifest, and finds out whether the name stands for a single file now.
func (f *finder) examine(sel *selection) (err error) {
	sel.single = false
	sel.manifest, err = f.catalog.ReadManifest(sel.dataset)
	if err != nil || sel.existsWithoutFiles() {
		return err
	}
	if info, statErr := f.catalog.FS.Stat(sel.path); statErr == nil && !info.IsDir() {
		sel.single, sel.manifest = true, nil
		_, err = f.catalog.Roots.Guard(sel.path, false)
	}
	return err
}

// existsWithoutFiles is true of a dataset that has a manifest, though all its files may have been moved away.
func (sel *selection) existsWithoutFiles() bool {
	return sel.manifest != nil && sel.path == sel.dataset.Plain()
}

func (sel *selection) includes(file string) bool {
	if sel.single {
		return file == sel.path
	}
	folders := paths.Split(file)
	return paths.Belongs(sel.dataset.Plain(), file) && !slices.ContainsFunc(paths.Split(filepath.Dir(sel.path)), func(folder string) bool {
		return paths.IsHive(folder) && !slices.Contains(folders, folder)
	})
}

func (sel *selection) missing() error {
	return schema.Errorf(fs.ErrNotExist, "%s: there is no such file or dataset", sel.name)
}

// find returns the published files that a name stands for.
func (f *finder) find(name string) (p *paths.Dataset, m *catalog.Manifest, files []string, err error) {
	sel, err := f.locate(name)
	if err == nil {
		err = f.examine(sel)
	}
	if err != nil {
		return nil, nil, nil, err
	}
	files = []string{sel.path}
	if !sel.single {
		files, err = f.catalog.Members(sel.dataset)
	}
	if sel.path != sel.dataset.Plain() {
		files = slices.DeleteFunc(files, func(file string) bool { return !sel.includes(file) })
	}
	if err == nil && len(files) == 0 && !sel.existsWithoutFiles() {
		err = sel.missing()
	}
	return sel.dataset, cmp.Or(sel.manifest, &catalog.Manifest{}), files, err
}

func (f *finder) list(sel *selection, span view.Span, lastChange order.Position) (*view.Listing, error) {
	switch {
	case sel.single:
		return f.views.Of([]string{sel.path}), nil
	case sel.path == sel.dataset.Plain():
		return f.views.Dataset(sel.dataset, sel.manifest, span, lastChange)
	}
	files, err := f.catalog.Members(sel.dataset)
	return f.views.Of(slices.DeleteFunc(files, func(file string) bool { return !sel.includes(file) })), err
}

// datasetNamed returns the dataset of a name, and the name=value folders that the name spells.
func (f *finder) datasetNamed(name string) (dataset *paths.Dataset, folders []string, err error) {
	path, root, err := f.catalog.Roots.Locate(paths.PatternOfTemplate(name))
	if err != nil {
		return nil, nil, err
	}
	dataset = f.catalog.Roots.DatasetOf(root, path)
	if _, err := f.catalog.Roots.Guard(dataset.Root, false); err != nil {
		return nil, nil, err
	}
	inside, _ := paths.Within(dataset.Root, filepath.Dir(path))
	return dataset, slices.DeleteFunc(paths.Split(inside), func(folder string) bool { return !paths.IsHive(folder) }), nil
}

func (f *finder) snapshot(sel *selection, span view.Span, lastChange order.Position, previews []*commit.Preview) (*block.Snapshot, error) {
	var listing *view.Listing
	err := f.examine(sel)
	if err == nil {
		listing, err = f.list(sel, span, lastChange)
	}
	if err != nil {
		return nil, err
	}
	m := cmp.Or(sel.manifest, &catalog.Manifest{})
	f.catalog.Inspect(sel.dataset, m, listing.Samples())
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
	snapshot := &block.Snapshot{Name: sel.dataset.Name, Fields: m.Fields, Key: m.Key}
	var timeField schema.Field
	at, noTime := catalog.TimeField(m.Fields, m.Time, m.Key)
	if noTime == nil {
		timeField = m.Fields[at]
	}
	snapshot.TimeColumn, snapshot.NoTime = timeField.Name, noTime
	snapshot.Files = listing.Files(timeField.Name, m.Zone)
	for _, file := range waiting {
		snapshot.Put(f.views.Waiting(file, m.Fields, timeField))
	}
	switch {
	case len(snapshot.Files) == 0 && !sel.existsWithoutFiles():
		return nil, sel.missing()
	case len(snapshot.Files) > 0 && len(m.Fields) == 0 && snapshot.Files[0].Damage != nil:
		return nil, snapshot.Files[0].Damage
	}
	return snapshot, nil
}
