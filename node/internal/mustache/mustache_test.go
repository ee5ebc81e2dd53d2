package mustache

import (
	"strings"
	"testing"

	"github.com/parqflow/parqflow/flow/value"
)

// emptyScope has no variables and no context.
type emptyScope struct{}

func (emptyScope) Env(string) (any, bool)                        { return nil, false }
func (emptyScope) UsesClock()                                    {}
func (emptyScope) UsesContext(string)                            {}
func (emptyScope) ContextValues(string, int, bool) *value.Object { return &value.Object{} }

func FuzzMustache(f *testing.F) {
	for _, seed := range []string{
		`{{a.b}} {{{s}}} {{&s}} {{! note }}`, `{{#rows}}{{.}}{{n}}{{/rows}}{{^none}}-{{/none}}`, `{{=< >=}}<flow.x> <env.Y> <global[m].z>`, `{{rows}}{{#rows}}{{/rows}}{{>p}}`,
	} {
		f.Add(seed)
	}
	msg := value.NewObject("a", value.Raw(`{"b":1}`), "s", "<x>", "rows", value.Raw(`[{"n":0},2,[],null]`), "t", true)
	f.Fuzz(func(t *testing.T, text string) {
		template, err := Parse(emptyScope{}, text)
		if err != nil {
			return
		}
		got, err := template.Render(emptyScope{}, msg)
		if plain := !strings.Contains(text, "{{") && !strings.Contains(text, dotStandIn); plain && got != text || strings.Contains(got, "PANIC=") && !strings.Contains(text, "PANIC") {
			t.Errorf("got %q, %v", got, err)
		}
	})
}
