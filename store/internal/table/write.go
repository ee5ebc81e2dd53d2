package table

import (
	"encoding/binary"
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/parqflow/parqflow/internal/parquet/wire"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/chunk"
)

// keptCells is how many cells of its small groups a version keeps decoded, for the next commit to merge with.
const keptCells = 256 << 10

// lay makes sure that layouts and schema describe the draft's fields.
func (d *Draft) lay() error {
	same := len(d.layouts) == len(d.fields)
	for i := 0; same && i < len(d.fields); i++ {
		same = SameType(d.layouts[i].Field, d.fields[i])
	}
	if same {
		return nil
	}
	layouts, root, err := chunk.Lay(d.fields)
	d.layouts, d.schema = layouts, root.Elements()
	return err
}

// current reports whether a cell's bytes can be copied as they are.
func (d *Draft) current(c *cell, column int) bool {
	return c.chunks != nil && SameType(c.layout.Field, d.fields[column]) && c.chunks[0].Meta.Codec == d.tuning.Codec
}

// emit encodes the cells that want selects, and calls put for every cell of the groups, in order.
func (d *Draft) emit(groups []*group, s *sink, want func(c *cell, column int) bool, keep func(*group) bool, put func(c *cell) (*cell, error)) error {
	if err := d.lay(); err != nil {
		return err
	}
	var tasks []*task
	for _, g := range groups {
		for i, layout := range d.layouts {
			if c := g.cell(i); want(c, i) {
				tasks = append(tasks, &task{cell: c, layout: layout, keep: keep(g), done: make(chan struct{})})
			}
		}
	}
	work := d.startEncoding(tasks)
	defer work.stop()
	startCopy := func() error {
		if s.size == 0 {
			return nil
		}
		return s.flush()
	}
	for at, g := range groups {
		next := g
		for i := range d.layouts {
			c := g.cell(i)
			placed := c
			var err error
			if want(c, i) {
				if placed, err = work.take(startCopy); err != nil {
					return err
				}
			}
			if placed, err = put(placed); err != nil {
				return err
			}
			if placed.values != nil && placed.chunks != nil && !keep(g) {
				placed = &cell{rows: placed.rows, layout: placed.layout, chunks: placed.chunks, spilled: placed.spilled}
			}
			if placed != c && next == g {
				next = &group{rows: g.rows, first: g.first, last: g.last, hot: g.hot, cells: make([]*cell, len(d.layouts))}
				copy(next.cells, g.cells)
			}
			if placed != c {
				next.cells[i] = placed
			}
		}
		groups[at] = next
	}
	return nil
}

// Write writes the whole file, with the store's notes and other programs' keys and values in its footer.
// It returns the new version, and the bytes from the start of the footer to the end of the file.
func (d *Draft) Write(out Output, notes []byte, others []wire.KeyValue) (*Version, []byte, error) {
	d.pack()
	s := &sink{out: out}
	// Copying the magic number with what follows keeps the copy aligned, so that a file system can share the blocks.
	var err error
	if len(d.groups) > 0 && d.groups[0].entry != nil {
		err = s.copy(d.base, 0, int64(len(wire.Magic)))
	} else {
		err = s.write([]byte(wire.Magic))
	}
	if err != nil {
		return nil, nil, err
	}
	if err := d.put(s, d.groups, d.worthKeeping()); err != nil {
		return nil, nil, err
	}
	return d.finish(s, notes, others)
}

// put writes groups, and leaves them in the slice as they then lie.
func (d *Draft) put(s *sink, groups []*group, kept map[*group]bool) error {
	stale := func(c *cell, column int) bool { return !d.current(c, column) }
	return d.emit(groups, s, stale, func(g *group) bool { return kept[g] }, func(c *cell) (*cell, error) {
		chunks, err := s.put(c.chunks, d.of(c))
		if err != nil || &chunks[0] == &c.chunks[0] && !c.spilled {
			return c, err
		}
		return &cell{rows: c.rows, layout: c.layout, chunks: chunks, values: c.values}, nil
	})
}

