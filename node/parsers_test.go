package node

import (
	"strings"
	"testing"

	"github.com/parqflow/parqflow/flow/value"
)

// emptyScope has no variables and no context.
type emptyScope struct{}

func (emptyScope) Env(string) (any, bool)                        { return nil, false }
func (emptyScope) ContextValues(string, int, bool) *value.Object { return &value.Object{} }

func FuzzMustache(f *testing.F) {
	for _, seed := range []string{
		`{{a.b}} {{{s}}} {{&s}} {{! note }}`, `{{#rows}}{{.}}{{n}}{{/rows}}{{^none}}-{{/none}}`, `{{=< >=}}<flow.x> <env.Y> <global[m].z>`, `{{rows}}{{#rows}}{{/rows}}{{>p}}`,
	} {
		f.Add(seed)
	}
	msg := value.NewObject("a", value.Raw(`{"b":1}`), "s", "<x>", "rows", value.Raw(`[{"n":0},2,[],null]`), "t", true)
	f.Fuzz(func(t *testing.T, text string) {
		template, err := parseMustache(text)
		if err != nil {
			return
		}
		got, err := template.render(emptyScope{}, msg)
		if plain := !strings.Contains(text, "{{") && !strings.Contains(text, dotStandIn); plain && got != text || strings.Contains(got, "PANIC=") && !strings.Contains(text, "PANIC") {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

func FuzzCSVText(f *testing.F) {
	f.Add("a,\"b\"\"\",c\r\n1,,\"x\ny\"\n", ",", true)
	f.Add("#\na;;b\"\n007;1e3;\"", ";", false)
	f.Fuzz(func(t *testing.T, text, separator string, rfc bool) {
		config := csvConfig{Separator: separator, HeaderIn: true, Numbers: true, Nulls: true}
		if rfc {
			config.Spec = "rfc"
		}
		c, err := newCSV(nil, &config)
		if err != nil {
			t.Fatal(err)
		}
		if text, err = c.readTop(text, len(text)%2); err != nil {
			return
		}
		rows, columns, _ := c.parseRows(text)
		for _, row := range rows {
			if cells := row.(*value.Object).Len(); cells == 0 || cells > len(columns) {
				t.Errorf("%s does not fit the columns %q", value.Text(row), columns)
			}
		}
	})
}
