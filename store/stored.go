package store

import (
	"bytes"
	"container/list"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/parquet/reader"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/table"
)

// stored is what is known of a published file.
type stored struct {
	table.Header
	notes notes
	// version is nil for a file that another program laid out.
	version *table.Version
	// tail is the end of the file, from its footer on. While the file ends so, the rest holds too.
	tail []byte
	size int64
}

var errNotAFile = errors.New("is a folder or a special file; name a Parquet file")

// handle is an open published file.
type handle struct {
	disk.File
	info fs.FileInfo
}

func (s *Store) openHandle(path string) (*handle, error) {
	// Opening a pipe or a device could block for ever.
	if info, err := s.config.FS.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s %w", s.Name(path), errNotAFile)
	}
	file, err := s.config.FS.OpenFile(path, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &handle{file, info}, nil
}

func (s *Store) openTable(path string, h *handle) (*table.File, error) {
	file, err := table.Open(s.Name(path), h, h.info.Size())
	return file, asDamage(err)
}

// asDamage marks the errors that are about a file's content.
func asDamage(err error) error {
	for _, kind := range []error{reader.ErrDamaged, reader.ErrNotParquet, reader.ErrEncrypted, errors.ErrUnsupported} {
		if errors.Is(err, kind) && !errors.Is(err, ErrDamaged) {
			return schema.Errorf(ErrDamaged, "%w. It was left as it is; move it away to start a new file", err)
		}
	}
	return err
}

// load describes an open file, from the cache if the file still ends as it did.
func (s *Store) load(path string, h *handle) (*stored, error) {
	if known := s.versions.get(path); known != nil && known.size == h.info.Size() {
		tail := make([]byte, len(known.tail))
		if _, err := h.ReadAt(tail, known.size-int64(len(tail))); err == nil && bytes.Equal(tail, known.tail) {
			return known, nil
		}
	}
	file, err := s.openTable(path, h)
	if err != nil {
		return nil, err
	}
	loaded := &stored{Header: file.Header, notes: notesOf(file.Notes), size: h.info.Size(), tail: make([]byte, file.TailSize())}
	if loaded.version, err = file.Version(); err != nil || loaded.version == nil {
		return loaded, asDamage(err)
	}
	if _, err := h.ReadAt(loaded.tail, loaded.size-int64(len(loaded.tail))); err != nil {
		return nil, fmt.Errorf("reading %s: %w", s.Name(path), err)
	}
	s.versions.put(path, loaded)
	return loaded, nil
}

func sameFile(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

// cacheBytes bounds the footers and the decoded small row groups that are kept between commits.
const cacheBytes = 16 << 20

// cacheTenure is how long an unused file keeps its place against newcomers. Without it, writes that go round
// more files than fit would push each out just before its next turn.
const cacheTenure = time.Minute

// versionCache keeps the files that were used last.
type versionCache struct {
	mu     sync.Mutex
	byPath map[string]*list.Element
	order  list.List
	bytes  int
}

type cached struct {
	path   string
	stored *stored
	bytes  int
	used   time.Time
}

func (c *versionCache) get(path string) *stored {
	c.mu.Lock()
	defer c.mu.Unlock()
	element := c.byPath[path]
	if element == nil {
		return nil
	}
	c.order.MoveToFront(element)
	return element.Value.(*cached).stored
}

func (c *versionCache) put(path string, s *stored) {
	entry := &cached{path, s, s.version.Size() + 2*len(s.tail), time.Now()}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byPath == nil {
		c.byPath = map[string]*list.Element{}
	}
	if old := c.byPath[path]; old != nil {
		c.remove(old)
	} else if c.bytes+entry.bytes > cacheBytes && entry.bytes < cacheBytes/16 && time.Since(c.order.Back().Value.(*cached).used) < cacheTenure {
		return
	}
	c.byPath[path], c.bytes = c.order.PushFront(entry), c.bytes+entry.bytes
	for c.bytes > cacheBytes && c.order.Len() > 1 {
		c.remove(c.order.Back())
	}
}

func (c *versionCache) remove(element *list.Element) {
	entry := c.order.Remove(element).(*cached)
	delete(c.byPath, entry.path)
	c.bytes -= entry.bytes
}
