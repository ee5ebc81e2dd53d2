package modbus

import (
	"fmt"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/node/internal/plc"
	"github.com/parqflow/parqflow/node/modbus/internal/bus"
)

// contribConfig has the properties that the nodes of node-red-contrib-modbus share.
type contribConfig struct {
	Server      string `flow:"server,required,config=modbus-client" label:"Server" help:"The device."`
	EmptyOnFail bool   `flow:"emptyMsgOnFail" label:"Empty message on failure" help:"After a failure, send a message with a blank payload and msg.error."`
	ShowErrors  bool   `flow:"showErrors" label:"Report errors" help:"Tell catch nodes of every failure. The status shows it in any case."`
	IOFile      bool   `flow:"useIOFile,hidden"`
}

// contribNode is what those nodes share. Each has two outputs: the values, and the whole response.
type contribNode struct {
	plc.Source
	config    contribConfig
	client    *client
	indicator plc.Indicator
}

func newContribNode(n *flow.Node, c contribConfig) (*contribNode, error) {
	if c.IOFile && n.Properties().Text("ioFile") != "" {
		return nil, flow.Unsupported(fmt.Errorf("parqflow reads no IO files; a %q node gives names to values", "modbus poll"))
	}
	device, err := flow.Config[*client](n, c.Server)
	return &contribNode{Source: plc.Source{Node: n}, config: c, client: device}, err
}

func (c *contribNode) show(err error) {
	if err != nil {
		c.indicator.Show(c.Node, plc.Failed(err))
	} else {
		c.indicator.Show(c.Node, plc.Well("active"))
	}
}

// outputs leaves out the messages whose output has no wire.
func (c *contribNode) outputs(values, response *value.Object) (outputs []plc.Output) {
	for port, message := range []*value.Object{values, response} {
		if len(c.Node.Wired(port)) > 0 {
			outputs = append(outputs, plc.Output{Port: port, Message: message})
		}
	}
	return outputs
}

// failure reports err as the properties ask, and returns the messages to send for it.
func (c *contribNode) failure(message *value.Object, err error) []plc.Output {
	if c.config.ShowErrors {
		c.Node.Report(message, err)
	}
	if !c.config.EmptyOnFail {
		return nil
	}
	empty := message.Clone()
	empty.Set("payload", "")
	empty.Set("error", value.NewObject("name", "Error", "message", err.Error(), "nodeStatus", err.Error()))
	return c.outputs(empty, empty.Clone())
}

// fail finishes a held message whose request failed. With matters, its outcome fails too,
// unless the flow has asked for an empty message in place of that.
func (c *contribNode) fail(m *flow.Msg, message *value.Object, err error, matters bool) {
	if matters && !c.config.EmptyOnFail {
		m.Done(err)
		return
	}
	c.Send(m, c.failure(message, err))
	m.Done(nil)
}

// envelope returns the message that Node-RED makes for a request, which its answers are built on.
func (c *contribNode) envelope(m *flow.Msg, request *value.Object, keep bool) *value.Object {
	message := &value.Object{}
	if keep {
		message = m.Object.Clone()
	}
	id := flow.NewID()
	topic, _ := m.Get("topic")
	if !value.Truthy(topic) {
		topic = c.Node.ID()
	}
	request.Set("messageId", id)
	message.Set("topic", value.Clone(topic))
	message.Set("messageId", id)
	message.Set("payload", request)
	return message
}

// answers returns the two messages for a response: one with the values as its payload, and one with the response.
func (c *contribNode) answers(message *value.Object, values any, response *value.Object) []plc.Output {
	second := message.ShallowClone()
	second.Set("payload", response)
	second.Set("values", values)
	second.Delete("responseBuffer")
	message.Set("payload", values)
	message.Set("responseBuffer", response)
	if len(c.Node.Wired(1)) > 0 {
		second = second.Clone()
	}
	return c.outputs(message, second)
}

