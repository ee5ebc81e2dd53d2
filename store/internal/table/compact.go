package table

import (
	"bytes"
	"slices"

	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/merge"
	"github.com/parqflow/parqflow/store/internal/rowkey"
)

// This file decides where row groups begin and end. Rows land in small groups, so that a commit costs what
// its batch does. Small groups are joined as they pile up, so that the file stays compact.

const (
	fullRows   = 1 << 16
	fullValues = 8 << 20
	fullText   = 16 << 20
	hotRows    = 512
	hotText    = 128 << 10
	// scatteredSpans is the number of places at which a group must take rows to count as scattered.
	scatteredSpans = 16
	// smallBatch is how many hot groups' worth of rows still count as few.
	smallBatch = 4
	// tierGrowth is how many times larger than its oldest group a run of groups must be to be joined.
	// It bounds how often one row is encoded again.
	tierGrowth = 2.8
	// wasteShare is how much of a file may go to the dictionaries and headers that small groups repeat.
	wasteShare = 0.06
	// tinyRows is the size up to which a file may keep three groups. They waste a few disk blocks, and spare encoding it whole at each commit.
	tinyRows = 8192
	// ampleBytes is the size from which a group gains little by being joined. Below it, an eighth is taken for waste.
	ampleBytes = 256 << 10
	// spareGroups is how many more groups than it needs a file may have.
	spareGroups = 32
	// footerBytesPerChunk is about what a column chunk takes in the footer.
	footerBytesPerChunk = 80
)

// groupSizes are the sizes of groups, in rows.
type groupSizes struct {
	// A group is written with full rows, and split once inserts take it past limit.
	full, limit int
	// hot is the size up to which a group is cheap enough to rewrite at each commit.
	hot int
}

func groupSizesFor(in *merge.Rows, groupRows int) groupSizes {
	if groupRows > 0 {
		return groupSizes{groupRows, groupRows, min(hotRows, groupRows)}
	}
	text := 1
	for i := range in.Columns {
		sample := in.Columns[i].Texts
		for row := 0; row < len(sample); row += len(sample)/64 + 1 {
			text += len(sample[row])
		}
	}
	textPerRow := text/min(in.Len(), 64) + 1
	full := max(1, min(fullRows, fullValues/len(in.Columns), fullText/textPerRow))
	return groupSizes{full, full + full/2, min(hotRows, full/8+1, hotText/textPerRow+1)}
}

// insert puts rows in ahead of the group at, topping up the one before it where that is cheap.
func (d *Draft) insert(at int, values []schema.Column) {
	d.changed = true
	from, rows := 0, values[0].Len()
	if at > 0 {
		left := d.groups[at-1]
		if left.rows+rows <= d.sizes.hot || !left.encoded() && left.rows < d.sizes.full && !d.needsOwnGroup(min(rows, left.rows)) {
			from = min(rows, d.sizes.full-left.rows)
			d.groups[at-1] = d.join([]*group{left, d.newGroup(values, 0, from)})
			d.groups[at-1].hot, d.groups[at-1].chunk = true, min(left.chunk, d.Chunk)
		}
	}
	var added []*group
	for ; from < rows; from += d.sizes.full {
		g := d.newGroup(values, from, min(rows, from+d.sizes.full))
		g.hot, g.chunk, added = true, d.Chunk, append(added, g)
	}
	d.groups = slices.Insert(d.groups, at, added...)
}

// cut divides a merged group. Rows that landed at the end of a series get a small group of their own,
// since the next batch will land there too. It takes the columns of the key, and leaves the chunks to be filled.
func (d *Draft) cut(parts []*schema.Column, placed []merge.Span) []*group {
	rows := parts[0].Len()
	clusters := cluster(placed, d.sizes.hot/2)
	// Short series are cheap to rewrite whole, and would waste space in groups of their own.
	roomy := rows/len(clusters) >= d.sizes.full/4 && len(d.groups) < int(d.Rows())/d.sizes.full+spareGroups
	var pieces []*group
	from := 0
	take := func(to int, hot bool) {
		count := 1
		if to-from > d.sizes.limit {
			count = (to - from + d.sizes.full - 1) / d.sizes.full
		}
		for ; count > 0 && from < to; count-- {
			g := d.emptyGroup(parts, from, from+(to-from+count-1)/count)
			g.hot, g.scattered = hot, len(placed) >= scatteredSpans
			from, pieces = from+g.rows, append(pieces, g)
		}
	}
	for _, c := range clusters {
		if rows > d.sizes.hot && (c.To == rows && (roomy || len(clusters) == 1) || roomy && endsSeries(parts, c.To)) {
			if c.From-from >= d.sizes.hot/2 {
				take(c.From, false)
			}
			take(c.To, true)
		}
	}
	take(rows, false)
	return pieces
}

