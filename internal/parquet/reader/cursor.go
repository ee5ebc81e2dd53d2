package reader

import (
	"github.com/parquet-go/parquet-go/format"

	"github.com/parqflow/parqflow/internal/arena"
	"github.com/parqflow/parqflow/internal/parquet/column"
	"github.com/parqflow/parqflow/internal/parquet/wire"
)

// cursor reads a chunk by rows.
type cursor struct {
	pages *Pages
	// page is what is left of the current page, and rows the number of rows that start in it.
	page column.Vector
	rows int
	// recycles gives each data page an arena. The last of arenas is that of the current page.
	recycles bool
	arenas   []*arena.Arena
}

// ready reports whether n rows can be read without decoding a page.
func (c *cursor) ready(n int) bool {
	// In a column that repeats, a row may go on in the next page.
	return c.rows > n || c.rows == n && (c.pages.chunk.Leaf.Rep == 0 || c.pages.done())
}

func (c *cursor) cut(n int) column.Vector {
	c.rows -= n
	return c.page.Cut(n)
}

// nextDataPage moves to the header of the next data page, decoding a dictionary on the way.
func (c *cursor) nextDataPage() error {
	for {
		ok, err := c.pages.Next()
		if err != nil {
			return err
		}
		if !ok {
			return c.pages.chunk.damaged("it has fewer rows than its row group")
		}
		if _, _, isData := c.pages.Header.Data(); isData {
			return nil
		}
		if _, err := c.pages.Decode(); err != nil {
			return err
		}
	}
}

func (c *cursor) decode() (err error) {
	if c.recycles {
		c.pages.decoder.Memory = new(arena.Arena)
		c.arenas = append(c.arenas, c.pages.decoder.Memory)
		defer func() { c.pages.decoder.Memory = nil }() // a dictionary outlives its pages
	}
	c.page, err = c.pages.Decode()
	c.rows = c.page.Rows()
	return err
}

// takeArenas appends and gives up the arenas of the pages that are used up.
func (c *cursor) takeArenas(spent []*arena.Arena) []*arena.Arena {
	n := len(c.arenas)
	if n > 0 && c.page.Entries > 0 {
		n--
	}
	spent, c.arenas = append(spent, c.arenas[:n]...), c.arenas[n:]
	return spent
}

// read returns the next n rows.
func (c *cursor) read(n int) (column.Vector, error) {
	var parts []column.Vector
	for !c.ready(n) {
		n -= c.rows
		if c.page.Entries > 0 {
			parts = append(parts, c.page)
		}
		if err := c.nextDataPage(); err != nil {
			return column.Vector{}, err
		}
		if err := c.decode(); err != nil {
			return column.Vector{}, err
		}
	}
	v := column.Join(append(parts, c.cut(n)), c.pages.decoder.Memory)
	if len(v.Rep) > 0 && v.Rep[0] != 0 {
		return v, c.pages.damaged("it starts in the middle of a row")
	}
	return v, nil
}

// skip passes the first n rows of the chunk, which has more. It decodes as few pages as it can.
func (c *cursor) skip(n int64, index *wire.OffsetIndex) error {
	if err := c.nextDataPage(); err != nil {
		return err
	}
	if number, place := c.locate(n, index); number > 0 {
		p := c.pages
		p.next, p.passed, p.entries = place.Offset, number, 0
		n -= place.FirstRowIndex
		if err := c.nextDataPage(); err != nil {
			return err
		}
	}
	for {
		rows, known := c.statedRows()
		if !known || rows > n {
			if err := c.decode(); err != nil {
				return err
			}
			rows = int64(c.rows)
			if rows > n {
				c.cut(int(n))
				return nil
			}
		}
		n -= rows
		if err := c.nextDataPage(); err != nil {
			return err
		}
	}
}

// locate finds the page that holds a row. It returns page 0 when there is no index, or one that makes no sense.
func (c *cursor) locate(row int64, index *wire.OffsetIndex) (number int, place format.PageLocation) {
	if index == nil || len(index.Pages) == 0 || index.Pages[0].Offset != c.pages.Offset {
		return 0, place
	}
	for i, page := range index.Pages[1:] {
		if page.FirstRowIndex > row {
			break
		}
		if page.Offset < c.pages.next || page.Offset >= c.pages.window.end || page.FirstRowIndex <= place.FirstRowIndex {
			return 0, place
		}
		number, place = i+1, page
	}
	return number, place
}

// statedRows is the number of rows in the current page, where its header tells.
// Some writers fill in a version 2 header's row count wrongly, so that is not used.
func (c *cursor) statedRows() (rows int64, known bool) {
	entries, _, _ := c.pages.Header.Data()
	return int64(entries), c.pages.chunk.Leaf.Rep == 0
}