// readAnswers is answers for the data of a read. As in Node-RED, bits come in whole bytes.
func (c *contribNode) readAnswers(message *value.Object, span bus.Span, data []byte) []plc.Output {
	var values []any
	if span.Table.HoldsBits() {
		values = make([]any, 8*len(data))
		for i := range values {
			values[i] = bus.Bit(data, i)
		}
	} else {
		values = make([]any, span.Count)
		for i := range values {
			values[i] = int64(bus.Register(data, i))
		}
	}
	return c.answers(message, values, value.NewObject("data", value.Clone(values), "buffer", data))
}

// spanConfig has the properties of a node that always reads the same addresses.
type spanConfig struct {
	Unit     *uint8 `flow:"unitid" label:"Unit id" help:"By default, the server's."`
	Table    string `flow:"dataType,required" default:"HoldingRegister" choices:"Coil,Input,HoldingRegister,InputRegister" label:"Table" help:"Input is the discrete inputs."`
	Address  int    `flow:"adr" default:"0" label:"Address" help:"Counted from 0."`
	Quantity int    `flow:"quantity" default:"1" label:"Quantity" help:"How many registers or bits."`
}

func (c *spanConfig) span() (bus.Span, error) {
	tables := map[string]bus.Table{"Coil": bus.Coils, "Input": bus.Discretes, "HoldingRegister": bus.Holding, "InputRegister": bus.Inputs}
	span := bus.Span{Table: tables[c.Table], Address: c.Address, Count: c.Quantity}
	return span, span.Check()
}

// fixedRequest describes the request of a node whose properties give it, which are repeated as they are spelled.
func (c *contribNode) fixedRequest(function int, address any) *value.Object {
	request := &value.Object{}
	if unit, ok := c.Node.Properties().Peek("unitid"); ok {
		request.Set("unitid", unit)
	}
	request.Set("fc", function)
	request.Set("address", address)
	request.Set("quantity", c.property("quantity"))
	return request
}

func (c *contribNode) property(name string) any {
	v, _ := c.Node.Properties().Peek(name)
	return v
}

// flexRequest is the payload of a message for a flex node.
type flexRequest struct {
	*value.Object
	unit                        uint8
	function, address, quantity int
}

// parseFlex reads msg.payload, an object or its JSON. A field that is missing takes the given default.
func (c *contribNode) parseFlex(m *flow.Msg, defaults flexRequest) (flexRequest, error) {
	payload, _ := m.Get("payload")
	if text, ok := payload.(string); ok {
		payload, _ = value.Parse([]byte(text))
	}
	r, unit := defaults, int(c.client.unit)
	var ok bool
	r.Object, ok = payload.(*value.Object)
	if !ok {
		return r, fmt.Errorf(`msg.payload must be an object with fc, unitid, address and quantity, not %.60s`, value.AppendJSON(nil, m.Payload()))
	}
	for _, field := range []struct {
		name string
		into *int
		most int
	}{{"fc", &r.function, 16}, {"unitId", &unit, 255}, {"unitid", &unit, 255}, {"address", &r.address, 65535}, {"quantity", &r.quantity, 2000}} {
		if v, _ := r.Get(field.name); v != nil && v != "" {
			number, err := wholeNumber(v, 0, field.most)
			if err != nil {
				return r, fmt.Errorf("msg.payload.%s: %w", field.name, err)
			}
			*field.into = number
		}
	}
	r.unit = uint8(unit)
	return r, nil
}

func (r flexRequest) describe() *value.Object {
	return value.NewObject("unitid", int(r.unit), "fc", r.function, "address", r.address, "quantity", r.quantity)
}

// wholeNumber reads a number or its text, and refuses a fraction, which Node-RED cuts off.
func wholeNumber(v any, least, most int) (int, error) {
	number, isWhole := plc.Whole(value.Float(v))
	if _, isText := v.(string); !value.IsNumber(v) && (!isText || v == "") || !isWhole || number < float64(least) || number > float64(most) {
		return 0, fmt.Errorf("%.60s is not a whole number from %d to %d", value.AppendJSON(nil, v), least, most)
	}
	return int(number), nil
}
