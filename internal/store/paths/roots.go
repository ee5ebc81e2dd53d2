// Package paths turns the names that users give into paths and datasets, and keeps them inside the allowed folders.
package paths

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/parqflow/parqflow/internal/errkind"
	"github.com/parqflow/parqflow/schema"
)

// longestPart leaves room for the suffixes of temporary files within the 255 bytes that file systems allow.
const longestPart = 220

// ErrForbidden is a name outside the allowed folders, or inside one of their hidden ones.
var ErrForbidden = errkind.ErrForbidden

// Roots are the folders that may be touched. It is safe for concurrent use.
type Roots struct {
	// named are the folders as they were named, and real the same with links followed. Relative names are under the first.
	named, real []string
	unconfined  bool

	mu      sync.Mutex
	targets map[targetKey]*Target
}

// NewRoots allows dir and the others. Unconfined allows every path.
func NewRoots(dir string, others []string, unconfined bool) (*Roots, error) {
	r := &Roots{unconfined: unconfined, targets: map[targetKey]*Target{}}
	for _, folder := range append([]string{dir}, others...) {
		root, err := filepath.Abs(folder)
		if err != nil {
			return nil, err
		}
		followed, err := Follow(root)
		if err != nil {
			return nil, err
		}
		r.named, r.real = append(r.named, root), append(r.real, followed)
	}
	return r, nil
}

// Dir is the absolute path of the folder that relative names are under.
func (r *Roots) Dir() string { return r.named[0] }

// Real returns the allowed folders with links followed, Dir first.
func (r *Roots) Real() []string { return r.real }

// Resolve returns the real path of a name, or [ErrForbidden] if that is outside the store's folders,
// by any link, or is hidden.
func (r *Roots) Resolve(name string) (string, error) {
	path, _, err := r.Locate(name)
	if err != nil {
		return "", err
	}
	return r.Guard(path, false)
}

// Name returns a path with forward slashes, relative to the store's folder if it is inside.
func (r *Roots) Name(path string) string {
	for _, root := range []string{r.named[0], r.real[0]} {
		if inside, ok := Within(root, path); ok {
			return filepath.ToSlash(inside)
		}
	}
	return filepath.ToSlash(path)
}

// Locate makes a name absolute without asking the file system, and returns the allowed folder that it is in.
func (r *Roots) Locate(name string) (path, root string, err error) {
	switch {
	case name == "":
		return "", "", schema.Errorf(schema.ErrUnusable, "no file is named: set the filename, or msg.filename")
	case strings.Contains(name, "://"):
		return "", "", schema.Errorf(schema.ErrUnusable, "%s is not a local file: write to one, and ship it with a `parquet upload` node", name)
	case strings.ContainsFunc(name, func(r rune) bool { return r < ' ' }):
		return "", "", schema.Errorf(schema.ErrMalformed, "the file name %q holds a control character", name)
	}
	path = filepath.Clean(name)
	if !filepath.IsAbs(path) {
		path = filepath.Join(r.Dir(), path)
	}
	if len(path) > 16*longestPart || slices.ContainsFunc(Split(path), func(part string) bool { return len(part) > longestPart }) {
		return "", "", schema.Errorf(schema.ErrUnusable, "the file name is too long: each part of it may have %d bytes", longestPart)
	}
	root, err = r.confine(name, path, slices.Concat(r.named, r.real), false)
	return path, root, err
}

// Guard follows the links in a path, and checks where they lead.
func (r *Roots) Guard(path string, hiddenToo bool) (string, error) {
	followed, err := Follow(path)
	if err == nil {
		_, err = r.confine(r.Name(path), followed, r.real, hiddenToo)
	}
	return followed, err
}

func (r *Roots) confine(name, path string, roots []string, hiddenToo bool) (root string, err error) {
	err = schema.Errorf(ErrForbidden, "%s is outside the data folder; `serve --allow DIR` allows another folder", name)
	for _, root := range roots {
		inside, ok := Within(root, path)
		if !ok {
			continue
		}
		if r.unconfined || hiddenToo || inside == "." || !slices.ContainsFunc(Split(inside), IsHidden) {
			return root, nil
		}
		err = schema.Errorf(ErrForbidden, "%s is hidden: names that start with a dot are kept for parqflow's own files", name)
	}
	if r.unconfined {
		return filepath.VolumeName(path) + string(filepath.Separator), nil
	}
	return "", err
}

// IsHidden reports whether a part of a path is kept from users.
func IsHidden(part string) bool { return strings.HasPrefix(part, ".") }

// Split returns the parts of a path.
func Split(path string) []string { return strings.Split(filepath.ToSlash(path), "/") }

// Within returns a path relative to root, and whether it is inside root.
func Within(root, path string) (string, bool) {
	inside, err := filepath.Rel(root, path)
	return inside, err == nil && filepath.IsLocal(inside)
}

// Follow resolves the links in the part of a path that exists.
func Follow(path string) (string, error) {
	followed, err := filepath.EvalSymlinks(path)
	missing := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
	if !missing || filepath.Dir(path) == path {
		return followed, err
	}
	parent, err := Follow(filepath.Dir(path))
	if err != nil {
		return "", err
	}
	// A link to a file that is not there yet still says where the file goes.
	if to, err := os.Readlink(path); err == nil {
		if !filepath.IsAbs(to) {
			to = filepath.Join(parent, to)
		}
		return followOnce(filepath.Clean(to))
	}
	return filepath.Join(parent, filepath.Base(path)), nil
}

// followOnce resolves where a dangling link points, and gives up on a chain of them.
func followOnce(to string) (string, error) {
	parent, err := filepath.EvalSymlinks(filepath.Dir(to))
	if _, statErr := os.Lstat(to); err != nil || statErr == nil {
		return "", fmt.Errorf("a link points to %s, which does not exist", to)
	}
	return filepath.Join(parent, filepath.Base(to)), nil
}
