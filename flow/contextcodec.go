package flow

import (
	"encoding/base64"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parqflow/parqflow/flow/value"
)

// Saved context is JSON. What JSON lacks is written as an object with one of these keys.
const (
	tagBuffer = "$buffer"
	tagDate   = "$date"
	tagNumber = "$number"
	tagJSON   = "$json"   // holds plain JSON, in which no key is a tag
	tagObject = "$object" // holds an object that would look like a tag
)

func encodeContexts(contexts map[string]*value.Object) []byte {
	all := &value.Object{}
	for _, key := range slices.Sorted(maps.Keys(contexts)) {
		if contexts[key].Len() > 0 {
			all.Set(key, contexts[key])
		}
	}
	if all.Len() == 0 {
		return nil
	}
	return appendTagged(nil, all)
}

func appendTagged(dst []byte, v any) []byte {
	tagged := func(tag string, v any) []byte { return value.AppendJSON(dst, value.NewObject(tag, v)) }
	switch v := v.(type) {
	case []byte:
		return tagged(tagBuffer, base64.StdEncoding.EncodeToString(v))
	case time.Time:
		return tagged(tagDate, []any{v.Unix(), int64(v.Nanosecond())})
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return tagged(tagNumber, strconv.FormatFloat(v, 'g', -1, 64))
		}
	case value.Raw:
		return tagged(tagJSON, v)
	case value.Lazy:
		return appendTagged(dst, v.Value())
	case []any:
		dst = append(dst, '[')
		for i, item := range v {
			dst = appendTagged(separate(dst, i), item)
		}
		return append(dst, ']')
	case *value.Object:
		if looksTagged(v) {
			return append(appendMembers(append(dst, `{"`+tagObject+`":`...), v), '}')
		}
		return appendMembers(dst, v)
	}
	return value.Encoder{KeepFloats: true}.Append(dst, v)
}

func appendMembers(dst []byte, object *value.Object) []byte {
	dst = append(dst, '{')
	for i, key := range object.Keys() {
		dst = append(value.AppendQuoted(separate(dst, i), key), ':')
		dst = appendTagged(dst, object.At(i))
	}
	return append(dst, '}')
}

func separate(dst []byte, index int) []byte {
	if index > 0 {
		return append(dst, ',')
	}
	return dst
}

func looksTagged(object *value.Object) bool {
	return object.Len() == 1 && strings.HasPrefix(object.Keys()[0], "$")
}

func decodeContexts(state []byte) (map[string]*value.Object, error) {
	contexts := map[string]*value.Object{}
	if len(state) == 0 {
		return contexts, nil
	}
	all, err := value.Parse(state)
	for key, values := range asObject(untag(all)).All() {
		contexts[key] = asObject(values)
	}
	return contexts, err
}

func untag(v any) any {
	switch v := v.(type) {
	case []any:
		for i, item := range v {
			v[i] = untag(item)
		}
	case *value.Object:
		if looksTagged(v) {
			return untagValue(v.Keys()[0], v.At(0))
		}
		return untagMembers(v)
	}
	return v
}

func untagMembers(object *value.Object) *value.Object {
	for i, key := range object.Keys() {
		object.Set(key, untag(object.At(i)))
	}
	return object
}

// untagValue trusts its input, which has passed the inbox's checksum.
func untagValue(tag string, v any) any {
	switch tag {
	case tagBuffer:
		buffer, _ := base64.StdEncoding.DecodeString(value.String(v))
		return buffer
	case tagDate:
		if parts, _ := v.([]any); len(parts) == 2 {
			return time.Unix(int64(value.Float(parts[0])), int64(value.Float(parts[1]))).UTC()
		}
	case tagNumber:
		number, _ := strconv.ParseFloat(value.String(v), 64)
		return number
	case tagObject:
		return untagMembers(asObject(v))
	}
	return v
}
