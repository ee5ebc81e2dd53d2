package opcua

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/node/internal/plc"
	"github.com/parqflow/parqflow/node/opcua/internal/client"
	"github.com/parqflow/parqflow/node/opcua/internal/stream"
)

const typeSubscribe = "opcua subscribe"

func init() {
	flow.Register(flow.Spec{
		Type:     typeSubscribe,
		Category: "network",
		Outputs:  1,
		Strict:   true,
		Help: "Subscribes to variables on an OPC UA server, and sends a row for every change.\n\n" +
			"`msg.payload` is an array of rows with `time` (the source's), `tag` (the browse path), `value`, `value_text` and `status`. " +
			"Rows go through the inbox, so they survive a kill. An outage is filled from the server's history, where there is one.",
	}, newSubscribe)
}

type subscribeConfig struct {
	Endpoint string   `flow:"endpoint,required,config=OpcUa-Endpoint" label:"Endpoint" help:"The server."`
	Nodes    []string `flow:"nodes" label:"Nodes" help:"Variables, or folders with all the variables below them, as node ids or paths."`
	Every    string   `flow:"every,required" default:"1s" label:"Every" help:"How often the server sends the changes that it has queued."`
	Arrays   string   `flow:"arrays" default:"json" choices:"json,rows" label:"Arrays" help:"json puts an array into value_text. rows gives each element a row, with a tag such as Levels[0]."`
	Sample   string   `flow:"sample,required" default:"0s" label:"Sample" help:"How often the server looks for a change. 0s is as often as it can."`
	Queue    uint32   `flow:"queueSize" label:"Queue size" help:"The changes of one tag that the server keeps. By default 10,000, and fewer with over 100 tags."`
	Topic    string   `flow:"topic" label:"Topic" help:"Put in msg.topic."`
}

// subscribe is an opcua subscribe node, for one deploy.
type subscribe struct {
	plc.Source
	endpoint    *endpoint
	settings    stream.Settings
	watches     []stream.Watch
	splitArrays bool
}

func newSubscribe(n *flow.Node, c *subscribeConfig) (*subscribe, error) {
	server, err := flow.Config[*endpoint](n, c.Endpoint)
	if err != nil {
		return nil, err
	}
	every, everyErr := plc.Interval("every", c.Every, time.Millisecond)
	sample, sampleErr := plc.Interval("sample", c.Sample, 0)
	s := &subscribe{Source: plc.Source{Node: n}, endpoint: server, splitArrays: c.Arrays == "rows"}
	s.settings = stream.Settings{Every: every, Sample: sample, Queue: c.Queue}
	for _, name := range c.Nodes {
		if err := client.CheckName(name); err != nil {
			return nil, fmt.Errorf(`property "nodes": %w`, err)
		}
		s.watches = append(s.watches, stream.Watch{Node: name, Settings: s.settings})
	}
	return s, cmp.Or(everyErr, sampleErr)
}

func (s *subscribe) Check() {
	if len(s.watches) == 0 {
		s.Node.Warn("it has no nodes, so it reads nothing; add some, with Probe on its form or with parqflow probe")
	}
}

func (s *subscribe) Start() error {
	kept, err := flow.Keep(s.Node, typeSubscribe+" "+s.Node.ID(), func() (*archive, error) { return &archive{arrays: map[string][]any{}}, nil })
	if err == nil {
		kept.follow(s)
	}
	return err
}

// archive is the stream of an opcua subscribe node. It goes on through a deploy, so that no change falls between two.
type archive struct {
	node      atomic.Pointer[subscribe]
	stream    *stream.Stream
	indicator plc.Indicator
	arrays    map[string][]any // see [rowWriter]
}

// follow takes the settings of a newly deployed node.
func (a *archive) follow(s *subscribe) {
	old := a.node.Swap(s)
	if old == nil || old.endpoint.options != s.endpoint.options || old.settings != s.settings {
		a.stream = stream.Start(stream.Config{Options: s.endpoint.options, Archive: true, Name: s.Node.ID()}, s.watches, a, a.stream)
	} else {
		a.stream.Watch(s.watches)
	}
}

// Close leaves the session for the next start, unless a deploy has removed the node. A PLC has room for few.
func (a *archive) Close() error {
	if a.node.Load().Node.Stopping() {
		a.stream.Detach()
	} else {
		a.stream.Close()
	}
	return nil
}

func (a *archive) Show(status flow.Status) { a.indicator.Show(a.node.Load().Node, status) }
func (a *archive) Lost(err error)          { a.node.Load().Node.Report(nil, err) }

// Store writes rows in pieces that fit the smallest inbox. They are synced in order, so the last stands for all.
func (a *archive) Store(ctx context.Context, changes []stream.Change, synced func(error)) error {
	const piece = 32 << 10
	s := a.node.Load()
	rows := rowWriter{splitArrays: s.splitArrays, arrays: a.arrays, text: make([]byte, 0, min(piece+1024, 128*len(changes)))}
	accept := s.AcceptRows
	if changes[0].Repeat {
		accept = s.AcceptRepeats
	}
	for _, change := range changes[:len(changes)-1] {
		rows.add(change)
		if len(rows.text) >= piece {
			if err := accept(ctx, rows.take(), nil); errors.Is(err, flow.ErrStopped) || ctx.Err() != nil {
				return cmp.Or(err, ctx.Err())
			}
		}
	}
	rows.add(changes[len(changes)-1])
	return accept(ctx, rows.take(), synced)
}
