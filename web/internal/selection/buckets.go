package selection

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/singleflight"

	"github.com/parqflow/parqflow/query"
	"github.com/parqflow/parqflow/schema"
)

// summing joins the requests that want the same buckets at the same time, as a chart, its rows and their count do.
var summing singleflight.Group

// Buckets returns the whole answer of a selection with buckets, oldest first. Callers share it, and must not change it.
func (s *Selection) Buckets(ctx context.Context, engine *query.Engine) ([]*schema.Batch, error) {
	parameters := s.Parameters()
	key := fmt.Sprintf("%p %q %s %s", engine, s.Name, s.Version(), parameters.Encode())
	if s.HasWaitingRows() {
		key += fmt.Sprintf(" %p", s.Snapshot) // an earlier request may lack a correction
	}
	for {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case result := <-summing.DoChan(key, func() (any, error) {
			var batches []*schema.Batch
			err := s.Read(ctx, engine, parameters, func(batch *schema.Batch) { batches = append(batches, batch) })
			if ctx.Err() != nil {
				err = errLeft
			}
			return batches, err
		}):
			if !errors.Is(result.Err, errLeft) {
				return result.Val.([]*schema.Batch), result.Err
			}
		}
	}
}

// errLeft has the others ask again when the request that was reading for them all has ended.
var errLeft = errors.New("the client has left")
