package disk

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// TempDir is the hidden folder, beside a target, that holds unfinished files and locks.
// Sync tools skip it, and it is on the target's file system, so a rename out of it is atomic.
const TempDir = ".tmp"

// tempSuffix keeps unfinished files out of a *.parquet glob.
const tempSuffix = ".part"

// Pending is the next version of a file. Nobody sees it until Publish.
type Pending struct {
	File
	fsys         FS
	temp, target string
	closed, done bool
	writeback    *writeback
}

// MakeTempDir makes a folder durably, and returns the hidden folder inside it, which a crash may take.
func MakeTempDir(fsys FS, parent string) (string, error) {
	dir := filepath.Join(parent, TempDir)
	if _, err := fsys.Stat(dir); err == nil {
		return dir, nil
	}
	if err := MkdirAll(fsys, parent); err != nil {
		return "", err
	}
	if err := fsys.Mkdir(dir); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return dir, nil
}

// TargetOf returns the name of the file that a file in the hidden folder was to become.
func TargetOf(temp string) (target string, ok bool) {
	rest, ok := strings.CutSuffix(temp, tempSuffix)
	return strings.TrimSuffix(rest, filepath.Ext(rest)), ok
}

// Create starts the next version of target, making folders as needed.
func Create(fsys FS, target string) (*Pending, error) {
	dir, err := MakeTempDir(fsys, filepath.Dir(target))
	if err != nil {
		return nil, err
	}
	temp := filepath.Join(dir, filepath.Base(target)+"."+rand.Text()[:10]+tempSuffix)
	file, err := fsys.OpenFile(temp, os.O_RDWR|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return nil, err
	}
	return &Pending{File: file, fsys: fsys, temp: temp, target: target, writeback: newWriteback()}, nil
}

// KeepMode gives the file the permissions of the one that it replaces, where the file system has any.
func (p *Pending) KeepMode(old fs.FileInfo) {
	if file, ok := p.File.(*os.File); ok {
		_ = file.Chmod(old.Mode().Perm()) // FAT refuses
	}
}

// TakeOver makes an empty p go on from what another pending version of the same target holds, and leaves that one empty.
// It reports whether it did.
func (p *Pending) TakeOver(other *Pending) bool {
	info, err := p.Stat()
	if err != nil || info.Size() > 0 || p.target != other.target {
		return false
	}
	*p, *other = *other, *p
	p.KeepMode(info)
	return true
}

// Seal syncs and closes the file, so that many can wait for Publish without holding a handle each.
func (p *Pending) Seal() error {
	if p.closed {
		return nil
	}
	p.closed = true
	return errors.Join(p.Sync(), p.writeback.syncs.Wait(), p.Close())
}

// Publish replaces the target. A crash at any point leaves the old file or the new one,
// and once Publish has returned nil, the new one.
func (p *Pending) Publish() error {
	if err := p.Seal(); err != nil {
		return err
	}
	if err := p.fsys.Rename(p.temp, p.target); err != nil {
		return err
	}
	p.done = true
	return p.fsys.SyncDir(filepath.Dir(p.target))
}

// Discard removes the file unless it was published. Defer it after Create.
func (p *Pending) Discard() {
	if !p.closed {
		p.closed = true
		_ = p.writeback.syncs.Wait()
		_ = p.Close()
	}
	if !p.done {
		p.done = true
		_ = p.fsys.Remove(p.temp)
	}
}

// WriteFile publishes data as target.
func WriteFile(fsys FS, target string, data []byte) error {
	pending, err := Create(fsys, target)
	if err != nil {
		return err
	}
	defer pending.Discard()
	if _, err := pending.Write(data); err != nil {
		return err
	}
	return pending.Publish()
}
