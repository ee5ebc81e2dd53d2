package transform

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/typed"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/jsregexp"
	"github.com/parqflow/parqflow/node/internal/seq"
)

type switchRuleConfig struct {
	Test       string `flow:"t,required" choices:"eq,neq,lt,lte,gt,gte,btwn,cont,regex,true,false,null,nnull,empty,nempty,istype,hask,head,tail,index,jsonata_exp,else"`
	Value      string `flow:"v"`
	Type       string `flow:"vt"`
	Second     string `flow:"v2"`
	SecondType string `flow:"v2t"`
	IgnoreCase bool   `flow:"case"`
}

// switchInput is what the rules see of one message.
type switchInput struct {
	msg               *value.Object
	subject, previous operand
}

type operandSource func(in *switchInput) (operand, error)

type switchRule struct {
	switchRuleConfig
	first, second operandSource
	// The regular expression that was used last, which is usually the only one.
	pattern     *jsregexp.Regexp
	patternText string
}

func newSwitchRule(n *flow.Node, c switchRuleConfig) (*switchRule, error) {
	r := &switchRule{switchRuleConfig: c}
	switch c.Test {
	case "istype":
		c.Type = "str"
	case "true", "false", "null", "nnull", "empty", "nempty", "else":
		c.Type = "str" // an export may hold a value left over from another test
	case "regex":
		n.MayRunLong()
	case "jsonata_exp":
		c.Type = "jsonata"
	}
	if c.Test != "btwn" && c.Test != "index" {
		c.SecondType = "str"
	}
	var firstErr, secondErr, patternErr error
	r.first, firstErr = newOperandSource(n, c.Type, c.Value)
	r.second, secondErr = newOperandSource(n, c.SecondType, c.Second)
	if c.Test == "regex" && (c.Type == "str" || c.Type == "") {
		patternErr = r.usePattern(c.Value)
	}
	return r, errors.Join(firstErr, secondErr, patternErr)
}

func newOperandSource(n *flow.Node, kind, text string) (operandSource, error) {
	switch {
	case kind == "prev":
		return func(in *switchInput) (operand, error) { return in.previous, nil }, nil
	case kind == "jsonata":
		n.MayRunLong()
		expr, err := typed.Compile(n, text)
		return func(in *switchInput) (operand, error) {
			v, ok, err := expr.Eval(n, in.msg, sequenceVariables(in.msg))
			return operand{v, ok}, err
		}, err
	case kind == "" && !math.IsNaN(value.Float(text)):
		kind = "num"
	}
	source, err := typed.Parse(n, kind, text)
	return func(in *switchInput) (operand, error) {
		v, ok, err := source.Eval(n, in.msg)
		return operand{v, ok}, err
	}, err
}

func sequenceVariables(msg *value.Object) *value.Object {
	parts := seq.Parts(msg)
	if parts == nil {
		return nil
	}
	variables := &value.Object{}
	for name, key := range map[string]string{"I": "index", "N": "count"} {
		if v, ok := parts.Get(key); ok {
			variables.Set(name, v)
		}
	}
	return variables
}

func (r *switchRule) matches(in *switchInput) (bool, error) {
	first, firstErr := r.first(in)
	second, secondErr := r.second(in)
	if err := cmp.Or(firstErr, secondErr); err != nil {
		return false, err
	}
	switch r.Test {
	case "regex":
		if err := r.usePattern(looseText(first)); err != nil {
			return false, err
		}
		return r.pattern.Test(looseText(in.subject))
	case "head", "tail", "index":
		return r.matchesPlace(in.msg, value.Float(first.value), value.Float(second.value))
	}
	return switchTests[r.Test](in.subject, first, second), nil
}

func (r *switchRule) usePattern(text string) (err error) {
	if r.pattern == nil || text != r.patternText {
		flags := ""
		if r.IgnoreCase {
			flags = "i"
		}
		r.patternText = text
		r.pattern, err = jsregexp.Compile(text, flags)
	}
	return err
}

func (r *switchRule) matchesPlace(msg *value.Object, first, second float64) (bool, error) {
	parts := seq.Parts(msg)
	if parts == nil {
		return false, fmt.Errorf("%s needs a sequence, such as a split node sends, but the message has no msg.parts", r.Test)
	}
	index, placed := seq.Number(parts, "index")
	count, counted := seq.Number(parts, "count")
	switch r.Test {
	case "head":
		return placed && float64(index) < first, nil
	case "tail":
		return placed && counted && float64(count-index) <= first, nil
	}
	return placed && first <= float64(index) && float64(index) <= second, nil
}
