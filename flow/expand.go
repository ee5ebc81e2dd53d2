package flow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/flow/value"
)

// maxNodes bounds what nested subflows may expand to.
const maxNodes = 20_000

// structuralTypes are the items of a flow file that never run.
var structuralTypes = []string{"tab", "subflow", "group", "comment", "global-config"}

// expansion turns a file's definitions into a graph's nodes and wires.
type expansion struct {
	*graph
	credentials *value.Object              // by node id, from the credentials file
	members     map[string][]*value.Object // by the id of their tab or subflow
	inside      []string                   // the subflows that are being expanded
}

// placement is a scope while it is being filled.
type placement struct {
	*scope
	container string // the id of its tab or subflow in the file
	prefix    string // that its nodes' ids get
	groups    map[string]*env
}

func (x *expansion) run() {
	x.members = map[string][]*value.Object{}
	x.global = &scope{id: "global", env: &env{variables: map[string]any{}}}
	containers := []string{""}
	for _, definition := range x.file.definitions {
		z := definition.Text("z")
		if definition.Text("type") == "global-config" {
			x.define(x.global, x.global.env, definition)
		}
		if !slices.Contains(structuralTypes, definition.Text("type")) {
			x.members[z] = append(x.members[z], definition)
			if !slices.Contains(containers, z) {
				containers = append(containers, z)
			}
		}
	}
	var tabs []*placement
	for _, id := range containers {
		if p := x.tab(id); p != nil {
			x.place(p)
			tabs = append(tabs, p)
		}
	}
	for _, p := range tabs {
		x.wire(p)
	}
}

// tab returns the placement for a tab that runs. An export of some nodes leaves their tab out.
func (x *expansion) tab(id string) *placement {
	if id == "" {
		return &placement{scope: x.global, groups: map[string]*env{}}
	}
	definition := cmp.Or(x.file.byID[id], &value.Object{})
	if definition.Text("type") == "subflow" || isTrue(definition, "disabled") {
		return nil
	}
	name := definition.Text("label")
	s := &scope{id: id, path: id, label: fmt.Sprintf("tab %q", cmp.Or(name, id))}
	s.env = &env{variables: map[string]any{"NR_FLOW_ID": id, "NR_FLOW_NAME": name}, parent: x.global.env, isFlow: true}
	x.define(s, s.env, definition)
	return &placement{scope: s, container: id, groups: map[string]*env{}}
}

// define fills e from definitions, and reports failures at the last of them.
func (x *expansion) define(s *scope, e *env, definitions ...*value.Object) {
	for i, definition := range definitions {
		definitions[i] = x.withCredentials(definition)
	}
	for _, err := range e.define(definitions...) {
		x.report.add(Finding{Severity: SeverityRisk, Tab: s.label, Node: definitions[len(definitions)-1].Text("id"), Message: err.Error()})
	}
}

// withCredentials returns a copy of a definition, with what the credentials file has for it.
func (x *expansion) withCredentials(definition *value.Object) *value.Object {
	definition = definition.Clone()
	if stored := objectAt(x.credentials, definition.Text("id")); stored.Len() > 0 {
		merged := stored.Clone()
		for key, v := range objectAt(definition, "credentials").All() {
			merged.Set(key, v)
		}
		definition.Set("credentials", merged)
	}
	return definition
}

func (x *expansion) place(p *placement) {
	for _, definition := range x.members[p.container] {
		if isTrue(definition, "d") {
			continue
		}
		n := x.add(p.prefix+definition.Text("id"), definition.Text("type"), p.scope)
		n.fileID = definition.Text("id")
		n.groups = x.groupsOf(definition)
		n.env = &env{parent: x.groupEnv(p, n.groups), variables: map[string]any{
			"NR_NODE_ID": n.id, "NR_NODE_NAME": definition.Text("name"), "NR_NODE_PATH": p.path + "/" + n.fileID,
		}}
		n.properties = x.resolve(p, n, definition)
		n.name = n.properties.Text("name")
		if template, ok := strings.CutPrefix(n.kind, "subflow:"); ok {
			x.instantiate(n, x.file.byID[template], definition)
		}
	}
}

