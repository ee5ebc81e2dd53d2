package catalog

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/parqflow/parqflow/internal/disk"
)

const (
	// EvictedSuffix follows the name of an evicted file in that of its marker.
	EvictedSuffix    = ".evicted"
	tombstoneVersion = 1
	// tombstoneLife outlasts any wait of a message in the inbox.
	tombstoneLife = 30 * 24 * time.Hour
)

// Tombstone is what an evicted file leaves to the next file of its name, so that late writes still find their place.
// As with a manifest, the text lies in the state folder, and an empty marker beside the file. The marker stays for good.
type Tombstone struct {
	Version int      `json:"version"`
	Key     []string `json:"key,omitempty"`
	Notes   Notes    `json:"notes"`
	// Fields and Time let a delete choose rows of the shipped copy.
	Fields Columns `json:"columns,omitempty"`
	Time   string  `json:"time,omitempty"`
}

func evictionMarker(path string) string {
	return filepath.Join(filepath.Dir(path), disk.TempDir, filepath.Base(path)+EvictedSuffix)
}

func (c *Catalog) tombstoneDir() string { return filepath.Join(c.StateDir, "evicted") }

func (c *Catalog) tombstonePath(path string) string {
	return filepath.Join(c.tombstoneDir(), ShortHash(c.StateName(path))+".json")
}

// Evict durably removes a file, and leaves its tombstone. The caller holds the file's lock.
func (c *Catalog) Evict(path string) error {
	text, err := c.tombstoneFor(path)
	if err != nil {
		return err
	}
	marker := evictionMarker(path)
	file, err := c.FS.OpenFile(marker, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err == nil {
		err = errors.Join(file.Close(), c.syncFoldersOf(marker))
	}
	if err == nil {
		err = disk.WriteFile(c.FS, c.tombstonePath(path), text)
	}
	if disk.IsFull(err) {
		return c.evictInPlace(path, text)
	}
	if err == nil {
		err = c.FS.Remove(path)
	}
	if err == nil {
		err = c.FS.SyncDir(filepath.Dir(path))
	}
	return err
}

// evictInPlace is for a full disk, where deleting is what makes room. The file itself becomes the marker, and holds the text.
func (c *Catalog) evictInPlace(path string, text []byte) error {
	if c.FS.Remove(c.tombstonePath(path)) == nil { // it is that of an earlier file
		if err := c.FS.SyncDir(c.tombstoneDir()); err != nil {
			return err
		}
	}
	marker := evictionMarker(path)
	if err := c.FS.Rename(path, marker); err != nil {
		// Some file systems need room even for that.
		return errors.Join(c.FS.Remove(path), c.FS.SyncDir(filepath.Dir(path)))
	}
	file, err := c.FS.OpenFile(marker, os.O_WRONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := c.syncFoldersOf(marker); err != nil {
		return err
	}
	written, err := file.WriteAt(text, 0)
	// A file system that never writes in place has room only once the rows are gone.
	if err != nil && errors.Join(file.Truncate(0), file.Sync()) == nil {
		written, _ = file.WriteAt(text, 0) // a marker without its text still says that the file had rows
	}
	return errors.Join(file.Truncate(int64(written)), file.Sync())
}

func (c *Catalog) syncFoldersOf(marker string) error {
	hidden := filepath.Dir(marker)
	return errors.Join(c.FS.SyncDir(hidden), c.FS.SyncDir(filepath.Dir(hidden)))
}

// KeepOrder leaves a tombstone with no marker, for a file whose rows are kept nowhere.
func (c *Catalog) KeepOrder(path string) error {
	text, err := c.tombstoneFor(path)
	if err != nil {
		return err
	}
	return disk.WriteFile(c.FS, c.tombstonePath(path), text)
}

func (c *Catalog) tombstoneFor(path string) ([]byte, error) {
	h, err := c.Open(path)
	if err != nil {
		return nil, err
	}
	defer h.Close()
	left := Tombstone{Version: tombstoneVersion}
	if last, err := c.Load(path, h); err == nil { // a file that is not Parquet leaves nothing
		left.Key, left.Notes.Order = last.Key, last.Notes.Order
		left.Fields, left.Time = last.Fields, last.Notes.Time
		left.Notes.History = last.Notes.Head()
	}
	return json.Marshal(left)
}

// Head returns the id by which a file's history knows this version. Format 1 gave none.
func (n *Notes) Head() uint64 {
	if n.History == 0 {
		return uint64(n.Written)
	}
	return n.History
}

// WasEvicted reports whether a file of that name was ever shipped and deleted.
func (c *Catalog) WasEvicted(path string) bool {
	_, err := c.FS.Stat(evictionMarker(path))
	return err == nil
}

// ForgetEviction removes the tombstone that an evicted file of that name has left.
func (c *Catalog) ForgetEviction(path string) {
	_ = c.FS.Remove(evictionMarker(path)) // mostly there is none
	_ = c.FS.Remove(c.tombstonePath(path))
}

// ReadTombstone returns an empty one where there is none, or its text has expired.
func (c *Catalog) ReadTombstone(path string) (*Tombstone, error) {
	text, err := disk.ReadFile(c.FS, c.tombstonePath(path))
	if errors.Is(err, fs.ErrNotExist) {
		text, err = disk.ReadFile(c.FS, evictionMarker(path))
	}
	if bytes.HasPrefix(text, []byte("PAR1")) { // a crash has cut evictInPlace short
		text, err = c.tombstoneFor(evictionMarker(path))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !IsBlocked(err) {
		return nil, err
	}
	left := &Tombstone{}
	if json.NewDecoder(bytes.NewReader(text)).Decode(left) != nil || left.Version != tombstoneVersion {
		left = &Tombstone{}
	}
	return left, nil
}

// ExpireTombstones removes the text of old ones.
func (c *Catalog) ExpireTombstones() {
	entries, _ := c.FS.ReadDir(c.tombstoneDir())
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && strings.HasSuffix(entry.Name(), ".json") && time.Since(info.ModTime()) > tombstoneLife {
			_ = c.FS.Remove(filepath.Join(c.tombstoneDir(), entry.Name())) // the next call tries again
		}
	}
}
