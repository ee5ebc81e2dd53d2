// Package view shows published files to queries. It remembers what each partition folder holds, so that a query
// of a few hours does not look at the files of a year.
package view

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/parqflow/parqflow/internal/cores"
	"github.com/parqflow/parqflow/internal/store/block"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/catalog"
	"github.com/parqflow/parqflow/store/internal/commit"
	"github.com/parqflow/parqflow/store/internal/table"
)

// Views is safe for concurrent use.
type Views struct {
	Catalog *catalog.Catalog

	mu sync.Mutex
	// folders has the top partition folders of datasets, and names those of the folders that were listed.
	folders map[folderKey]*folder
	names   map[string]*folderNames
	// roots lists the top folders of each dataset. Their keys have no path.
	roots map[folderKey]*root
	// kept counts the files and folders that they describe.
	kept int
	// asked counts the listings that have been asked for.
	asked atomic.Uint64
	// reading has the locks of [Views.lockFolder].
	reading [64]sync.Mutex
}

// lockFolder lets one caller at a time read a top partition folder, so that the next finds its footers known.
// A caller holds one such lock at most.
func (v *Views) lockFolder(dir string) (unlock func()) {
	lock := &v.reading[xxhash.Sum64String(dir)%uint64(len(v.reading))]
	lock.Lock()
	return lock.Unlock
}

// mostKept is about five years of hourly files. Past it, everything is forgotten.
const mostKept = 100_000

// makeRoom comes before something is kept. The caller holds the lock.
func (v *Views) makeRoom(size int) {
	if v.folders == nil || v.kept+size > mostKept {
		v.folders, v.names, v.roots, v.kept = map[folderKey]*folder{}, map[string]*folderNames{}, map[folderKey]*root{}, 0
	}
	v.kept += size
}

// member is a file with what its footer says, or why that cannot be read.
type member struct {
	path, name string
	summary    *catalog.Summary
	damage     error
}

// members leaves out the files that have gone.
func (v *Views) members(paths []string) []member {
	members := make([]member, len(paths))
	onAllCores(len(paths), func(i int) {
		members[i].path, members[i].name = paths[i], v.Catalog.Roots.Name(paths[i])
		members[i].summary, members[i].damage = v.Catalog.Summarize(paths[i])
	})
	return slices.DeleteFunc(members, func(m member) bool { return errors.Is(m.damage, fs.ErrNotExist) })
}

// onAllCores calls each with the numbers below n. A few are left to the calling goroutine.
func onAllCores(n int, each func(int)) {
	const fewestPerCore = 16
	var next atomic.Int64
	work := func() {
		for i := next.Add(1); i <= int64(n); i = next.Add(1) {
			each(int(i - 1))
		}
	}
	var others sync.WaitGroup
	for range min(cores.Count(), n/fewestPerCore) - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
}

func (v *Views) file(m member, timeColumn string) *block.File {
	file := &block.File{Name: m.name, Damage: m.damage}
	file.Folders = FoldersOf(file.Name)
	if m.damage != nil {
		file.Open = func() ([]block.Block, func(), error) { return nil, nil, m.damage }
		return file
	}
	span := m.summary.Spans[timeColumn]
	file.Rows, file.First, file.Last, file.Version, file.Presence = m.summary.Rows, span[0], span[1], m.summary.Version, m.summary.Presence
	file.Open = func() ([]block.Block, func(), error) { return v.open(m.path, m.name, m.summary, nil) }
	return file
}

// Waiting shows a file with the rows that wait for it.
func (v *Views) Waiting(next commit.PreviewFile, fields []schema.Field, timeField schema.Field) *block.File {
	name := v.Catalog.Roots.Name(next.Path)
	file := &block.File{Name: name, Open: func() ([]block.Block, func(), error) { return v.open(next.Path, name, nil, &next) }}
	file.Folders = FoldersOf(file.Name)
	next.Describe(file, fields, timeField)
	return file
}

// open reads a file as it is now. Next, which may be nil, stands in its place until it has been published.
// Listed, which may be nil too, is the file as the query was planned on it.
func (v *Views) open(path, name string, listed *catalog.Summary, next *commit.PreviewFile) (blocks []block.Block, release func(), err error) {
	source := &table.Source{Name: name, Explain: catalog.AsDamage}
	open := v.Catalog.Reopen
	if listed == nil {
		open = v.Catalog.Open
	}
	h, err := open(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && next != nil && next.Base == nil:
		return next.Blocks(source), func() {}, nil
	case errors.Is(err, fs.ErrNotExist):
		return nil, func() {}, nil
	case err != nil:
		return nil, nil, err
	}
	release = func() { _ = h.Close() } // it was only read
	source.ReaderAt, source.Size = h, h.Info.Size()
	if next != nil && catalog.SameFile(next.Base, h.Info) {
		return next.Blocks(source), release, nil
	}
	now, index, err := v.Catalog.Index(path, h)
	if err == nil && listed != nil && now.Notes.Change != listed.Notes.Change && lostColumn(listed.Fields, now.Fields) {
		release()
		return nil, nil, fmt.Errorf("the columns of %s were altered during the query; ask again", source.Name)
	}
	if err == nil {
		blocks, err = index.Blocks(source)
	}
	if err != nil {
		release()
		return nil, nil, catalog.AsDamage(err)
	}
	return blocks, release, nil
}

func lostColumn(before, after []schema.Field) bool {
	return slices.ContainsFunc(before, func(field schema.Field) bool { return !slices.Contains(after, field) })
}