// cluster joins spans that lie within gap rows of each other.
func cluster(spans []merge.Span, gap int) (clusters []merge.Span) {
	for _, s := range spans {
		if last := len(clusters) - 1; last >= 0 && s.From-clusters[last].To <= gap {
			clusters[last].To = s.To
		} else {
			clusters = append(clusters, s)
		}
	}
	return clusters
}

// endsSeries reports whether row starts another device in a key that leads with the device.
func endsSeries(parts []*schema.Column, row int) bool {
	device := parts[:len(parts)-1]
	return len(device) > 0 && !device[0].Type.IsTimestamp() &&
		!bytes.Equal(rowkey.Append(nil, device, row-1), rowkey.Append(nil, device, row))
}

// join makes one group of neighbours. Their columns are read only when it is encoded, one at a time.
func (d *Draft) join(groups []*group) *group {
	joined := &group{columns: make([]*columnChunk, len(d.fields)), first: groups[0].first, last: groups[len(groups)-1].last}
	for _, g := range groups {
		joined.rows += g.rows
	}
	for i := range joined.columns {
		joined.columns[i] = &columnChunk{rows: joined.rows}
		for _, g := range groups {
			if c := g.column(i); c.pieces != nil {
				joined.columns[i].pieces = append(joined.columns[i].pieces, c.pieces...)
			} else {
				joined.columns[i].pieces = append(joined.columns[i].pieces, c)
			}
		}
	}
	return joined
}

// compact joins small groups before the draft is written.
func (d *Draft) compact() {
	if d.rowsIn == 0 {
		return
	}
	hot := 0
	for at := len(d.groups) - 1; at > 0; at-- {
		if d.groups[at].hot {
			at, hot = d.tier(at), hot+1
		}
	}
	// Large batches would pay for compactness at every commit; tiering alone serves them.
	if d.previous != nil && d.hasSmallBatch() && wasteful(d.previous.groups) {
		for range (hot + 3) / 3 {
			d.joinCheapest()
		}
	}
	for len(d.groups) > int(d.Rows())/d.sizes.full*2+spareGroups && d.joinCheapest() {
	}
}

func (d *Draft) hasSmallBatch() bool { return d.rowsIn <= smallBatch*d.sizes.hot }

// tier joins the longest run of groups just before a hot one that has outgrown its oldest member.
// It returns the hot group's new place.
func (d *Draft) tier(hot int) int {
	from, rows, fewest := hot, 0, 2
	if !d.hasSmallBatch() {
		fewest = 8 // groups of this size waste little, and cost more to join
	}
	for at := hot - 1; at >= 0 && !d.groups[at].hot && rows+d.groups[at].rows <= d.sizes.limit; at-- {
		rows += d.groups[at].rows
		if float64(rows) >= tierGrowth*float64(d.groups[at].rows) && (hot-at >= fewest || rows >= d.sizes.full) {
			from = at
		}
	}
	if from == hot {
		return hot
	}
	d.groups = slices.Replace(d.groups, from, hot, d.join(d.groups[from:hot]))
	return from + 1
}

// joinCheapest joins the two neighbours with the fewest rows, sparing hot groups while there are others.
func (d *Draft) joinCheapest() bool {
	best, bestCost := -1, 0
	for at := range len(d.groups) - 1 {
		left, right := d.groups[at], d.groups[at+1]
		cost := left.rows + right.rows
		if cost > d.sizes.limit {
			continue
		}
		if left.hot || right.hot {
			cost += d.sizes.limit
		}
		if best < 0 || cost < bestCost {
			best, bestCost = at, cost
		}
	}
	if best >= 0 {
		d.groups = slices.Replace(d.groups, best, best+2, d.join(d.groups[best:best+2]))
	}
	return best >= 0
}

// wasteful reports whether small groups take too much more than their rows would in a large one.
func wasteful(groups []*group) bool {
	if len(groups) < 2 || len(groups) <= 3 && rowsOf(groups) < tinyRows {
		return false
	}
	// One small batch after large ones may be only the end of a partition.
	if !slices.ContainsFunc(groups[1:], func(g *group) bool { return g.rows <= smallBatch*hotRows }) {
		return false
	}
	waste, total := smallGroupWaste(groups)
	return waste > wasteShare*total
}

// smallGroupWaste estimates the bytes that joining small groups would save, and the bytes that all groups take.
func smallGroupWaste(groups []*group) (waste, total float64) {
	sizeOf := func(g *group) float64 { return float64(g.size() + int64(footerBytesPerChunk*len(g.columns))) }
	largest := slices.MaxFunc(groups, func(a, b *group) int { return a.rows - b.rows })
	bytesPerRow := sizeOf(largest) / float64(largest.rows)
	// Small groups are measured against the large one before them, whose data is most like theirs.
	for _, g := range groups {
		size := sizeOf(g)
		total += size
		if g == largest || g.rows > largest.rows/2 && size > ampleBytes {
			bytesPerRow = size / float64(g.rows)
		} else {
			waste += max(0, size-bytesPerRow*float64(g.rows), min(size, ampleBytes)/8)
		}
	}
	return waste, total
}