func (x *expansion) add(id, kind string, s *scope) *Node {
	n := x.newNode(id, kind, s)
	if x.byID[id] != nil {
		n.find(SeverityError, "another node has the same id once subflows are expanded")
	}
	x.byID[id] = n
	x.nodes = append(x.nodes, n)
	return n
}

// resolve returns a node's properties with references to the environment, and to its neighbours
// in a subflow, filled in.
func (x *expansion) resolve(p *placement, n *Node, definition *value.Object) *value.Object {
	properties := x.withCredentials(definition)
	for i, key := range properties.Keys() {
		v := properties.At(i)
		if p.prefix != "" && x.refersToNodes(n, key) {
			v = mapStrings(v, func(text string) any { return x.localID(p, text) })
		}
		properties.Set(key, n.env.substitute(v))
	}
	return properties
}

func (x *expansion) refersToNodes(n *Node, key string) bool {
	if kind := registry[n.kind]; kind != nil {
		isConfig := func(p Property) bool { return p.Name == key && p.Kind == "config" }
		return key == "links" || key == "scope" || slices.ContainsFunc(kind.spec().Properties, isConfig)
	}
	return false
}

// localID returns the running id of the node that a member of p names.
func (x *expansion) localID(p *placement, id string) string {
	if other := x.file.byID[id]; other != nil && other.Text("z") == p.container {
		return p.prefix + id
	}
	return id
}

// groupsOf returns the groups around a definition, innermost first.
func (x *expansion) groupsOf(definition *value.Object) (groups []string) {
	for id := definition.Text("g"); x.file.byID[id] != nil && !slices.Contains(groups, id); id = x.file.byID[id].Text("g") {
		groups = append(groups, id)
	}
	return groups
}

func (x *expansion) groupEnv(p *placement, groups []string) *env {
	if len(groups) == 0 {
		return p.env
	}
	id := groups[0]
	if p.groups[id] == nil {
		definition := x.file.byID[id]
		e := &env{variables: map[string]any{"NR_GROUP_ID": id, "NR_GROUP_NAME": definition.Text("name")}, parent: x.groupEnv(p, groups[1:])}
		x.define(p.scope, e, definition)
		p.groups[id] = e
	}
	return p.groups[id]
}

func (x *expansion) wire(p *placement) {
	for _, definition := range x.members[p.container] {
		n := x.byID[p.prefix+definition.Text("id")]
		if n == nil {
			continue
		}
		var wires struct {
			Ports [][]string `flow:"wires"`
		}
		if err := Decode(definition, &wires); err != nil {
			n.find(SeverityError, err.Error())
		}
		for port, ids := range wires.Ports {
			for _, id := range ids {
				x.connect(p, n, port, id)
			}
			n.outlet(port)
		}
	}
}

// connect wires one of n's outputs to the node that has the given id in the file.
func (x *expansion) connect(p *placement, n *Node, port int, id string) {
	definition := x.file.byID[id]
	switch target := x.byID[x.localID(p, id)]; {
	case target != nil:
		from, port := n.outlet(port)
		from.wires[port] = append(from.wires[port], target)
	case definition == nil || slices.Contains(structuralTypes, definition.Text("type")):
		n.find(SeverityError, fmt.Sprintf("broken wire: output %d leads to %q, which is not a node in the file", port+1, id))
	case definition.Text("type") != "debug":
		n.Warn("output %d leads to %s, which is disabled, so messages end there", port+1, label(definition.Text("type"), definition.Text("name"), id))
	}
}

// outlet makes sure that n has an output, and returns where it really is: a subflow instance's
// outputs are nodes inside it.
func (n *Node) outlet(port int) (*Node, int) {
	if instance, ok := n.impl.(*subflow); ok {
		for len(instance.outputs) <= port {
			instance.outputs = append(instance.outputs, &Node{wires: make([][]*Node, 1)})
		}
		return instance.outputs[port], 0
	}
	n.growOutputs(port)
	return n, port
}

func (n *Node) growOutputs(port int) {
	for len(n.wires) <= port {
		n.wires = append(n.wires, nil)
	}
}
