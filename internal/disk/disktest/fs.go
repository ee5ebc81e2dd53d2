// Package disktest is a file system for tests that can fail any call and show what a power cut would leave.
package disktest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/parqflow/parqflow/internal/disk"
)

// Op is a call that changes the disk.
type Op struct {
	// Kind is create, write, truncate, sync, mkdir, rename, remove or syncdir.
	Kind string
	// Name is relative to the root; for a rename, it is the new name.
	Name string
}

// ErrSkip from a hook makes the call report success without doing anything: a missing fsync.
var ErrSkip = errors.New("skip this call")

// FS passes calls on to a real folder, and keeps track of what has been synced there.
// What the folder held at the start counts as synced.
type FS struct {
	root string

	mu     sync.Mutex
	top    *node
	before func(Op) error
}

// node is a file or a folder, in the state that programs see and in the state that is on the disk.
type node struct {
	isDir             bool
	data, syncedData  []byte
	names, syncedName map[string]*node
}

// New watches a folder.
func New(root string) (*FS, error) {
	top, err := scan(root)
	return &FS{root: root, top: top}, err
}

// Before sets a hook that runs ahead of each call that changes the disk, and fails the call by returning an error.
// The hook may call Crash.
func (f *FS) Before(hook func(Op) error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.before = hook
}

// do runs one change: the hook, then the real call and its bookkeeping as one step.
func (f *FS) do(kind, name string, change func() error) error {
	f.mu.Lock()
	hook := f.before
	f.mu.Unlock()
	if hook != nil {
		relative, _ := filepath.Rel(f.root, name)
		if err := hook(Op{kind, filepath.ToSlash(relative)}); errors.Is(err, ErrSkip) {
			return nil
		} else if err != nil {
			return &fs.PathError{Op: kind, Path: name, Err: err}
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return change()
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
		if opened.File, err = disk.OS.OpenFile(name, flag); err != nil {
			return err
		}
		if opened.node = f.find(name); opened.node == nil {
			opened.node = &node{}
		}
		if flag&os.O_TRUNC != 0 {
			opened.node.data = nil
		}
		return nil
	}
	var err error
	if flag&(os.O_CREATE|os.O_TRUNC) != 0 {
		err = f.do("create", name, open)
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
	return f.do("mkdir", name, func() error {
		if err := disk.OS.Mkdir(name); err != nil {
			return err
		}
		f.link(name, &node{isDir: true, names: map[string]*node{}})
		return nil
	})
}

// Rename implements [disk.FS].
func (f *FS) Rename(from, to string) error {
	return f.do("rename", to, func() error {
		moved := f.find(from)
		if err := disk.OS.Rename(from, to); err != nil {
			return err
		}
		f.link(from, nil)
		f.link(to, moved)
		return nil
	})
}

// Remove implements [disk.FS].
func (f *FS) Remove(name string) error {
	return f.do("remove", name, func() error {
		if err := disk.OS.Remove(name); err != nil {
			return err
		}
		f.link(name, nil)
		return nil
	})
}

// Stat implements [disk.FS].
func (f *FS) Stat(name string) (fs.FileInfo, error) { return disk.OS.Stat(name) }

// ReadDir implements [disk.FS].
func (f *FS) ReadDir(name string) ([]fs.DirEntry, error) { return disk.OS.ReadDir(name) }

// SyncDir implements [disk.FS].
func (f *FS) SyncDir(name string) error {
	return f.do("syncdir", name, func() error {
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
