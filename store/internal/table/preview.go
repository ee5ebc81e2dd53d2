package table

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/parqflow/parqflow/internal/arena"
	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/store/block"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/chunk"
)

// previewBytes bounds what a preview of one commit may encode.
const previewBytes = 24 << 20

// Preview is a draft's rows, ready for queries. It never changes, and shares no memory with the rows that came in.
type Preview struct {
	groups []previewGroup
	// scratch has the chunks that are not in the published file.
	scratch io.ReaderAt
}

// previewGroup has each column of a row group in one of three places.
type previewGroup struct {
	decoded            *schema.Batch
	published, spilled storedColumns
}

// storedColumns are encoded columns of one row group, as an index describes them.
type storedColumns struct {
	columns *indexColumns
	group   *indexGroup
}

// Preview returns the rows that the draft would write. It needs the published file, as the draft's other calls do.
func (d *Draft) Preview() (*Preview, error) {
	p := &Preview{}
	if d.scratch.file != nil {
		p.scratch = d.scratch.file.File
	}
	for _, g := range d.groups {
		previewed := previewGroup{decoded: &schema.Batch{Len: g.rows}}
		for i, field := range d.fields {
			switch c := g.column(i); {
			case c.leaves != nil && !c.unwritten() && c.spilled:
				previewed.spilled.add(field.Name, c)
			case c.leaves != nil && !c.unwritten():
				previewed.published.add(field.Name, c)
			case !c.allNull():
				values, err := d.load(c, field)
				if err != nil {
					return nil, err
				}
				previewed.decoded.Columns = append(previewed.decoded.Columns, detach(values))
			}
		}
		p.groups = append(p.groups, previewed)
	}
	return p, nil
}

func (s *storedColumns) add(name string, c *columnChunk) {
	if s.columns == nil {
		s.columns, s.group = &indexColumns{byName: map[string]*chunk.Layout{}}, &indexGroup{rows: int64(c.rows)}
	}
	s.columns.byName[name] = c.layout
	for i, leaf := range c.layout.Node.Leaves {
		s.group.chunks = append(s.group.chunks, make([]indexChunk, max(0, leaf.First+1-len(s.group.chunks)))...)
		s.group.chunks[leaf.First] = indexChunkOf(leaf, c.leaves[i].Meta, int64(c.rows))
	}
}

func detach(c schema.Column) schema.Column {
	c.Ints, c.Floats, c.Texts, c.Present = slices.Clone(c.Ints), slices.Clone(c.Floats), slices.Clone(c.Texts), bytes.Clone(c.Present)
	all := strings.Clone(strings.Join(c.Texts, ""))
	for i, text := range c.Texts {
		c.Texts[i], all = all[:len(text)], all[len(text):]
	}
	return c
}

// Blocks returns the rows. Base is the published file, if the draft started from one.
func (p *Preview) Blocks(base *Source) []block.Block {
	scratch := *base
	scratch.ReaderAt = p.scratch
	blocks := make([]block.Block, len(p.groups))
	for i, g := range p.groups {
		b := previewBlock{Block: block.Of(g.decoded)}
		for source, stored := range map[*Source]storedColumns{base: g.published, &scratch: g.spilled} {
			if stored.columns != nil {
				b.encoded = append(b.encoded, wholeGroup(source, stored.columns, stored.group))
			}
		}
		blocks[i] = b
	}
	return blocks
}

// previewBlock reads each column from where it is. Its own Block has the decoded ones.
type previewBlock struct {
	block.Block
	encoded []*groupBlock
}

func (b previewBlock) holder(field schema.Field) block.Block {
	for _, encoded := range b.encoded {
		if encoded.columns.byName[field.Name] != nil {
			return encoded
		}
	}
	return b.Block
}

func (b previewBlock) Stats(field schema.Field) block.Stats { return b.holder(field).Stats(field) }

func (b previewBlock) Read(field schema.Field, memory *arena.Arena) (block.Vector, error) {
	return b.holder(field).Read(field, memory)
}

// Describe fills in what a file says of its rows without being opened.
func (p *Preview) Describe(file *block.File, fields []schema.Field, timeField schema.Field) {
	file.Presence = map[string]block.Presence{}
	var times []time.Time
	timed := timeField.Type.IsTimestamp()
	for i, b := range p.Blocks(&Source{}) {
		file.Rows += int64(b.Len())
		for _, field := range fields {
			presence := b.Stats(field).Presence
			if i > 0 && presence != file.Presence[field.Name] {
				presence = block.Partial
			}
			file.Presence[field.Name] = presence
		}
		bounds := b.Stats(timeField).Bounds
		timed = timed && bounds.Len() > 0
		for row := range bounds.Len() {
			at, _ := bounds.Time(row)
			times = append(times, at)
		}
	}
	if timed && len(times) > 0 {
		file.First, file.Last = slices.MinFunc(times, time.Time.Compare), slices.MaxFunc(times, time.Time.Compare)
	}
}

// KeepInMemory makes the scratch file one that never reaches the disk, and is small. Only previews can be made with it.
func (s *Scratch) KeepInMemory() {
	s.Create = func() (*disk.Pending, error) { return &disk.Pending{File: &scratchBuffer{}}, nil }
	s.inMemory = true
}

// scratchBuffer can only be appended to and read.
type scratchBuffer struct {
	disk.File
	mu   sync.Mutex
	data []byte
}

var errTooLargeForMemory = errors.New("too many rows change to be kept in memory")

func (m *scratchBuffer) Write(p []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.data)+len(p) > previewBytes {
		return 0, errTooLargeForMemory
	}
	m.data = append(m.data, p...)
	return len(p), nil
}

func (m *scratchBuffer) ReadAt(p []byte, offset int64) (int, error) {
	m.mu.Lock()
	data := m.data
	m.mu.Unlock()
	return bytes.NewReader(data).ReadAt(p, offset)
}