func (d *Draft) finish(s *sink, notes []byte, others []wire.KeyValue) (*Version, []byte, error) {
	v := &Version{groups: d.groups, layouts: d.layouts, schema: d.schema}
	v.Header = Header{Fields: d.fields, Key: d.key, Codec: d.tuning.Codec, Rows: d.Rows(), Notes: notes, Others: others}
	tail := v.footer()
	if err := s.write(tail); err != nil {
		return nil, nil, err
	}
	v.Bytes = s.offset
	return v, tail, s.flush()
}

// Stream writes batches with the same fields as one file without a key, a row group at a time.
func Stream(w io.Writer, tuning Tuning, batches iter.Seq2[*schema.Batch, error]) error {
	d, s := NewDraft(nil, tuning, nil), &sink{out: writeOnly{Writer: w}}
	if err := s.write([]byte(wire.Magic)); err != nil {
		return err
	}
	written := 0
	for batch, err := range batches {
		if err != nil {
			return err
		}
		d.SetFields(batch.Fields())
		if err := d.Upsert([]Part{{batch, &Rule{}}}); err != nil {
			return err
		}
		full := max(written, len(d.groups)-1)
		if err := d.put(s, d.groups[written:full], nil); err != nil {
			return err
		}
		written = full
	}
	if len(d.fields) == 0 {
		return errors.New("a Parquet file needs at least one column")
	}
	if err := d.put(s, d.groups[written:], nil); err != nil {
		return err
	}
	_, _, err := d.finish(s, nil, nil)
	return err
}

// writeOnly is the output of a file that has nothing to copy.
type writeOnly struct{ io.Writer }

func (writeOnly) CopyRange(io.ReaderAt, int64, int64) error { return errors.ErrUnsupported }

// worthKeeping picks the smallest groups among those that are decoded or about to be.
func (d *Draft) worthKeeping() map[*group]bool {
	candidates := slices.DeleteFunc(slices.Clone(d.groups), func(g *group) bool { return !g.hot && g.encoded() && g.cell(0).values == nil })
	slices.SortFunc(candidates, func(a, b *group) int { return a.rows - b.rows })
	kept, cells := map[*group]bool{}, 0
	for _, g := range candidates {
		if g.busy || g.rows <= 2*d.shape.hot || g.hot && g.rows <= smallBatch*d.shape.hot {
			cells += g.rows * len(d.fields)
			kept[g] = cells <= keptCells
		}
	}
	return kept
}

// footer describes the groups that have moved or changed; the others keep their entries.
func (v *Version) footer() []byte {
	var sorting []format.SortingColumn
	for _, name := range v.Key {
		// Times that are stored as text sort as instants, which is not the order that readers would assume of text.
		i := schema.IndexOf(v.Fields, name)
		if v.Fields[i].Type.Storage() == schema.InTexts {
			break
		}
		sorting = append(sorting, format.SortingColumn{ColumnIdx: int32(v.layouts[i].Node.First)})
	}
	entries := make([][]byte, len(v.groups))
	for i, g := range v.groups {
		if g.entry == nil {
			g.entry, g.hot = g.describe(sorting), false
		}
		entries[i] = g.entry
	}
	leaves := v.layouts[0].Node.Parent.Leaves
	footer := wire.EncodeFooter(&wire.FileMetaData{
		Version: 1, Schema: v.schema, NumRows: v.Rows, CreatedBy: new(createdBy),
		KeyValues:    append(slices.Clip(v.Others), recordOf(v)),
		ColumnOrders: slices.Repeat([]wire.ColumnOrder{{TypeDefined: &wire.Empty{}}}, len(leaves)),
	}, entries)
	return append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), wire.Magic...)
}

func (g *group) describe(sorting []format.SortingColumn) []byte {
	entry := wire.RowGroup{NumRows: int64(g.rows), SortingColumns: sorting, TotalCompressedSize: new(g.size()), FileOffset: new(g.cells[0].chunks[0].Start())}
	for _, c := range g.cells {
		for _, leaf := range c.chunks {
			entry.Columns = append(entry.Columns, wire.ColumnChunk{Meta: leaf.Meta})
			entry.TotalByteSize += leaf.Meta.UncompressedSize
		}
	}
	return wire.Encode(&entry)
}
