package function

import (
	"reflect"
	"testing"

	"github.com/dop251/goja"
)

func TestGojaKeepsItsPrimitivesAsGoDoes(t *testing.T) {
	m := modelsOf(goja.New())
	for kind, model := range map[reflect.Kind]goja.Value{reflect.Int64: m.integer, reflect.Float64: m.float, reflect.String: m.ascii} {
		if got := reflect.TypeOf(model).Kind(); got != kind {
			t.Fatalf("%T is a %v, not a %v", model, got, kind)
		}
		if got := m.unbox(model); got != model.Export() {
			t.Errorf("%v came out as %v", model, got)
		}
	}
}
