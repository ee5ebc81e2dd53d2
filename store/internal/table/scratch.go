package table

import (
	"cmp"
	"io"
	"sync"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/format"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/heap"
	"github.com/parqflow/parqflow/internal/memlimit"
	"github.com/parqflow/parqflow/internal/parquet/wire"
	"github.com/parqflow/parqflow/internal/parquet/writer"
)

// QuickCodec is for rows that are encoded only to be read back.
const QuickCodec = format.Snappy

// Scratch is a temporary file where drafts put what does not fit in memory. It is made when first needed.
type Scratch struct {
	Create func() (*disk.Pending, error)

	mu   sync.Mutex
	file *disk.Pending
	size int64
	// inMemory marks a file that is only memory, which stays readable after Close.
	inMemory bool
	// reserved is the memory that the drafts hold for sorting.
	reserved atomic.Int64
}

// sortLimit is the memory that rows waiting to be sorted may take, in the whole process.
// A small machine needs nearly all that it has for the rest of the work.
var sortLimit = func() int64 { return int64(max(8<<20, memlimit.PerMessage()-64<<20)) }

// reserve counts memory that a draft takes for sorting, or with less than 0 gives back, and reports whether that is still within the limit.
func (s *Scratch) reserve(bytes int) bool {
	s.reserved.Add(int64(bytes))
	return heap.Reserve(int64(bytes)) <= sortLimit()
}

// ReadAt implements io.ReaderAt for what has been appended.
func (s *Scratch) ReadAt(p []byte, offset int64) (int, error) { return s.file.ReadAt(p, offset) }

// Append adds data, and returns a reader of it.
func (s *Scratch) Append(data []byte) (added *io.SectionReader, err error) {
	err = s.extend(func(out *writer.Sink) error {
		added = io.NewSectionReader(s, out.Append(data), int64(len(data)))
		return nil
	})
	return added, err
}

func (s *Scratch) extend(write func(*writer.Sink) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		file, err := s.Create()
		if err != nil {
			return err
		}
		s.file = file
	}
	out := writer.NewSink(s.file.File, s.size)
	if s.size == 0 {
		out.Append([]byte(wire.Magic)) // no chunk lies at offset 0, which a footer takes for "none"
	}
	err := write(out)
	s.size = out.Offset()
	return cmp.Or(err, out.Flush())
}

// Close removes the file, and ends the drafts' hold on memory.
func (s *Scratch) Close() {
	heap.Reserve(-s.reserved.Swap(0))
	if s.file != nil && !s.inMemory {
		s.file.Discard()
	}
}

// Spill encodes all that the draft holds decoded into the scratch file.
func (d *Draft) Spill() error { return d.spillGroups(d.groups) }

// SpillFull spills all but a last group that has room for the next chunk's rows.
func (d *Draft) SpillFull() error {
	groups := d.groups
	if n := len(groups); n > 0 && d.sequential && groups[n-1].rows < d.sizes.full {
		groups = groups[:n-1]
	}
	return d.spillAndWriteBack(groups)
}

// spillAndWriteBack spills groups, and sends them on to the disk while the scratch file is likely to become the next version.
func (d *Draft) spillAndWriteBack(groups []*group) error {
	if err := d.spillGroups(groups); err != nil {
		return err
	}
	d.scratch.mu.Lock()
	defer d.scratch.mu.Unlock()
	if d.fillsScratch() != nil {
		d.scratch.file.StartWriteback()
	}
	return nil
}

// fillsScratch returns the draft's first groups if the scratch file holds those, in order, and nothing else.
// That is then the start of a Parquet file. The caller holds the scratch file's lock.
func (d *Draft) fillsScratch() []*group {
	offset := int64(len(wire.Magic))
	for n, g := range d.groups {
		for i := range d.fields {
			c := g.column(i)
			if !c.spilled || !d.current(c, i) || c.leaves[0].Start() != offset {
				return nil
			}
			offset += c.size()
		}
		if offset == d.scratch.size {
			return d.groups[:n+1]
		}
	}
	return nil
}

// continueScratch lets out take the scratch file's place if that is the start of the draft's file, so that a long
// input is written once. It returns the groups that out then holds, and its size.
func (d *Draft) continueScratch(out io.Writer) (held []*group, size int64) {
	pending, ok := out.(*disk.Pending)
	if !ok {
		return nil, 0
	}
	s := d.scratch
	s.mu.Lock()
	defer s.mu.Unlock()
	held = d.fillsScratch()
	if held == nil || !pending.TakeOver(s.file) {
		return nil, 0
	}
	size, s.size = s.size, 0
	return held, size
}

func (d *Draft) spillGroups(groups []*group) error {
	decoded := func(c *columnChunk, _ int) bool { return c.leaves == nil && (c.values != nil || c.pieces != nil) }
	needed := false
	for _, g := range groups {
		for i := range g.columns {
			needed = needed || decoded(g.column(i), i) || g.column(i).unwritten()
		}
	}
	if !needed {
		return nil
	}
	if err := d.updateLayouts(); err != nil {
		return err
	}
	return d.scratch.extend(func(s *writer.Sink) error {
		work := d.startEncoding(groups, decoded, nil)
		defer work.stop()
		return d.emit(groups, s, work, func(_ *group, c *columnChunk) *columnChunk {
			if !c.unwritten() {
				return c
			}
			return &columnChunk{rows: c.rows, layout: c.layout, leaves: putLeaves(s, c.leaves, nil), spilled: true}
		})
	})
}
