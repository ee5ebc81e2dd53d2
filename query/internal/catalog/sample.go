package catalog

import (
	"sync"

	"github.com/parqflow/parqflow/internal/store/block"
	"github.com/parqflow/parqflow/query/internal/filter"
	"github.com/parqflow/parqflow/query/internal/frame"
	"github.com/parqflow/parqflow/schema"
)

// sample is what the series of one row shows.
type sample struct {
	// isTag says that the series has the sampled column as a tag.
	isTag bool
	// plain marks text that is not a list of tags.
	plain bool
}

type sampleKey struct {
	version uint64
	column  string
}

// sampleCache spares each query from reading a row for every column of text.
type sampleCache struct {
	mu      sync.Mutex
	samples map[sampleKey]sample
}

// of samples the first row that has a value in a column. Old files come first, and they seldom change.
// A file that cannot be read is passed over: it fails the queries that need its rows.
func (c *sampleCache) of(files []*block.File, series, column schema.Field) sample {
	const mostKept = 10_000
	for _, file := range files {
		if file.Presence[column.Name] == block.Empty {
			continue
		}
		key := sampleKey{file.Version, column.Name}
		c.mu.Lock()
		s, found := c.samples[key]
		c.mu.Unlock()
		if found {
			return s
		}
		s, found = readSample(file, series, column)
		if !found {
			continue
		}
		c.mu.Lock()
		if c.samples == nil || len(c.samples) >= mostKept {
			c.samples = map[sampleKey]sample{}
		}
		if file.Version != 0 {
			c.samples[key] = s
		}
		c.mu.Unlock()
		return s
	}
	return sample{}
}

func readSample(file *block.File, series, column schema.Field) (s sample, found bool) {
	blocks, release, err := file.Open()
	if err != nil {
		return s, false
	}
	defer release()
	for i := 0; i < len(blocks) && !found; i++ {
		f := frame.New(blocks[i])
		filter.Apply(filter.HasValue{Stored: column}, f)
		if len(f.Rows) > 0 {
			row := f.Take([]frame.Column{{Stored: series}, {Stored: column}}, f.Rows[:1])
			text, value := row.Columns[0].Texts[0], row.Columns[1].Texts[0]
			tags := tagColumns(text)
			s.plain, found = text != "" && len(tags) == 0, f.Err() == nil
			for name, tagValue := range tags {
				// A tag whose column was renamed keeps its old name in the series.
				s.isTag = s.isTag || name == column.Name || tagValue == value && file.Presence[name] == block.Empty
			}
		}
		f.Free()
	}
	return s, found
}
