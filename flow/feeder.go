package flow

import (
	"context"
	"time"

	"github.com/parqflow/parqflow/flow/internal/inbox"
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
}

// startFeeder begins at the oldest unretired entry.
func startFeeder(rt *Runtime) *feeder {
	ctx, cancel := context.WithCancel(rt.ctx)
	f := &feeder{rt, cancel, make(chan struct{}), rt.counter.Next()}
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
	reader.AwaitRoom = func() error {
		err := f.rt.admission.Enter(ctx, 0, 0, false)
		if err == nil {
			f.rt.admission.Leave(0)
		}
		return err
	}
	for {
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
	}
	o.loggedAt = rt.settled.Load()
	rt.loop.arrive(event{kind: eventUnpack, msg: &Msg{roots: o.self[:]}})
	return nil
}
