// Package exec registers the exec node, which runs programs.
package exec

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/flow/proppath"
	"github.com/parqflow/parqflow/internal/node"
	"github.com/parqflow/parqflow/node/internal/command"
)

func init() {
	flow.Register(flow.Spec{
		Type: "exec", Category: "function", Inputs: 1, Outputs: 3,
		Help: "Runs a program, and sends its output, its error output and its exit status. It is off unless `serve` has `--allow-exec`.\n\n" +
			"The words of the message become arguments, and no shell interprets them. `msg.kill` sends a signal to the running program, " +
			"or to that of `msg.pid`. A message that is replayed or retried fails, so no program runs twice for it.",
	}, newExec)
}

// maxRunning is how many programs one node runs at a time. Further messages wait.
const maxRunning = 32

var errOff = errors.New("exec nodes are off; start parqflow serve with --allow-exec to let flows run programs")

type config struct {
	Command  string  `flow:"command" label:"Command" help:"Blank means that the message is the whole command line."`
	Property string  `flow:"addpay" label:"Arguments from" default:"payload" help:"A property of the message. Blank means none."`
	Append   string  `flow:"append" label:"Further arguments"`
	Stream   bool    `flow:"useSpawn" label:"Send output as it comes" help:"The command is then run without a shell."`
	Timeout  float64 `flow:"timer" label:"Timeout" help:"Seconds after which the program is stopped. Blank means never."`
	OldCode  bool    `flow:"oldrc,hidden"`
}

type execNode struct {
	config
	node    *flow.Node
	path    *proppath.Path // of the arguments, if the message gives any
	slots   chan struct{}
	running context.Context
	stop    context.CancelFunc
	runs    map[*run]struct{} // it belongs to the loop
}

func newExec(n *flow.Node, c *config) (*execNode, error) {
	e := &execNode{config: *c, node: n, slots: make(chan struct{}, maxRunning), runs: map[*run]struct{}{}}
	n.MarkCommanding()
	e.Command, e.Append = strings.TrimSpace(c.Command), strings.TrimSpace(c.Append)
	if c.Property == "true" { // in old exports
		c.Property = "payload"
	}
	if c.Property != "" && c.Property != "false" {
		path, err := proppath.Parse(c.Property)
		if err != nil {
			return nil, fmt.Errorf(`property "addpay": %w`, err)
		}
		e.path = &path
	}
	switch policy, served := flow.Service[node.Policy](n); {
	case served && !policy.AllowExec:
		return nil, flow.Unsupported(errOff)
	case !served:
		n.Warn("it runs only if parqflow serve is given --allow-exec")
	}
	if e.Command == "" && e.path != nil {
		n.Warn("it has no command, so whoever sets msg.%s can run any program", e.path)
	}
	e.running, e.stop = context.WithCancel(context.Background())
	return e, nil
}

func (e *execNode) Start() error {
	if policy, _ := flow.Service[node.Policy](e.node); !policy.AllowExec {
		return errOff
	}
	return nil
}

func (e *execNode) Input(m *flow.Msg) error {
	if err := command.Check(m); err != nil {
		return err
	}
	if m.Has("kill") {
		return e.kill(m)
	}
	text := ""
	if e.path != nil {
		if v, ok := e.path.Peek(m.Object); ok {
			text = value.String(v)
		}
	}
	arguments := e.arguments(text)
	if len(arguments) == 0 {
		return errors.New("there is no command to run")
	}
	r := &run{execNode: e, msg: m, template: m.Object.Clone(), arguments: arguments}
	r.line = strings.Join(slices.DeleteFunc([]string{e.Command, text, e.Append}, func(s string) bool { return s == "" }), " ")
	e.runs[r] = struct{}{}
	m.Hold()
	go func() {
		r.finish(r.execute())
		e.node.Post(func() { delete(e.runs, r) })
	}()
	return nil
}

// arguments returns the program and its arguments. Text from the message reaches a shell only as positional parameters,
// unless the flow makes it the whole command line.
func (c *config) arguments(text string) []string {
	switch {
	case c.Stream || shell() == "":
		return slices.Concat(words(c.Command), words(text), words(c.Append))
	case c.Command == "":
		return []string{shell(), "-c", text + " " + c.Append}
	case text == "":
		return []string{shell(), "-c", c.Command + " " + c.Append}
	}
	return append([]string{shell(), "-c", c.Command + ` "$@" ` + c.Append, shell()}, words(text)...)
}

var wordPattern = regexp.MustCompile(`"([^"]*)"(?:\s|$)|'([^']*)'(?:\s|$)|(\S+)`)

// words splits text at white space. A word that is in quotes may hold some, and loses the quotes.
func words(text string) (list []string) {
	for _, match := range wordPattern.FindAllStringSubmatch(text, -1) {
		list = append(list, match[1]+match[2]+match[3])
	}
	return list
}

// kill signals the program that msg.pid names, or else the only one.
func (e *execNode) kill(m *flow.Msg) error {
	name := strings.ToUpper(m.Text("kill"))
	if !strings.HasPrefix(name, "SIG") {
		name = "SIGTERM"
	}
	pid, named := m.Get("pid")
	var chosen []*os.Process
	for r := range e.runs {
		if process := r.process.Load(); process != nil && (!named || value.Float(pid) == float64(process.Pid)) {
			chosen = append(chosen, process)
		}
	}
	if len(chosen) != 1 {
		return nil
	}
	return signal(chosen[0], name)
}

// Release finishes the messages of programs that stream, which may run for ever. The programs go on.
func (e *execNode) Release() {
	for r := range e.runs {
		if e.Stream && r.process.Load() != nil {
			r.finish(nil)
		}
	}
}

// Close stops the programs.
func (e *execNode) Close() error {
	e.stop()
	for r := range e.runs {
		if process := r.process.Load(); process != nil {
			_ = signal(process, "SIGTERM") // it may have ended just now
		}
	}
	return nil
}
