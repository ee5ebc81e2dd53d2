package flowfile

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/flow/internal/config"
	"github.com/parqflow/parqflow/flow/value"
)

func types(kind string) ([]config.Property, bool) {
	return []config.Property{{Name: "server", Kind: "config"}, {Name: "token", Credential: true, Secret: true}}, kind == "known"
}

func parse(t *testing.T, text string) *File {
	t.Helper()
	f, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// wiring lists each node with the targets of its outputs.
func wiring(plan *Plan) string {
	var lines []string
	for _, n := range plan.Nodes {
		line := n.ID
		for port, targets := range n.Wires {
			for _, target := range targets {
				line += fmt.Sprintf(" %d>%s", port, target.ID)
			}
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

func TestEachInstanceGetsItsOwnNodesAndVariables(t *testing.T) {
	plan := parse(t, `[
		{"id":"s","type":"subflow","in":[{"wires":[{"id":"n"}]}],"out":[{"wires":[{"id":"n","port":1}]}],"env":[{"name":"UNIT","type":"str","value":"C"}]},
		{"id":"n","type":"known","z":"s","server":"c","unit":"${UNIT}"}, {"id":"c","type":"known","z":"s"},
		{"id":"a","type":"subflow:s","wires":[["b"]]},
		{"id":"b","type":"subflow:s","env":[{"name":"UNIT","type":"str","value":"F"}]}]`).Expand(value.NewObject(), types)
	want := "a 0>a-n; a-n 1>a-output 1; a-c; a-output 1 0>b; b 0>b-n; b-n 1>b-output 1; b-c; b-output 1"
	if got := wiring(plan); got != want || plan.Problems != nil {
		t.Fatalf("got %s, %v", got, plan.Problems)
	}
	for i, want := range map[int]string{1: "a-c C", 5: "b-c F"} {
		if p := plan.Nodes[i].Properties; p.Text("server")+" "+p.Text("unit") != want {
			t.Errorf("%s lacks %s", value.Text(p), want)
		}
	}
}

func TestWiresThatLeadNowhereAreLeftOutAndNotFatal(t *testing.T) {
	plan := parse(t, `[{"id":"a","type":"known","wires":[["gone","off","note","b"]]},
		{"id":"off","type":"known","d":true},{"id":"note","type":"comment"},{"id":"b","type":"known"}]`).Expand(value.NewObject(), types)
	if wiring(plan) != "a 0>b; b" || len(plan.Problems) != 3 || slices.ContainsFunc(plan.Problems, func(p Problem) bool { return p.Fatal }) {
		t.Errorf("got %s, %v", wiring(plan), plan.Problems)
	}
}

func TestMaskedSecretsAreRestored(t *testing.T) {
	f := parse(t, `[{"id":"a","type":"known","token":"s3cret"},{"id":"b","type":"other","apiKey":"s3cret","credentials":{"p":"s3cret","q":"${Q}"}},
		{"id":"t","type":"tab","env":[{"name":"K","type":"cred","value":"s3cret"}]}]`)
	masked := f.Masked(types)
	if bytes.Contains(masked, []byte("s3cret")) || !bytes.Contains(masked, []byte("${Q}")) {
		t.Errorf("masked: %s", masked)
	}
	if got, problems := RestoreSecrets(masked, f, types); problems != nil || !bytes.Equal(got, format(f.definitions)) {
		t.Errorf("restored: %s", got)
	}
}

func TestSecretHeadersAreMaskedAndRestored(t *testing.T) {
	f := parse(t, `[{"id":"a","type":"known","headers":[null,
		{"keyType":"Authorization","valueType":"other","valueValue":"Bearer s3cret"},
		{"keyType":"other","keyValue":"x-api-key","valueType":"s3cret-key"},
		{"keyType":"Cookie","valueType":"other","valueValue":"a=s3cret"},
		{"keyType":"Cookie","valueType":"other","valueValue":"b=s3cret"},
		{"keyType":"X-Token","valueType":"env","valueValue":"PUBLIC"},
		{"keyType":"Accept","valueType":"other","valueValue":"PUBLIC"}]}]`)
	masked := f.Masked(types)
	if bytes.Contains(masked, []byte("s3cret")) || bytes.Count(masked, []byte("PUBLIC")) != 2 {
		t.Errorf("masked: %s", masked)
	}
	if got, problems := RestoreSecrets(masked, f, types); problems != nil || !bytes.Equal(got, format(f.definitions)) {
		t.Errorf("restored: %s", got)
	}
	renamed := bytes.Replace(masked, []byte("Authorization"), []byte("X-Other"), 1)
	if _, problems := RestoreSecrets(renamed, f, types); len(problems) != 1 || !problems[0].Fatal {
		t.Errorf("a renamed header would send the mask: %v", problems)
	}
}
