package table

import (
	"io"
	"sync"

	"github.com/parquet-go/parquet-go/format"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/parquet/wire"
)

// QuickCodec is for rows that are encoded only to be read back.
const QuickCodec = format.Snappy

// Scratch is a temporary file where drafts put what does not fit in memory. It is made when first needed.
type Scratch struct {
	Create func() (*disk.Pending, error)

	mu   sync.Mutex
	file *disk.Pending
	size int64
}

// ReadAt implements io.ReaderAt for what has been appended.
func (s *Scratch) ReadAt(p []byte, offset int64) (int, error) { return s.file.ReadAt(p, offset) }

// Append adds data, and returns a reader of it.
func (s *Scratch) Append(data []byte) (added *io.SectionReader, err error) {
	err = s.extend(func(out *sink) error {
		added = io.NewSectionReader(s, out.offset, int64(len(data)))
		return out.write(data)
	})
	return added, err
}

func (s *Scratch) extend(write func(*sink) error) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	out := &sink{offset: s.size}
	if s.file == nil {
		if s.file, err = s.Create(); err != nil {
			return err
		}
		// No chunk lies at offset 0, which a footer takes for "none".
		_ = out.write([]byte(wire.Magic))
	}
	out.out = s.file
	if err := write(out); err != nil {
		return err
	}
	s.size = out.offset
	return out.flush()
}

// Close removes the file.
func (s *Scratch) Close() {
	if s.file != nil {
		s.file.Discard()
	}
}

// Spill encodes all that the draft holds decoded into the scratch file.
func (d *Draft) Spill() error { return d.spillGroups(d.groups) }

// SpillFull spills all but a last group that has room for the next chunk's rows.
func (d *Draft) SpillFull() error {
	if n := len(d.groups); n > 0 && d.inTurn && d.groups[n-1].rows < d.shape.full {
		return d.spillGroups(d.groups[:n-1])
	}
	return d.Spill()
}

func (d *Draft) spillGroups(groups []*group) error {
	decoded := func(c *cell, _ int) bool { return c.chunks == nil && (c.values != nil || c.pieces != nil) }
	needed := false
	for _, g := range groups {
		for i := range g.cells {
			needed = needed || decoded(g.cell(i), i) || g.cell(i).unplaced()
		}
	}
	if !needed {
		return nil
	}
	return d.spill.extend(func(s *sink) error {
		return d.emit(groups, s, decoded, func(*group) bool { return false }, func(c *cell) (*cell, error) {
			if !c.unplaced() {
				return c, nil
			}
			chunks, err := s.put(c.chunks, nil)
			return &cell{rows: c.rows, layout: c.layout, chunks: chunks, spilled: true}, err
		})
	})
}
