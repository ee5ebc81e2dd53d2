package block

import (
	"cmp"
	"slices"

	"github.com/parqflow/parqflow/schema"
)

// Snapshot is a file or a dataset as a query sees it. It holds no file open.
type Snapshot struct {
	Name   string
	Fields []schema.Field
	Key    []string
	// TimeColumn holds the row's time. Where none does, NoTime says why.
	TimeColumn string
	NoTime     error
	// Files are in the order of their names, and must not be changed. A damaged one fails only when it is opened.
	Files []*File
}

// Put adds a file, in the place of any that has its name.
func (s *Snapshot) Put(file *File) {
	at, found := slices.BinarySearchFunc(s.Files, file.Name, func(f *File, name string) int { return cmp.Compare(f.Name, name) })
	if found {
		s.Files[at] = file
	} else {
		s.Files = slices.Insert(s.Files, at, file)
	}
}
