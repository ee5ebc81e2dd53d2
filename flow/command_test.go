package flow_test

import (
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/flowtest"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/flow/watch"
)

// machine has the commands that a "command" node has carried out.
type machine struct {
	mu       sync.Mutex
	commands []string
}

func (m *machine) String() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return fmt.Sprint(m.commands)
}

func init() {
	register("command", func(n *flow.Node, _ *struct{}) (flow.HandlerFunc, error) {
		n.MarkCommanding()
		plant, _ := flow.Service[*machine](n)
		return func(m *flow.Msg) error {
			if m.Repeated() {
				return errBad
			}
			plant.mu.Lock()
			defer plant.mu.Unlock()
			plant.commands = append(plant.commands, value.Text(m.Payload()))
			return nil
		}, nil
	})
}

func enqueue(n *flow.Node, m *flow.Msg) error {
	values := n.Context(flow.ScopeNode).Write()
	values.Set("queue", append(values.List("queue"), m.Payload()))
	return nil
}

// dequeue sends what [enqueue] has kept, as a timer of the node would.
func dequeue(n *flow.Node) {
	n.Post(func() {
		values := n.Context(flow.ScopeNode).Write()
		for _, command := range values.List("queue") {
			n.Send(flow.NewMsg("payload", command))
		}
		values.Delete("queue")
	})
}

func TestCommandThatATimerTookFromContextIsNotSentAgainAfterACrash(t *testing.T) {
	const flows = `[{"id":"in","type":"test in","wires":[["queue","file"]]},{"id":"file","type":"test out","stores":true},
		{"id":"queue","name":"queue","type":"script","wires":[["out"]]},{"id":"out","type":"command"}]`
	for _, wait := range []time.Duration{0, 3 * time.Second} { // the command is in the inbox, or in saved context
		synctest.Test(t, func(t *testing.T) {
			plant := &machine{}
			f := flowtest.Start(t, flows, plant, script{"queue": enqueue})
			for i := range 3 {
				f.Accept("in", payload(i))
				time.Sleep(wait + time.Millisecond)
				dequeue(f.Node("queue"))
				f.Eventually("the command", func() bool { return len(plant.String()) > 2*i+2 })
				f.Crash()
				time.Sleep(time.Second)
			}
			dequeue(f.Node("queue"))
			time.Sleep(2 * time.Second)
			if got := plant.String(); got != "[0 1 2]" {
				t.Errorf("after a wait of %v the machine got %s", wait, got)
			}
		})
	}
}

func TestCommandsWaitOnlyOnceForASaveThatIsHeldUp(t *testing.T) {
	const flows = `[{"id":"in","type":"test in","wires":[["queue","file"]]},{"id":"file",` + heldFile + `},
		{"id":"queue","name":"queue","type":"script","wires":[["out"]]},{"id":"out","type":"command"}]`
	synctest.Test(t, func(t *testing.T) {
		plant := &machine{}
		f := flowtest.Start(t, flows, plant, script{"queue": enqueue})
		queue := func(command int) {
			f.Accept("in", payload(command))
			time.Sleep(time.Millisecond)
			dequeue(f.Node("queue"))
		}
		expect := func(wait time.Duration, want string) {
			time.Sleep(wait)
			if got := plant.String(); got != want {
				t.Errorf("the machine has got %s, want %s", got, want)
			}
		}
		queue(0)
		expect(900*time.Millisecond, "[]") // a crash would replay the message that queued it
		expect(200*time.Millisecond, "[0]")
		queue(1)
		expect(time.Millisecond, "[0 1]")
		f.Crash()
	})
}

func TestStatusThatAReplaySetsCommandsNothing(t *testing.T) {
	flows := fmt.Sprintf(`[{"id":"in","type":"test in","wires":[["show","file"]]},{"id":"file",%s},{"id":"show","name":"show","type":"script"},
		{"id":"status","type":"watcher","kind":%d,"scope":["show"],"wires":[["out"]]},{"id":"out","type":"command"}]`, heldFile, watch.Statuses)
	show := func(n *flow.Node, _ *flow.Msg) error { n.SetStatus(flow.Status{Text: "on"}); return nil }
	synctest.Test(t, func(t *testing.T) {
		plant := &machine{}
		f := flowtest.Start(t, flows, plant, script{"show": show})
		f.Accept("in", payload(1))
		time.Sleep(time.Second)
		f.Crash()
		time.Sleep(time.Second)
		f.Accept("in", payload(2))
		time.Sleep(time.Second)
		plant.mu.Lock()
		commands := len(plant.commands)
		plant.mu.Unlock()
		if commands != 2 {
			t.Errorf("two messages made %d commands", commands)
		}
		f.Crash()
	})
}
