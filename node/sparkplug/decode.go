package sparkplug

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
)

// rebirthPause is the least time between two requests to one edge node.
const rebirthPause = 30 * time.Second

func init() {
	flow.Register(flow.Spec{
		Type:     "sparkplug decode",
		Category: "parser",
		Inputs:   1,
		Outputs:  2,
		Help: "Turns a Sparkplug B message into rows, one for each metric.\n\n" +
			"Wire it after an `mqtt in` node for `spBv1.0/#` whose payload is a buffer. Births and data become an array " +
			"of rows with `timestamp`, `group`, `node`, `device`, `name`, `type`, `value`, `historical` and, where it is " +
			"sent, `quality`. Deaths, commands and host states give nothing.\n\n" +
			"The names and types that a birth declares are remembered, also across a restart. Data that needs a birth " +
			"that has not come is set aside, and the second output gives a request for one: wire it to an `mqtt out` node.",
	}, func(n *flow.Node, _ *struct{}) (*decoder, error) {
		return &decoder{node: n, births: map[string]*birth{}, asked: map[string]time.Time{}}, nil
	})
}

// decoder is a sparkplug decode node. It keeps each sender's birth in its context.
type decoder struct {
	node   *flow.Node
	births map[string]*birth    // by sender: the context, parsed
	asked  map[string]time.Time // by edge node: when a rebirth was last requested
}

func (d *decoder) Input(m *flow.Msg) error {
	from, err := parseTopic(m.Text("topic"))
	if err != nil || !from.isBirth() && !from.isData() {
		return err
	}
	var data []byte
	switch payload := m.Payload().(type) {
	case []byte:
		data = payload
	case string: // a short payload can happen to be valid text
		data = []byte(payload)
	default:
		return fmt.Errorf("msg.payload is of the kind %s, and Sparkplug B is binary; set the mqtt in node's payload to buffer", value.Kind(payload))
	}
	declared := newBirth()
	if from.isData() {
		declared = d.recall(from.sender())
	}
	rows, err := decodeRows(from, data, declared, m.Received())
	if errors.Is(err, errNoBirth) {
		d.requestRebirth(from)
	}
	if from.isBirth() {
		// Even one that cannot be read voids the last, whose aliases may now mean other metrics.
		d.remember(from, declared)
	}
	if err != nil {
		return err
	}
	if len(rows) > 0 {
		m.Set("payload", rows)
		d.node.Send(m)
	}
	return nil
}

// recall returns the sender's last birth, or an empty one.
func (d *decoder) recall(sender string) *birth {
	if known := d.births[sender]; known != nil {
		return known
	}
	saved, ok := d.node.Context(flow.ScopeNode).Read().Peek(sender)
	known := newBirth()
	if !ok || json.Unmarshal(value.AppendJSON(nil, saved), known) != nil {
		return newBirth()
	}
	d.births[sender] = known
	return known
}

func (d *decoder) remember(from topic, declared *birth) {
	saved := d.node.Context(flow.ScopeNode).Write()
	if from.device == "" {
		// A node's birth voids its devices' aliases. Keeping them could put a reading under another name.
		for _, sender := range slices.Clone(saved.Keys()) {
			if strings.HasPrefix(sender, from.edge()) {
				saved.Delete(sender)
				delete(d.births, sender)
			}
		}
	}
	text, _ := json.Marshal(declared) // maps of numbers and strings always encode
	saved.Set(from.sender(), value.Raw(text))
	d.births[from.sender()] = declared
}

func (d *decoder) requestRebirth(from topic) {
	if len(d.node.Wired(1)) == 0 || time.Since(d.asked[from.edge()]) < rebirthPause {
		return
	}
	d.asked[from.edge()] = time.Now()
	now := uint64(time.Now().UnixMilli())
	request := protowire.AppendString(protowire.AppendTag(nil, 1, protowire.BytesType), "Node Control/Rebirth")
	request = appendNumber(appendNumber(appendNumber(request, 3, now), 4, uint64(typeBoolean)), 14, 1)
	command := protowire.AppendBytes(protowire.AppendTag(appendNumber(nil, 1, now), 2, protowire.BytesType), request)
	topic := from.prefix + namespace + from.group + "/NCMD/" + from.node
	d.node.SendTo(1, flow.NewMsg("topic", topic, "payload", command, "qos", 0, "retain", false))
}

func appendNumber(message []byte, number protowire.Number, v uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(message, number, protowire.VarintType), v)
}
