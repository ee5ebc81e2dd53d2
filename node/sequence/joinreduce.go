package sequence

import (
	"fmt"
	"slices"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/typed"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/node/internal/pending"
	"github.com/parqflow/parqflow/node/internal/seq"
)

type reduceConfig struct {
	Step     string `flow:"reduceExp,code=jsonata" label:"Reduce" help:"For reduce: gives the next $A from a message, $A, its index $I and the count $N."`
	Init     string `flow:"reduceInit" label:"Initial value" help:"The first $A."`
	InitType string `flow:"reduceInitType" label:"Initial type" help:"str, num, bool, json, bin, date, env, flow, global or jsonata."`
	Fixup    string `flow:"reduceFixup,code=jsonata" label:"Fix-up" help:"Gives the result from the last $A and $N."`
	Right    bool   `flow:"reduceRight" label:"Last to first" help:"Go through the sequence backwards."`
}

// reducer is the join node in the mode that folds each sequence into one value.
type reducer struct {
	node        *flow.Node
	step, fixup *typed.Expression
	init        typed.Value
	right       bool
	sequences   map[string]*heldSequence
}

func newReducer(n *flow.Node, c *reduceConfig) (r *reducer, err error) {
	n.MayRunLong()
	r = &reducer{node: n, right: c.Right, sequences: map[string]*heldSequence{}}
	r.step, err = typed.Compile(n, c.Step)
	if err != nil {
		return nil, fmt.Errorf(`property "reduceExp": %w`, err)
	}
	r.init, err = typed.Parse(n, c.InitType, c.Init)
	if err != nil {
		return nil, fmt.Errorf(`property "reduceInit": %w`, err)
	}
	if c.Fixup != "" {
		r.fixup, err = typed.Compile(n, c.Fixup)
		if err != nil {
			return nil, fmt.Errorf(`property "reduceFixup": %w`, err)
		}
	}
	return r, nil
}

func (r *reducer) Input(m *flow.Msg) error {
	if seq.Parts(m.Object) == nil {
		r.node.Send(m)
		return nil
	}
	if id, whole := hold(r.sequences, m); whole {
		r.send(id)
	}
	return nil
}

func sequenceIndex(m *flow.Msg) int {
	index, _ := seq.Number(seq.Parts(m.Object), "index")
	return index
}

func (r *reducer) send(id string) {
	messages := r.sequences[id].messages
	delete(r.sequences, id)
	slices.SortStableFunc(messages, func(a, b *flow.Msg) int { return sequenceIndex(a) - sequenceIndex(b) })
	if r.right {
		slices.Reverse(messages)
	}
	result, defined, err := r.fold(messages)
	if err != nil {
		for _, m := range messages {
			m.Done(err)
		}
		return
	}
	last := messages[len(messages)-1].Object
	last.Set("payload", result)
	if !defined {
		last.Delete("payload")
	}
	r.node.Send(flow.Merge(last, messages...))
	pending.Finish(messages...)
}

func (r *reducer) fold(messages []*flow.Msg) (result any, defined bool, err error) {
	variables := value.NewObject("N", len(messages))
	carry := func() {
		variables.Set("A", result)
		if !defined {
			variables.Delete("A")
		}
	}
	result, defined, err = r.init.Eval(r.node, nil)
	for i := 0; i < len(messages) && err == nil; i++ {
		carry()
		variables.Set("I", sequenceIndex(messages[i]))
		result, defined, err = r.step.Eval(r.node, messages[i].Object, variables)
	}
	if err != nil || r.fixup == nil {
		return result, defined, err
	}
	carry()
	return r.fixup.Eval(r.node, new(value.Object), variables)
}

// Release folds the unfinished sequences, oldest first.
func (r *reducer) Release() {
	for _, id := range pending.OldestFirst(r.sequences) {
		r.send(id)
	}
}
