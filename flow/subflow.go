package flow

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/parqflow/parqflow/flow/value"
)

// typeSubflowPort is the type of the hidden nodes that stand for a subflow's outputs and status.
const typeSubflowPort = "subflow port"

// subflow is an instance's own node: the subflow's input.
type subflow struct {
	node    *Node
	outputs []*Node
}

func (s *subflow) Input(m *Msg) error {
	s.node.notify(m, s.node.Wired(0))
	return nil
}

// subflowPorts is how a subflow's definition lists the wires at its edges.
type subflowPorts struct {
	In     []subflowPort `flow:"in"`
	Out    []subflowPort `flow:"out"`
	Status *subflowPort  `flow:"status"`
}

type subflowPort struct {
	Wires []struct {
		ID   string `flow:"id"`
		Port int    `flow:"port"`
	} `flow:"wires"`
}

// instantiate gives an instance its own copy of the subflow's nodes.
func (x *expansion) instantiate(n *Node, template, definition *value.Object) {
	var ports subflowPorts
	if err := x.expandable(template, &ports); err != nil {
		n.impl = &broken{n, err}
		n.handler = n.impl.(Handler)
		if !has[unsupported](err) {
			n.find(SeverityError, err.Error())
		}
		return
	}
	id := template.Text("id")
	x.inside = append(x.inside, id)
	defer func() { x.inside = x.inside[:len(x.inside)-1] }()

	s := &scope{
		id: n.id, path: n.scope.path + "/" + n.fileID, instance: n, ownStatus: ports.Status != nil,
		label: fmt.Sprintf("subflow %q", cmp.Or(template.Text("name"), id)),
	}
	s.env = &env{parent: n.env.parent, isFlow: true, variables: map[string]any{
		"NR_SUBFLOW_ID": n.id, "NR_SUBFLOW_NAME": n.name, "NR_SUBFLOW_PATH": s.path,
	}}
	x.define(n.scope, s.env, template, definition)
	n.name = cmp.Or(n.name, template.Text("name"))

	p := &placement{scope: s, container: id, prefix: n.id + "-", groups: map[string]*env{}}
	x.place(p)
	x.wire(p)
	x.wirePorts(p, ports)
}

func (x *expansion) expandable(template *value.Object, ports *subflowPorts) error {
	switch {
	case template == nil || template.Text("type") != "subflow":
		return Unsupported(errors.New("its subflow is not in the file"))
	case slices.Contains(x.inside, template.Text("id")):
		return errors.New("the subflow contains itself")
	case len(x.nodes) > maxNodes:
		return fmt.Errorf("the subflows expand to more than %d nodes", maxNodes)
	}
	return Decode(template, ports)
}

func (x *expansion) wirePorts(p *placement, ports subflowPorts) {
	n := p.instance
	n.growOutputs(0)
	for _, port := range ports.In {
		for _, wire := range port.Wires {
			x.connect(p, n, 0, wire.ID)
		}
	}
	instance := &subflow{node: n}
	n.impl, n.handler = instance, instance
	for i, port := range ports.Out {
		instance.outputs = append(instance.outputs, x.addPort(p, fmt.Sprint("output ", i+1), port, func(out *Node, m *Msg) {
			n.meter.sent.Add(1)
			out.Send(m)
		}))
	}
	if ports.Status != nil {
		x.addPort(p, "status", *ports.Status, func(_ *Node, m *Msg) { n.SetStatus(statusIn(m)) })
	}
}

func (x *expansion) addPort(p *placement, name string, port subflowPort, input func(*Node, *Msg)) *Node {
	n := x.add(p.prefix+name, typeSubflowPort, p.scope)
	n.fileID, n.name = p.instance.fileID, name
	n.growOutputs(0)
	n.handler = HandlerFunc(func(m *Msg) error { input(n, m); return nil })
	n.impl = n.handler
	for _, wire := range port.Wires {
		from, index := x.byID[p.prefix+wire.ID], 0
		if wire.ID == p.container {
			from = p.instance
		} else if from != nil && wire.Port >= 0 && wire.Port < maxNodes {
			from, index = from.outlet(wire.Port)
		} else {
			continue
		}
		from.wires[index] = append(from.wires[index], n)
	}
	return n
}

// statusIn reads a message at a subflow's status port: a text or status in its payload, or else msg.status.
func statusIn(m *Msg) Status {
	v, ok := m.Get("payload")
	if !ok {
		v, _ = m.Get("status")
	}
	status, ok := v.(*value.Object)
	if !ok || !status.Has("text") && !status.Has("fill") && !status.Has("shape") && m.Has("payload") && status.Len() > 0 {
		return Status{Text: value.Text(v)}
	}
	text := ""
	if v, ok := status.Get("text"); ok {
		text = value.Text(v)
	}
	return Status{status.Text("fill"), status.Text("shape"), text}
}
