package flow

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/parqflow/parqflow/flow/internal/config"
	"github.com/parqflow/parqflow/flow/value"
)

// Spec describes a node type. It drives parsing, check, the editor's form and the reference.
type Spec struct {
	// Type is the node's "type" in a flow file.
	Type string `json:"type"`
	// Category is its place in the palette: common, function, network, sequence, parser, storage, or
	// config for a node that others refer to by id.
	Category string `json:"category"`
	// Help is Markdown. Its first paragraph is a summary.
	Help string `json:"help"`
	// Inputs is 0 or 1. Outputs is the number for a new node; an "outputs" property overrides it.
	Inputs  int `json:"inputs"`
	Outputs int `json:"outputs"`
	// Properties are those that the config struct does not declare; read them from [Node.Properties].
	// [Specs] returns the struct's properties followed by these.
	Properties []Property `json:"properties"`
	// Strict makes a property that is not declared an error.
	Strict bool `json:"strict,omitempty"`
	// Button is set by [Register] for a [Presser].
	Button bool `json:"button,omitempty"`
}

// CategoryConfig is the category of config nodes.
const CategoryConfig = "config"

// Property describes one property of a node: its Name, Kind, Label, Help, Default and Choices.
type Property = config.Property

// A node is whatever its build function returns. It implements those of these interfaces that it needs.
type (
	// Handler is a node that takes messages. When Input returns, m has finished with that error,
	// unless the error is nil and the node called [Msg.Hold]. Sending nothing is success.
	Handler interface{ Input(m *Msg) error }

	// Unpacker is a source that uses the inbox. Unpack gets the bytes that the node gave to
	// [Node.Accept] or [Arrival.Pack], live or in a replay, and an empty message. It fills in the
	// message and sends it, and is otherwise like Input. It may keep data but not change it.
	// After an error msg.payload is set aside, or data if there is none.
	Unpacker interface {
		Unpack(m *Msg, data []byte) error
	}

	// Checker reports risks through [Node.Warn] once the whole flow is built, in check and at deploy.
	Checker interface{ Check() }

	// Starter begins side effects, before any message flows. Config nodes start first. After an error
	// the node shows it and fails each message; the other nodes run.
	Starter interface{ Start() error }

	// Runner has a goroutine of its own, from when all nodes have started. The first step of a stop
	// or redeploy cancels ctx and waits for Run to return.
	Runner interface{ Run(ctx context.Context) }

	// Releaser holds messages. Release must send on and finish all of them now. It is called,
	// perhaps many times, at stop and redeploy and when held messages leave no room for new ones.
	// The node goes on working afterwards.
	Releaser interface{ Release() }

	// Closer ends what Start began, after the flows have drained. Config nodes close last.
	// Timers need no stopping.
	Closer interface{ Close() error }

	// Presser has a button on the page. Press runs on the loop.
	Presser interface{ Press() error }
)

// HandlerFunc is a node that only takes messages.
type HandlerFunc func(m *Msg) error

// Input calls f.
func (f HandlerFunc) Input(m *Msg) error { return f(m) }

type nodeType struct {
	spec  func() Spec
	build func(*Node) (any, error)
}

var registry = map[string]*nodeType{}

// Register adds a node type. Call it from init. It panics if the type is taken.
//
// The fields of the struct C that have a flow tag are the node's properties:
//
//	Rate   float64 `flow:"rate,required" label:"Rate" help:"Messages a second."`
//	Mode   string  `flow:"mode" default:"auto" choices:"auto,custom"`
//	Broker string  `flow:"broker,config=mqtt-broker"`
//	Func   string  `flow:"func,code=javascript"`
//	Token  string  `flow:"token,secret"` // or credential, or hidden
//	Rules  []rule  `flow:"rules"`        // structs nest, with the same tags
//
// A field may be a string, bool, integer, float64, any (a value), *value.Object, struct, or a slice of or
// pointer to one of those. Numbers and booleans may be written as strings, and strings as numbers.
// The default applies where a property is absent or null, or is blank and the field is not free text.
// The editor gives a new node its default, or else the value of a tag initial.
//
// Build checks the config and returns the node. It must have no side effect, because check calls it
// too, and a deploy does so while the old flows run.
func Register[C, N any](spec Spec, build func(n *Node, config *C) (N, error)) {
	if registry[spec.Type] != nil {
		panic("flow: node type registered twice: " + spec.Type)
	}
	registry[spec.Type] = &nodeType{
		spec: sync.OnceValue(func() Spec {
			spec.Properties = append(config.Properties(reflect.TypeFor[C]()), spec.Properties...)
			spec.Button = reflect.TypeFor[N]().Implements(reflect.TypeFor[Presser]())
			return spec
		}),
		build: func(n *Node) (any, error) {
			if err := checkReceivers(reflect.TypeFor[N]()); err != nil {
				return nil, err
			}
			settings := new(C)
			if err := Decode(n.properties, settings); err != nil {
				return nil, err
			}
			return build(n, settings)
		},
	}
}

// roles are the interfaces that the runtime looks for in what a build function returns.
var roles = []reflect.Type{
	reflect.TypeFor[Handler](), reflect.TypeFor[Unpacker](), reflect.TypeFor[Releaser](), reflect.TypeFor[Checker](),
	reflect.TypeFor[Starter](), reflect.TypeFor[Runner](), reflect.TypeFor[Closer](), reflect.TypeFor[Presser](),
}

// checkReceivers refuses a node that is built as a value although its methods need a pointer, since they would never be called.
func checkReceivers(node reflect.Type) error {
	for _, role := range roles {
		if !node.Implements(role) && reflect.PointerTo(node).Implements(role) {
			return fmt.Errorf("the method %s has a pointer receiver, so the build function must return *%s", role.Method(0).Name, node)
		}
	}
	return nil
}

// Decode fills the struct that target points to from properties, by the tags that [Register] describes.
func Decode(properties *value.Object, target any) error { return config.Decode(properties, target) }

// registered implements [flowfile.Types].
func registered(kind string) ([]Property, bool) {
	if t := registry[kind]; t != nil {
		return t.spec().Properties, true
	}
	return nil, false
}

// Specs returns the registered node types, sorted by type.
func Specs() []Spec {
	var specs []Spec
	for _, name := range slices.SortedFunc(maps.Keys(registry), strings.Compare) {
		specs = append(specs, registry[name].spec())
	}
	return specs
}
