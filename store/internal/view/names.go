package view

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/internal/store/paths"
)

// folderNames is the datasets that have files below a partition folder.
type folderNames struct {
	names  []string
	stamps stamps
}

// Names lists the datasets below a folder of the data folder, in any order and perhaps more than once.
// For a folder with a placeholder it lists those below the part of it that has none.
func (v *Views) Names(folder string) ([]string, error) {
	if at := strings.Index(folder, "*"); at >= 0 {
		folder = filepath.Dir(folder[:at] + "_")
	}
	dir := filepath.Join(v.Catalog.Roots.Dir(), folder)
	if _, err := v.Catalog.Roots.Guard(dir, false); err != nil {
		return nil, err
	}
	found := &folderNames{}
	err := v.addNames(found, dir, false)
	return found.names, err
}

// addNames follows no links, so it stays inside the data folder.
func (v *Views) addNames(found *folderNames, dir string, inPartition bool) error {
	if inPartition {
		info, _ := v.Catalog.FS.Stat(dir)
		found.stamps.add(dir, info)
	}
	entries, err := v.Catalog.FS.ReadDir(dir)
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); {
		case paths.IsHidden(entry.Name()):
		case entry.IsDir() && paths.IsHive(entry.Name()) && !inPartition:
			found.add(v.partitionNames(path)...)
		case entry.IsDir():
			_ = v.addNames(found, path, inPartition) // a folder that cannot be read has none
		case entry.Type().IsRegular():
			found.add(v.datasetOf(path)...)
		}
	}
	return err
}

func (f *folderNames) add(names ...string) {
	for _, name := range names {
		if !slices.Contains(f.names[max(0, len(f.names)-64):], name) {
			f.names = append(f.names, name)
		}
	}
}

func (v *Views) partitionNames(dir string) []string {
	v.mu.Lock()
	known := v.names[dir]
	v.mu.Unlock()
	if known != nil && known.stamps.hold(v.Catalog.FS) {
		return known.names
	}
	found := &folderNames{}
	if v.addNames(found, dir, true) == nil {
		v.mu.Lock()
		defer v.mu.Unlock()
		if old := v.names[dir]; old != nil {
			v.kept -= len(old.stamps.all)
		}
		v.makeRoom(len(found.stamps.all))
		v.names[dir] = found
	}
	return found.names
}

// datasetOf names the dataset of a Parquet file. One that is damaged is known by the end of its name.
func (v *Views) datasetOf(path string) []string {
	roots, pattern := v.Catalog.Roots, path
	if summary, err := v.Catalog.Summarize(path); err == nil {
		pattern = paths.PatternOf(path, summary.Notes.Dataset)
	} else if filepath.Ext(path) != ".parquet" {
		return nil
	}
	return []string{roots.DatasetOf(roots.Dir(), pattern).Name}
}
