package catalog

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/parquet/reader"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/table"
)

// File is what is known of a published file.
type File struct {
	table.Header
	Notes Notes
	// Version is nil for a file that another program laid out.
	Version *table.Version
	// Tail is the end of the file, from its footer on. While the file ends so, the rest holds too.
	Tail []byte
	Size int64
}

// ErrNotAFile is a name that something other than a regular file has.
var ErrNotAFile = errors.New("is a folder or a special file; name a Parquet file")

// Handle is an open published file.
type Handle struct {
	disk.File
	Info fs.FileInfo
}

// Open opens a published file for reading.
func (c *Catalog) Open(path string) (*Handle, error) {
	// Opening a pipe or a device could block for ever.
	if info, err := c.FS.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s %w", c.Roots.Name(path), ErrNotAFile)
	}
	return c.open(path, os.O_RDONLY)
}

// Reopen is [Catalog.Open] for a path that has been seen to be a regular file. It takes half the system calls.
func (c *Catalog) Reopen(path string) (*Handle, error) {
	// With this flag, a pipe that has taken the file's place does not block.
	h, err := c.open(path, os.O_RDONLY|syscall.O_NONBLOCK)
	if err == nil && h.Info.Mode().IsRegular() {
		return h, nil
	}
	if err == nil {
		_ = h.Close() // nothing was read
	}
	return c.Open(path) // it says what is wrong, and waits for a file server's lease
}

func (c *Catalog) open(path string, flag int) (*Handle, error) {
	file, err := c.FS.OpenFile(path, flag)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Handle{file, info}, nil
}

// OpenTable reads the footer of an open file.
func (c *Catalog) OpenTable(path string, h *Handle) (*table.File, error) {
	file, err := table.Open(c.Roots.Name(path), h, h.Info.Size())
	return file, AsDamage(err)
}

// AsDamage marks the errors that are about a file's content.
func AsDamage(err error) error {
	for _, kind := range []error{reader.ErrDamaged, reader.ErrNotParquet, reader.ErrEncrypted, errors.ErrUnsupported} {
		if errors.Is(err, kind) && !errors.Is(err, ErrDamaged) {
			return schema.Errorf(ErrDamaged, "%w. It was left as it is; move it away to start a new file", err)
		}
	}
	return err
}

// Load describes an open file, from the cache if the file still ends as it did.
func (c *Catalog) Load(path string, h *Handle) (*File, error) {
	if known := c.versions.get(path); known != nil && known.Size == h.Info.Size() {
		tail := make([]byte, len(known.Tail))
		if _, err := h.ReadAt(tail, known.Size-int64(len(tail))); err == nil && bytes.Equal(tail, known.Tail) {
			return known, nil
		}
	}
	file, err := c.OpenTable(path, h)
	if err != nil {
		return nil, err
	}
	loaded := &File{Header: file.Header, Notes: NotesOf(file.Header.Notes), Size: h.Info.Size(), Tail: make([]byte, file.TailSize())}
	loaded.Version, err = file.Version()
	if err != nil || loaded.Version == nil {
		return loaded, AsDamage(err)
	}
	if _, err := h.ReadAt(loaded.Tail, loaded.Size-int64(len(loaded.Tail))); err != nil {
		return nil, fmt.Errorf("reading %s: %w", c.Roots.Name(path), err)
	}
	c.versions.put(path, loaded)
	return loaded, nil
}

// Remember spares the next commit the reading of a file that was just published.
func (c *Catalog) Remember(path string, file *File) { c.versions.put(path, file) }

// IsBlocked reports whether a folder is where a file should be, or a file where a folder should.
func IsBlocked(err error) bool { return errors.Is(err, ErrNotAFile) || errors.Is(err, syscall.ENOTDIR) }

// SameFile reports whether two calls of Stat found the same version of a file, or both found none.
func SameFile(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}
