// Command nodedoc prints the node reference, from the nodes' specs:
//
//	go run ./tools/nodedoc > docs/reference/nodes.md
package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/flow"
	_ "github.com/parqflow/parqflow/node/all"
)

const preamble = `# Nodes

<!-- Generated from the nodes' specs: go run ./tools/nodedoc > docs/reference/nodes.md -->

Each node is an object in the [flow file](flows.md), with its ` + "`type`" + ` and the properties below. Numbers and
booleans may be written as strings, and a list as one comma-separated string. A credential goes in the node's
` + "`credentials`" + ` object; a secret is a credential that is never shown again.

| Category | Nodes |
|---|---|
`

// categories is the order of the palette. Any other category follows these.
var categories = []string{"common", "function", "network", "sequence", "parser", "storage", flow.CategoryConfig}

func main() { fmt.Print(reference(flow.Specs())) }

func reference(specs []flow.Spec) string {
	groups := map[string][]flow.Spec{}
	order := slices.Clone(categories)
	for _, spec := range specs {
		groups[spec.Category] = append(groups[spec.Category], spec)
		if !slices.Contains(order, spec.Category) {
			order = append(order, spec.Category)
		}
	}
	contents, body := preamble, ""
	for _, category := range order {
		var links []string
		for _, spec := range groups[category] {
			links = append(links, link(spec.Type))
			body += section(spec)
		}
		if links != nil {
			contents += row(category, strings.Join(links, ", "))
		}
	}
	return contents + body
}

func link(nodeType string) string {
	return fmt.Sprintf("[%s](#%s)", nodeType, strings.ToLower(strings.ReplaceAll(nodeType, " ", "-")))
}

func section(spec flow.Spec) string {
	text := fmt.Sprintf("\n## %s\n\n%s\n", spec.Type, strings.TrimSpace(spec.Help))
	if rows := propertyRows("", spec.Properties); rows != "" {
		text += "\n| Property | Kind | Default | Meaning |\n|---|---|---|---|\n" + rows
	}
	return text
}

func propertyRows(prefix string, properties []flow.Property) (rows string) {
	for _, p := range properties {
		if p.Hidden {
			continue
		}
		fallback := code(p.Default)
		if p.Required && p.Default == "" {
			fallback = "required"
		}
		rows += row(code(prefix+p.Name), kind(p), fallback, cmp.Or(p.Help, p.Label))
		rows += propertyRows(prefix+p.Name+".", p.Fields)
	}
	return rows
}

func kind(p flow.Property) string {
	switch {
	case p.Secret:
		return "secret"
	case p.Credential:
		return "credential"
	case p.Kind == "config":
		return "id of " + link(p.Of)
	case p.Kind == "code":
		return p.Of
	case p.Choices != nil:
		var choices []string
		for _, choice := range p.Choices {
			choices = append(choices, cmp.Or(code(choice), "blank"))
		}
		return strings.Join(choices, ", ")
	}
	return p.Kind
}

func code(text string) string {
	if text == "" {
		return ""
	}
	return "`" + strings.ReplaceAll(text, "\n", `\n`) + "`"
}

func row(cells ...string) string {
	escape := strings.NewReplacer("|", `\|`, "\n", " ")
	for i, cell := range cells {
		cells[i] = escape.Replace(cell)
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}
