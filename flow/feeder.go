package flow

import (
	"context"
	"sync"
	"time"

	"github.com/parqflow/parqflow/flow/internal/inbox"
	"github.com/parqflow/parqflow/internal/heap"
	"github.com/parqflow/parqflow/internal/order"
)

// writeOverhead estimates what a write takes in the store beyond [messageOverhead]. It is counted for entries that
// no node can hold, all of which are soon writes. Left out, it doubles the heap under load, and the collector's work.
const writeOverhead = 2000

// feeder hands the inbox's entries to the loop, the replayed and the new alike.
type feeder struct {
	rt     *Runtime
	cancel context.CancelFunc
	done   chan struct{}
	// replay marks the writes of the entries that were in the inbox when it started.
	replay order.Position
	// releaseHeap is set while a large entry has a claim on the heap.
	releaseHeap func()
}

// startFeeder begins at the oldest unretired entry.
func startFeeder(rt *Runtime) *feeder {
	ctx, cancel := context.WithCancel(rt.ctx)
	f := &feeder{rt: rt, cancel: cancel, done: make(chan struct{}), replay: rt.counter.Next()}
	rt.admission.SetFed(0)
	go f.run(ctx, rt.inbox.NewReader())
	return f
}

func (f *feeder) stop() {
	f.cancel()
	<-f.done
}

func (f *feeder) run(ctx context.Context, reader *inbox.Reader) {
	defer close(f.done)
	defer reader.Close()
	defer f.dropClaim()
	reader.AwaitRoom = func(size int64) error { return f.claimHeap(ctx, size) }
	lastReplay, readAll := f.rt.inbox.Acknowledged(), sync.OnceFunc(func() { f.rt.replays.Add(-1) })
	defer readAll()
	for {
		if f.rt.admission.Fed() >= lastReplay {
			readAll()
		}
		if f.releaseHeap != nil && f.awaitRoom(ctx) != nil {
			return
		}
		entries, through, err := reader.Read(ctx)
		if ctx.Err() != nil {
			return
		}
		f.rt.noteFault("read the inbox", err)
		if err != nil {
			time.Sleep(firstRetry)
			continue
		}
		for _, entry := range entries {
			if f.feed(ctx, entry) != nil {
				return
			}
		}
		f.rt.admission.SetFed(through)
	}
}

// awaitRoom waits until the flows can take another message. A large one is through by then, and its claim goes.
func (f *feeder) awaitRoom(ctx context.Context) error {
	if err := f.rt.admission.Enter(ctx, 0, 0, false); err != nil {
		return err
	}
	f.rt.admission.Leave(0)
	f.dropClaim()
	return nil
}

// claimHeap waits for the memory of a large entry, but not for ever: those who have it may be waiting for the inbox.
func (f *feeder) claimHeap(ctx context.Context, size int64) error {
	const bytesPerSecondOfWait = 4 << 20
	if err := f.awaitRoom(ctx); err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, time.Duration(size)*time.Second/bytesPerSecondOfWait)
	defer cancel()
	f.releaseHeap, _ = heap.Claim(waiting, heap.WithRows(size))
	return ctx.Err()
}

func (f *feeder) dropClaim() {
	if f.releaseHeap != nil {
		f.releaseHeap()
		f.releaseHeap = nil
	}
}

func (f *feeder) feed(ctx context.Context, entry inbox.Entry) error {
	rt := f.rt
	// The data is held once as it came and once decoded.
	size := 2*int64(len(entry.Data)) + messageOverhead
	if source := rt.Node(entry.Source); source != nil && source.unretained {
		size += writeOverhead
	}
	if err := rt.admission.Enter(ctx, size, 0, false); err != nil {
		return err
	}
	o := new(outcome).init(rt, entry.Received)
	o.source, o.size, o.seq, o.data, o.position = entry.Source, size, entry.Seq, entry.Data, entry.Position
	o.retried = entry.Retried
	if entry.Replay {
		o.run = f.replay
		rt.replays.Add(1)
	}
	o.loggedAt = rt.settled.Load()
	rt.loop.arrive(event{kind: eventUnpack, msg: &Msg{roots: o.self[:]}})
	return nil
}
