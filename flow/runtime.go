package flow

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/parqflow/parqflow/flow/internal/admission"
	"github.com/parqflow/parqflow/flow/internal/contextstore"
	"github.com/parqflow/parqflow/flow/internal/inbox"
	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/flow/debuglog"
	"github.com/parqflow/parqflow/internal/order"
)

const defaultMemoryLimit = 32 << 20

// Options says what a runtime works with. Only StateDir is required.
type Options struct {
	// StateDir holds the inbox, context and the nodes' own state. One runtime at a time may use it.
	StateDir string
	// File is the flow file. Deploy saves to it, and [Runtime.Follow] watches it.
	File string
	// Extra is a flow file whose nodes run beside those of every deploy. They are neither shown nor saved.
	Extra []byte
	// Services are the things that nodes find with [Service].
	Services []any
	// Flush asks for paced writes to be published now. It may block.
	Flush func()
	// StoreHealth returns an error while writes fail, so that a stop or redeploy does not wait long for them.
	StoreHealth func() error
	// FreeSpace is asked for some bytes when the inbox finds the disk full, and reports whether it has freed any.
	FreeSpace func(bytes int64) bool
	// SetAside durably keeps messages that cannot be used. After an error it is called again.
	// Without it, they are only logged.
	SetAside func([]Reject) error
	// InboxLimit bounds the inbox on disk, and MemoryLimit the unsettled messages (32 MiB by default), in bytes.
	InboxLimit, MemoryLimit int64
	// Stall is how long the flows may make no progress, when they are full or stopping, before held
	// messages are released or left for a replay. The default is 3 s.
	Stall time.Duration
	Log   *slog.Logger
	FS    disk.FS
}

func (o *Options) storeFails() bool { return o.StoreHealth != nil && o.StoreHealth() != nil }

// Runtime runs one flow file at a time. Its methods are safe from any goroutine but the loop.
type Runtime struct {
	options Options
	log     *slog.Logger
	inbox   *inbox.Inbox
	counter *order.Counter
	// takePosition is the counter's Take, bound once.
	takePosition func() order.Position
	// ownsCounter says that no service shares the counter.
	ownsCounter bool
	decoded     decodedCache
	graph       atomic.Pointer[graph]

	loop      loop
	admission *admission.Control
	contexts  contextstore.Store

	// Each of these has one job, and reaches the others through the runtime.
	dispatcher dispatcher
	deployer   deployer
	saver      contextSaver
	stager     stager
	queues     queueGuard

	rejects    rejectQueue
	reruns     rerunLog
	workQueues map[string]*workQueue // on the loop
	debug      debuglog.Log
	faults     faultSet

	settled atomic.Uint64
	// replays counts the replayed entries that wait for the loop, and one more until the feeder has read them all.
	replays  atomic.Int64
	oldest   atomic.Int64  // when the oldest unsettled inbox entry arrived, in Unix nanoseconds
	urgent   chan struct{} // asks for a checkpoint now
	saveNow  chan struct{} // asks for a save of context that does not wait for the next tick
	stopping atomic.Bool
	ctx      context.Context // ends with the runtime
	cancel   context.CancelFunc
	workers  sync.WaitGroup
}

