package node

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/allowance"
)

// partsOf returns msg.parts, which says where a message stands in a sequence, or nil.
func partsOf(m *value.Object) *value.Object {
	parts, _ := objectProperty(m, "parts")
	return parts
}

// partsNumber returns a whole number from msg.parts.
func partsNumber(parts *value.Object, key string) (int, bool) {
	v, _ := parts.Get(key)
	number := value.Float(v)
	if v == nil || !(number >= 0 && number < 1<<31) {
		return 0, false
	}
	return int(number), true
}

func endsSequence(m *flow.Msg) bool {
	parts := partsOf(m.Object)
	if parts == nil {
		return false
	}
	index, _ := partsNumber(parts, "index")
	count, _ := partsNumber(parts, "count")
	return index+1 == count
}

// sequenceID returns msg.parts.id as text.
func sequenceID(parts *value.Object) string {
	id, _ := parts.Get("id")
	return value.String(id)
}

// parseSeparator reads text with escapes such as \n or, for the kind "bin", a JSON array of bytes.
func parseSeparator(text, kind string) (separator any, err error) {
	if kind != "bin" {
		return strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t", `\e`, "e", `\f`, "\f", `\0`, "\x00").Replace(text), nil
	}
	parsed, _ := value.Parse([]byte(text))
	if items, ok := parsed.([]any); ok {
		return items, nil
	}
	return nil, errors.New("it must be an array of bytes, such as [13,10]")
}

// rawBytes returns the bytes of a buffer, of text, or of an array of byte values.
func rawBytes(v any) (data []byte, ok bool) {
	switch v := value.Resolve(v).(type) {
	case []byte:
		return v, true
	case string:
		return []byte(v), true
	case []any:
		for _, item := range v {
			data = append(data, byte(int64(value.Float(item))))
		}
		return data, true
	}
	return nil, false
}

// checkSequence refuses to make more messages at once than memory allows. Each is a copy of template.
func checkSequence(count int, template *value.Object) error {
	const overhead = 500
	return allowance.Check(fmt.Sprintf("%d messages", count), float64(count)*float64(overhead+copiedSize(template)))
}

// copiedSize estimates the memory of a clone, which shares text and Lazy values.
func copiedSize(v any) (size int) {
	switch t := v.(type) {
	case []byte:
		size = len(t)
	case []any:
		for _, item := range t {
			size += copiedSize(item)
		}
	case *value.Object:
		for _, member := range t.All() {
			size += copiedSize(member)
		}
	}
	return size + allowance.Slot
}

// finishHeld ends held messages with success. Whatever was sent on for them carries their outcomes.
func finishHeld(held ...*flow.Msg) {
	for _, m := range held {
		if m != nil {
			m.Done(nil)
		}
	}
}

// begun orders the things that nodes wait on, such as a join's groups, by their start.
type begun uint64

var lastBegun atomic.Uint64

func nextBegun() begun { return begun(lastBegun.Add(1)) }

func (b begun) order() begun { return b }

// oldestFirst returns the keys of waiting.
func oldestFirst[T interface{ order() begun }](waiting map[string]T) []string {
	return slices.SortedFunc(maps.Keys(waiting), func(a, b string) int { return cmp.Compare(waiting[a].order(), waiting[b].order()) })
}
