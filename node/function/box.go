package function

import (
	"unicode/utf8"
	"unsafe"

	"github.com/dop251/goja"
)

// goja's numbers and ASCII strings are an int64, a float64 and a string under other names, and nothing changes
// one in place. So a value can cross to the other side in the box that it has, which halves the allocations of
// code that maps rows. A test holds goja to that.

// box is the layout of an interface value.
type box struct{ kind, data unsafe.Pointer }

func boxOf[I any](v I) box { return *(*box)(unsafe.Pointer(&v)) }

// relabel returns the data of from as a value of the type that model has.
func relabel[I any](from box, model I) I {
	(*box)(unsafe.Pointer(&model)).data = from.data
	return model
}

// models holds a value of each of those types.
type models struct{ integer, float, ascii goja.Value }

func modelsOf(vm *goja.Runtime) models {
	return models{vm.ToValue(0), vm.ToValue(0.5), vm.ToValue("a")}
}

// unbox returns the message value of a whole number, a fraction or an ASCII string, and otherwise nil.
func (m *models) unbox(v goja.Value) any {
	switch b := boxOf(v); b.kind {
	case boxOf(m.integer).kind:
		return relabel(b, any(int64(0)))
	case boxOf(m.float).kind:
		return relabel(b, any(0.0))
	case boxOf(m.ascii).kind:
		return relabel(b, any(""))
	}
	return nil
}

// isShortASCII leaves long text to goja, which looks at it only when the code does.
func isShortASCII(text string) bool {
	if len(text) > 64 {
		return false
	}
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
