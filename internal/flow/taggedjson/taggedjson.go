// Package taggedjson writes a message's values as JSON that gives the same values back, buffers and dates included.
package taggedjson

import (
	"encoding/base64"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/textfmt"
)

// What JSON lacks is written as an object with one of these keys.
const (
	tagBuffer = "$buffer"
	tagDate   = "$date"
	tagNumber = "$number"
	tagJSON   = "$json"   // holds plain JSON, in which no key is a tag
	tagObject = "$object" // holds an object that would look like a tag
)

// Append appends v.
func Append(dst []byte, v any) []byte {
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
		return Append(dst, v.Value())
	case []any:
		dst = append(dst, '[')
		for i, item := range v {
			dst = Append(separate(dst, i), item)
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
		dst = append(textfmt.AppendQuoted(separate(dst, i), key), ':')
		dst = Append(dst, object.At(i))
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

// Parse reads what Append wrote.
func Parse(data []byte) (any, error) {
	v, err := value.Parse(data)
	return untag(v), err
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
		return untagMembers(value.AsObject(v))
	}
	return v
}
