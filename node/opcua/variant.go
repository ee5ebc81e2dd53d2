package opcua

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"time"

	"github.com/gopcua/opcua/ua"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/node/internal/plc"
	"github.com/parqflow/parqflow/node/opcua/internal/client"
)

// writable gives the Go type for each name of a type that can be written.
var writable = map[string]any{
	"Boolean": false, "SByte": int8(0), "Int8": int8(0), "Byte": uint8(0), "UInt8": uint8(0), "Int16": int16(0), "UInt16": uint16(0),
	"Int32": int32(0), "UInt32": uint32(0), "Int64": int64(0), "UInt64": uint64(0), "Float": float32(0), "Double": float64(0),
	"String": "", "DateTime": time.Time{}, "ByteString": []byte{}, "LocalizedText": &ua.LocalizedText{},
}

// variantOf converts a payload to a type such as Int16 or "Double Array". It refuses a value that
// does not fit, where Node-RED would write the nearest one, or 0.
func variantOf(datatype string, v any) (*ua.Variant, error) {
	name, isArray := strings.CutSuffix(strings.ReplaceAll(datatype, " ", ""), "Array")
	zero, ok := writable[name]
	if !ok {
		return nil, fmt.Errorf("the type %q cannot be written; use one such as Boolean, Int16, Float, Double, String or Double Array", datatype)
	}
	if wrapped, ok := value.AsObject(value.Resolve(v)).Get("value"); ok {
		v = wrapped
	}
	if !isArray {
		scalar, err := scalarOf(name, value.Resolve(v))
		if err != nil {
			return nil, err
		}
		return ua.NewVariant(scalar)
	}
	array := reflect.Zero(reflect.SliceOf(reflect.TypeOf(zero)))
	for _, item := range itemsOf(value.Resolve(v)) {
		scalar, err := scalarOf(name, value.Resolve(item))
		if err != nil {
			return nil, err
		}
		array = reflect.Append(array, reflect.ValueOf(scalar))
	}
	if bytes, ok := array.Interface().([]byte); ok {
		return ua.NewVariant(ua.ByteArray(bytes))
	}
	return ua.NewVariant(array.Interface())
}

func itemsOf(v any) (items []any) {
	switch v := v.(type) {
	case []any:
		return v
	case []byte:
		for _, b := range v {
			items = append(items, int64(b))
		}
		return items
	case string:
		for item := range strings.SplitSeq(v, ",") {
			items = append(items, item)
		}
		return items
	}
	return []any{v}
}

func scalarOf(name string, v any) (any, error) {
	text := value.Text(v)
	switch writable[name].(type) {
	case bool:
		if on, ok := plc.Switch(v); ok {
			return on, nil
		}
	case string:
		if v != nil {
			return text, nil
		}
	case *ua.LocalizedText:
		return ua.NewLocalizedTextWithLocale(text, "en"), nil
	case []byte:
		if buffer, ok := v.([]byte); ok {
			return buffer, nil
		}
		return []byte(text), nil
	case time.Time:
		if t, ok := timeOf(v); ok {
			return t, nil
		}
	default:
		if number, ok := numberOf(reflect.TypeOf(writable[name]), v); ok {
			return number, nil
		}
		if zero := reflect.ValueOf(writable[name]); !zero.CanFloat() {
			return nil, fmt.Errorf("%.60s is not a value of the type %s, which takes whole numbers %s", value.AppendJSON(nil, v), name, rangeOf(zero))
		}
	}
	return nil, fmt.Errorf("%.60s is not a value of the type %s", value.AppendJSON(nil, v), name)
}

// rangeOf spells the bounds of an integer's type.
func rangeOf(integer reflect.Value) string {
	unused := 64 - integer.Type().Bits()
	if integer.CanUint() {
		return fmt.Sprintf("from 0 to %d", uint64(math.MaxUint64)>>unused)
	}
	return fmt.Sprintf("from %d to %d", int64(math.MinInt64)>>unused, int64(math.MaxInt64)>>unused)
}

