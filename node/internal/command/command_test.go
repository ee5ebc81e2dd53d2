package command_test

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/flowtest"
	"github.com/parqflow/parqflow/flow/value"
	_ "github.com/parqflow/parqflow/node/core"
	_ "github.com/parqflow/parqflow/node/function"
	"github.com/parqflow/parqflow/node/internal/command"
)

// machine counts how often it has carried out each command, and how often it has refused one.
type machine struct {
	mu      sync.Mutex
	done    map[int]int
	refused int
}

func (m *machine) times(number int) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.done[number]
}

func init() {
	flow.Register(flow.Spec{Type: "machine", Category: "test", Inputs: 1, Outputs: 1}, func(n *flow.Node, _ *struct{}) (flow.HandlerFunc, error) {
		n.MarkCommanding()
		plant, _ := flow.Service[*machine](n)
		return func(m *flow.Msg) error {
			plant.mu.Lock()
			defer plant.mu.Unlock()
			if err := command.Check(m); err != nil {
				plant.refused++
				return err
			}
			plant.done[int(value.Float(m.Payload()))]++
			n.Send(m)
			return nil
		}, nil
	})
}

// queue is one way to write a queue of commands: the code of the node that fills it, and of the one that empties it.
type queue struct {
	name, put, take, onStart string
	// slot says that it holds one command at a time.
	slot bool
	// keepsItems says that only a save of context tells what has been sent.
	keepsItems bool
	// onAnswer is the code of a second node that takes from it, 30 ms after each command.
	onAnswer string
}

const (
	push  = `const q = flow.get('q') || []; q.push(msg.payload); flow.set('q', q)`
	shift = `const q = flow.get('q') || []; if (q.length) node.send({payload: q.shift()})`
)

var queues = []queue{
	{name: "array", put: push, take: shift},
	{name: "all at once", put: push, take: `for (const payload of flow.get('q') || []) node.send({payload}); flow.set('q', [])`},
	{name: "own timer", put: push, onStart: `setInterval(() => {` + shift + `}, 100)`},
	{
		name: "nested",
		put:  `const s = global.get('s') || {line: {q: []}}; s.line.q.push({n: msg.payload}); global.set('s', s)`,
		take: `const s = global.get('s'); if (s && s.line.q.length) { s.busy = !s.busy; return {payload: s.line.q.shift().n} }`,
	},
	{name: "two takers", put: push, take: shift, onAnswer: `if (msg.payload % 3) {` + shift + `}`},
	{
		name: "with an index", put: push, keepsItems: true,
		take: `const q = flow.get('q') || [], i = flow.get('i') || 0; if (i < q.length) { flow.set('i', i + 1); return {payload: q[i]} }`,
	},
	{name: "slot", put: `flow.set('next', msg.payload)`, take: `const payload = flow.get('next'); if (payload) { flow.set('next', null); return {payload} }`, slot: true},
}

// surroundings are what the machine and the source are wired to.
var surroundings = []struct{ name, afterMachine, besideQueue string }{
	{name: "alone"},
	{name: "with a log", afterMachine: `, "file"`},
	{name: "while a file holds up every save", besideQueue: `, "stuck"`},
}

func start(t *testing.T, q queue, afterMachine, besideQueue string) (*flowtest.Flow, *machine) {
	plant := &machine{done: map[int]int{}}
	flows := fmt.Sprintf(`[{"id": "tab", "type": "tab"},
		{"id": "in", "z": "tab", "type": "test in", "wires": [["put" %s]]}, {"id": "put", "z": "tab", "type": "function", "func": %q},
		{"id": "tick", "z": "tab", "type": "inject", "repeat": "0.1", "wires": [["take"]]},
		{"id": "take", "z": "tab", "type": "function", "func": %q, "initialize": %q, "wires": [["machine"]]},
		{"id": "machine", "z": "tab", "type": "machine", "wires": [["wait" %s]]},
		{"id": "wait", "z": "tab", "type": "function", "func": "setTimeout(() => node.send(msg), 30)", "wires": [["next"]]},
		{"id": "next", "z": "tab", "type": "function", "func": %q, "wires": [["machine"]]},
		{"id": "file", "z": "tab", "type": "test out", "stores": true}, {"id": "stuck", "z": "tab", "type": "test out", "stores": true, "hold": true}]`,
		besideQueue, q.put, q.take, q.onStart, afterMachine, q.onAnswer)
	return flowtest.StartWith(t, flows, flow.Options{Services: []any{plant}, Log: slog.New(slog.DiscardHandler)}), plant
}

func TestACrashRepeatsNoCommandFromAQueue(t *testing.T) {
	const crashes = 4
	for seed, q := range queues {
		for _, around := range surroundings {
			if q.keepsItems && around.besideQueue != "" {
				continue
			}
			t.Run(q.name+" "+around.name, func(t *testing.T) {
				t.Parallel()
				synctest.Test(t, func(t *testing.T) {
					random := rand.New(rand.NewPCG(uint64(seed), uint64(len(around.name))))
					f, plant := start(t, q, around.afterMachine, around.besideQueue)
					sent := 0
					for range crashes {
						for range 20 + random.IntN(30) {
							sent++
							f.Accept("in", value.NewObject("payload", sent))
							if q.slot || random.IntN(4) == 0 {
								time.Sleep(150 * time.Millisecond)
							}
						}
						time.Sleep(time.Duration(1050+random.IntN(2000)) * time.Millisecond)
						f.Crash()
						time.Sleep(250 * time.Millisecond)
					}
					time.Sleep(30 * time.Second)
					f.Abort()
					missing := 0
					for number := 1; number <= sent; number++ {
						if times := plant.times(number); times > 1 {
							t.Errorf("command %d was carried out %d times", number, times)
						} else if times == 0 {
							missing++
						}
					}
					if missing > crashes {
						t.Errorf("%d of %d commands were never carried out", missing, sent)
					}
				})
			})
		}
	}
}

func TestANewCommandIsNotTakenForOneThatACrashDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, plant := start(t, queues[0], `, "stuck"`, `, "stuck"`)
		f.Accept("in", `{"payload": 1}`)
		time.Sleep(2 * time.Second)
		f.Node("in").Send(flow.NewMsg("payload", 2)) // as a button does, so that no replay brings it back
		time.Sleep(time.Second)
		f.Crash()
		time.Sleep(time.Second)
		f.Accept("in", `{"payload": 3}`)
		time.Sleep(2 * time.Second)
		f.Abort()
		if got := fmt.Sprint(plant.done); got != "map[1:1 2:1 3:1]" {
			t.Errorf("the machine did %s", got)
		}
	})
}

func TestAControlLoopGoesOnAtOnceAfterACrash(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const average = `const last = flow.get('last') || []; last.push(1); if (last.length > 5) last.shift(); flow.set('last', last); return {payload: 1}`
		f, plant := start(t, queue{put: `flow.set('seen', msg.payload)`, take: average}, "", `, "stuck"`)
		f.Accept("in", `{"payload": 3}`)
		time.Sleep(time.Minute + 50*time.Millisecond)
		f.Crash()
		time.Sleep(3050 * time.Millisecond)
		f.Abort()
		if plant.times(1) != 630 || plant.refused > 0 {
			t.Errorf("of 630 commands %d were carried out, and %d refused", plant.times(1), plant.refused)
		}
	})
}
