package main

import (
	"os"
	"testing"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/internal/testing/testenv"
)

func TestReferenceIsCurrent(t *testing.T) {
	page, err := os.ReadFile(testenv.Root("docs", "reference", "nodes.md"))
	if err != nil || string(page) != reference(flow.Specs()) {
		t.Fatalf("docs/reference/nodes.md is out of date; run: go run ./tools/nodedoc > docs/reference/nodes.md (read error: %v)", err)
	}
}

func TestEveryNodeAndPropertyIsExplained(t *testing.T) {
	for _, spec := range flow.Specs() {
		if spec.Help == "" || spec.Category == "" {
			t.Errorf("%s needs a help text and a category", spec.Type)
		}
		for _, p := range spec.Properties {
			if !p.Hidden && p.Help == "" && p.Label == "" {
				t.Errorf("%s: %s needs a help text or a label", spec.Type, p.Name)
			}
		}
	}
}
