package transform

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strings"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/flow/proppath"
	"github.com/parqflow/parqflow/internal/numeral"
)

func init() {
	flow.Register(flow.Spec{
		Type: "rbe", Category: "function", Inputs: 1, Outputs: 1,
		Help: "Passes a message only if its value has changed, or has changed by more or less than a gap. Node-RED's palette calls it filter.\n\n" +
			"`msg.reset` forgets the value of the message's topic, or all of them if it has none. The values are also forgotten at a deploy or restart.",
	}, newRBE)
}

// maxFilterTopics bounds memory when topics never repeat. Past it the node starts afresh.
const maxFilterTopics = 1 << 20

type rbeConfig struct {
	Mode      string `flow:"func" label:"Mode" default:"rbe" choices:"rbe,rbei,deadband,deadbandEq,narrowband,narrowbandEq" help:"rbe passes changes, and rbei does but for the first value. deadband passes a change above the gap, and deadbandEq from the gap up. narrowband blocks a change above the gap, and narrowbandEq from the gap up."`
	Gap       string `flow:"gap" label:"Gap" help:"A number, or a share of the last value such as 5%."`
	Start     string `flow:"start" label:"Start value" help:"What narrowband compares the first value with. Blank takes the first value itself."`
	Reference string `flow:"inout" label:"Compare with" default:"out" choices:"out,in" help:"The last value that passed, or the last that arrived."`
	Property  string `flow:"property" label:"Property" default:"payload"`
	ByTopic   bool   `flow:"septopics" label:"Each topic on its own" default:"true"`
	Topic     string `flow:"topi" label:"Topic property" default:"topic"`
}

type rbeNode struct {
	rbeConfig
	node            *flow.Node
	property, topic proppath.Path
	gap             float64
	percent         bool
	previous        map[string]any
}

func newRBE(n *flow.Node, c *rbeConfig) (*rbeNode, error) {
	n.MarkTimeless()
	gap, percent := strings.CutSuffix(c.Gap, "%")
	r := &rbeNode{rbeConfig: *c, node: n, gap: value.Float(gap), percent: percent, previous: map[string]any{}}
	if math.IsNaN(r.gap) && !r.passesChanges() {
		return nil, fmt.Errorf("the gap %q must be a number, or a share such as 5%%", c.Gap)
	}
	var propertyErr, topicErr error
	r.property, propertyErr = proppath.Parse(cmp.Or(c.Property, "payload"))
	r.topic, topicErr = proppath.Parse(cmp.Or(c.Topic, "topic"))
	return r, errors.Join(propertyErr, topicErr)
}

func (r *rbeNode) passesChanges() bool { return strings.HasPrefix(r.Mode, "rbe") }

func (r *rbeNode) Input(m *flow.Msg) error {
	key := ""
	if topic, _ := r.topic.Get(m.Object); r.ByTopic && value.Truthy(topic) {
		key = value.String(topic)
	}
	if m.Has("reset") && key != "" {
		delete(r.previous, key)
	} else if m.Has("reset") || len(r.previous) > maxFilterTopics {
		clear(r.previous)
	}
	if v, ok := r.property.Peek(m.Object); ok && r.passes(key, v) {
		r.node.Send(m)
	}
	return nil
}

func (r *rbeNode) passes(key string, v any) bool {
	previous, seen := r.previous[key]
	if r.passesChanges() {
		if seen && value.Equal(v, previous) {
			return false
		}
		r.previous[key] = value.Clone(v)
		return seen || r.Mode == "rbe"
	}
	digits := numeral.DecimalPrefix(strings.TrimSpace(value.String(v)))
	if digits == "" {
		r.node.Logf(slog.LevelWarn, "dropped a value that is not a number: %.80s", value.Text(v))
		return false
	}
	number := value.Float(digits)
	if !seen && strings.HasPrefix(r.Mode, "narrow") {
		previous, seen = value.Float(cmp.Or(r.Start, digits)), true
		r.previous[key] = previous
	}
	pass := !seen || r.allows(value.Float(previous), number)
	if pass || r.Reference == "in" {
		r.previous[key] = number
	}
	return pass
}

func (r *rbeNode) allows(previous, number float64) bool {
	change, gap := math.Abs(number-previous), r.gap
	if r.percent {
		gap = math.Abs(previous * r.gap / 100)
	}
	switch r.Mode {
	case "deadband":
		return change > gap
	case "deadbandEq":
		return change >= gap
	case "narrowband":
		return change <= gap
	}
	return change < gap
}
