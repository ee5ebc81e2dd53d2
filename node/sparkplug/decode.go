package sparkplug

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
)

func init() {
	flow.Register(flow.Spec{
		Type:     "sparkplug decode",
		Category: "parser",
		Inputs:   1,
		Outputs:  2,
		Help: "Turns a Sparkplug B message into rows, one for each metric.\n\n" +
			"Wire it after an `mqtt in` node for `spBv1.0/#` whose payload is a buffer. Births and data become an array " +
			"of rows with `timestamp`, `group`, `node`, `device`, `name`, `type`, `value`, `historical`, `repeat` and, where it is " +
			"sent, `quality`. Deaths, commands and host states give nothing.\n\n" +
			"The names and types that a birth declares are remembered, also across a restart, until a death or a gap in `seq` " +
			"shows that they may have changed. The second output then gives a request for a new birth: wire it to an `mqtt out` node. " +
			"Data that needs that birth waits for it, and is set aside if it does not come.",
	}, newDecoder)
}

type config struct {
	Sequence bool `flow:"sequence" default:"true" label:"Check seq" help:"Turn it off only where the node gets just some of an edge node's messages. A missed birth can then put readings under wrong names."`
}

// decoder is a sparkplug decode node.
type decoder struct {
	node     *flow.Node
	config   *config
	edges    *edgeStore
	rebirths *rebirths
}

func newDecoder(n *flow.Node, c *config) (*decoder, error) {
	return &decoder{node: n, config: c, edges: newEdgeStore(n), rebirths: newRebirths(n)}, nil
}

// message is a flow's message with its topic and payload parsed.
type message struct {
	*flow.Msg
	from topic
	payload
}

func (d *decoder) Input(m *flow.Msg) error {
	from, err := parseTopic(m.Text("topic"))
	if err != nil || !from.isBirth() && !from.isData() && !from.isDeath() {
		return err
	}
	p, err := payloadOf(m.Payload())
	in := message{m, from, p}
	if !m.Retried() && (from.isBirth() || !m.Retained()) { // a retry has had its place in the sequence
		d.follow(in)
	}
	switch {
	case from.isDeath():
		return nil
	case from.isBirth():
		return d.takeBirth(in, err)
	case err != nil:
		return err
	}
	err = d.takeData(in)
	if errors.Is(err, errNoBirth) && d.rebirths.await(in, err) {
		return nil
	}
	return err
}

// Release sets aside the data that waits for a birth.
func (d *decoder) Release() { d.rebirths.abandonAll() }

func payloadOf(v any) (payload, error) {
	switch data := value.Resolve(v).(type) {
	case []byte:
		return readPayload(data)
	case string: // a short payload can happen to be valid text
		return readPayload([]byte(data))
	}
	return payload{}, fmt.Errorf("msg.payload is of the kind %s, and Sparkplug B is binary; set the mqtt in node's payload to buffer", value.Kind(v))
}

// follow forgets an edge node's aliases whenever they may have changed: at its birth, at its death, and
// after a gap in the sequence, which may have held either.
func (d *decoder) follow(in message) {
	edge := d.edges.change(in.from)
	switch in.from.kind {
	case "NBIRTH":
		d.edges.forgetBirths(in.from)
		edge.begin(in.payload)
	case "NDEATH":
		if edge.diesWith(in.payload) {
			d.edges.forgetAliases(in.from)
			d.rebirths.abandon(in.from)
		}
	default:
		if expected, ok := edge.advance(in.payload); !ok && d.config.Sequence {
			d.node.Logf(slog.LevelWarn, "%s/%s sent seq %d where %d was due, so messages are missing; its aliases are void until its next birth",
				in.from.group, in.from.node, *in.seq, expected)
			d.edges.forgetAliases(in.from)
			d.rebirths.abandon(in.from)
			d.rebirths.request(in.from)
		}
	}
}

// takeBirth replaces the sender's last birth, even if this one cannot be read, and sends the data that waited for it.
// A retried birth is an old one, and only gives its rows.
func (d *decoder) takeBirth(in message, err error) error {
	declared := newBirth()
	var rows []row
	if err == nil {
		rows, err = decodeRows(in.from, in.payload, declared, in.Received())
	}
	if !in.Retried() {
		d.edges.setBirth(in.from, declared)
		d.edges.change(in.from).declare(in.from.device, declared, in.Received())
	}
	if err != nil {
		return err
	}
	if !in.Retried() {
		for _, waiting := range d.rebirths.answeredBy(in) {
			waiting.Done(d.takeData(waiting))
		}
	}
	d.send(in, rows)
	return nil
}

// birthFor returns the sender's last birth, or an empty one for a retried message that another may have named.
func (d *decoder) birthFor(in message) *birth {
	if in.Retried() && d.config.Sequence && !d.edges.change(in.from).declaredAt(in.from.device, in.Received()) {
		return newBirth()
	}
	return d.edges.birth(in.from)
}

func (d *decoder) takeData(in message) error {
	rows, err := decodeRows(in.from, in.payload, d.birthFor(in), in.Received())
	if err == nil {
		d.send(in, rows)
	}
	return err
}

func (d *decoder) send(in message, rows []row) {
	if len(rows) == 0 {
		return
	}
	d.edges.change(in.from).numberRepeats(in.from, rows)
	objects := make([]any, len(rows))
	for i := range rows {
		objects[i] = rows[i].object(in.from)
	}
	in.Set("payload", objects)
	d.node.Send(in.Msg)
}
