package view

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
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
	key := folderKey{dataset: dataset.Name, lastChange: lastChange}
	v.mu.Lock()
	known := cmp.Or(v.roots[key], &root{dirs: stamps{recent: true}})
	v.mu.Unlock()
	current := make([]*folder, len(known.tops))
	onAllCores(len(current), func(i int) { current[i] = v.current(key.at(known.tops[i]), span) })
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
	var folders []*folder
	r := &root{}
	read := map[string]*stamps{"": &r.dirs}
	files, err := v.Catalog.MembersWhere(dataset, func(dir string) bool {
		top := topFolder(dataset, dir)
		if top == dir {
			r.tops = append(r.tops, top)
			if known := current(top); known != nil {
				folders = append(folders, known)
				return false
			}
			read[top] = &stamps{}
		}
		info, _ := v.Catalog.FS.Stat(dir)
		read[top].add(dir, info)
		return true
	})
	if err != nil {
		return nil, err
	}
	byTop := map[string][]member{}
	for _, m := range v.members(files) {
		top := topFolder(dataset, filepath.Dir(m.path))
		byTop[top] = append(byTop[top], m)
	}
	delete(read, "")
	for top, dirs := range read {
		folders = append(folders, v.keep(key.at(top), newFolder(byTop[top]), dirs))
	}
	r.dirs.recent = r.dirs.recent || len(byTop[""]) > 0
	slices.Sort(r.tops)
	v.keepRoot(key, r)
	return v.listing(append(folders, newFolder(byTop[""]))), nil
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

// topFolder returns the name=value folder in the dataset's root that dir is or lies in, or nothing.
func topFolder(dataset *paths.Dataset, dir string) string {
	inside := strings.TrimPrefix(strings.TrimPrefix(dir, dataset.Root), string(filepath.Separator))
	name, _, _ := strings.Cut(inside, string(filepath.Separator))
	if !paths.IsHive(name) {
		return ""
	}
	return dir[:len(dir)-len(inside)+len(name)]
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
