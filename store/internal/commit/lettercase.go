package commit

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/internal/casefold"
	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/store/internal/catalog"
)

// caseListings gives values that differ only in letter case their own files, where the file system would not.
// It has the names in each folder that a transaction has routed rows into.
type caseListings struct {
	fsys  disk.FS
	byDir map[string]*casefold.Names
}

// caseListingsFor returns nil unless text chooses a part of the path, on a file system that ignores case.
func (t *transaction) caseListingsFor(pieces []piece) *caseListings {
	if t.listings != nil || !slices.ContainsFunc(pieces, func(p piece) bool { return p.Name != "" && p.Format == "" }) {
		return t.listings
	}
	// The dataset's lock lies in that folder.
	if _, err := t.FS.Stat(filepath.Join(t.dataset.Root, strings.ToUpper(disk.TempDir))); err == nil {
		t.listings = &caseListings{fsys: t.FS, byDir: map[string]*casefold.Names{}}
	}
	return t.listings
}

// choose takes each part of a path from one of its two spellings.
func (l *caseListings) choose(plain, escaped string) string {
	const separator = string(filepath.Separator)
	parts := strings.Split(plain, separator)
	for i, other := range strings.Split(escaped, separator) {
		if other != parts[i] {
			parts[i] = l.namesIn(strings.Join(parts[:i], separator)+separator).Choose(parts[i], other)
		}
	}
	return strings.Join(parts, separator)
}

// namesIn also has the names of the files that were shipped and deleted.
func (l *caseListings) namesIn(dir string) *casefold.Names {
	if names := l.byDir[dir]; names != nil {
		return names
	}
	names := &casefold.Names{}
	l.byDir[dir] = names
	entries, _ := l.fsys.ReadDir(filepath.Clean(dir)) // the folder may be new
	for _, entry := range entries {
		names.Add(entry.Name())
	}
	hidden, _ := l.fsys.ReadDir(filepath.Join(dir, disk.TempDir))
	for _, entry := range hidden {
		if name, evicted := strings.CutSuffix(entry.Name(), catalog.EvictedSuffix); evicted {
			names.Add(name)
		}
	}
	return names
}
