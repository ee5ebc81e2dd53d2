package table

import (
	"cmp"
	"sort"
	"sync"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"

	"github.com/parqflow/parqflow/internal/parquet/reader"
	"github.com/parqflow/parqflow/internal/parquet/wire"
	"github.com/parqflow/parqflow/internal/store/block"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/chunk"
)

// hasPages reports whether a chunk may have several pages with statistics. The store's own chunks have none:
// they are as small as other writers' pages.
func hasPages(c *reader.Chunk) bool {
	if c.Meta == nil || len(c.Meta.EncodingStats) == 0 {
		return c.ColumnIndexOffset != nil
	}
	pages := 0
	for _, some := range c.Meta.EncodingStats {
		if some.PageType != format.DictionaryPage {
			pages += int(some.Count)
		}
	}
	return pages > 1
}

// groupPages reads what a row group says of its pages, for each column when it is first asked about.
type groupPages struct {
	group func() (*reader.Group, error)

	mu       sync.Mutex
	byColumn map[*chunk.Layout][]page
}

// page is the statistics of the rows from the end of the page before.
type page struct {
	end int64
	block.Stats
}

func newGroupPages(file func() (*File, error), number int) *groupPages {
	return &groupPages{byColumn: map[*chunk.Layout][]page{}, group: sync.OnceValues(func() (*reader.Group, error) {
		f, err := file()
		if err != nil {
			return nil, err
		}
		return f.file.Group(number)
	})}
}

// of lists the pages of a flat column. It returns none if they do not cover its rows: damage is left for the reading to report.
func (g *groupPages) of(layout *chunk.Layout) []page {
	g.mu.Lock()
	defer g.mu.Unlock()
	pages, known := g.byColumn[layout]
	if known {
		return pages
	}
	if group, err := g.group(); err == nil {
		c, end := group.Chunks[layout.Node.First], int64(0)
		each := eachPageHeader
		if c.ColumnIndexOffset != nil {
			each = eachIndexedPage
		}
		ascending := true
		each(c, group.NumRows, func(rows int64, stats *wire.Statistics) {
			entry := indexChunkOf(c.Leaf, &wire.ColumnMetaData{Statistics: stats}, rows)
			end, ascending = end+rows, ascending && rows > 0
			pages = append(pages, page{end, entry.stats(layout)})
		})
		if end != group.NumRows || !ascending {
			pages = nil
		}
	}
	g.byColumn[layout] = pages
	return pages
}

// eachIndexedPage reads the page index, as Spark, Polars and the toolbox write it.
func eachIndexedPage(c *reader.Chunk, rows int64, use func(rows int64, stats *wire.Statistics)) {
	columnIndexes, err := reader.ColumnIndexes(c)
	offsetIndexes, offsetErr := reader.OffsetIndexes(c)
	if err != nil || offsetErr != nil || columnIndexes[0] == nil || offsetIndexes[0] == nil {
		return
	}
	index, places := columnIndexes[0], offsetIndexes[0].Pages
	if n := len(places); len(index.Mins) != n || len(index.Maxes) != n || len(index.NullPages) != n {
		return
	}
	for i, place := range places {
		stats, end := &wire.Statistics{}, rows
		if i+1 < len(places) {
			end = places[i+1].FirstRowIndex
		}
		// Only its count shows that a page is all null, since some writers also mark those that have no statistics.
		if len(index.NullCounts) == len(places) {
			stats.NullCount = &index.NullCounts[i]
		}
		if !index.NullPages[i] && len(index.Maxes[i]) > 0 {
			stats.Min, stats.Max = index.Mins[i], index.Maxes[i]
		}
		use(end-place.FirstRowIndex, stats)
	}
}

