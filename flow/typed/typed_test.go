package typed

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/parqflow/parqflow/flow/value"
)

// scope keeps a context for each name and level.
type scope map[string]*value.Object

func (scope) Env(name string) (any, bool) {
	return value.NewObject("SITE", "dairy", "LIMIT", 72.5).Get(name)
}

func (scope) UsesClock()         {}
func (scope) UsesContext(string) {}

func (s scope) ContextValues(name string, up int, _ bool) *value.Object {
	key := fmt.Sprint(name, up)
	if s[key] == nil {
		s[key] = value.NewObject("where", key, "by", value.Raw(`{"t":[1]}`), "msg", value.NewObject("x", true))
	}
	return s[key]
}

func message() *value.Object {
	return value.NewObject("topic", "t", "payload", value.Raw(`{"z":1783922400123456789,"a":[1]}`))
}

func TestEval(t *testing.T) {
	for spelling, want := range map[string]string{
		":x": `"x"`, "num:1783922400123456789": "1783922400123456789", "bool:True": "true", "bool:1": "false", `json:{"b":1,"a":2}`: `{"b":1,"a":2}`,
		`bin:"a"`: `{"type":"Buffer","data":[97]}`, "re:a+": `"a+"`, "msg:payload.z": "1783922400123456789", "msg:nope.x": "",
		"env:LIMIT": "72.5", "env:${LIMIT}": "72.5", "env:${SITE}/${LIMIT}${NOPE}": `"dairy/72.5"`, "env:NOPE": `""`,
		"flow:where": `"flow0"`, "flow:$parent.$parent.where": `"flow2"`, "global:#:(file)::where": `"global0"`, "flow:by[msg.topic]": "[1]", "flow:msg.x": "true",
		"jsonata:payload": `{"z":1783922400123456789,"a":[1]}`, "jsonata:msg.payload.a[0]": "1", "jsonata:nope": "",
		`jsonata:[$env("SITE"), $env("NOPE"), $flowContext("by.t[0]"), $globalContext("where"), $flowContext("nope")]`: `["dairy","",1,"global0"]`,
	} {
		kind, text, _ := strings.Cut(spelling, ":")
		v, err := Parse(scope{}, kind, text)
		if err != nil {
			t.Fatal(err)
		}
		result, ok, err := v.Eval(scope{}, message())
		if got := string(value.AppendJSON(nil, result)); err != nil || ok != (want != "") || (ok && got != want) {
			t.Errorf("%s: got %s, %v, %v; want %s", spelling, got, ok, err, want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, spelling := range []string{"json:{", "bin:5", "re:(", "msg:a b", "flow:", "jsonata:1+", "colour:red"} {
		kind, text, _ := strings.Cut(spelling, ":")
		if _, err := Parse(scope{}, kind, text); err == nil {
			t.Errorf("%s was accepted", spelling)
		}
	}
}

func TestResultsAreCopies(t *testing.T) {
	for _, spelling := range [][2]string{{"json", `{"a":1}`}, {"msg", "o"}, {"flow", "msg"}, {"jsonata", "o"}, {"jsonata", `$flowContext("msg")`}} {
		s, m := scope{}, value.NewObject("o", value.NewObject("a", 1))
		v, _ := Parse(scope{}, spelling[0], spelling[1])
		first, _, _ := v.Eval(s, m)
		first.(*value.Object).Set("changed", true)
		if second, _, _ := v.Eval(s, m); second.(*value.Object).Has("changed") {
			t.Errorf("%s shares its result", spelling)
		}
	}
}

func TestDate(t *testing.T) {
	now := time.Date(2026, 7, 13, 6, 0, 0, 123456789, time.FixedZone("", 7200))
	for format, want := range map[string]any{
		"": int64(1783915200123), "iso": "2026-07-13T04:00:00.123Z", "object": now.Truncate(time.Millisecond), "YYYY-MM-DD[T]HH:mm Z": "2026-07-13T06:00 +02:00",
	} {
		if got := date(now, format); got != want {
			t.Errorf("%q: got %v, want %v", format, got, want)
		}
	}
}
