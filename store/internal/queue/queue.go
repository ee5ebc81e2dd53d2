// Package queue gives each dataset one writer, which takes its operations in the order in which they came.
// It paces those that nobody waits for, and keeps them while their dataset cannot be written.
package queue

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/parqflow/parqflow/internal/errkind"
	"github.com/parqflow/parqflow/internal/order"
	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/operation"
)

const (
	// Paced writes are published early once they hold flushBytes, and Add waits once all writes hold queueBytes.
	flushBytes = 16 << 20
	queueBytes = 40 << 20
	// parkBytes bounds the paced writes that wait for a failing disk. Later ones fail, and their sender keeps them.
	parkBytes = 16 << 20
	// Past deferBytes or deferAfter, those that can wait on disk are handed back for that.
	deferBytes = 4 << 20
	deferAfter = 30 * time.Second
	// jobBytes is what a write costs beside its rows.
	jobBytes = 512
)

var (
	// ErrBusy is an operation that found no room to wait in, or a closed queue.
	ErrBusy = errkind.ErrBusy
	// ErrDeferred accompanies the failure of a deferrable operation that should now wait on disk.
	ErrDeferred = errors.New("deferred")
)

// Committer applies operations.
type Committer interface {
	// Run gives each operation its result or error, and returns the bytes written.
	Run(*paths.Dataset, []*operation.Operation) (written int64)
	// Recovered reports whether what made a commit fail has passed.
	Recovered(*paths.Dataset, error) bool
}

// Job is an operation with those who wait for it.
type Job struct {
	operation.Operation
	// Done is called once, in order, when the operation has succeeded or failed for good. It may add more jobs.
	Done func(operation.Result, error)
	// Waits, where it is set, is told why a paced operation has to wait, after each try.
	Waits func(error)

	// number counts the jobs that were added, from 1.
	number uint64
	size   int
	parked bool
	queued time.Time
}

// Queue is safe for concurrent use.
type Queue struct {
	committer Committer
	running   sync.WaitGroup

	mu      sync.Mutex
	room    *sync.Cond
	writers map[string]*writer
	// queued is the memory of the jobs in hand, committing the part of it that writers have taken,
	// and parked that of the jobs that wait to be tried again.
	queued, committing, parked int
	added                      uint64
	stats                      Stats
	closed                     bool
}

// New returns an empty queue.
func New(committer Committer) *Queue {
	q := &Queue{committer: committer, writers: map[string]*writer{}}
	q.room = sync.NewCond(&q.mu)
	return q
}

// Add queues a job behind the earlier ones for its dataset, and blocks only while the queue is full.
// If it returns an error, Done is not called.
func (q *Queue) Add(j *Job) error {
	j.size, j.queued = jobBytes, time.Now()
	for _, rows := range j.Chunks {
		j.size += rows.Size()
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.queued >= queueBytes && !q.closed {
		q.room.Wait()
	}
	if q.closed {
		return schema.Errorf(ErrBusy, "%s: the store is closed", j.Name)
	}
	w := q.writerOf(j.Target.Dataset)
	j.parked = w.failure != nil && j.Paced
	switch {
	case !j.parked:
		q.queued += j.size
	case q.parked >= parkBytes && !w.canDefer(j):
		return w.failure
	default:
		q.parked += j.size
	}
	if j.Paced {
		w.pace.noteArrival(j.queued)
	}
	q.added++
	j.number, w.queue = q.added, append(w.queue, j)
	if j.Receipt.KeepsPlace {
		w.oldest = order.Earliest(w.oldest, j.Receipt.Earliest())
	}
	switch {
	case !j.Paced, j.parked && q.parked >= deferBytes && w.canDefer(j):
		w.hurry()
	case len(w.queue) == 1:
		w.wakeUp()
	}
	if !j.parked && q.queued-q.committing >= flushBytes || q.queued >= queueBytes {
		q.hurryAll()
	}
	return nil
}

// hurryAll has every writer publish what it has, or hand back what can wait on disk. The caller holds the lock.
func (q *Queue) hurryAll() {
	for _, w := range q.writers {
		if len(w.queue) == 0 && !q.closed {
			continue
		}
		if q.closed || !w.queue[len(w.queue)-1].parked || w.canDefer(w.queue[0]) {
			w.hurry()
		}
	}
}

// Flush starts publishing the paced writes, and does not wait for them. It is for callers who need their memory back.
func (q *Queue) Flush() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, w := range q.writers {
		w.flushed = len(w.queue)+len(w.committing) > 0
	}
	q.hurryAll()
}

// Go runs work that Close waits for.
func (q *Queue) Go(work func()) { q.running.Go(work) }

// Close publishes what is queued and waits for it. Jobs that still fail report that to their callers.
func (q *Queue) Close() {
	q.mu.Lock()
	q.closed = true
	q.hurryAll()
	q.room.Broadcast()
	q.mu.Unlock()
	q.running.Wait()
}

// Busy returns the datasets that have jobs in hand and are not failing.
func (q *Queue) Busy() (datasets []*paths.Dataset) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, w := range q.writers {
		if len(w.queue)+len(w.committing) > 0 && w.failure == nil {
			datasets = append(datasets, w.dataset)
		}
	}
	return datasets
}

// Floor returns a position at or before those of the jobs that later ones may overtake, or zero if there is none.
func (q *Queue) Floor() (floor order.Position) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, w := range q.writers {
		floor = order.Earliest(floor, w.oldest)
	}
	return floor
}

// Failures returns why datasets cannot be written, in the order of their texts.
func (q *Queue) Failures() (failures []error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, w := range q.writers {
		if w.failure != nil {
			failures = append(failures, w.failure)
		}
	}
	slices.SortFunc(failures, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
	return failures
}

// Stats counts what has been done since the start, and what is waiting.
type Stats struct {
	Inserted, Replaced, Unchanged, Skipped int64
	Commits, Failures, BytesWritten        int64
	LastCommit                             time.Time

	QueuedWrites, QueuedBytes int
	// Oldest is when the oldest unpublished rows arrived, or zero.
	Oldest time.Time
}

// Stats returns the present figures.
func (q *Queue) Stats() Stats {
	q.mu.Lock()
	defer q.mu.Unlock()
	stats := q.stats
	stats.QueuedBytes = q.queued + q.parked
	for _, w := range q.writers {
		for _, jobs := range [][]*Job{w.committing, w.queue} {
			stats.QueuedWrites += len(jobs)
			if len(jobs) > 0 && (stats.Oldest.IsZero() || jobs[0].Received.Before(stats.Oldest)) {
				stats.Oldest = jobs[0].Received
			}
		}
	}
	return stats
}

func (s *Stats) add(r *operation.Result) {
	s.Inserted += int64(r.RowsInserted)
	s.Replaced += int64(r.RowsReplaced)
	s.Unchanged += int64(r.RowsUnchanged)
	s.Skipped += int64(r.RowsSkipped)
}
