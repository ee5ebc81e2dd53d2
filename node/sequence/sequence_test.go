package sequence_test

import (
	"errors"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/flowtest"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/node/internal/nodetest"
)

// holders are nodes that still hold the last of two messages, and what they make of both at a stop.
var holders = map[string]struct{ node, want string }{
	"join by count":  {`"type": "join", "mode": "custom", "count": 100`, `["a","b"]`},
	"join by key":    {`"type": "join", "mode": "custom", "build": "object", "count": 3, "accumulate": true`, `{"t":"b"}`},
	"join auto":      {`"type": "join"`, `["a","b"]`},
	"join reduce":    {`"type": "join", "mode": "reduce", "reduceExp": "$A & payload & $N", "reduceInit": ">", "reduceInitType": "str"`, `">a2b2"`},
	"split stream":   {`"type": "split", "stream": true`, `"ab"`},
	"batch by count": {`"type": "batch", "count": 5, "overlap": 1`, `"a" "b"`},
	"batch by time":  {`"type": "batch", "mode": "interval", "interval": 3600`, `"a" "b"`},
	"batch concat":   {`"type": "batch", "mode": "concat", "topics": [{"topic": "other"}, {"topic": "t"}]`, `"a" "b"`},
	"sort":           {`"type": "sort", "order": "descending"`, `"b" "a"`},
	"delay":          {`"type": "delay", "timeout": 1, "timeoutUnits": "days"`, `"a" "b"`},
	"delay by rate":  {`"type": "delay", "pauseType": "rate", "rateUnits": "day"`, `"a" "b"`},
	"delay by topic": {`"type": "delay", "pauseType": "timed", "rateUnits": "day"`, `"b"`},
	"trigger":        {`"type": "trigger", "op1type": "nul", "op2type": "payl", "duration": 1, "units": "hr"`, `"b"`},
}

var heldMessages = []string{
	`{"topic": "t", "payload": "a", "parts": {"id": "s", "type": "array", "index": 0, "count": 5}}`,
	`{"topic": "t", "payload": "b", "parts": {"id": "s", "type": "array", "index": 3, "count": 5}}`,
}

func TestHeldMessagesShareTheFateOfWhatIsReleasedAtAStop(t *testing.T) {
	for name, c := range holders {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := flowtest.Start(t, strings.Replace(nodetest.Chain(c.node), `"stores": true`, `"stores": true, "hold": true`, 1))
			f.Emit("in", heldMessages[0])
			last := f.Emit("in", heldMessages[1])
			stopped := make(chan error)
			go func() { stopped <- f.Close() }()
			var got []string
			failure := errors.New("unusable")
			for range strings.Fields(c.want) {
				m := f.Next("out")
				got = append(got, string(value.AppendJSON(nil, m.Payload())))
				m.Done(failure)
			}
			if err := f.Wait(last); !errors.Is(err, failure) || strings.Join(got, " ") != c.want {
				t.Errorf("released %s, with the outcome %v; want %s", got, err, c.want)
			}
			if err := <-stopped; err != nil {
				t.Error(err)
			}
		})
	}
}

