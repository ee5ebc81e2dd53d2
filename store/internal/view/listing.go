package view

import (
	"cmp"
	"path/filepath"
	"slices"
	"time"

	"github.com/parqflow/parqflow/internal/order"
	"github.com/parqflow/parqflow/internal/store/block"
	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/store/internal/catalog"
)

// Span is the times that matter to a query. A zero end is no bound.
type Span struct{ From, To time.Time }

// Listing is the published files of a dataset, or some of them.
type Listing struct {
	views   *Views
	folders []*folder
}

// Of lists the given files.
func (v *Views) Of(files []string) *Listing {
	return &Listing{v, []*folder{newFolder(v.members(files))}}
}

// Dataset lists all of a dataset's files. M is its manifest, or nil.
func (v *Views) Dataset(dataset *paths.Dataset, m *catalog.Manifest, span Span, lastChange order.Position) (*Listing, error) {
	if m == nil || !dividedByTime(m) {
		span = Span{} // folders that only look like times may get any rows
	}
	key, asked := folderKey{dataset: dataset.Name, lastChange: lastChange}, v.asked.Add(1)
	v.mu.Lock()
	known := cmp.Or(v.roots[key], &root{dirs: stamps{recent: true}})
	v.mu.Unlock()
	current := make([]*folder, len(known.tops))
	onAllCores(len(current), func(i int) { current[i] = v.current(key.at(known.tops[i]), span, asked) })
	if !slices.Contains(current, nil) && known.dirs.hold(v.Catalog.FS) {
		return v.listing(current), nil
	}
	return v.read(dataset, key, func(top string) *folder {
		if at, found := slices.BinarySearch(known.tops, top); found {
			return current[at]
		}
		return nil
	})
}

// root is a dataset's top partition folders, in order.
type root struct {
	tops []string
	// dirs are the folders above them. They never hold for a dataset that has files there.
	dirs stamps
}

// read lists a dataset anew, but for the top folders that current knows.
func (v *Views) read(dataset *paths.Dataset, key folderKey, current func(top string) *folder) (*Listing, error) {
	r, branches := &root{}, map[string]catalog.Branch{}
	files, err := v.Catalog.MembersByBranch(dataset, func(dir string, branch catalog.Branch) bool {
		if isTop(dataset, dir) {
			r.tops, branches[dir] = append(r.tops, dir), branch
			return false
		}
		r.dirs.stat(v.Catalog.FS, dir)
		return true
	})
	if err != nil {
		return nil, err
	}
	slices.Sort(r.tops)
	folders := make([]*folder, len(r.tops))
	var changed []int
	for i, top := range r.tops {
		folders[i] = current(top)
		if folders[i] == nil {
			changed = append(changed, i)
		}
	}
	errs := make([]error, len(changed))
	onAllCores(len(changed), func(i int) {
		top := r.tops[changed[i]]
		folders[changed[i]], errs[i] = v.readTop(key.at(top), branches[top])
	})
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	others := v.members(files)
	r.dirs.recent = r.dirs.recent || len(others) > 0
	v.keepRoot(key, r)
	return v.listing(append(folders, newFolder(others))), nil
}

func (v *Views) readTop(key folderKey, branch catalog.Branch) (*folder, error) {
	defer v.lockFolder(key.path)()
	var dirs stamps
	files, err := branch(func(dir string, _ catalog.Branch) bool {
		dirs.stat(v.Catalog.FS, dir)
		return true
	})
	if err != nil {
		return nil, err
	}
	return v.keep(key, newFolder(v.members(files)), &dirs), nil
}

func (v *Views) keepRoot(key folderKey, r *root) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if old := v.roots[key]; old != nil {
		v.kept -= old.size()
	}
	v.makeRoom(r.size())
	v.roots[key] = r
}

func (r *root) size() int { return 1 + len(r.dirs.all) + len(r.tops)/8 }

func (v *Views) listing(folders []*folder) *Listing {
	folders = slices.DeleteFunc(folders, func(f *folder) bool { return len(f.members) == 0 })
	slices.SortFunc(folders, func(a, b *folder) int { return cmp.Compare(a.members[0].path, b.members[0].path) })
	return &Listing{v, folders}
}

func dividedByTime(m *catalog.Manifest) bool {
	partition := m.Partition
	if partition == nil {
		partition = paths.PartitionOf(m.Folders)
	}
	return slices.ContainsFunc(partition, func(by string) bool { return by == "hour" || by == "day" || by == "month" })
}

// isTop reports whether dir is a name=value folder in the dataset's root.
func isTop(dataset *paths.Dataset, dir string) bool {
	return filepath.Dir(dir) == dataset.Root && dir != dataset.Root && paths.IsHive(filepath.Base(dir))
}

// Samples names files that between them have all the columns, and the newest settings.
func (l *Listing) Samples() (files []string) {
	var samples []member
	for _, f := range l.folders {
		for _, m := range f.samples {
			samples = withSample(samples, m)
		}
	}
	for _, m := range samples {
		files = append(files, m.path)
	}
	slices.Sort(files)
	return files
}

// Each calls use with the name of each file and what its footer says, or why that cannot be read.
func (l *Listing) Each(use func(name string, summary *catalog.Summary, damage error)) {
	for _, f := range l.folders {
		for _, m := range f.members {
			use(m.name, m.summary, m.damage)
		}
	}
}

// Files shows the files in the order of their names. Zone is that of the partition folders.
func (l *Listing) Files(timeColumn, zone string) (files []*block.File) {
	byName, sorted := func(a, b *block.File) int { return cmp.Compare(a.Name, b.Name) }, true
	for _, f := range l.folders {
		own := l.views.filesOf(f, timeColumn)
		sorted = sorted && (len(files) == 0 || len(own) == 0 || byName(files[len(files)-1], own[0]) < 0)
		files = append(files, own...)
	}
	if !sorted {
		slices.SortFunc(files, byName)
	}
	inferDamagedTimes(files, zone)
	return files
}
