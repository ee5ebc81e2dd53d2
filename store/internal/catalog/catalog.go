// Package catalog knows what is published: the files of each dataset, what their footers say, and what holds for all of them.
package catalog

import (
	"errors"
	"path/filepath"
	"sync"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/errkind"
	"github.com/parqflow/parqflow/internal/store/paths"
)

var (
	// ErrDamaged is a stored file that cannot be read. It is left as it is.
	ErrDamaged = errkind.ErrDamaged
	// ErrChanged is a file that is not as it was when a commit looked: a sync tool moved it, or another program wrote it.
	ErrChanged = errors.New("the file changed while it was being written; try again")
)

// Catalog caches what it has read for as long as the files stay as they are. It is safe for concurrent use.
type Catalog struct {
	FS    disk.FS
	Roots *paths.Roots
	// StateDir holds manifests and tombstones, and Home is the real path of the folder that their names are relative to.
	StateDir, Home string
	// KeepManifests is false where the state folder should not be made just for them. Footers are then read instead.
	KeepManifests bool

	versions  versionCache
	summaries summaryCache
	manifests sync.Map // by dataset
}

// StateName names a path in the same way for every process that shares the state folder.
func (c *Catalog) StateName(path string) string {
	if inside, ok := paths.Within(c.Roots.Dir(), path); ok {
		path = filepath.Join(c.Roots.Real()[0], inside)
	}
	if inside, ok := paths.Within(c.Home, path); ok {
		path = inside
	}
	return filepath.ToSlash(path)
}

// PathOf undoes StateName.
func (c *Catalog) PathOf(name string) string {
	path := filepath.FromSlash(name)
	if !filepath.IsAbs(path) {
		path = filepath.Join(c.Home, path)
	}
	if inside, ok := paths.Within(c.Roots.Real()[0], path); ok {
		return filepath.Join(c.Roots.Dir(), inside)
	}
	return path
}
