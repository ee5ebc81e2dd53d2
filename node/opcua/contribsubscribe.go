package opcua

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/gopcua/opcua/ua"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/node/internal/plc"
	"github.com/parqflow/parqflow/node/opcua/internal/client"
	"github.com/parqflow/parqflow/node/opcua/internal/stream"
)

// pendingID is what Node-RED gives as the id of a subscription that the server has not made yet.
const pendingID = 0xC0CAC01A

// subscriptions are the nodes that messages have subscribed to, in this deploy.
type subscriptions struct {
	mu      sync.Mutex
	watches []stream.Watch
	// messages has, by node, the function that makes the message for a change.
	messages map[string]func(*ua.DataValue) *value.Object
}

// millisecondsOf reads a number of milliseconds that lies between two bounds.
func millisecondsOf(m *flow.Msg, key string, above, below float64) (time.Duration, bool) {
	v, _ := m.Get(key)
	count := value.Float(v)
	return plc.Duration(count, "ms"), count > above && count < below
}

// watchFor reads the settings that a message may carry. A payload that is no timestamp is an interval too.
func (c *contribClient) watchFor(m *flow.Msg, sample time.Duration) stream.Watch {
	const timestamps = 1608935031227 // Node-RED's bound
	w := stream.Watch{Settings: stream.Settings{Every: max(c.interval, time.Millisecond), Sample: sample}}
	w.Node, _ = splitTopic(m.Text("topic"))
	if interval, ok := millisecondsOf(m, "payload", 100, timestamps); ok {
		w.Sample = interval
	}
	if interval, ok := millisecondsOf(m, "interval", 0, timestamps); ok {
		w.Every, w.Sample = max(interval, time.Millisecond), interval
	}
	if size, _ := m.Get("queueSize"); value.Float(size) >= 1 {
		w.Queue = uint32(min(value.Float(size), math.MaxUint32))
	}
	return w
}

func (c *contribClient) subscribe(m *flow.Msg) error {
	w := c.watchFor(m, c.interval)
	if w.Node != "multiple" {
		return c.watch(m, w, changeMessage(m.Object))
	}
	for _, listed := range m.List("payload") {
		node := value.AsObject(value.Resolve(listed)).Text("nodeId")
		w.Node = node
		err := c.watch(m, w, func(v *ua.DataValue) *value.Object {
			return value.NewObject("topic", node, "payload", dataValueObject(v))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// monitor is subscribe with a deadband.
func (c *contribClient) monitor(m *flow.Msg) error {
	w := c.watchFor(m, 100*time.Millisecond)
	w.Deadband = &ua.DataChangeFilter{Trigger: ua.DataChangeTriggerStatusValue, DeadbandType: uint32(ua.DeadbandTypeAbsolute), DeadbandValue: c.config.DeadbandValue}
	if cmp.Or(m.Text("deadbandType"), c.config.DeadbandType) == "p" {
		w.Deadband.DeadbandType = uint32(ua.DeadbandTypePercent)
	}
	if v, _ := m.Get("deadbandValue"); value.Truthy(v) {
		w.Deadband.DeadbandValue = value.Float(v)
	}
	return c.watch(m, w, changeMessage(value.NewObject("topic", m.Text("topic"))))
}

// changeMessage returns a function that lays a change over the properties of the message that asked for it.
func changeMessage(asked *value.Object) func(*ua.DataValue) *value.Object {
	template := asked.Clone()
	for _, key := range []string{"_msgid", "payload", "req", "res"} {
		template.Delete(key)
	}
	return func(v *ua.DataValue) *value.Object {
		message := setReading(template.Clone(), v)
		for _, key := range []string{"serverTimestamp", "sourceTimestamp"} {
			if t, _ := message.Peek(key); t == nil {
				message.Set(key, time.Now().UnixMilli())
			}
		}
		message.Set("serverPicoseconds", int(v.ServerPicoseconds))
		message.Set("sourcePicoseconds", int(v.SourcePicoseconds))
		return message
	}
}

func (c *contribClient) watch(m *flow.Msg, w stream.Watch, message func(*ua.DataValue) *value.Object) error {
	if err := client.CheckName(w.Node); err != nil {
		return err
	}
	s := &c.subscriptions
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.watches) == 0 {
		s.messages = map[string]func(*ua.DataValue) *value.Object{}
		// Node-RED announces a subscription before it has an id. A file would take that for a reading.
		if w.Deadband == nil && !c.Node.LeadsToFile() {
			c.Node.Send(m.Derive(value.NewObject("topic", "subscriptionId", "payload", int64(pendingID))))
		}
	}
	if s.messages[w.Node] == nil {
		s.watches, s.messages[w.Node] = append(s.watches, w), message
		c.stream.Watch(s.watches)
	}
	return nil
}

func (c *contribClient) unsubscribe(m *flow.Msg) error {
	node, _ := splitTopic(m.Text("topic"))
	s := &c.subscriptions
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.messages[node] == nil {
		return fmt.Errorf("%s is not subscribed to", node)
	}
	delete(s.messages, node)
	s.watches = slices.DeleteFunc(slices.Clone(s.watches), func(w stream.Watch) bool { return w.Node == node })
	c.stream.Watch(s.watches)
	return nil
}

func (c *contribClient) unsubscribeAll(*flow.Msg) error {
	s := &c.subscriptions
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watches, s.messages = nil, nil
	c.stream.Watch(nil)
	return nil
}

// Store sends a message for each change, by way of the inbox.
func (c *contribClient) Store(ctx context.Context, changes []stream.Change, synced func(error)) error {
	const piece = 100 // fits the smallest inbox
	outputs := c.subscriptions.outputs(changes)
	for ; len(outputs) > piece; outputs = outputs[piece:] {
		if err := c.AcceptMessages(ctx, outputs[:piece], nil); err != nil {
			return err
		}
	}
	return c.AcceptMessages(ctx, outputs, synced)
}

func (s *subscriptions) outputs(changes []stream.Change) (outputs []plc.Output) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, change := range changes {
		if message := s.messages[change.Tag]; message != nil {
			outputs = append(outputs, plc.Output{Message: message(change.DataValue)})
		}
	}
	return outputs
}
