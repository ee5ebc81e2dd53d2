package store

import (
	"context"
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
	evictedSuffix  = ".evicted"
	bequestVersion = 1
	// bequestLife outlasts any wait of a message in the inbox.
	bequestLife = 30 * 24 * time.Hour
)

// bequest is what an evicted file leaves to the next file of its name, so that replays are still recognised.
// As with a manifest, the text lies in the state folder, and an empty marker beside the file. The marker stays for good.
type bequest struct {
	Version int      `json:"version"`
	Key     []string `json:"key,omitempty"`
	Notes   notes    `json:"notes"`
}

func evictionMarker(path string) string {
	return strings.TrimSuffix(lockOf(path), lockSuffix) + evictedSuffix
}

func (s *Store) bequestPath(path string) string {
	return filepath.Join(s.config.StateDir, "evicted", shortHash([]byte(s.Name(path)))+".json")
}

// Evict durably deletes a file whose rows are kept elsewhere, if agree says so while no writer can change it.
// Rows that come later start a file that [Store.Absorb] can lay over the evicted one.
func (s *Store) Evict(ctx context.Context, name string, agree func() (bool, error)) (evicted bool, err error) {
	path, err := s.Resolve(name)
	if err != nil {
		return false, err
	}
	unlock, err := s.Lock(ctx, name)
	if err != nil {
		return false, err
	}
	defer unlock()
	if agreed, err := agree(); !agreed || err != nil {
		return false, err
	}
	// On a full disk, deleting is what makes room.
	if err := s.bequeath(path); err != nil && !disk.IsFull(err) {
		return false, err
	}
	if err := s.config.FS.Remove(path); err != nil {
		return false, err
	}
	return true, s.config.FS.SyncDir(filepath.Dir(path))
}

func (s *Store) bequeath(path string) error {
	fsys, marker := s.config.FS, evictionMarker(path)
	file, err := fsys.OpenFile(marker, os.O_WRONLY|os.O_CREATE)
	if err != nil {
		return err
	}
	if err := errors.Join(file.Close(), fsys.SyncDir(filepath.Dir(marker)), fsys.SyncDir(filepath.Dir(path))); err != nil {
		return err
	}
	text, err := s.bequestOf(path)
	if err != nil {
		return err
	}
	s.clearOldBequests(filepath.Dir(s.bequestPath(path)))
	return disk.WriteFile(fsys, s.bequestPath(path), text)
}

func (s *Store) bequestOf(path string) ([]byte, error) {
	h, err := s.openHandle(path)
	if err != nil {
		return nil, err
	}
	defer h.Close()
	left := bequest{Version: bequestVersion}
	if last, err := OpenFile(h, h.info.Size()); err == nil { // a file that is not Parquet leaves nothing
		left.Key, left.Notes = last.Key, notes{Direct: last.notes.Direct, Overwritten: last.notes.Overwritten, Held: last.notes.Held}
	}
	return json.Marshal(left)
}

func (s *Store) clearOldBequests(dir string) {
	if !s.dueForSweep(dir) {
		return
	}
	entries, _ := s.config.FS.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && !info.IsDir() && time.Since(info.ModTime()) > bequestLife {
			_ = s.config.FS.Remove(filepath.Join(dir, entry.Name())) // the next eviction tries again
		}
	}
}

func (s *Store) wasEvicted(path string) bool {
	_, err := s.config.FS.Stat(evictionMarker(path))
	return err == nil
}

// inherit gives the edit of a file that does not exist what an evicted file of that name left.
func (s *Store) inherit(e *edit) error {
	if !s.wasEvicted(e.real) {
		return nil
	}
	text, err := disk.ReadFile(s.config.FS, s.bequestPath(e.real))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var left bequest
	if json.Unmarshal(text, &left) == nil && left.Version == bequestVersion {
		e.notes, e.inheritedKey = left.Notes, left.Key
	}
	e.notes.Lineage.Follows = true
	return nil
}
