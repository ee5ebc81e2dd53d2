package table

import (
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/parqflow/parqflow/internal/parquet/wire"
	"github.com/parqflow/parqflow/internal/parquet/writer"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/chunk"
	"github.com/parqflow/parqflow/store/internal/merge"
)

// cachedValues is how many values of its small groups a version keeps decoded, for the next commit to merge with.
const cachedValues = 256 << 10

// updateLayouts makes sure that layouts and schema describe the draft's fields.
func (d *Draft) updateLayouts() error {
	same := len(d.layouts) == len(d.fields)
	for i := 0; same && i < len(d.fields); i++ {
		same = columnar.SameType(d.layouts[i].Field, d.fields[i])
	}
	if same {
		return nil
	}
	layouts, root, err := chunk.NewLayouts(d.fields)
	d.layouts, d.schema = layouts, root.Elements()
	return err
}

// current reports whether a chunk's bytes can be copied as they are.
func (d *Draft) current(c *columnChunk, column int) bool {
	if c.leaves == nil || !columnar.SameType(c.layout.Field, d.fields[column]) {
		return false
	}
	old := d.previous
	if old == nil || c.spilled || c.unwritten() {
		return true // this draft encoded it
	}
	misread := old.wideDeltas && c.leaves[0].Meta.HasDeltas()
	return old.Codec == d.tuning.Codec && old.Plain == d.tuning.Plain && !misread
}

func (d *Draft) stale(c *columnChunk, column int) bool { return !d.current(c, column) }

// emit calls put for every chunk of the groups that work encodes, in order. Put must write the pages of those that were encoded.
func (d *Draft) emit(groups []*group, s *writer.Sink, work *encoding, put func(*group, *columnChunk) *columnChunk) error {
	for at, g := range groups {
		next := g
		for i := range d.layouts {
			c := g.column(i)
			placed := c
			if work.want(c, i) {
				var err error
				placed, err = work.take(s.FlushCopy)
				if err != nil {
					return err
				}
			}
			placed = put(g, placed)
			if placed.values != nil && placed.leaves != nil && !work.keep[g] {
				placed = &columnChunk{rows: placed.rows, layout: placed.layout, leaves: placed.leaves, spilled: placed.spilled}
			}
			if placed != c && next == g {
				next = &group{rows: g.rows, first: g.first, last: g.last, hot: g.hot, columns: make([]*columnChunk, len(d.layouts))}
				copy(next.columns, g.columns)
			}
			if placed != c {
				next.columns[i] = placed
			}
		}
		groups[at] = next
		if err := s.Err(); err != nil {
			return err
		}
	}
	return nil
}

func putLeaves(s *writer.Sink, chunks []writer.Chunk, from io.ReaderAt) []writer.Chunk {
	placed := make([]writer.Chunk, len(chunks))
	for i, c := range chunks {
		placed[i] = s.Put(c, from)
	}
	return placed
}

// Write writes the whole file, with the store's notes and other programs' keys and values in its footer.
// It returns the new version, and the bytes from the start of the footer to the end of the file.
// An output that is a [writer.RangeCopier] is given the unchanged parts as ranges.
// Create opens that output, while other cores have started to encode.
func (d *Draft) Write(create func() (io.Writer, error), notes []byte, others []wire.KeyValue) (*Version, []byte, error) {
	d.compact()
	if err := d.updateLayouts(); err != nil {
		return nil, nil, err
	}
	work := d.startEncoding(d.groups, d.stale, d.groupsToCache())
	defer work.stop()
	out, err := create()
	if err != nil {
		return nil, nil, err
	}
	inScratch, size := d.continueScratch(out)
	s := writer.NewSink(out, size)
	staying, prefix := d.retain()
	switch {
	case size > 0:
		staying = map[*group]bool{}
		for _, g := range inScratch {
			staying[g] = true
		}
	case prefix > 0:
		// Copying the magic number with what follows keeps the copy aligned, so that a file system can share the blocks.
		s.Copy(d.base, 0, prefix)
	default:
		s.Append([]byte(wire.Magic))
	}
	if err := d.put(s, d.groups, staying, work); err != nil {
		return nil, nil, err
	}
	return d.finish(s, notes, others)
}

