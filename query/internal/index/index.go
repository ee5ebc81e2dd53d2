// Package index remembers which series each file holds. It answers SHOW statements, and tells a search for the
// latest values when older files have no other series.
package index

import (
	"crypto/sha256"
	"fmt"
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

// In lists a file's series. Files with the same series mostly get the same batch, which must not be changed.
func (l *Lookup) In(file *block.File) (*schema.Batch, error) {
	k, chosen := key{version: file.Version, columns: l.name}, filter.All{}
	if l.required != nil && file.Presence[l.required.Name] != block.Complete {
		k.required, chosen = l.required.Name, filter.All{filter.HasValue{Stored: *l.required}}
	}
	if known := l.index.get(k); known != nil {
		return known, nil
	}
	series, share := group.NewSet(l.columns), l.budget.Share()
	defer share.Release()
	all := &scan.Scan{Budget: l.budget, Files: []*block.File{file}, Time: frame.Absent("", schema.TimestampNanos), From: frame.MinTime, To: frame.MaxTime, Filter: chosen}
	err := scan.Run(all, func(f *frame.Frame) *schema.Batch {
		return group.Distinct(f, l.columns, group.ByColumns(f, l.columns))
	}, func(distinct *schema.Batch, _ int64) error {
		series.Add(distinct)
		return share.Set(series.Size())
	})
	if err != nil {
		return nil, err
	}
	return l.index.put(k, series.Values.Take(series.Sorted())), nil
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
