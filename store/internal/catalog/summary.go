package catalog

import (
	"io/fs"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/parqflow/parqflow/internal/store/block"
	"github.com/parqflow/parqflow/store/internal/table"
)

// Summary is what a footer says, less its row groups.
type Summary struct {
	table.Header
	Notes Notes
	Info  fs.FileInfo
	// Spans has the first and last time of each timestamp column.
	Spans    map[string][2]time.Time
	Presence map[string]block.Presence
	// Version numbers the summaries that a store has read, from 1.
	Version uint64
}

// The memory that is kept of footers.
const (
	summaryBytes = 24 << 20
	indexBytes   = 16 << 20
)

// summaryCache keeps what footers say for as long as their files stay as they are.
type summaryCache struct {
	mu        sync.Mutex
	summaries boundedMap[*Summary]
	// indexes has the row groups of the files that have a Summary.
	indexes boundedMap[*table.Index]
	// The newest entries lend their columns to the next, which is mostly a file of the same dataset.
	newest      *Summary
	newestIndex *table.Index
}

// boundedMap makes room by dropping entries at random. Dropping the oldest would keep nothing of a scan that does not fit.
type boundedMap[T any] struct {
	entries map[string]boundedEntry[T]
	bytes   int
}

type boundedEntry[T any] struct {
	value T
	bytes int
}

func (m *boundedMap[T]) get(path string) T { return m.entries[path].value }

func (m *boundedMap[T]) put(path string, value T, bytes, most int) {
	if m.entries == nil {
		m.entries = map[string]boundedEntry[T]{}
	}
	m.remove(path)
	for other := range m.entries {
		if m.bytes+bytes <= most {
			break
		}
		m.remove(other)
	}
	m.entries[path] = boundedEntry[T]{value, bytes}
	m.bytes += bytes
}

func (m *boundedMap[T]) remove(path string) {
	m.bytes -= m.entries[path].bytes
	delete(m.entries, path)
}

// get returns what is kept of the file that info describes. The index may be nil though the summary is not.
func (c *summaryCache) get(path string, info fs.FileInfo) (*Summary, *table.Index) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.summaries.get(path); known != nil && SameFile(known.Info, info) {
		return known, c.indexes.get(path)
	}
	return nil, nil
}

// put keeps a summary and its index, and returns the summary that stands for the file from now on.
func (c *summaryCache) put(path string, fresh *Summary, index *table.Index) *Summary {
	const perFile, perColumn = 1200, 120
	c.mu.Lock()
	defer c.mu.Unlock()
	c.newestIndex = index
	c.indexes.put(path, index, index.Size(), indexBytes)
	if known := c.summaries.get(path); known != nil && SameFile(known.Info, fresh.Info) {
		return known
	}
	bytes := perFile + perColumn*len(fresh.Fields)
	fresh.Version = 1
	if last := c.newest; last != nil {
		fresh.Version = last.Version + 1
		if slices.Equal(last.Fields, fresh.Fields) && maps.Equal(last.Presence, fresh.Presence) {
			fresh.Fields, fresh.Presence, bytes = last.Fields, last.Presence, perFile
		}
	}
	c.newest = fresh
	c.summaries.put(path, fresh, bytes, summaryBytes)
	return fresh
}

func (c *summaryCache) lastIndex() *table.Index {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.newestIndex
}

// Summarize describes a published file, and opens it only if it has changed.
func (c *Catalog) Summarize(path string) (*Summary, error) {
	open := c.Open
	if info, err := c.FS.Stat(path); err == nil && info.Mode().IsRegular() {
		if known, _ := c.summaries.get(path, info); known != nil {
			return known, nil
		}
		open = c.Reopen
	}
	h, err := open(path)
	if err != nil {
		return nil, err
	}
	defer h.Close()
	fresh, _, err := c.Index(path, h)
	return fresh, err
}

// Index describes an open file down to its row groups.
func (c *Catalog) Index(path string, h *Handle) (*Summary, *table.Index, error) {
	if known, index := c.summaries.get(path, h.Info); index != nil {
		return known, index, nil
	}
	file, err := c.OpenTable(path, h)
	if err != nil {
		return nil, nil, err
	}
	index, err := file.Index(c.summaries.lastIndex())
	if err != nil {
		return nil, nil, AsDamage(err)
	}
	fresh := &Summary{Header: file.Header, Notes: NotesOf(file.Notes), Info: h.Info, Spans: index.Spans(), Presence: index.Presence()}
	fresh.Header.Notes, fresh.Others, fresh.Notes.Held, fresh.Notes.IfAbsent = nil, nil, nil, nil
	return c.summaries.put(path, fresh, index), index, nil
}
