package query

import (
	"slices"
	"time"

	"github.com/parqflow/parqflow/internal/store/block"
	"github.com/parqflow/parqflow/internal/store/condition"
	"github.com/parqflow/parqflow/query/internal/catalog"
	"github.com/parqflow/parqflow/query/internal/filter"
	"github.com/parqflow/parqflow/query/internal/frame"
	"github.com/parqflow/parqflow/schema"
)

func init() {
	condition.Compile = func(where string, fields []schema.Field, timeColumn string, now time.Time, zone *time.Location) (condition.Condition, error) {
		return newFilter(where, fields, timeColumn, now, zone)
	}
}

// rowFilter chooses the rows that the where of a request would, for a caller that holds them itself. It is safe for concurrent use.
type rowFilter struct {
	// From and To are both included, and no row outside them is chosen. Each is zero where there is no bound.
	From, To time.Time
	test     filter.Filter
}

// newFilter checks a condition against a dataset's columns. TimeColumn may be empty. Now is the value of now(), and zone,
// which may be nil, that of times which state none. An error matches [schema.ErrMalformed].
func newFilter(where string, fields []schema.Field, timeColumn string, now time.Time, zone *time.Location) (*rowFilter, error) {
	request := Request{zone: zone}
	if err := request.Set("where", where); err != nil {
		return nil, err
	}
	p, err := request.plan(catalog.NewTable("the dataset", fields, timeColumn), now)
	if err != nil {
		return nil, err
	}
	f := &rowFilter{test: p.Filter}
	if p.From > frame.MinTime {
		f.From = time.Unix(0, p.From)
	}
	if p.To < frame.MaxTime {
		f.To = time.Unix(0, p.To)
	}
	return f, nil
}

// Rows returns the places of the chosen rows, in order. A column that the batch lacks is null.
func (f *rowFilter) Rows(batch *schema.Batch) ([]int32, error) {
	rows := frame.New(block.Of(batch))
	defer rows.Free()
	filter.Apply(f.test, rows)
	return slices.Clone(rows.Rows), rows.Err()
}
