package main

import (
	"strings"
	"testing"

	"github.com/parqflow/parqflow/cmd/app"
	"github.com/parqflow/parqflow/flow/flowtest"
)

func TestDewPoint(t *testing.T) {
	f := flowtest.Start(t, `[
		{"id": "in", "type": "test in", "wires": [["dew"]]},
		{"id": "dew", "type": "dew point", "wires": [["out"]]},
		{"id": "out", "type": "test out"}]`)
	if err := f.Send("in", `{"payload": {"celsius": 20, "humidity": 50}}`); err != nil {
		t.Fatal(err)
	}
	f.Expect("out", `{"payload": {"celsius": 20, "humidity": 50, "dewPoint": 9.3}}`)
	if f.Send("in", `{"payload": {"celsius": 20}}`) == nil {
		t.Fatal("a row with no humidity went through")
	}
}

func TestTheProgramKnowsTheNode(t *testing.T) {
	var output strings.Builder
	if status := app.Run(t.Context(), []string{"check", "--strict", "flows.json"}, nil, &output, &output); status != 0 {
		t.Fatal(output.String())
	}
}
