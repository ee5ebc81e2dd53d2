package jsonrows

import (
	"encoding/json"
	"math"
	"strings"

	"github.com/parqflow/parqflow/internal/schema/cell"
)

// unwrap reads the objects that JSON.stringify makes of single values: protobuf's 64-bit
// {"low","high","unsigned"} and Node's Buffer. Size is 0 for any other object.
func unwrap(s string) (t cell.Tag, bits int64, data string, size int) {
	inside := insideOf(s)
	if !strings.HasPrefix(inside, `"low"`) && !strings.HasPrefix(inside, `"type":"Buffer"`) {
		return 0, 0, "", 0
	}
	size = strings.IndexAny(s[1:], "{}") + 2
	if inside[1] == 'l' && !strings.Contains(s[:size], `"unsigned"`) {
		return 0, 0, "", 0
	}
	var object struct {
		Low, High *int64
		Unsigned  *bool
		Type      string
		Data      []byte
	}
	decoder := json.NewDecoder(strings.NewReader(s[:size]))
	decoder.DisallowUnknownFields()
	switch {
	case decoder.Decode(&object) != nil:
	case object.Type != "" && object.Data != nil && object.Low == nil && object.High == nil:
		return cell.TagBinary, 0, string(object.Data), size
	case fitsWord(object.Low) && fitsWord(object.High) && object.Unsigned != nil && object.Type == "":
		bits = *object.High<<32 | int64(uint32(*object.Low))
		if bits < 0 && *object.Unsigned {
			return cell.TagUint, bits, "", size
		}
		return cell.TagInt, bits, "", size
	}
	return 0, 0, "", 0
}

func insideOf(object string) string { return strings.TrimLeft(object[1:], " \t\r\n") }

// mayBeWrapped reports whether an object with the same first key could stand for a single value.
func mayBeWrapped(s string) bool {
	return strings.HasPrefix(insideOf(s), `"low"`) || strings.HasPrefix(insideOf(s), `"type":`)
}

func isWrapped(s string) bool {
	_, _, _, size := unwrap(s)
	return size > 0
}

func fitsWord(v *int64) bool { return v != nil && *v >= math.MinInt32 && *v <= math.MaxUint32 }