// eachPageHeader reads the statistics before each page, as PyArrow and pandas write them.
func eachPageHeader(c *reader.Chunk, _ int64, use func(rows int64, stats *wire.Statistics)) {
	pages, err := c.Pages()
	if err != nil {
		return
	}
	for more, _ := pages.Next(); more; more, _ = pages.Next() {
		switch rows, _, isData := pages.Header.Data(); {
		case isData && pages.Header.Type == format.DataPage:
			use(int64(rows), pages.Header.V1.Statistics)
		case isData:
			use(int64(rows), pages.Header.V2.Statistics)
		}
	}
}

// pagedBlock is a [block.Paged].
type pagedBlock struct{ groupBlock }

func (b *pagedBlock) Narrow(wanted func(block.Block) bool) block.Block {
	narrow, end := &pagesBlock{groupBlock: b.groupBlock}, b.span.From+b.span.Rows
	narrow.span.Rows = 0
	for row := b.span.From; row < end; {
		probe := &pageProbe{groupBlock: &b.groupBlock, row: row, end: end}
		if wanted(probe) {
			if narrow.span.Rows == 0 {
				narrow.span.From = row
			}
			narrow.span.Rows = probe.end - narrow.span.From
		}
		row = probe.end
	}
	if narrow.span.Rows == 0 {
		return nil
	}
	return narrow
}

// pageProbe has the statistics of the pages that hold one row. Those that it has given all hold up to end.
type pageProbe struct {
	*groupBlock
	row, end int64
}

func (p *pageProbe) Stats(field schema.Field) block.Stats {
	stats, end := p.statsOfPages(field, p.row, p.row+1)
	p.end = min(p.end, end)
	return stats
}

// pagesBlock is a span with the statistics of its own pages.
type pagesBlock struct{ groupBlock }

func (b *pagesBlock) Stats(field schema.Field) block.Stats {
	stats, _ := b.statsOfPages(field, b.span.From, b.span.From+b.span.Rows)
	return stats
}

// statsOfPages describes the pages that hold some rows, and returns the row at which the last of them ends.
func (b *groupBlock) statsOfPages(field schema.Field, from, to int64) (stats block.Stats, end int64) {
	layout := b.columns.byName[field.Name]
	whole := b.group.stats(layout)
	var pages []page
	if whole.Bounds.Len() > 0 { // a writer that gives no bounds for a chunk is not trusted with those of its pages
		pages = b.pages.of(layout)
	}
	if pages == nil {
		return statsAs(field, whole), b.group.rows
	}
	at := sort.Search(len(pages), func(i int) bool { return pages[i].end > from })
	for stats = pages[at].Stats; pages[at].end < to; at++ {
		stats = union(stats, pages[at+1].Stats)
	}
	if stats.Presence == block.Partial {
		stats.Presence = whole.Presence
	}
	if stats.Presence != block.Empty && stats.Bounds.Len() == 0 {
		stats.Bounds = whole.Bounds
	}
	return statsAs(field, stats), pages[at].end
}

// union describes the rows of a and b together.
func union(a, b block.Stats) block.Stats {
	both := block.Stats{Presence: a.Presence, Bounds: a.Bounds}
	if a.Presence != b.Presence {
		both.Presence = block.Partial
	}
	switch x, y := &a.Bounds, &b.Bounds; {
	case b.Presence == block.Empty:
	case a.Presence == block.Empty, x.Len() > 0 && y.Len() == 0:
		both.Bounds = b.Bounds
	case x.Len() == 0:
	case x.Type == schema.Uint64:
		both.Bounds.Ints = unsafecast.Slice[int64](outer(unsafecast.Slice[uint64](x.Ints), unsafecast.Slice[uint64](y.Ints)))
	default:
		both.Bounds.Ints, both.Bounds.Floats, both.Bounds.Texts = outer(x.Ints, y.Ints), outer(x.Floats, y.Floats), outer(x.Texts, y.Texts)
	}
	return both
}

// outer returns the bounds around two pairs of bounds, or nil where there are none. A NaN among them stays.
func outer[T cmp.Ordered](a, b []T) []T {
	if len(a) == 0 {
		return nil
	}
	return []T{min(a[0], b[0]), max(a[1], b[1])}
}
