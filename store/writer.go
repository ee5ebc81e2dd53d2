package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/parqflow/parqflow/schema"
)

// Paced writes wait at least linger, and so long after the last commit that a dataset's files are
// rewritten at no more than pacedRate bytes a second. That spares an SD card.
const (
	linger      = 100 * time.Millisecond
	shortestGap = 500 * time.Millisecond
	longestGap  = 55 * time.Second
	pacedRate   = 256 << 10

	firstRetry = 250 * time.Millisecond
	lastRetry  = 5 * time.Second
	// A writer retires after this long without work. A failure that nothing retries shows in Health until then.
	idleTime = 15 * time.Second
)

// writer commits the writes of one dataset, in the order in which they came. The store's lock guards it.
type writer struct {
	place             *place
	queue, committing []*job
	urgent            bool
	wake              chan struct{}
	// notBefore is when paced writes may next be published.
	notBefore time.Time
	failure   error
	backoff   time.Duration
}

func (s *Store) writerOf(p *place) *writer {
	w := s.writers[p.name]
	if w == nil {
		w = &writer{place: p, wake: make(chan struct{}, 1)}
		s.writers[p.name] = w
		s.running.Go(func() { s.run(w) })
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

func (s *Store) run(w *writer) {
	told := make(chan struct{})
	close(told)
	for jobs := s.take(w); jobs != nil; jobs = s.take(w) {
		written := s.commitAll(w.place, jobs)
		finished := s.settle(w, jobs, written)
		// Callers are told from another goroutine, in order, so that they may submit again.
		before, after := told, make(chan struct{})
		told = after
		s.running.Go(func() {
			defer close(after)
			<-before
			for _, j := range finished {
				j.done(j.result, j.err)
			}
		})
	}
	<-told
}

// take waits until the queue is due and returns it, or retires the writer and returns nil.
func (s *Store) take(w *writer) []*job {
	idleUntil := time.Now().Add(idleTime)
	for {
		s.mu.Lock()
		due := idleUntil
		if len(w.queue) > 0 {
			due = w.queue[0].queued.Add(linger)
		}
		wait := max(time.Until(due), time.Until(w.notBefore))
		switch {
		case len(w.queue) > 0 && (wait <= 0 || w.urgent || s.closed):
			jobs := w.queue
			w.committing, w.queue, w.urgent = jobs, nil, false
			for _, j := range jobs {
				if !j.parked {
					s.committing += j.size
				}
			}
			s.mu.Unlock()
			return jobs
		case wait <= 0 || s.closed:
			delete(s.writers, w.place.name)
			s.mu.Unlock()
			return nil
		}
		s.mu.Unlock()
		select {
		case <-w.wake:
		case <-time.After(wait):
		}
	}
}

// commitAll runs jobs in as few commits as they allow, and returns the bytes written.
func (s *Store) commitAll(p *place, jobs []*job) (written int64) {
	for len(jobs) > 0 {
		n := 1
		for n < len(jobs) && jobs[0].shares(jobs[n]) {
			n++
		}
		written += s.commitApart(p, jobs[:n])
		// A write that will be tried again must not end up behind later ones to its files.
		if held := slices.IndexFunc(jobs[:n], (*job).waits); held >= 0 && !jobs[held].target.spread && len(jobs[held].Options.Partition) == 0 {
			for _, j := range jobs[n:] {
				j.err = jobs[held].err
			}
			return written
		}
		jobs = jobs[n:]
	}
	return written
}

// commitApart commits jobs together. If that fails, it finds out whose failure it is, so that the others go through.
func (s *Store) commitApart(p *place, jobs []*job) int64 {
	written, err := s.commit(p, jobs)
	if err == nil {
		return written
	}
	var failure *fileError
	switch isFile := errors.As(err, &failure); {
	case IsPermanent(err) && len(jobs) > 1:
		return s.commitApart(p, jobs[:len(jobs)/2]) + s.commitApart(p, jobs[len(jobs)/2:])
	case isFile && len(failure.jobs) > 0:
		others := slices.Clone(jobs)
		for _, j := range failure.jobs {
			j.err = err
		}
		if others = slices.DeleteFunc(others, func(j *job) bool { return j.err == err }); len(others) > 0 { //nolint:errorlint // this very error
			return s.commitApart(p, others)
		}
	default:
		for _, j := range jobs {
			j.err = err
		}
	}
	return written
}

// waits reports whether a job that failed is kept for another try.
func (j *job) waits() bool {
	return j.err != nil && j.Paced && !j.streams && !j.retry && !IsPermanent(j.err)
}

// settle counts what the jobs did, puts back those that wait, and returns the others.
func (s *Store) settle(w *writer, jobs []*job, written int64) (finished []*job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var waiting []*job
	var failure error
	recovered := false
	for _, j := range jobs {
		if j.parked {
			s.parked -= j.size
		} else {
			s.queued, s.committing = s.queued-j.size, s.committing-j.size
		}
		// To a caller who waits, this is a mistyped name. A stream waits for someone to clear the way.
		if !j.Paced && isBlocked(j.err) {
			j.err = schema.Errorf(schema.ErrUnusable, "%w", j.err)
		}
		if j.err != nil && !IsPermanent(j.err) && !errors.Is(j.err, context.Canceled) {
			failure = j.err
		}
		recovered = recovered || j.err == nil && j.result.RowsWritten > 0
		if j.parked = j.waits() && !s.closed; j.parked {
			waiting, s.parked = append(waiting, j), s.parked+j.size
			continue
		}
		if j.err != nil {
			j.result = Result{RowsSkipped: j.result.RowsSkipped, Warnings: j.result.Warnings}
		}
		s.stats.add(&j.result)
		finished = append(finished, j)
	}
	w.committing, w.queue = nil, append(waiting, w.queue...)
	s.pace(w, written, failure, recovered)
	s.room.Broadcast()
	return finished
}

func (s *Store) pace(w *writer, written int64, failure error, recovered bool) {
	now := time.Now()
	if written > 0 {
		s.stats.Commits, s.stats.BytesWritten, s.stats.LastCommit = s.stats.Commits+1, s.stats.BytesWritten+written, now
		w.notBefore = now.Add(min(max(time.Duration(written/(pacedRate/1000))*time.Millisecond, shortestGap), longestGap))
	}
	switch {
	case failure != nil:
		s.stats.Failures++
		w.failure, w.backoff = failure, min(max(2*w.backoff, firstRetry), lastRetry)
		w.notBefore = now.Add(w.backoff)
	case recovered:
		w.failure, w.backoff = nil, 0
	}
}

func (s *Stats) add(r *Result) {
	s.Inserted += int64(r.RowsInserted)
	s.Replaced += int64(r.RowsReplaced)
	s.Unchanged += int64(r.RowsUnchanged)
	s.Skipped += int64(r.RowsSkipped)
}
