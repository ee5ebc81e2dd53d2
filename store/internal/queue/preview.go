package queue

import (
	"context"
	"slices"

	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/store/internal/operation"
)

// Waiting returns the datasets that have paced jobs in hand.
func (q *Queue) Waiting() (datasets []*paths.Dataset) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, w := range q.writers {
		if w.lastPaced() > 0 {
			datasets = append(datasets, w.dataset)
		}
	}
	return datasets
}

// lastPaced is the number of the newest paced job in hand, or 0.
func (w *writer) lastPaced() uint64 {
	for _, jobs := range [][]*Job{w.queue, w.committing} {
		for _, j := range slices.Backward(jobs) {
			if j.Paced {
				return j.number
			}
		}
	}
	return 0
}

// Preview returns what work makes of copies of the paced operations that a dataset has in hand and has not applied.
// With none it returns the zero value. No commit of the dataset runs meanwhile, and work must keep none of their rows.
// Until the next commit, a result that has all the operations that a caller needs is used again if it is still valid.
func Preview[T any](ctx context.Context, q *Queue, dataset *paths.Dataset, work func([]*operation.Operation) T, valid func(T) bool) (result T, err error) {
	var needed uint64
	q.mu.Lock()
	w := q.writers[dataset.Name]
	if w != nil {
		needed = w.lastPaced()
	}
	q.mu.Unlock()
	if needed == 0 {
		return result, nil
	}
	select {
	case w.turn <- struct{}{}:
		defer func() { <-w.turn }()
	case <-ctx.Done():
		return result, ctx.Err()
	}
	if known, ok := w.preview.(T); ok && w.previewed >= needed && valid(known) {
		return known, nil
	}
	q.mu.Lock()
	jobs := slices.DeleteFunc(slices.Concat(w.committing, w.queue), func(j *Job) bool { return !j.Paced })
	q.mu.Unlock()
	if len(jobs) == 0 || jobs[0].number > needed {
		return result, nil
	}
	ops := make([]*operation.Operation, len(jobs))
	for i, j := range jobs {
		ops[i] = new(j.Operation)
	}
	result = work(ops)
	w.preview, w.previewed = result, jobs[len(jobs)-1].number
	return result, nil
}
