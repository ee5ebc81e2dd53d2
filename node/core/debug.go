package core

import (
	"cmp"
	"log/slog"
	"strconv"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/typed"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/flow/proppath"
)

// statusTextLimit is the number of characters of a value that a debug node shows as its status.
const statusTextLimit = 32

var caughtMessage = proppath.MustParse("error.message")

func init() {
	flow.Register(flow.Spec{
		Type: "debug", Category: "common", Inputs: 1,
		Help: "Shows a part of each message in the page's debug panel, in the server's log, or as its status.\n\n" +
			"Under load it shows a sample, about ten messages a second, and only the start of a large value.",
	}, newDebug)
}

type debugConfig struct {
	Active     bool   `flow:"active" default:"true" label:"Active" help:"Off silences the debug panel, but not the log or the status."`
	Complete   string `flow:"complete" default:"payload" label:"Show" help:"A message property, true for the whole message, or an expression."`
	TargetType string `flow:"targetType" default:"msg" choices:"msg,full,jsonata" label:"Which is" help:"How to read the property above."`
	ToSidebar  bool   `flow:"tosidebar" default:"true" label:"Debug panel" help:"Show it on the page."`
	Console    bool   `flow:"console" label:"Log" help:"Write it to the server's log."`
	ToStatus   bool   `flow:"tostatus" label:"Status" help:"Show a value under the node."`
	StatusType string `flow:"statusType" default:"auto" choices:"auto,msg,jsonata,counter" label:"Status from" help:"The value shown, a property, an expression, or the number of messages."`
	StatusVal  string `flow:"statusVal" label:"Status value" help:"That property or expression."`
}

type debugNode struct {
	node *flow.Node
	*debugConfig
	property      string
	shown, status debugValue
	count         int
	last          flow.Status
}

// debugValue picks a value from a message, for reading only.
type debugValue func(m *flow.Msg) (any, error)

func newDebug(n *flow.Node, c *debugConfig) (d *debugNode, err error) {
	d = &debugNode{node: n, debugConfig: c}
	switch {
	case c.TargetType == "jsonata":
		d.shown, err = d.picker("jsonata", c.Complete)
	case c.Complete == "true":
		d.shown = func(m *flow.Msg) (any, error) { return m.Object, nil }
	default:
		d.property = c.Complete
		if c.Complete == "" || c.Complete == "false" {
			d.property = "payload"
		}
		d.shown, err = d.picker("msg", d.property)
	}
	d.status = d.shown
	if err == nil && c.ToStatus && (c.StatusType == "msg" || c.StatusType == "jsonata") {
		d.status, err = d.picker(c.StatusType, cmp.Or(c.StatusVal, "payload"))
	} else if c.Complete == "true" {
		d.status = func(m *flow.Msg) (any, error) { return m.Payload(), nil }
	}
	return d, err
}

// IgnoresOrder lets flows share the node without waiting for one another.
func (*debugNode) IgnoresOrder() {}

func (d *debugNode) picker(kind, text string) (debugValue, error) {
	if kind == "jsonata" {
		d.node.MayRunLong()
		expression, err := typed.Compile(d.node, text)
		return func(m *flow.Msg) (any, error) {
			v, _, err := expression.Eval(d.node, m.Object, nil)
			return v, err
		}, err
	}
	path, err := proppath.Parse(text)
	return func(m *flow.Msg) (any, error) {
		v, _ := path.Peek(m.Object)
		return v, nil
	}, err
}

// Input never fails a message: looking at it must not change what becomes of it.
func (d *debugNode) Input(m *flow.Msg) error {
	if d.ToStatus {
		d.showStatus(m)
	}
	if d.Active && d.ToSidebar {
		d.node.Debug(m.Text("topic"), d.property, func() any { return d.pick(d.shown, m) })
	}
	if d.Console {
		d.node.Logf(slog.LevelInfo, "%s", lazyText(func() any { return d.pick(d.shown, m) }))
	}
	return nil
}

// lazyText is formatted only if its line is not sampled out.
type lazyText func() any

func (t lazyText) String() string { return value.Text(t()) }

func (d *debugNode) pick(from debugValue, m *flow.Msg) any {
	v, err := from(m)
	if err != nil {
		d.node.Logf(slog.LevelWarn, "%v", err)
	}
	return v
}

func (d *debugNode) showStatus(m *flow.Msg) {
	status := flow.Status{Fill: "grey", Shape: "dot"}
	failure, _ := caughtMessage.Get(m.Object)
	reported, _ := m.Get("status")
	switch reported, isStatus := reported.(*value.Object); {
	case d.StatusType == "counter":
		d.count++
		status = flow.Status{Fill: "blue", Shape: "ring", Text: strconv.Itoa(d.count)}
	case d.StatusType == "auto" && isStatus:
		status = flow.Status{
			Fill: cmp.Or(reported.Text("fill"), "grey"), Shape: cmp.Or(reported.Text("shape"), "ring"), Text: reported.Text("text"),
		}
	case d.StatusType == "auto" && failure != nil:
		status.Fill, status.Text = "red", value.Text(failure)
	default:
		status.Text = value.Text(d.pick(d.status, m))
	}
	if start := []rune(status.Text[:min(len(status.Text), 4*statusTextLimit+1)]); len(start) > statusTextLimit {
		status.Text = string(start[:statusTextLimit]) + "..."
	}
	// A status node may be wired to this one, so an unchanged status is not set again.
	if status != d.last {
		d.last = status
		d.node.SetStatus(status)
	}
}