// Start runs a flow file, beginning with what the inbox still holds. If the flows cannot run, the error
// is a [*RefusedError].
func Start(flows []byte, options Options) (*Runtime, error) {
	options.Log = cmp.Or(options.Log, slog.Default())
	options.FS = cmp.Or(options.FS, disk.OS)
	options.MemoryLimit = cmp.Or(options.MemoryLimit, defaultMemoryLimit)
	options.Stall = cmp.Or(options.Stall, 3*time.Second)
	rt := &Runtime{options: options, log: options.Log, workQueues: map[string]*workQueue{}, urgent: make(chan struct{}, 1), saveNow: make(chan struct{}, 1)}
	rt.dispatcher.rt, rt.deployer.rt, rt.saver.rt, rt.stager.rt, rt.queues.rt = rt, rt, rt, rt, rt
	rt.deployer.kept.byKey = map[string]keptResource{}
	g := compile(flows, options.File, rt)
	if err := g.refusal(); err != nil {
		return nil, err
	}
	var err error
	rt.inbox, err = inbox.Open(inbox.Config{
		FS: options.FS, Dir: filepath.Join(options.StateDir, "inbox"), Limit: options.InboxLimit, FreeSpace: options.FreeSpace, Log: rt.log,
	})
	if err != nil {
		return nil, fmt.Errorf("opening the inbox: %w", err)
	}
	rt.openCounter()
	rt.queues.load()
	rt.decoded.limit, rt.decoded.busy = int(options.MemoryLimit/4), rt.memoryLow
	rt.contexts.InUse = func() bool { return rt.graph.Load().anyInBackground() }
	rt.ctx, rt.cancel = context.WithCancel(context.Background())
	rt.admission = admission.New(options.MemoryLimit)
	rt.loop.init(rt.dispatcher.route)
	rt.workers.Go(func() { rt.loop.serve(rt.ctx) })
	rt.saver.restore()
	rt.deployer.launch(g, true)
	s := &supervisor{Runtime: rt}
	rt.workers.Go(s.run)
	rt.workers.Go(s.flushOnDemand)
	return rt, nil
}

// openCounter shares the counter of the service that has one, which is the store.
func (rt *Runtime) openCounter() {
	for _, service := range rt.options.Services {
		if owner, ok := service.(interface{ Counter() *order.Counter }); ok {
			rt.counter = owner.Counter()
		}
	}
	if rt.counter == nil {
		rt.counter, rt.ownsCounter = order.NewCounter(rt.options.FS, rt.options.StateDir), true
	}
	rt.takePosition = rt.counter.Take
	rt.counter.SetFloor(func() order.Position { return order.Earliest(rt.inbox.Floor(), rt.contexts.Floor()) })
}

// Close stops the sources, releases what nodes hold, drains, saves context and closes the nodes.
// What could not be written stays in the inbox for the next start.
func (rt *Runtime) Close() error {
	return rt.stop(func(g *graph) error {
		rt.deployer.retire(g, stopCatchUp)
		rt.deployer.feeder.stop()
		return rt.inbox.Close()
	})
}

// Release has the nodes send on what they hold, so that the sources that wait for it get their outcomes.
func (rt *Runtime) Release() {
	rt.loop.call(func() { rt.graph.Load().release() })
}

// Abort ends the runtime as a kill would: nothing is released, drained or saved.
func (rt *Runtime) Abort() {
	_ = rt.stop(func(g *graph) error {
		rt.inbox.Abort()
		g.stopRunners()
		rt.deployer.feeder.stop()
		rt.admission.Pause(admission.Deploy, true)
		rt.loop.call(func() {
			g.awaitBackground()
			rt.deployer.closeNodes(g)
		})
		return nil
	})
}

func (rt *Runtime) stop(end func(*graph) error) error {
	rt.deployer.mu.Lock()
	defer rt.deployer.mu.Unlock()
	if rt.stopping.Swap(true) {
		return nil
	}
	rt.admission.Close()
	err := end(rt.graph.Load())
	rt.deployer.closeUnclaimed(nil)
	rt.cancel()
	rt.workers.Wait()
	if rt.ownsCounter {
		rt.counter.Close()
	}
	return err
}

// Node returns the running node with the given id, or nil.
func (rt *Runtime) Node(id string) *Node { return rt.graph.Load().byID[id] }

// Routes returns the HTTP routes of the running flows, in the file's order, and a number that changes
// with each deploy.
func (rt *Runtime) Routes() (routes []Route, generation uint64) {
	g := rt.graph.Load()
	return g.routes, g.generation
}

// Press presses the button of a node that is a [Presser].
func (rt *Runtime) Press(id string) error {
	err := ErrStopped
	rt.loop.call(func() {
		n := rt.Node(id)
		if n == nil {
			err = fmt.Errorf("no node %q is running; deploy it first", id)
		} else if button, ok := n.impl.(Presser); !ok {
			err = fmt.Errorf("%s has no button", n)
		} else if n.runGroup.inBackground() {
			err = ErrBusy
		} else if !n.closed.Load() {
			err = guard(button.Press)
		}
	})
	return err
}
