package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/parqflow/parqflow/flow/internal/inbox"
	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/order"
)

// defaultMemoryLimit is the default of [Options.MemoryLimit].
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
	// InboxLimit bounds the inbox on disk, and MemoryLimit the unsettled messages, in bytes.
	InboxLimit, MemoryLimit int64
	// Stall is how long the flows may make no progress, when they are full or stopping, before held
	// messages are released or left for a replay. The default is 3 s.
	Stall time.Duration
	Log   *slog.Logger
	FS    disk.FS
}

// Runtime runs one flow file at a time. Its methods are safe from any goroutine but the loop.
type Runtime struct {
	options Options
	log     *slog.Logger
	inbox   *inbox.Inbox
	counter *order.Counter
	// ownsCounter says that no service shares the counter.
	ownsCounter bool
	decoded     decodedCache
	graph       atomic.Pointer[graph]

	loop       loop
	admission  admission
	contexts   keeper
	rejects    rejectQueue
	survivors  survivors
	debug      debugLog
	workQueues map[string]*workQueue // on the loop
	open       list[outcome]         // on the loop: unsettled outcomes, oldest first
	current    *Msg                  // on the loop: the message in Input

	settled atomic.Uint64
	oldest  atomic.Int64 // when the oldest unsettled inbox entry arrived, in Unix nanoseconds
	faults  faultSet
	reruns  rerunLog
	urgent  chan struct{} // asks for a checkpoint now

	deploying sync.Mutex // held through a deploy or stop
	fileRev   string     // of the flow file when it was last read or saved
	feeder    *feeder
	saving    sync.Mutex // held while context is saved or rolled back
	stopping  atomic.Bool
	ctx       context.Context // ends with the runtime
	cancel    context.CancelFunc
	workers   sync.WaitGroup
}

// Start runs a flow file, beginning with what the inbox still holds. If the flows cannot run, the error
// is a [*RefusedError].
func Start(flows []byte, options Options) (*Runtime, error) {
	options.Log = cmp.Or(options.Log, slog.Default())
	options.FS = cmp.Or(options.FS, disk.OS)
	options.MemoryLimit = cmp.Or(options.MemoryLimit, defaultMemoryLimit)
	options.Stall = cmp.Or(options.Stall, 3*time.Second)
	rt := &Runtime{options: options, log: options.Log, workQueues: map[string]*workQueue{}, urgent: make(chan struct{}, 1)}
	rt.survivors.things = map[string]survivor{}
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
	rt.decoded.limit = int(options.MemoryLimit / 4)
	rt.contexts.away = func() bool { return rt.graph.Load().anyAway() }
	rt.restoreContext()
	rt.ctx, rt.cancel = context.WithCancel(context.Background())
	rt.admission.init(options.MemoryLimit)
	rt.loop.init(rt.route)
	rt.workers.Go(func() { rt.loop.serve(rt.ctx) })
	rt.launch(g, true)
	rt.workers.Go((&supervisor{Runtime: rt}).run)
	rt.workers.Go(rt.flushOnDemand)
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
	rt.counter.SetFloor(func() order.Position { return order.Earliest(rt.inbox.Floor(), rt.contexts.stagedFloor()) })
}

// Close stops the sources, releases what nodes hold, drains, saves context and closes the nodes.
// What could not be written stays in the inbox for the next start.
func (rt *Runtime) Close() error {
	return rt.stop(func(g *graph) error {
		rt.retire(g, stopCatchUp)
		rt.feeder.stop()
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
		rt.feeder.stop()
		rt.admission.pause(pausedForDeploy, true)
		rt.loop.call(func() {
			g.halt()
			rt.closeNodes(g)
		})
		return nil
	})
}

func (rt *Runtime) stop(end func(*graph) error) error {
	rt.deploying.Lock()
	defer rt.deploying.Unlock()
	if rt.stopping.Swap(true) {
		return nil
	}
	rt.admission.refuse()
	err := end(rt.graph.Load())
	rt.closeUnclaimed(nil)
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
		} else if n.runGroup.isAway() {
			err = ErrBusy
		} else if !n.closed.Load() {
			err = guard(button.Press)
		}
	})
	return err
}

// Backlog is what has been acknowledged and is not yet through.
type Backlog struct {
	// Entries counts the inbox's unretired entries. Bytes is its size on disk, which Limit bounds.
	Entries int64 `json:"entries"`
	Bytes   int64 `json:"bytes"`
	Limit   int64 `json:"limit"`
	// Oldest is when the oldest unsettled entry arrived. It is zero if there is none.
	Oldest time.Time `json:"oldest,omitzero"`
	// InFlight counts unsettled messages from all sources, and Memory estimates their bytes.
	InFlight int64 `json:"inFlight"`
	Memory   int64 `json:"memory"`
	// SetAside counts the messages that were set aside since the start.
	SetAside uint64 `json:"setAside"`
	// Damage describes the parts of the inbox that could not be read.
	Damage []string `json:"damage,omitempty"`
}

// Backlog returns the present backlog.
func (rt *Runtime) Backlog() Backlog {
	stats := rt.inbox.Stats()
	b := Backlog{Entries: stats.Entries, Bytes: stats.Bytes, Limit: stats.Limit, Damage: stats.Damage}
	b.InFlight, b.Memory = rt.admission.load()
	b.SetAside = rt.rejects.count.Load()
	if oldest := rt.oldest.Load(); oldest != 0 && b.Entries > 0 {
		b.Oldest = time.Unix(0, oldest)
	}
	return b
}

// Health returns nil while the flows run and can write, and otherwise what is wrong.
func (rt *Runtime) Health() error {
	if rt.stopping.Load() {
		return ErrStopped
	}
	return errors.Join(rt.inbox.Err(), rt.faults.err(), rt.Report().SourceError(), rt.graph.Load().faults())
}
