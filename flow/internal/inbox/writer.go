package inbox

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/parqflow/parqflow/internal/disk"
)

const (
	// Zeros are written ahead of the records, so that most syncs change no file size and need no journal.
	preallocation = 256 << 10
	// A commit of this size makes the journal's cost small beside its own.
	largeCommit = 32 << 10
	pageSize    = 4 << 10
	retryPause  = 200 * time.Millisecond
)

// writer is the one goroutine that appends. It takes all that is queued as one commit, and waits only for entries that linger.
type writer struct {
	*Inbox
	file    disk.File
	segment *segment
}

func (w *writer) run() {
	defer close(w.finished)
	defer w.finishSegment()
	var b batch
	for {
		w.mu.Lock()
		if wait := time.Until(w.lingerUntil); wait > 0 && !w.closed {
			w.mu.Unlock()
			select {
			case <-w.work:
			case <-time.After(wait):
			}
			continue
		}
		b, w.queue, w.lingerUntil = w.queue, b, time.Time{}
		w.committing = b.size
		if len(b.waiters) > 0 {
			w.committed = time.Now()
		}
		closed, failing := w.closed, w.err != nil
		w.makeRoom()
		w.mu.Unlock()
		switch {
		case len(b.waiters) > 0:
			w.commit(&b, closed)
			b.reset()
		case closed:
			return
		case failing:
			w.probe()
		default:
			<-w.work
		}
	}
}

func (w *writer) commit(b *batch, last bool) {
	err := w.withSpace(b.size, func() error { return w.write(b) })
	if err != nil {
		err = fmt.Errorf("the inbox cannot be written: %w", err)
		w.fail(b, err, last)
		return
	}
	for _, waiter := range b.waiters {
		waiter.synced(nil)
	}
	if w.segment.size >= w.segmentSize {
		w.finishSegment()
	}
}

func (w *writer) write(b *batch) error {
	if w.file != nil && b.waiters[len(b.waiters)-1].seq-w.segment.first >= maxSegmentEntries {
		w.finishSegment()
	}
	if w.file == nil {
		if err := w.startSegment(b.waiters[0].seq); err != nil {
			return err
		}
	}
	s := w.segment
	end := s.size + b.size
	err := b.writeAt(w.file, s.size, s.first)
	allocated := max(s.allocated, end)
	if err == nil && end > s.allocated && b.size < largeCommit {
		allocated = w.preallocate(end)
	}
	if err == nil {
		err = syncData(w.file)
	}
	if err != nil {
		// What failed must not turn up behind a later commit.
		_ = w.file.Truncate(s.size)
		w.mu.Lock()
		s.allocated = s.size
		w.mu.Unlock()
		return err
	}
	w.publish(b, end, allocated)
	return nil
}

// preallocate writes zeros after end, as far as the disk has room, and returns where they stop.
// It goes a page at a time: after one large write the kernel would write back as much for each commit.
func (w *writer) preallocate(end int64) int64 {
	zeros := make([]byte, pageSize)
	for limit := min(end+preallocation, w.segmentSize); end < limit; {
		n, err := w.file.WriteAt(zeros[:min(pageSize-end%pageSize, limit-end)], end)
		end += int64(n)
		if err != nil {
			break
		}
	}
	return end
}

// publish shows a synced batch to readers.
func (w *writer) publish(b *batch, end, allocated int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.segment.size, w.segment.allocated = end, allocated
	for i, waiter := range b.waiters {
		w.segment.set(waiter.seq, b.record(i).position())
		w.segment.written++
		w.synced = waiter.seq + 1
		if !waiter.adopted {
			w.acknowledged.Store(waiter.seq)
		}
	}
	w.err = nil
	signal(w.readable)
}

// fail reports err, and puts the entries that retry back at the head of the queue.
func (w *writer) fail(b *batch, err error, last bool) {
	var again batch
	w.mu.Lock()
	if w.err == nil {
		w.Log.Error(err.Error())
	}
	w.err = err
	for i, waiter := range b.waiters {
		if waiter.retry && !last {
			again.copyFrom(b, i)
		}
	}
	for i := range w.queue.waiters {
		again.copyFrom(&w.queue, i)
	}
	w.queue = again
	w.mu.Unlock()

	retrying := false
	for _, waiter := range b.waiters {
		if waiter.retry && !last {
			retrying = true
		} else {
			waiter.synced(err)
		}
	}
	if retrying {
		time.Sleep(retryPause)
	}
}

// probe clears the error once the disk takes writes again, so that health does not wait for traffic.
func (w *writer) probe() {
	select {
	case <-w.work:
	case <-time.After(5 * retryPause):
		w.mu.Lock()
		w.changed = true
		w.mu.Unlock()
		if w.Checkpoint() == nil {
			w.mu.Lock()
			w.err = nil
			w.mu.Unlock()
		}
	}
}

// startSegment makes the next file. The first commit syncs its header.
func (w *writer) startSegment(first uint64) error {
	if err := disk.MkdirAll(w.FS, w.Dir); err != nil {
		return err
	}
	path := w.segmentPath(first)
	file, err := w.FS.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	header := frame(kindSegment, w.id, nil)
	_, err = file.WriteAt(header, 0)
	if err == nil {
		err = w.FS.SyncDir(w.Dir)
	}
	if err != nil {
		return errors.Join(err, file.Close(), w.FS.Remove(path))
	}
	size := int64(len(header))
	w.file, w.segment = file, &segment{first: first, size: size, allocated: size, active: true}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.segments = append(w.segments, w.segment)
	return nil
}

func (w *writer) finishSegment() {
	if w.file == nil {
		return
	}
	// All that counts in it has been synced, so these may fail.
	trimmed := w.segment.allocated > w.segment.size && w.file.Truncate(w.segment.size) == nil
	_ = w.file.Close()
	w.file = nil
	w.mu.Lock()
	defer w.mu.Unlock()
	if trimmed {
		w.segment.allocated = w.segment.size
	}
	w.segment.active = false
	signal(w.readable) // so that the reader closes it too
	w.changed = true
}
