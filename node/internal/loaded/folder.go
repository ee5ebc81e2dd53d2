// Package loaded remembers which rows a watched file has led to, so that a later load of it does not store them again.
//
// A load is one run of the file through the flows. A row belongs to the first of the successive loads that gave it,
// and only that load writes it, also in a replay or a retry. A load is in the inbox until all that it led to is
// stored or set aside, so a row that a later load leaves out is never lost. Losing a record only repeats rows.
package loaded

import (
	"crypto/rand"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"sync"
	"time"
	"weak"

	"github.com/cespare/xxhash/v2"

	"github.com/parqflow/parqflow/internal/disk"
)

// keepAfterLoad is how long after its last load the records of a file that is gone are kept, for a retry.
const keepAfterLoad = 7 * 24 * time.Hour

// FileID stays with a file as it grows, is renamed or is gzipped.
type FileID string

// NewFileID returns the id for a file that continues no other.
func NewFileID() FileID { return FileID(rand.Text()[:16]) }

// Folder has a record for each file of one watch node and each target. It is safe from any goroutine.
type Folder struct {
	fsys disk.FS
	dir  string

	mu sync.Mutex
	// inUse has the records that a load holds, by name.
	inUse map[string]weak.Pointer[record]
}

// NewFolder does not touch the disk.
func NewFolder(fsys disk.FS, dir string) *Folder {
	return &Folder{fsys: fsys, dir: dir, inUse: map[string]weak.Pointer[record]{}}
}

// Close does nothing, since each write saves what it needs.
func (f *Folder) Close() error { return nil }

func (f *Folder) record(file FileID, target string) (*record, error) {
	name := fmt.Sprintf("%s-%016x", file, xxhash.Sum64String(target))
	f.mu.Lock()
	defer f.mu.Unlock()
	if r := f.inUse[name].Value(); r != nil {
		return r, nil
	}
	r, err := readRecord(f.fsys, filepath.Join(f.dir, name))
	if err != nil {
		return nil, err
	}
	f.inUse[name] = weak.Make(r)
	return r, nil
}

// Sweep removes the old records of all files but those that are still watched. What it fails to remove stays for the next time.
func (f *Folder) Sweep(watched map[FileID]bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.DeleteFunc(f.inUse, func(_ string, r weak.Pointer[record]) bool { return r.Value() == nil })
	f.removeOld(f.dir, watched)
	f.removeOld(filepath.Join(f.dir, disk.TempDir), nil)
}

func (f *Folder) removeOld(dir string, except map[FileID]bool) {
	entries, _ := f.fsys.ReadDir(dir)
	for _, entry := range entries {
		file, _, _ := strings.Cut(entry.Name(), "-")
		if entry.IsDir() || except[FileID(file)] {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keepAfterLoad {
			_ = f.fsys.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
