// Package index remembers which series each file holds. It answers SHOW statements, and tells a search for the
// latest values when older files have no other series.
package index

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"

	"github.com/parqflow/parqflow/internal/store/block"
	"github.com/parqflow/parqflow/query/internal/budget"
	"github.com/parqflow/parqflow/query/internal/filter"
	"github.com/parqflow/parqflow/query/internal/frame"
	"github.com/parqflow/parqflow/query/internal/group"
	"github.com/parqflow/parqflow/query/internal/scan"
	"github.com/parqflow/parqflow/schema"
)

// keptBytes bounds the index. Past it, it starts anew.
const keptBytes = 12 << 20

// Index is safe for concurrent use, and its zero value is ready.
type Index struct {
	mu     sync.Mutex
	byFile map[key]*schema.Batch
	// byContent lets the files that hold the same series, as most of a dataset's do, share one list.
	byContent map[[sha256.Size]byte]*schema.Batch
	bytes     int
	// readingAhead lets one query read ahead at a time, so that those of the same files do not each read them.
	readingAhead sync.Mutex
}

type key struct {
	version           uint64
	columns, required string
}

// Lookup finds the distinct values of some columns in any number of files.
type Lookup struct {
	index   *Index
	budget  *budget.Budget
	columns []frame.Column
	// required, unless it is nil, leaves out the rows that have no value in that column.
	required *schema.Field
	name     string
	// expected is nil once it has given upcoming, the files that will be asked about.
	expected func() []*block.File
	upcoming []*block.File
}

// Lookup starts a query's use of the index. Its lists have the columns as they are stored.
func (x *Index) Lookup(b *budget.Budget, columns []frame.Column, required *schema.Field) *Lookup {
	l := &Lookup{index: x, budget: b, required: required}
	seen := map[string]bool{}
	for _, c := range columns {
		if !c.Absent && !seen[c.Stored.Name] {
			seen[c.Stored.Name] = true
			l.columns = append(l.columns, frame.Column{Stored: c.Stored})
			l.name += fmt.Sprintf("%q %v,", c.Stored.Name, c.Stored.Type)
		}
	}
	return l
}

// Expect names the files that will be asked about, in that order. Small ones are then read several at a time.
// Files is called only if the index lacks one.
func (l *Lookup) Expect(files func() []*block.File) { l.expected = files }

// In lists a file's series. Files with the same series mostly get the same batch, which must not be changed.
func (l *Lookup) In(file *block.File) (*schema.Batch, error) {
	known := l.index.get(l.keyOf(file))
	if known == nil {
		l.readAhead(file)
		known = l.index.get(l.keyOf(file))
	}
	if known != nil {
		return known, nil
	}
	lists, err := l.read([]*block.File{file})
	return lists[0], err
}

func (l *Lookup) keyOf(file *block.File) key {
	k := key{version: file.Version, columns: l.name}
	if l.required != nil && file.Presence[l.required.Name] != block.Complete {
		k.required = l.required.Name
	}
	return k
}

// aheadRows bounds the rows that are read ahead at a time, so that their series fit the index.
const aheadRows = 128 << 10

// readAhead adds a file and those that are expected after it to the index, as far as they are small.
func (l *Lookup) readAhead(from *block.File) {
	if l.expected != nil {
		l.upcoming, l.expected = l.expected(), nil
	}
	at := slices.Index(l.upcoming, from)
	if at < 0 {
		return
	}
	end := at
	for rows := int64(0); end < len(l.upcoming) && l.upcoming[end].Rows <= aheadRows-rows; end++ {
		rows += l.upcoming[end].Rows
	}
	files := l.upcoming[at:end]
	l.upcoming = l.upcoming[end:]
	if len(files) < 2 {
		return
	}
	l.index.readingAhead.Lock()
	defer l.index.readingAhead.Unlock()
	files = slices.DeleteFunc(files, func(file *block.File) bool { return file.Version == 0 || l.index.get(l.keyOf(file)) != nil })
	_, _ = l.read(files) // a file that fails does so again if it is asked about
}

// read adds files to the index, and returns their series. After an error, the lists of the files that were not finished are nil.
func (l *Lookup) read(files []*block.File) ([]*schema.Batch, error) {
	type blockSeries struct {
		file     *block.File
		distinct *schema.Batch
	}
	all := &scan.Scan{
		Budget: l.budget, Files: files, Time: frame.Absent("", schema.TimestampNanos), From: frame.MinTime, To: frame.MaxTime,
		Filter: filter.All{}, TaskRows: scan.TaskValues,
	}
	if l.required != nil {
		all.Filter = filter.HasValue{Stored: *l.required}
	}
	lists, at := make([]*schema.Batch, len(files)), 0
	series, share := group.NewSet(l.columns), l.budget.Share()
	defer share.Release()
	// finishBefore ends the files before one, or all for nil. Blocks come in the order of their files.
	finishBefore := func(file *block.File) {
		for ; at < len(files) && files[at] != file; at++ {
			lists[at], series = l.index.put(l.keyOf(files[at]), series.Values.Take(series.Sorted())), group.NewSet(l.columns)
		}
	}
	err := scan.Run(all, func(f *frame.Frame) blockSeries {
		return blockSeries{f.File, group.Distinct(f, l.columns, group.ByColumns(f, l.columns))}
	}, func(b blockSeries, _ int64) error {
		finishBefore(b.file)
		series.Add(b.distinct)
		return share.Set(series.Size())
	})
	if err == nil {
		finishBefore(nil)
	}
	return lists, err
}

func (x *Index) get(k key) *schema.Batch {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.byFile[k]
}

// put returns the list that stands for series from now on.
func (x *Index) put(k key, series *schema.Batch) *schema.Batch {
	const perEntry = 128
	content := []byte(k.columns)
	for row := range series.Len {
		content = group.AppendKey(append(content, '\n'), series, row)
	}
	sum, size := sha256.Sum256(content), frame.Size(series)
	x.mu.Lock()
	defer x.mu.Unlock()
	if size > keptBytes/2 {
		return series
	}
	if x.byFile == nil || x.bytes > keptBytes {
		x.byFile, x.byContent, x.bytes = map[key]*schema.Batch{}, map[[sha256.Size]byte]*schema.Batch{}, 0
	}
	if x.byContent[sum] == nil {
		x.byContent[sum] = series
		x.bytes += perEntry + size
	}
	if k.version != 0 {
		x.byFile[k] = x.byContent[sum]
		x.bytes += perEntry
	}
	return x.byContent[sum]
}
