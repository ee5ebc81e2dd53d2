package queue

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/order"
	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/operation"
)

const (
	// Paced writes wait at least this long for others.
	linger = 100 * time.Millisecond

	firstRetry = 250 * time.Millisecond
	lastRetry  = 5 * time.Second
	// A writer ends after this long without work, unless its dataset is failing or its pace has a debt.
	idleTime = 15 * time.Second
)

// writer commits the jobs of one dataset. The queue's lock guards it.
type writer struct {
	dataset           *paths.Dataset
	queue, committing []*Job
	// oldest is the oldest position of those jobs that keep their place.
	oldest          order.Position
	urgent, flushed bool
	wake            chan struct{}
	pace            pace
	// retryAt is when a failure is next looked into.
	retryAt time.Time
	// failure stays until a commit or a probe shows that it has passed.
	failure error
	backoff time.Duration

	// turn is held by a commit or by a [Preview]. It guards preview, which has the jobs up to the number previewed.
	turn      chan struct{}
	preview   any
	previewed uint64
}

func (q *Queue) writerOf(dataset *paths.Dataset) *writer {
	w := q.writers[dataset.Name]
	if w == nil {
		w = &writer{dataset: dataset, wake: make(chan struct{}, 1), turn: make(chan struct{}, 1)}
		q.writers[dataset.Name] = w
		q.running.Go(func() { q.run(w) })
	}
	return w
}

func (w *writer) hurry() {
	w.urgent = true
	w.wakeUp()
}

func (w *writer) wakeUp() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// canDefer reports whether a job could wait on disk for the writer's failure to pass.
func (w *writer) canDefer(j *Job) bool { return j.Deferrable && !disk.IsFull(w.failure) }

func (q *Queue) run(w *writer) {
	told := make(chan struct{})
	close(told)
	for {
		jobs, failure, ended := q.take(w)
		if ended {
			break
		}
		if len(jobs) == 0 {
			q.probed(w, q.committer.Recovered(w.dataset, failure))
			continue
		}
		ops := make([]*operation.Operation, len(jobs))
		for i, j := range jobs {
			ops[i] = &j.Operation
		}
		w.turn <- struct{}{}
		w.preview = nil
		tell := q.conclude(w, jobs, q.committer.Run(w.dataset, ops))
		<-w.turn
		// Callers are told from another goroutine, in order, so that they may add jobs.
		before, after := told, make(chan struct{})
		told = after
		q.running.Go(func() {
			defer close(after)
			<-before
			tell()
		})
	}
	<-told
}

// take waits until the queue is due and returns it. With no jobs, the failure is due for a probe.
func (q *Queue) take(w *writer) (jobs []*Job, failure error, ended bool) {
	idleUntil := time.Now().Add(idleTime)
	for {
		q.mu.Lock()
		wait := max(time.Until(w.pace.earliest()), time.Until(w.retryAt))
		switch {
		case w.failure != nil && len(w.queue) > 0:
			wait = max(wait, time.Until(w.queue[0].queued.Add(linger)))
		case len(w.queue) > 0:
			wait = max(wait, time.Until(w.queue[0].queued.Add(linger)), w.pace.wait())
		case w.failure == nil:
			wait = max(wait, time.Until(idleUntil), time.Until(w.pace.paidAt))
		}
		due := wait <= 0 || q.closed
		switch {
		case len(w.queue) > 0 && (due || w.urgent):
			jobs, w.committing, w.queue, w.urgent = w.queue, w.queue, nil, false
			for _, j := range jobs {
				if !j.parked {
					q.committing += j.size
				}
			}
		case due && w.failure != nil && !q.closed:
			failure = w.failure
		case due:
			delete(q.writers, w.dataset.Name)
			ended = true
		}
		q.mu.Unlock()
		if jobs != nil || due {
			return jobs, failure, ended
		}
		select {
		case <-w.wake:
		case <-time.After(wait):
		}
	}
}

func (q *Queue) probed(w *writer, recovered bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if recovered {
		w.failure, w.backoff = nil, 0
	} else {
		w.backOff()
	}
}

func (w *writer) backOff() {
	w.backoff = min(max(2*w.backoff, firstRetry), lastRetry)
	w.retryAt = time.Now().Add(w.backoff)
}

// conclude counts what the jobs did and puts back those that wait. It returns a function that tells their callers.
func (q *Queue) conclude(w *writer, jobs []*Job, written int64) (tell func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.noteFailure(w, jobs, written)
	defers := w.flushed || q.parked >= deferBytes
	var waiting []*Job
	finished := make([]*Job, 0, len(jobs))
	for _, j := range jobs {
		if j.parked {
			q.parked -= j.size
		} else {
			q.queued, q.committing = q.queued-j.size, q.committing-j.size
		}
		j.parked = j.mayWait() && !q.closed
		if j.parked && w.canDefer(j) && (defers || time.Since(j.queued) >= deferAfter) {
			j.parked, j.Err = false, schema.Errorf(ErrDeferred, "%w", j.Err)
		}
		if j.parked {
			waiting, q.parked = append(waiting, j), q.parked+j.size
			continue
		}
		if j.Err != nil {
			j.Result = operation.Result{RowsSkipped: j.Result.RowsSkipped, Warnings: j.Result.Warnings}
		}
		q.stats.add(&j.Result)
		finished = append(finished, j)
	}
	w.committing, w.queue, w.flushed, w.oldest = nil, append(waiting, w.queue...), false, order.Position{}
	for _, j := range w.queue {
		if j.Receipt.KeepsPlace {
			w.oldest = order.Earliest(w.oldest, j.Receipt.Earliest())
		}
	}
	q.room.Broadcast()
	notices := noticesFor(waiting)
	return func() {
		for _, j := range finished {
			j.Done(j.Result, j.Err)
		}
		for _, notice := range notices {
			notice()
		}
	}
}

// noticesFor tells each writer of waiting jobs once.
func noticesFor(waiting []*Job) (notices []func()) {
	told := map[string]bool{}
	for _, j := range waiting {
		if waits, err := j.Waits, j.Err; waits != nil && !told[j.Receipt.Writer] {
			told[j.Receipt.Writer] = true
			notices = append(notices, func() { waits(err) })
		}
	}
	return notices
}

// mayWait reports whether a job that failed can be kept for another try.
func (j *Job) mayWait() bool {
	return j.Err != nil && j.Paced && !j.Streams && !j.Receipt.Retry && !operation.IsPermanent(j.Err)
}

// noteFailure sets the writer's failure and its pace after a commit.
func (q *Queue) noteFailure(w *writer, jobs []*Job, written int64) {
	var failure error
	recovered := false
	for _, j := range jobs {
		if j.Err != nil && !operation.IsPermanent(j.Err) && !errors.Is(j.Err, context.Canceled) {
			failure = j.Err
		}
		recovered = recovered || j.Err == nil && j.Result.RowsWritten > 0
	}
	if now := time.Now(); written > 0 {
		q.stats.Commits, q.stats.BytesWritten, q.stats.LastCommit = q.stats.Commits+1, q.stats.BytesWritten+written, now
		w.retryAt = time.Time{}
		w.pace.noteCommit(now, written, slices.ContainsFunc(jobs, func(j *Job) bool { return j.Paced }))
	}
	switch {
	case failure != nil:
		q.stats.Failures++
		w.failure = failure
		w.backOff()
	case recovered:
		w.failure, w.backoff = nil, 0
	}
}
