// Package inbox is a checksummed log of messages that have been acknowledged and not yet stored.
// Appends are synced in groups. An entry is read back until it is retired, in this run or the next.
// docs/contributing/inbox.md describes the files.
package inbox

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/order"
)

const (
	// DefaultLimit is the default of [Config.Limit].
	DefaultLimit = 512 << 20
	// MaxCopied is the size up to which an append copies an entry's data.
	MaxCopied = 1 << 20
	// MaxLinger is the time after one commit by which the next begins, however long its entries may linger.
	// So an entry that follows a pause is synced at once.
	MaxLinger = 500 * time.Millisecond

	maxSegmentSize = 8 << 20
	maxQueued      = 2 << 20
	// maxLingering is a commit so large that the page which it shares with the one before hardly counts.
	maxLingering = 64 << 10
	maxEntrySize = 1 << 30
)

// ErrClosed is the error of an append to a closed inbox.
var ErrClosed = errors.New("the inbox is closed")

// Config says where an inbox is.
type Config struct {
	FS  disk.FS
	Dir string
	// Limit bounds the log's size in bytes. It may be passed by one entry, and by adopted ones.
	Limit int64
	// FreeSpace, where it is set, is asked for some bytes when the disk is full, and reports whether it has freed any.
	FreeSpace func(bytes int64) bool
	Log       *slog.Logger
}

// withSpace runs a write of some bytes, and runs it again for as long as a full disk can be given room.
func (c *Config) withSpace(bytes int64, write func() error) error {
	for {
		if err := write(); !disk.IsFull(err) || c.FreeSpace == nil || !c.FreeSpace(bytes) {
			return err
		}
	}
}

// Entry is one message.
type Entry struct {
	// Seq rises with each entry, and jumps at each start.
	Seq      uint64
	Received time.Time
	// Source is the id of the node that can unpack Data.
	Source string
	// Position is the message's place in the order of writes. An entry of format 1 has its Seq in epoch 0.
	Position order.Position
	// Place, where it is set, gives the Position as the entry is queued, so that positions rise with Seq. It must not block.
	Place func() order.Position
	// Head and Data are written one after the other, and read back as Data.
	Head, Data []byte
	// Linger is how long the entry may wait, so that its sync serves later entries too. It is not stored.
	Linger time.Duration
	// Retried says that the message had been set aside, and is being retried.
	Retried bool
	// Replay is set on an entry that was written before its reader was made.
	Replay bool
}

// Inbox is an open log. It is safe for concurrent use.
type Inbox struct {
	Config
	id          string
	segmentSize int64
	taken       []byte

	acknowledged atomic.Uint64 // the last synced entry that a reader has to deliver

	mu          sync.Mutex
	segments    []*segment // oldest first
	next        uint64     // the Seq of the next append
	synced      uint64     // entries below it have been written or have failed
	floor       order.Position
	queue       batch
	committing  int64     // the bytes of the commit under way
	lingerUntil time.Time // before which the queue is left to grow; zero while it is empty or due
	committed   time.Time // when the last commit began
	changed     bool      // since the last checkpoint
	closed      bool
	err         error
	damage      []string
	room        chan struct{} // closed when an append that waits should look again

	work, readable chan struct{}
	finished       chan struct{}

	saving  sync.Mutex // orders the writing of checkpoints
	state   []byte
	stopped bool
}

// ID returns the inbox's random name, which lasts as long as its folder.
func (in *Inbox) ID() string { return in.id }

// Floor returns a position before which no entry will be replayed, even after a power cut.
// It is zero if none will be.
func (in *Inbox) Floor() order.Position {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.floor
}

// Acknowledged returns the Seq up to which a [Reader] has to read to have seen all acknowledged entries.
func (in *Inbox) Acknowledged() uint64 { return in.acknowledged.Load() }

// Append queues an entry, waiting while the inbox is full. Synced is called, in order and from one
// goroutine, when the entry is durable or has failed. Data beyond [MaxCopied] must not change
// until then. With retry, it fails only at Close.
func (in *Inbox) Append(ctx context.Context, e Entry, retry bool, synced func(error)) error {
	if err := e.check(); err != nil {
		return err
	}
	in.mu.Lock()
	for !in.closed && (in.queue.size >= maxQueued || in.size()+in.committing+in.queue.size >= in.Limit) {
		if in.room == nil {
			in.room = make(chan struct{})
		}
		room := in.room
		in.mu.Unlock()
		select {
		case <-room:
		case <-ctx.Done():
			return ctx.Err()
		}
		in.mu.Lock()
	}
	defer in.mu.Unlock()
	_, err := in.enqueue(e, waiter{retry: retry, synced: synced})
	return err
}

