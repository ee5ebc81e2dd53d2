package function

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/dop251/goja"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/node/internal/linkcall"
)

const (
	defaultTimeout = 10 * time.Second
	// maxTimeoutsInARow is how many runs in a row may time out before the node stops letting messages pile up.
	maxTimeoutsInARow = 3
)

var errKeepsTimingOut = errors.New("the code timed out several times in a row, and its waiting messages left no room for other flows; look for an endless loop")

func init() {
	flow.Register(flow.Spec{
		Type: "function", Category: "function", Inputs: 1, Outputs: 1,
		Help: "Runs JavaScript on each message.\n\n" +
			"Return the message, an array with an entry for each output, or `null` to send nothing. The code may use `await`, timers, " +
			"`node` (with `node.linkcall`), `context`, `flow`, `global`, `env`, `Buffer` and `RED.util`. It cannot reach files, processes or the network.\n\n" +
			"An error fails that message only. Context survives a restart, so rows that wait in it are not lost.",
	}, newFunction)
}

type config struct {
	Code    string  `flow:"func,code=javascript" label:"On Message" default:"return msg;"`
	Outputs int     `flow:"outputs" label:"Outputs" default:"1"`
	OnStart string  `flow:"initialize,code=javascript" label:"On Start" help:"Runs at each start and deploy. Messages wait until it has finished."`
	OnStop  string  `flow:"finalize,code=javascript" label:"On Stop"`
	Timeout float64 `flow:"timeout" label:"Timeout" help:"Seconds that the code may run without a pause. 0 means 10."`
	Modules []struct {
		Name string `flow:"module"`
	} `flow:"libs,hidden"`
}

type function struct {
	node                       *flow.Node
	outputs                    int
	timeout                    time.Duration
	onMessage, onStart, onStop *goja.Program
	sendsAtStart               bool
	callTargets                []*flow.Node

	engine   *engine
	globals  *goja.Object
	scope    []goja.Value // the values of scopeNames
	handler  goja.Callable
	onClose  []goja.Callable
	timers   []*timer // in the order in which they are due
	clock    *flow.Timer
	held     map[*invocation]struct{}
	calls    map[string]linkCall // nil unless the code names linkcall
	reported map[int]bool        // lines whose errors the log has located

	timeouts int // runs in a row that were stopped for their time
	starting bool
	early    []*flow.Msg // arrived while On Start ran
	startErr error
}

func newFunction(n *flow.Node, c *config) (*function, error) {
	n.MarkTimeless()
	if len(c.Modules) > 0 {
		return nil, flow.Unsupported(fmt.Errorf("it imports the module %q, and functions cannot import modules", c.Modules[0].Name))
	}
	n.MayRunLong()
	f := &function{
		node: n, outputs: c.Outputs, timeout: defaultTimeout,
		held: map[*invocation]struct{}{}, reported: map[int]bool{},
	}
	if c.Timeout > 0 {
		f.timeout = milliseconds(c.Timeout * 1000)
	}
	var source compiler
	var errs [3]error
	f.onStart, errs[1] = source.compile("On Start", "", c.OnStart)
	f.sendsAtStart = source.namesSend
	f.onMessage, errs[0] = source.compile("On Message", "msg", c.Code)
	f.onStop, errs[2] = source.compile("On Stop", "", c.OnStop)
	source.contexts.declare(n)
	if source.clock > 0 {
		n.UsesClock()
	}
	if source.namesLinkCall {
		f.calls, f.callTargets = map[string]linkCall{}, linkcall.Connect(n, func(string) bool { return true })
	}
	return f, errors.Join(errs[:]...)
}

func (f *function) Start() (err error) {
	f.engine, err = flow.Keep(f.node, "javascript "+f.node.RunGroup(), func() (*engine, error) { return newEngine(), nil })
	if err != nil {
		return err
	}
	f.globals, f.scope = f.engine.newGlobals(), f.newScope()
	f.starting = true
	start := &invocation{function: f, finished: f.started}
	start.turn(func() {
		f.handler = f.load(f.onMessage)
		start.await(f.engine.call(f.load(f.onStart)))
	})
	return f.startErr
}

// SendsByItself tells check that On Start may make the node a source.
func (f *function) SendsByItself() bool { return f.sendsAtStart }

// load gives a compiled piece of code this node's scope.
func (f *function) load(program *goja.Program) goja.Callable {
	outer, _ := goja.AssertFunction(must(f.engine.vm.RunProgram(program)))
	return f.engine.callable(f.engine.call(outer, f.scope...))
}

func (f *function) started(err error) {
	f.starting = false
	if err != nil {
		f.startErr = fmt.Errorf("On Start failed: %w", err)
	}
	for _, m := range f.early {
		if f.startErr != nil {
			m.Done(f.startErr)
		} else {
			f.invoke(m)
		}
	}
	f.early = nil
}

func (f *function) Input(m *flow.Msg) error {
	if f.startErr != nil {
		return f.startErr
	}
	if f.timeouts >= maxTimeoutsInARow && f.node.MemoryLow() {
		return errKeepsTimingOut
	}
	m.Hold()
	if f.starting {
		f.early = append(f.early, m)
	} else {
		f.invoke(m)
	}
	return nil
}

func (f *function) invoke(m *flow.Msg) {
	in := &invocation{function: f, msg: m, input: f.engine.wrap(m.Object), finished: m.Done}
	in.id, _ = m.Peek("_msgid")
	in.turn(func() { in.await(f.engine.call(f.handler, in.input)) })
}

// Release ends the waits of the messages that timers hold.
func (f *function) Release() {
	for _, t := range slices.Clone(f.timers) {
		t.drain()
	}
	for in := range f.held {
		in.drain()
	}
}

func (f *function) Close() error {
	stop := &invocation{function: f, finished: func(err error) {
		if err != nil {
			f.node.Logf(slog.LevelError, "On Stop failed: %v", err)
		}
	}}
	stop.turn(func() {
		for _, handler := range append(f.onClose, f.load(f.onStop)) {
			f.engine.call(handler)
		}
	})
	f.clock.Stop()
	return nil
}

// milliseconds converts within what a JavaScript timer allows.
func milliseconds(count float64) time.Duration {
	if !(count > 0) {
		return 0
	}
	return time.Duration(min(count, 1<<31) * float64(time.Millisecond))
}
