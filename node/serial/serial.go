// Package serial registers the serial in node and its serial-port.
package serial

import (
	"context"
	"fmt"
	"slices"

	device "go.bug.st/serial"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/node/internal/feed"
)

func init() {
	flow.Register(flow.Spec{
		Type: "serial-port", Category: flow.CategoryConfig,
		Help: "A serial port, and how to cut what it receives into messages.",
	}, newPort)
	flow.Register(flow.Spec{
		Type: "serial in", Category: "network", Outputs: 1,
		Help: "Sends what a serial port receives, with the port's name in `msg.port`.\n\n" +
			"Each message goes into the inbox first. A port that is missing or unplugged is opened again when it is back.",
	}, newIn)
}

type portConfig struct {
	Path     string `flow:"serialport,required" label:"Port" help:"Such as /dev/ttyUSB0 or COM3."`
	Baud     int    `flow:"serialbaud" label:"Baud rate" default:"57600"`
	DataBits int    `flow:"databits" label:"Data bits" default:"8" choices:"5,6,7,8"`
	Parity   string `flow:"parity" label:"Parity" default:"none" choices:"none,even,odd,mark,space"`
	StopBits string `flow:"stopbits" label:"Stop bits" default:"1" choices:"1,1.5,2"`
	DTR      string `flow:"dtr" label:"DTR" default:"none" choices:"none,high,low"`
	RTS      string `flow:"rts" label:"RTS" default:"none" choices:"none,high,low"`
	Start    string `flow:"waitfor" label:"Start character" help:"What comes before it is left out. Blank means none."`
	Until    string `flow:"out" label:"A message ends" default:"char" choices:"char,time,interbyte,count" help:"At a character, some milliseconds after its first byte, after a silence, or after a count of bytes."`
	Limit    string `flow:"newline" label:"Character, milliseconds or count" default:"\\n" help:"A character may be an escape, or a code such as 0x03. Blank sends each byte."`
	Payload  string `flow:"bin" label:"Payload" default:"false" choices:"false,bin" help:"Text, or with bin a buffer."`
}

var (
	parities = map[string]device.Parity{"even": device.EvenParity, "odd": device.OddParity, "mark": device.MarkParity, "space": device.SpaceParity}
	stopBits = map[string]device.StopBits{"1.5": device.OnePointFiveStopBits, "2": device.TwoStopBits}
)

type port struct {
	portConfig
	framing framing
}

func newPort(_ *flow.Node, c *portConfig) (*port, error) {
	framing, err := parseFraming(c)
	return &port{*c, framing}, err
}

// read serves the port until it fails or ctx ends.
func (p *port) read(ctx context.Context, f *feed.Feed) error {
	f.SetStatus(flow.Status{Fill: "grey", Shape: "dot", Text: "opening"})
	line, err := open(p.Path, &device.Mode{BaudRate: p.Baud, DataBits: p.DataBits, Parity: parities[p.Parity], StopBits: stopBits[p.StopBits]})
	if err != nil {
		return fmt.Errorf("cannot open %s: %w", p.Path, err)
	}
	defer line.Close()
	defer context.AfterFunc(ctx, func() { line.Close() })()
	if p.DTR != "none" {
		err = line.SetDTR(p.DTR == "high")
	}
	if p.RTS != "none" && err == nil {
		err = line.SetRTS(p.RTS == "high")
	}
	if err == nil {
		err = p.framing.skipPartial(line)
	}
	if err == nil {
		f.SetStatus(flow.Status{Fill: "green", Shape: "dot", Text: "connected"})
		from := feed.From(p.Path, "")
		err = p.framing.read(line, func(data []byte) error { return f.Accept(ctx, from, data) })
	}
	return fmt.Errorf("%s: %w", p.Path, err)
}

type inConfig struct {
	Port string `flow:"serial,required,config=serial-port" label:"Serial port"`
}

type in struct {
	node *flow.Node
	port *port
}

func newIn(n *flow.Node, c *inConfig) (*in, error) {
	port, err := flow.Config[*port](n, c.Port)
	return &in{n, port}, err
}

// Check reports a device that two serial-port nodes would open in different ways.
func (i *in) Check() {
	for _, peer := range i.node.Peers(i.node.Type()) {
		if other, ok := peer.Impl().(*in); ok && other.port.Path == i.port.Path && other.port.portConfig != i.port.portConfig {
			i.node.Warn("%s reads %s with other settings, and only one of them can open it; give them one serial-port", peer, i.port.Path)
		}
	}
}

func (i *in) Start() error {
	sharers := slices.DeleteFunc(i.node.Peers(i.node.Type()), func(peer *flow.Node) bool {
		other, ok := peer.Impl().(*in)
		return !ok || other.port.portConfig != i.port.portConfig
	})
	return feed.Start(i.node, fmt.Sprintf("%#v", i.port.portConfig), sharers, i.port.read)
}

func (i *in) Unpack(m *flow.Msg, data []byte) error {
	entry, err := feed.Parse(data)
	if err != nil {
		return err
	}
	datatype := "utf8"
	if i.port.Payload == "bin" {
		datatype = "buffer"
	}
	m.Set("payload", feed.Payload(entry.Data, datatype))
	m.Set("port", entry.Address)
	i.node.Send(m)
	return nil
}