// timeOf takes a date, its text, or milliseconds since 1970.
func timeOf(v any) (time.Time, bool) {
	switch v := v.(type) {
	case time.Time:
		return v, true
	case string:
		t, err := time.Parse(time.RFC3339, v)
		return t, err == nil
	}
	return time.UnixMilli(int64(value.Float(v))), value.IsNumber(v)
}

// numberOf takes a number or its text, and for 64 bits also Node-RED's pair of the high and the low half.
func numberOf(kind reflect.Type, v any) (any, bool) {
	out := reflect.New(kind).Elem()
	if halves, ok := v.([]any); ok && len(halves) == 2 && kind.Size() == 8 && !out.CanFloat() {
		high, highOK := numberOf(reflect.TypeFor[uint32](), halves[0])
		low, lowOK := numberOf(reflect.TypeFor[uint32](), halves[1])
		if !highOK || !lowOK {
			return nil, false
		}
		return reflect.ValueOf(uint64(high.(uint32))<<32 | uint64(low.(uint32))).Convert(kind).Interface(), true
	}
	if text, isText := v.(string); !value.IsNumber(v) && (!isText || strings.TrimSpace(text) == "") {
		return nil, false
	}
	number := value.Number(v)
	if f, ok := number.(float64); ok && !out.CanFloat() {
		whole, isWhole := plc.Whole(f)
		if !isWhole {
			return nil, false
		}
		number = value.FromFloat(whole)
	}
	signed, isSigned := number.(int64)
	unsigned, isLarge := number.(uint64)
	switch f := value.Float(number); {
	case out.CanFloat() && !math.IsNaN(f) && !math.IsInf(f, 0) && !out.OverflowFloat(f):
		out.SetFloat(f)
	case out.CanInt() && isSigned && !out.OverflowInt(signed):
		out.SetInt(signed)
	case out.CanUint() && isSigned && signed >= 0 && !out.OverflowUint(uint64(signed)):
		out.SetUint(uint64(signed))
	case out.CanUint() && isLarge && !out.OverflowUint(unsigned):
		out.SetUint(unsigned)
	default:
		return nil, false
	}
	return out.Interface(), true
}

// payloadOf gives a variant as Node-RED does: a float with all the digits of a double, and 64 bits as two halves.
func payloadOf(v *ua.Variant) any {
	halves := func(bits uint64) any { return []any{int64(bits >> 32), int64(uint32(bits))} }
	return client.Convert(v.Value(), func(item any) (any, bool) {
		switch item := item.(type) {
		case float32:
			return float64(item), true
		case int64:
			return halves(uint64(item)), true
		case uint64:
			return halves(item), true
		case *ua.LocalizedText:
			if item.Locale == "" {
				return value.NewObject("text", item.Text), true
			}
			return value.NewObject("locale", item.Locale, "text", item.Text), true
		}
		return nil, false
	})
}

func statusObject(status ua.StatusCode) *value.Object {
	return value.NewObject("value", int64(status), "name", client.StatusName(status))
}

// dataValueObject gives a whole reading as Node-RED prints it.
func dataValueObject(v *ua.DataValue) *value.Object {
	shape := "Scalar"
	if v.Value.Has(ua.VariantArrayValues) {
		shape = "Array"
	}
	return value.NewObject(
		"value", value.NewObject("dataType", client.TypeName(v.Value), "arrayType", shape, "value", payloadOf(v.Value)),
		"statusCode", statusObject(v.Status),
		"sourceTimestamp", client.Plain(v.SourceTimestamp), "sourcePicoseconds", int(v.SourcePicoseconds),
		"serverTimestamp", client.Plain(v.ServerTimestamp), "serverPicoseconds", int(v.ServerPicoseconds))
}

// setReading gives a message a reading's value, status and times.
func setReading(message *value.Object, v *ua.DataValue) *value.Object {
	message.Set("payload", payloadOf(v.Value))
	message.Set("statusCode", statusObject(v.Status))
	message.Set("serverTimestamp", client.Plain(v.ServerTimestamp))
	message.Set("sourceTimestamp", client.Plain(v.SourceTimestamp))
	return message
}
