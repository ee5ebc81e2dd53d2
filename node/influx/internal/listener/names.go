package listener

import (
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/parqflow/parqflow/internal/casefold"
	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/store"
)

// A folder is listed again for each new name, as long as that takes no more than a twentieth of the time.
const listingShare = 20

// names gives buckets and measurements file names that differ in more than their case,
// since macOS and Windows would take mW and MW for one file. It is safe for concurrent use.
type names struct {
	store *store.Store

	mutex   sync.Mutex
	folders map[string]*listing
}

func newNames(files *store.Store) *names { return &names{store: files, folders: map[string]*listing{}} }

// listing has the names that are in use in a folder and its partitions.
type listing struct {
	casefold.Names
	// chosen maps a plain name to the path that it was given.
	chosen  map[string]string
	expires time.Time
}

// choose returns the path for a name in a folder. A name that is in use stays as it is, and so does
// the first of several that differ in case. The others get their capitals percent-escaped.
func (n *names) choose(folder, text, suffix string) string {
	const longestName = 255
	plain := paths.Escape(text) + suffix
	if len(folder)+len(plain) > 4*longestName {
		return path.Join(folder, plain) // which the store refuses
	}
	n.mutex.Lock()
	defer n.mutex.Unlock()
	l := n.folders[folder]
	if l == nil {
		l = &listing{chosen: map[string]string{}}
		n.folders[folder] = l
	}
	if chosen, ok := l.chosen[plain]; ok {
		return chosen
	}
	if began := time.Now(); !began.Before(l.expires) {
		if dir, err := n.store.Resolve(path.Join(folder, ".")); err == nil {
			l.list(dir)
		}
		l.expires = began.Add(listingShare * time.Since(began))
	}
	l.chosen[plain] = path.Join(folder, l.Choose(plain, casefold.Escape(text, paths.Escape)+suffix))
	return l.chosen[plain]
}

// list also looks among the store's hidden files, which outlast the files that were shipped and deleted.
func (l *listing) list(dir string) {
	entries, _ := os.ReadDir(dir) // a folder that cannot be listed cannot be written either
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() && (name == disk.TempDir || strings.Contains(name, "=")) {
			l.list(filepath.Join(dir, name))
		} else if end := strings.LastIndex(name, ".parquet"); end >= 0 {
			l.Add(name[:end] + ".parquet")
		} else {
			l.Add(name)
		}
	}
}
