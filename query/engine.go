// Package query answers questions about the datasets of a store: flat requests such as those of GET /data, and InfluxQL.
//
// Both go through one planner and one executor. It skips files and row groups by their statistics, decodes only the
// columns that it needs, and works on all cores. An answer includes every row that was acknowledged before it was asked for.
package query

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"time"

	"github.com/parqflow/parqflow/query/internal/budget"
	"github.com/parqflow/parqflow/query/internal/catalog"
	"github.com/parqflow/parqflow/query/internal/exec"
	"github.com/parqflow/parqflow/query/internal/index"
	"github.com/parqflow/parqflow/store"
)

// Limits bound what queries may cost. One that is past them fails with [schema.ErrTooLarge]. Zero fields take their defaults.
type Limits struct {
	// Time is how long a query may work without giving a row: 30 s.
	Time time.Duration
	// Buckets bounds the time buckets of an answer whose gaps are filled, over all its series: 2,000,000.
	Buckets int
	// Series bounds the groups of an answer: 100,000.
	Series int
	// Memory bounds the bytes that all running queries hold of their answers: 48 MiB.
	Memory int64
}

// Engine answers queries. It is safe for concurrent use, and a process should have one for each store.
type Engine struct {
	catalog catalog.Catalog
	index   index.Index
	pool    *budget.Pool
}

// New returns an engine for the datasets of a store.
func New(s *store.Store, limits Limits) *Engine {
	bounds := budget.Limits{
		Time: cmp.Or(limits.Time, 30*time.Second), Buckets: cmp.Or(limits.Buckets, 2_000_000),
		Series: cmp.Or(limits.Series, 100_000), Memory: cmp.Or(limits.Memory, 48<<20),
	}
	writing := func() bool {
		stats := s.Stats()
		return stats.QueuedWrites > 0 || time.Since(stats.LastCommit) < 2*time.Second
	}
	return &Engine{catalog: catalog.Catalog{Store: s}, pool: budget.NewPool(bounds, writing)}
}

// Store is the store that the engine reads.
func (e *Engine) Store() *store.Store { return e.catalog.Store }

var errEnough = errors.New("the caller wants no more")

// stream runs work within a budget, and yields what it emits. It ends after an error.
func stream[T any](ctx context.Context, e *Engine, work func(x *exec.Executor, emit func(T) error) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		b, err := e.pool.Start(ctx)
		if err == nil {
			defer b.End()
			err = work(&exec.Executor{Budget: b, Index: &e.index}, func(v T) error {
				b.Pause()
				defer b.Progress()
				if !yield(v, nil) {
					return errEnough
				}
				return nil
			})
		}
		if err != nil && !errors.Is(err, errEnough) {
			var none T
			yield(none, err)
		}
	}
}
