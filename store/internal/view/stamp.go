package view

import (
	"io/fs"
	"slices"
	"time"

	"github.com/parqflow/parqflow/internal/disk"
)

// coarsestClock is the longest time within which a file system may give two changes the same time. FAT counts in 2 s.
const coarsestClock = 3 * time.Second

// stamps show whether some folders and files have changed. A file that is replaced changes its folder.
type stamps struct {
	all []stamp
	// recent says that something changed so lately that a further change might not show.
	recent bool
}

type stamp struct {
	path           string
	size, modified int64
}

// add takes the state of a path, from before it was read. Info is nil where that is not known.
func (s *stamps) add(path string, info fs.FileInfo) {
	if info == nil || time.Since(info.ModTime()) < coarsestClock {
		s.recent = true
		return
	}
	s.all = append(s.all, stamp{path, info.Size(), info.ModTime().UnixNano()})
}

// stat adds a path as it is now.
func (s *stamps) stat(fsys disk.FS, path string) {
	info, _ := fsys.Stat(path)
	s.add(path, info)
}

func (s *stamps) hold(fsys disk.FS) bool {
	return !s.recent && !slices.ContainsFunc(s.all, func(known stamp) bool {
		info, err := fsys.Stat(known.path)
		return err != nil || info.Size() != known.size || info.ModTime().UnixNano() != known.modified
	})
}
