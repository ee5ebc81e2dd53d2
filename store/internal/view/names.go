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

// Names lists the datasets below a folder of the data folder, in order.
// For a folder with a placeholder it lists those below the part of it that has none.
func (v *Views) Names(folder string) ([]string, error) {
	if at := strings.Index(folder, "*"); at >= 0 {
		folder = filepath.Dir(folder[:at] + "_")
	}
	dir := filepath.Join(v.Catalog.Roots.Dir(), folder)
	if _, err := v.Catalog.Roots.Guard(dir, false); err != nil {
		return nil, err
	}
	return v.namesIn(dir, nil)
}

// namesIn follows no links, so it stays inside the data folder. Inside a partition folder, and only there, it is given stamps to add to.
func (v *Views) namesIn(dir string, partition *stamps) ([]string, error) {
	if partition != nil {
		partition.stat(v.Catalog.FS, dir)
	}
	entries, err := v.Catalog.FS.ReadDir(dir)
	below := make([][]string, len(entries))
	look := func(i int) {
		switch entry := entries[i]; {
		case paths.IsHidden(entry.Name()):
		case entry.IsDir() && paths.IsHive(entry.Name()) && partition == nil:
			below[i] = v.partitionNames(filepath.Join(dir, entry.Name()))
		case entry.IsDir():
			below[i], _ = v.namesIn(filepath.Join(dir, entry.Name()), partition) // a folder that cannot be read has none
		case entry.Type().IsRegular():
			below[i] = v.datasetOf(filepath.Join(dir, entry.Name()))
		}
	}
	if partition == nil {
		onAllCores(len(entries), look)
	} else {
		for i := range entries {
			look(i)
		}
	}
	names := slices.Concat(below...)
	slices.Sort(names)
	return slices.Compact(names), err
}

func (v *Views) partitionNames(dir string) []string {
	defer v.lockFolder(dir)()
	v.mu.Lock()
	known := v.names[dir]
	v.mu.Unlock()
	if known != nil && known.stamps.hold(v.Catalog.FS) {
		return known.names
	}
	found := &folderNames{}
	names, err := v.namesIn(dir, &found.stamps)
	found.names = slices.Clone(names) // without the room of those that were repeated
	if err == nil {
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
