// Package pending has helpers for nodes that hold messages back.
package pending

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/parqflow/parqflow/flow"
)

// Finish ends held messages with success. Whatever was sent on for them carries their outcomes.
func Finish(held ...*flow.Msg) {
	for _, m := range held {
		if m != nil {
			m.Done(nil)
		}
	}
}

// Order is embedded in what a node waits on, such as a join's group, to record when it began.
type Order uint64

var last atomic.Uint64

// Next returns an Order that is later than all before it.
func Next() Order { return Order(last.Add(1)) }

func (o Order) order() Order { return o }

// OldestFirst returns the keys of waiting in the order that its values began.
func OldestFirst[T interface{ order() Order }](waiting map[string]T) []string {
	return slices.SortedFunc(maps.Keys(waiting), func(a, b string) int { return cmp.Compare(waiting[a].order(), waiting[b].order()) })
}
