// Package disktest is a file system for tests that can fail any call and show what a power cut would leave.
package disktest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/parqflow/parqflow/internal/disk"
)

// Op is a call that changes the disk.
type Op struct {
	// Kind is create, write, truncate, sync, mkdir, rename, remove or syncdir.
	Kind string
	// Name is relative to the root; for a rename, it is the new name.
	Name string
	// From is the old name in a rename.
	From string
	// Idle marks the sync of a file that has no new bytes, or of a folder that has nothing new but its hidden folder.
	// Such a sync is needed only after a kill.
	Idle bool
}

// ErrSkip from a hook makes the call report success without doing anything: a missing fsync.
var ErrSkip = errors.New("skip this call")

// FS passes calls on to a real folder, and keeps track of what has been synced there.
// What the folder held at the start counts as synced.
type FS struct {
	*tree
	before func(Op) error
}

// tree is what the views of one folder share. Its mutex also guards their hooks.
type tree struct {
	root string

	mu  sync.Mutex
	top *node
	// stamp is the last time that a file was given, if stamping is on.
	stamp    time.Time
	stamping bool
}

// system is the real file system, also while a test has put an FS in the place of [disk.OS].
var system = disk.OS

// node is a file or a folder, in the state that programs see and in the state that is on the disk.
type node struct {
	isDir             bool
	data, syncedData  []byte
	names, syncedName map[string]*node
}

// New watches a folder.
func New(root string) (*FS, error) {
	top, err := scan(root)
	return &FS{tree: &tree{root: root, top: top}}, err
}

// View returns the same folder with a hook of its own, as another process would see it.
func (f *FS) View() *FS { return &FS{tree: f.tree} }

// StampTimes has each sync date its file by [time.Now], which may be a simulated clock. No two get the same time.
func (f *FS) StampTimes() { f.stamping = true }

// Before sets a hook that runs ahead of each call that changes the disk, and fails the call by returning an error.
// The hook may call Crash.
func (f *FS) Before(hook func(Op) error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.before = hook
}

// do runs one change: the hook, then the real call and its bookkeeping as one step.
func (f *FS) do(op Op, change func() error) error {
	f.mu.Lock()
	hook := f.before
	f.mu.Unlock()
	if hook != nil {
		if err := hook(Op{op.Kind, f.relative(op.Name), f.relative(op.From), op.Idle}); errors.Is(err, ErrSkip) {
			return nil
		} else if err != nil {
			return &fs.PathError{Op: op.Kind, Path: op.Name, Err: err}
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return change()
}

func (f *FS) relative(name string) string {
	relative, _ := filepath.Rel(f.root, name)
	return filepath.ToSlash(relative)
}

// find returns the node at a path, adopting what was made behind this file system's back, or nil.
func (f *FS) find(name string) *node {
	if name == f.root {
		return f.top
	}
	if filepath.Dir(name) == name {
		return nil
	}
	parent, base := f.find(filepath.Dir(name)), filepath.Base(name)
	if parent == nil {
		return nil
	}
	if parent.names[base] == nil {
		if found, err := scan(name); err == nil {
			parent.names[base] = found
		}
	}
	return parent.names[base]
}

func (f *FS) link(name string, n *node) {
	parent := f.find(filepath.Dir(name))
	if parent == nil {
		return
	}
	parent.names[filepath.Base(name)] = n
	if n == nil {
		delete(parent.names, filepath.Base(name))
	}
}

// OpenFile implements [disk.FS].
func (f *FS) OpenFile(name string, flag int) (disk.File, error) {
	opened := &file{fsys: f, name: name}
	open := func() (err error) {
		opened.File, err = system.OpenFile(name, flag)
		if err != nil {
			return err
		}
		opened.node = f.find(name)
		if opened.node == nil {
			opened.node = &node{}
		}
		if flag&os.O_TRUNC != 0 {
			opened.node.data = nil
		}
		return nil
	}
	var err error
	if flag&(os.O_CREATE|os.O_TRUNC) != 0 {
		err = f.do(Op{Kind: "create", Name: name}, open)
	} else {
		f.mu.Lock()
		err = open()
		f.mu.Unlock()
	}
	if err != nil {
		return nil, err
	}
	return opened, nil
}

// Mkdir implements [disk.FS].
func (f *FS) Mkdir(name string) error {
	return f.do(Op{Kind: "mkdir", Name: name}, func() error {
		if err := system.Mkdir(name); err != nil {
			return err
		}
		f.link(name, &node{isDir: true, names: map[string]*node{}})
		return nil
	})
}

// Rename implements [disk.FS].
func (f *FS) Rename(from, to string) error {
	return f.do(Op{Kind: "rename", Name: to, From: from}, func() error {
		moved := f.find(from)
		if err := system.Rename(from, to); err != nil {
			return err
		}
		f.link(from, nil)
		f.link(to, moved)
		return nil
	})
}

// Remove implements [disk.FS].
func (f *FS) Remove(name string) error {
	return f.do(Op{Kind: "remove", Name: name}, func() error {
		if err := system.Remove(name); err != nil {
			return err
		}
		f.link(name, nil)
		return nil
	})
}

// Stat implements [disk.FS].
func (f *FS) Stat(name string) (fs.FileInfo, error) { return system.Stat(name) }

// ReadDir implements [disk.FS].
func (f *FS) ReadDir(name string) ([]fs.DirEntry, error) { return system.ReadDir(name) }

// SyncDir implements [disk.FS].
func (f *FS) SyncDir(name string) error {
	return f.do(Op{Kind: "syncdir", Name: name, Idle: f.isSynced(name)}, func() error {
		entries, err := os.ReadDir(name)
		dir := f.find(name)
		if err != nil || dir == nil {
			return err
		}
		dir.syncedName = map[string]*node{}
		for _, entry := range entries {
			if child := f.find(filepath.Join(name, entry.Name())); child != nil {
				dir.syncedName[entry.Name()] = child
			}
		}
		return nil
	})
}

func (f *FS) isSynced(name string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	dir := f.find(name)
	if dir == nil {
		return true
	}
	for _, names := range []map[string]*node{dir.names, dir.syncedName} {
		for base := range names {
			if base != disk.TempDir && dir.names[base] != dir.syncedName[base] {
				return false
			}
		}
	}
	return true
}