func TestHeldMessagesSurviveACrash(t *testing.T) {
	for name, c := range holders {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := flowtest.Start(t, nodetest.Chain(c.node))
			for _, m := range heldMessages {
				f.Accept("in", m)
			}
			f.Eventually("both messages", func() bool { return f.Node("n0").Stats().Received == 2 })
			f.Crash()
			f.Stop()
			if got := nodetest.Payloads(f, "out"); !strings.HasSuffix(got, c.want) {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestSplitThenJoinGivesTheSameValue(t *testing.T) {
	leaves := rapid.OneOf(rapid.Int64().AsAny(), rapid.StringMatching("[aä,]{0,5}").AsAny(), rapid.Just[any](nil), rapid.Just[any]([]any{true}))
	values := rapid.OneOf(
		rapid.SliceOfN(leaves, 1, 9).AsAny(),
		rapid.StringMatching("[aä,]{0,12}").AsAny(),
		rapid.Map(rapid.StringMatching("[aä,]{0,12}z"), func(s string) any { return []byte(s) }),
		rapid.Map(rapid.MapOfN(rapid.StringMatching("[a-c]{1,2}"), leaves, 1, 5), func(members map[string]any) any {
			object := new(value.Object)
			for key, v := range members {
				object.Set(key, v)
			}
			return object
		}))
	for _, split := range []string{`"splt": ","`, `"splt": "[44]", "spltType": "bin", "arraySplt": 2`, `"splt": 3, "spltType": "len", "arraySplt": 4`} {
		f := flowtest.Start(t, nodetest.Chain(`"type": "split", `+split, `"type": "join"`))
		rapid.Check(t, func(t *rapid.T) {
			want := values.Draw(t, "value")
			payload := value.Clone(want)
			if value.Kind(want) != "buffer" && rapid.Bool().Draw(t, "unparsed") {
				payload = value.Raw(value.AppendJSON(nil, want))
			}
			if err := f.Send("in", value.NewObject("payload", payload)); err != nil {
				t.Fatal(err)
			}
			if m := f.Next("out"); !value.Equal(m.Payload(), want) || m.Has("parts") {
				t.Fatalf("got %s", value.Text(m.Object))
			}
		})
	}
}

func TestSplitAndJoinLeaveRowsUnparsed(t *testing.T) {
	f := flowtest.Start(t, nodetest.Chain(`"type": "split"`, `"type": "join"`))
	if err := f.Send("in", value.NewObject("payload", value.Raw(`[{"t": 1741075200000000001, "v": 1.0}]`))); err != nil {
		t.Fatal(err)
	}
	if got := nodetest.Payloads(f, "out"); got != `[{"t": 1741075200000000001, "v": 1.0}]` {
		t.Errorf("got %s", got)
	}
}

func TestJoinLetsGoOfAValueThatWasReplaced(t *testing.T) {
	for _, build := range []string{"object", "merged"} {
		f := flowtest.Start(t, nodetest.Chain(`"type": "join", "mode": "custom", "count": 2, "build": "`+build+`"`))
		first := f.Emit("in", `{"topic": "a", "payload": {"a": 1}}`)
		f.Emit("in", `{"topic": "a", "payload": {"a": 2}}`)
		if err := f.Wait(first); err != nil {
			t.Error(err)
		}
	}
}

func TestJoinFailsWhatItWouldLeaveOutOfAFile(t *testing.T) {
	for want, node := range map[string]string{
		"msg.parts": `"type": "join"`,
		"no key":    `"type": "join", "mode": "custom", "build": "object"`,
	} {
		if err := flowtest.Start(t, nodetest.Chain(node)).Send("in", `{"payload": 1}`); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSortHasOneOrderForMixedKeys(t *testing.T) {
	for _, c := range []struct{ properties, items, want string }{
		{`"order": "ascending"`, `[3,null,-1,2]`, `[-1,2,3,null]`},
		{`"order": "descending"`, `[3,null,-1,2]`, `[3,2,-1,null]`},
		{`"as_num": true`, `[null,"10","x","9"]`, `["9","10",null,"x"]`},
		{`"order": "ascending"`, `["9",null,"10","b"]`, `["10","9","b",null]`},
		{`"order": "ascending"`, `["b","10",9.5,"1a",null,"9",20]`, `["9",9.5,"10",20,"1a","b",null]`},
	} {
		f := flowtest.Start(t, nodetest.Chain(`"type": "sort", "targetType": "msg", `+c.properties))
		if err := f.Send("in", `{"payload": `+c.items+`}`); err != nil {
			t.Fatal(err)
		}
		if got := nodetest.Payloads(f, "out"); got != c.want {
			t.Errorf("%s with %s gave %s", c.items, c.properties, got)
		}
	}
}

func TestBatchByInterval(t *testing.T) {
	f := flowtest.Start(t, nodetest.Chain(`"type": "batch", "mode": "interval", "interval": "0.02", "allowEmptySequence": true`, `"type": "join"`))
	f.Expect("out", `{"payload": [null]}`)
	if err := f.Send("in", `{"payload": 1}`); err != nil {
		t.Fatal(err)
	}
	if got := nodetest.Payloads(f, "out"); !strings.Contains(got, "[1]") {
		t.Errorf("got %s", got)
	}
}

func TestSequenceNodesRefuseBadProperties(t *testing.T) {
	for want, node := range map[string]string{
		"arraySplt": `"type": "split", "arraySplt": 0`,
		"splt":      `"type": "split", "spltType": "len", "splt": "x"`,
		"joiner":    `"type": "join", "mode": "custom", "joinerType": "bin", "joiner": "x"`,
		"reduceExp": `"type": "join", "mode": "reduce", "reduceExp": "$A +"`,
		"op2":       `"type": "trigger", "op2type": "json", "op2": "{"`,
		"overlap":   `"type": "batch", "count": 2, "overlap": 2`,
		"rate":      `"type": "delay", "pauseType": "rate", "rate": 0`,
	} {
		if report := flow.Check([]byte(nodetest.Chain(node))); report.Count(flow.SeverityError) != 1 || !strings.Contains(report.Findings[0].Message, want) {
			t.Errorf("%s: %v", node, report.Findings)
		}
	}
}
