package watch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// entry is what a scan found.
type entry struct {
	Change
	path     string
	modified time.Time
	// named is set for a file that is watched itself, not through its folder.
	named bool
}

func (e entry) compare(other entry) int {
	return cmp.Or(e.modified.Compare(other.modified), strings.Compare(e.Name, other.Name))
}

func newEntry(name, path string, info fs.FileInfo) entry {
	if info.IsDir() {
		return entry{Change: Change{Name: name, Version: "folder", IsDir: true}, path: path}
	}
	version := fmt.Sprintf("%d@%d", info.Size(), info.ModTime().UnixNano())
	return entry{Change: Change{Name: name, Version: version, Size: info.Size()}, path: path, modified: info.ModTime()}
}

// list returns all that is watched, by key.
func (w *watcher) list() (map[string]entry, error) {
	found := map[string]entry{}
	var failures []error
	for _, name := range w.Names {
		failures = append(failures, w.listRoot(found, name))
	}
	return found, errors.Join(failures...)
}

func (w *watcher) listRoot(found map[string]entry, name string) error {
	path, err := w.Resolve(name)
	if err == nil && strings.HasSuffix(name, "/") {
		err = os.MkdirAll(path, 0o777)
	}
	if err != nil {
		return err
	}
	name = filepath.Clean(name)
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		return w.listFolder(found, name, path)
	}
	// An editor saves by replacing a file, which shows only in its folder.
	w.notify(filepath.Dir(path))
	if _, wasFile := w.Known[Key(name)]; errors.Is(err, fs.ErrNotExist) {
		if wasFile {
			return nil
		}
		return fmt.Errorf("%s does not exist yet", name)
	}
	if err == nil {
		e := newEntry(name, path, info)
		e.named = true
		found[Key(name)] = e
	}
	return err
}

func (w *watcher) listFolder(found map[string]entry, name, path string) error {
	w.notify(path)
	children, err := os.ReadDir(path)
	for _, child := range children {
		if isUnfinished(child.Name()) || !child.IsDir() && (!child.Type().IsRegular() || !w.matches(child.Name())) {
			continue
		}
		info, gone := child.Info()
		if gone != nil {
			continue
		}
		e := newEntry(filepath.Join(name, child.Name()), filepath.Join(path, child.Name()), info)
		found[Key(e.Name)] = e
		if e.IsDir && w.Recursive {
			err = cmp.Or(err, w.listFolder(found, e.Name, e.path))
		}
	}
	return err
}

func (w *watcher) notify(dir string) {
	if w.notifier != nil {
		_ = w.notifier.Add(dir) // the rescan covers a folder that cannot be watched
	}
}

// isUnfinished knows the names that programs use while they copy, download or edit.
func isUnfinished(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") ||
		slices.Contains([]string{".tmp", ".part", ".partial", ".filepart", ".crdownload"}, strings.ToLower(filepath.Ext(name)))
}

func (w *watcher) matches(name string) bool {
	return len(w.Patterns) == 0 || slices.ContainsFunc(w.Patterns, func(pattern string) bool {
		matched, _ := filepath.Match(strings.ToLower(pattern), strings.ToLower(name))
		return matched
	})
}