// put writes the groups that are not staying where they are, and leaves all in the slice as they then lie.
func (d *Draft) put(s *writer.Sink, groups []*group, staying map[*group]bool, work *encoding) error {
	return d.emit(groups, s, work, func(g *group, c *columnChunk) *columnChunk {
		switch {
		case staying[g] && c.spilled:
			return &columnChunk{rows: c.rows, layout: c.layout, leaves: c.leaves}
		case staying[g]:
			return c
		}
		return &columnChunk{rows: c.rows, layout: c.layout, leaves: putLeaves(s, c.leaves, d.of(c)), values: c.values}
	})
}

func (d *Draft) finish(s *writer.Sink, notes []byte, others []wire.KeyValue) (*Version, []byte, error) {
	v := &Version{groups: d.groups, layouts: d.layouts, schema: d.schema, footerOffset: s.Offset()}
	v.Header = Header{Fields: d.fields, Key: d.key, Codec: d.tuning.Codec, Plain: d.tuning.Plain, Rows: d.Rows(), Notes: notes, Others: others}
	tail, err := s.End(v.footer(), wire.Magic)
	v.Bytes = s.Offset()
	return v, tail, err
}

// Stream writes batches with the same fields as one file without a key, a row group at a time.
func Stream(w io.Writer, tuning Tuning, batches iter.Seq2[*schema.Batch, error]) error {
	d, s := NewDraft(nil, tuning, nil), writer.NewSink(w, 0)
	s.Append([]byte(wire.Magic))
	written := 0
	putUpTo := func(end int) error {
		if err := d.updateLayouts(); err != nil {
			return err
		}
		groups := d.groups[written:end]
		work := d.startEncoding(groups, d.stale, nil)
		defer work.stop()
		written = end
		return d.put(s, groups, nil, work)
	}
	for batch, err := range batches {
		if err != nil {
			return err
		}
		d.SetFields(batch.Fields())
		if err := d.Upsert([]merge.Part{{Batch: batch, Rule: &merge.Rule{}}}); err != nil {
			return err
		}
		if err := putUpTo(max(written, len(d.groups)-1)); err != nil {
			return err
		}
	}
	if len(d.fields) == 0 {
		return errors.New("a Parquet file needs at least one column")
	}
	if err := putUpTo(len(d.groups)); err != nil {
		return err
	}
	_, _, err := d.finish(s, nil, nil)
	return err
}

// groupsToCache picks the smallest groups among those that are decoded or about to be.
func (d *Draft) groupsToCache() map[*group]bool {
	candidates := slices.DeleteFunc(slices.Clone(d.groups), func(g *group) bool { return !g.hot && g.encoded() && g.column(0).values == nil })
	slices.SortFunc(candidates, func(a, b *group) int { return a.rows - b.rows })
	kept, values := map[*group]bool{}, 0
	for _, g := range candidates {
		if g.scattered || g.rows <= 2*d.sizes.hot || g.hot && g.rows <= smallBatch*d.sizes.hot {
			values += g.rows * len(d.fields)
			kept[g] = values <= cachedValues
		}
	}
	return kept
}

// footer describes the groups that have moved or changed; the others keep their entries.
func (v *Version) footer() []byte {
	var sorting []format.SortingColumn
	for _, name := range v.Key {
		// Times that are stored as text sort as instants, which is not the order that readers would assume of text.
		i := columnar.IndexOf(v.Fields, name)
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
	return wire.EncodeFooter(&wire.FileMetaData{
		Version: 1, Schema: v.schema, NumRows: v.Rows, CreatedBy: &createdBy,
		KeyValues:    append(withPandasEntry(slices.Clip(v.Others), v.Fields), recordOf(v)),
		ColumnOrders: writer.ColumnOrders(len(v.layouts[0].Node.Parent.Leaves)),
	}, entries)
}

func (g *group) describe(sorting []format.SortingColumn) []byte {
	columns := make([]wire.ColumnChunk, 0, len(g.columns))
	for _, c := range g.columns {
		for _, leaf := range c.leaves {
			columns = append(columns, wire.ColumnChunk{Meta: leaf.Meta})
		}
	}
	return wire.Encode(new(writer.NewRowGroup(columns, int64(g.rows), sorting)))
}