// Adopt is Append for a message that is already being processed. It never waits, and only readers
// that are made later see the entry. Do not retire it before synced has been called.
func (in *Inbox) Adopt(e Entry, synced func(error)) (seq uint64, err error) {
	if err := e.check(); err != nil {
		return 0, err
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.enqueue(e, waiter{adopted: true, synced: synced})
}

func (in *Inbox) enqueue(e Entry, w waiter) (uint64, error) {
	if in.closed {
		return 0, ErrClosed
	}
	e.Seq = in.next
	in.next++
	if e.Place != nil {
		e.Position = e.Place()
	}
	in.floor = order.Earliest(in.floor, e.Position)
	in.queue.add(e, w)
	first := len(in.queue.waiters) == 1
	switch {
	case !first && in.lingerUntil.IsZero(): // the writer has been woken
	case e.Linger <= 0 || in.queue.size >= maxLingering:
		in.hurry()
	default:
		now := time.Now()
		due := now.Add(min(e.Linger, MaxLinger-min(now.Sub(in.committed), MaxLinger)))
		if first || due.Before(in.lingerUntil.Add(-time.Millisecond)) {
			in.lingerUntil = due
			signal(in.work)
		}
	}
	return e.Seq, nil
}

// Hurry ends the lingering of the queued entries.
func (in *Inbox) Hurry() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.hurry()
}

func (in *Inbox) hurry() {
	in.lingerUntil = time.Time{}
	signal(in.work)
}

// Retire says that an entry is no longer needed. The next checkpoint makes that durable.
func (in *Inbox) Retire(seqs ...uint64) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, seq := range seqs {
		if i := in.segmentIndex(seq); i >= 0 {
			in.segments[i].clear(seq)
			in.changed = true
		}
	}
}

// segmentIndex returns the last segment that starts at or before seq, or -1.
func (in *Inbox) segmentIndex(seq uint64) int {
	i, found := slices.BinarySearchFunc(in.segments, seq, (*segment).compare)
	if found {
		return i
	}
	return i - 1
}

func (in *Inbox) size() (total int64) {
	for _, s := range in.segments {
		total += s.allocated
	}
	return total
}

func (in *Inbox) makeRoom() {
	if in.room != nil {
		close(in.room)
		in.room = nil
	}
}

// Stats describes an inbox at one moment.
type Stats struct {
	// Entries counts the unretired entries, and Written all that are still on disk.
	Entries, Written int64
	Bytes, Limit     int64
	// Sealed is the Seq below which entries lie in segments that take no more.
	Sealed uint64
	// Damage describes the parts that could not be read since the start.
	Damage []string
}

// Stats returns the present figures.
func (in *Inbox) Stats() Stats {
	in.mu.Lock()
	defer in.mu.Unlock()
	stats := Stats{Bytes: in.size(), Limit: in.Limit, Sealed: in.synced, Damage: slices.Clone(in.damage)}
	for _, s := range in.segments {
		stats.Entries += s.count
		stats.Written += s.written
		if s.active {
			stats.Sealed = s.first
		}
	}
	return stats
}

// Err returns why appends do not get through, or nil.
func (in *Inbox) Err() error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.err == nil && in.size() >= in.Limit {
		return errors.New("the inbox is full, so new messages wait")
	}
	return in.err
}

// Close writes what is queued and a last checkpoint.
func (in *Inbox) Close() error {
	in.stopWriting()
	err := in.Checkpoint()
	in.Abort()
	return err
}

// Abort is Close without the checkpoint.
func (in *Inbox) Abort() {
	in.saving.Lock()
	in.stopped = true
	in.saving.Unlock()
	in.stopWriting()
}

func (in *Inbox) stopWriting() {
	in.mu.Lock()
	in.closed = true
	in.makeRoom()
	in.mu.Unlock()
	signal(in.work)
	<-in.finished
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Settle waits, for at most limit, until the entries that are queued now have been written or have failed.
func (in *Inbox) Settle(limit time.Duration) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.hurry()
	deadline := time.Now().Add(limit)
	for target := in.next; in.synced < target && in.err == nil && time.Now().Before(deadline); {
		in.mu.Unlock()
		time.Sleep(time.Millisecond)
		in.mu.Lock()
	}
}
