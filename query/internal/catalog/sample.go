package catalog

import (
	"sync"

	"github.com/influxdata/influxql"

	"github.com/parqflow/parqflow/internal/store/block"
	"github.com/parqflow/parqflow/query/internal/filter"
	"github.com/parqflow/parqflow/query/internal/frame"
	"github.com/parqflow/parqflow/schema"
)

// sample is what the series of one row shows.
type sample struct {
	// found is false if there was no row to sample.
	found bool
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

// of samples the first of the [tellingRows]. Old files come first, and they seldom change.
// A file that cannot be read is passed over: it fails the queries that need its rows.
func (c *sampleCache) of(files []*block.File, series, column schema.Field) sample {
	for _, file := range files {
		if file.Presence[column.Name] == block.Empty {
			continue
		}
		if s := c.ofFile(file, series, column); s.found {
			return s
		}
	}
	return sample{}
}

func (c *sampleCache) ofFile(file *block.File, series, column schema.Field) sample {
	const mostKept = 100_000
	key := sampleKey{file.Version, column.Name}
	c.mu.Lock()
	s, known := c.samples[key]
	c.mu.Unlock()
	if known {
		return s
	}
	s, err := readSample(file, series, column)
	if err != nil {
		return sample{}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.samples == nil || len(c.samples) >= mostKept {
		c.samples = map[sampleKey]sample{}
	}
	if file.Version != 0 {
		c.samples[key] = s
	}
	return s
}

// informativeRows chooses the rows that show what a column is. Empty text shows nothing, as an archive writes it for a
// missing tag. But an empty series is that of a point without tags.
func informativeRows(series, column schema.Field) filter.Filter {
	if column.Name == series.Name {
		return filter.HasValue{Stored: series}
	}
	compiler := filter.Compiler{Bind: func(*influxql.VarRef) frame.Column { return frame.Column{Stored: column} }}
	return compiler.Compile(&influxql.BinaryExpr{Op: influxql.NEQ, LHS: &influxql.VarRef{Val: column.Name}, RHS: &influxql.StringLiteral{}})
}

func readSample(file *block.File, series, column schema.Field) (s sample, err error) {
	blocks, release, err := file.Open()
	if err != nil {
		return s, err
	}
	defer release()
	telling := informativeRows(series, column)
	for i := 0; i < len(blocks) && !s.found && err == nil; i++ {
		f := frame.New(blocks[i])
		filter.Apply(telling, f)
		if len(f.Rows) > 0 {
			row := f.Take([]frame.Column{{Stored: series}, {Stored: column}}, f.Rows[:1])
			text, value := row.Columns[0].Texts[0], row.Columns[1].Texts[0]
			tags := tagColumns(text)
			s.found, s.plain = true, text != "" && len(tags) == 0
			for name, tagValue := range tags {
				// A tag whose column was renamed keeps its old name in the series.
				s.isTag = s.isTag || name == column.Name || tagValue == value && file.Presence[name] == block.Empty
			}
		}
		err = f.Err()
		f.Free()
	}
	return s, err
}
