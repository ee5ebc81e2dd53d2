package modbus

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/node/internal/command"
	"github.com/parqflow/parqflow/node/internal/plc"
	"github.com/parqflow/parqflow/node/modbus/internal/bus"
)

func init() {
	const once = "A command is sent once. A message that is replayed, retried or retained fails here, and writes nothing."
	flow.Register(flow.Spec{
		Type: "modbus-write", Category: "network", Inputs: 1, Outputs: 2,
		Help: "Writes `msg.payload` to coils or registers, as in node-red-contrib-modbus.\n\n" + once,
	}, newWrite)
	flow.Register(flow.Spec{
		Type: "modbus-flex-write", Category: "network", Inputs: 1, Outputs: 2,
		Help: "Writes to the coils or registers that a message names, as in node-red-contrib-modbus.\n\n" +
			"`msg.payload` has `value`, `fc` (5, 6, 15 or 16), `unitid`, `address` and `quantity`. " + once,
	}, newFlexWrite)
}

type writeConfig struct {
	Unit     *uint8 `flow:"unitid" label:"Unit id" help:"By default, the server's."`
	Function string `flow:"dataType,required" default:"HoldingRegister" choices:"Coil,HoldingRegister,MCoils,MHoldingRegisters" label:"Function" help:"Those with an M take an array."`
	Address  uint16 `flow:"adr,required" label:"Address" help:"Counted from 0."`
	Quantity int    `flow:"quantity" default:"1" label:"Quantity" help:"The length that an array must have."`
	flexConfig
}

// write is a modbus-write or modbus-flex-write node.
type write struct {
	*contribNode
	keep bool
	// request returns where m is to be written, and Node-RED's description of that.
	request func(m *flow.Msg) (flexRequest, *value.Object, error)
}

func newWrite(n *flow.Node, c *writeConfig) (*write, error) {
	n.MarkCommanding()
	node, err := newContribNode(n, c.contribConfig)
	functions := map[string]int{"Coil": bus.WriteCoil, "HoldingRegister": bus.WriteRegister, "MCoils": bus.WriteCoils, "MHoldingRegisters": bus.WriteRegisters}
	return &write{node, c.Keep, func(m *flow.Msg) (flexRequest, *value.Object, error) {
		r := flexRequest{value.NewObject("value", valueOf(m)), node.client.unitOr(c.Unit), functions[c.Function], int(c.Address), c.Quantity}
		return r, node.fixedRequest(r.function, int64(r.address)), nil
	}}, err
}

func newFlexWrite(n *flow.Node, c *flexConfig) (*write, error) {
	n.MarkCommanding()
	node, err := newContribNode(n, c.contribConfig)
	return &write{node, c.Keep, func(m *flow.Msg) (flexRequest, *value.Object, error) {
		r, err := node.parseFlex(m, flexRequest{address: -1, quantity: 1})
		if err == nil && r.address < 0 {
			err = errors.New("msg.payload has no address")
		}
		return r, r.describe(), err
	}}, err
}

func (w *write) Input(m *flow.Msg) error {
	if err := command.Check(m); err != nil {
		return err
	}
	r, request, err := w.request(m)
	var order bus.Write
	var written any
	if err == nil {
		order, written, err = r.toWrite()
	}
	if err != nil {
		m.Hold()
		w.fail(m, m.Object, err, true)
		return nil
	}
	request = withValue(written, request)
	message := w.envelope(m, request, w.keep)
	plc.Enqueue(w.client.node, m, func(err error) {
		if err == nil {
			err = w.client.conn.Write(w.client.running, r.unit, order)
		}
		if bus.Unanswered(err) {
			err = fmt.Errorf("the write may or may not have happened, and is not repeated: %w", err)
		}
		w.show(err)
		if err != nil {
			w.fail(m, message, err, true)
			return
		}
		w.stampUnit(message, r.unit, w.keep)
		topic, _ := message.Get("topic")
		id, _ := message.Get("messageId")
		input := value.NewObject("topic", value.Clone(topic), "messageId", id, "payload", request.Clone())
		w.stampUnit(input, r.unit, false)
		if !w.keep {
			input.Set("responseBuffer", response(order))
		}
		message.Set("input", input)
		w.Send(m, w.answers(message, request, response(order)))
		m.Done(nil)
	})
	return nil
}

// toWrite checks a request's value. It also returns that value as Node-RED reports it.
func (r flexRequest) toWrite() (w bus.Write, v any, err error) {
	v, _ = r.Get("value")
	if text, ok := v.(string); ok && strings.Contains(text, ",") {
		v, _ = value.Parse([]byte(text))
	}
	w = bus.Write{Function: r.function, Address: r.address}
	items := []any{v}
	switch r.function {
	case bus.WriteCoil, bus.WriteRegister:
	case bus.WriteCoils, bus.WriteRegisters:
		items, _ = v.([]any)
		if len(items) != r.quantity {
			return w, v, fmt.Errorf("the value must be an array of %d, as the quantity says, not %.60s", r.quantity, value.AppendJSON(nil, v))
		}
	default:
		return w, v, fmt.Errorf("msg.payload.fc is %d, and a write has 5, 6, 15 or 16", r.function)
	}
	for _, item := range items {
		if err := addValue(&w, value.Resolve(item)); err != nil {
			return w, v, fmt.Errorf("the value cannot be written: %w", err)
		}
	}
	if r.function == bus.WriteCoil {
		v = w.Coils[0]
	}
	return w, v, w.Check()
}

func addValue(w *bus.Write, v any) error {
	if w.Function == bus.WriteRegister || w.Function == bus.WriteRegisters {
		number, err := wholeNumber(v, math.MinInt16, math.MaxUint16)
		w.Registers = append(w.Registers, uint16(number))
		return err
	}
	on, ok := plc.Switch(v)
	if !ok {
		return fmt.Errorf("%.60s is not true, false or a number", value.AppendJSON(nil, v))
	}
	w.Coils = append(w.Coils, on)
	return nil
}

// response is the device's echo of a command.
func response(w bus.Write) *value.Object {
	switch w.Function {
	case bus.WriteCoil:
		return value.NewObject("address", w.Address, "state", w.Coils[0])
	case bus.WriteRegister:
		return value.NewObject("address", w.Address, "value", int(w.Registers[0]))
	}
	return value.NewObject("address", w.Address, "length", len(w.Coils)+len(w.Registers))
}
