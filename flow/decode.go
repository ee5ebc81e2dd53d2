package flow

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/parqflow/parqflow/flow/value"
)

// Decode fills the struct that config points to from properties, by the tags that [Register] describes.
func Decode(properties *value.Object, config any) error {
	return decodeStruct(properties, reflect.ValueOf(config).Elem())
}

// taggedFields returns a struct's fields that are properties, those of embedded structs included.
func taggedFields(t reflect.Type) []reflect.StructField {
	return slices.DeleteFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool { return f.Tag.Get("flow") == "" })
}

func propertiesOf(t reflect.Type) []Property {
	properties := []Property{}
	for _, field := range taggedFields(t) {
		p := propertyOf(field)
		item := field.Type
		for item.Kind() == reflect.Slice || item.Kind() == reflect.Pointer {
			item = item.Elem()
		}
		if item.Kind() == reflect.Struct && item != t {
			p.Fields = propertiesOf(item)
		}
		properties = append(properties, p)
	}
	return properties
}

func propertyOf(field reflect.StructField) Property {
	options := strings.Split(field.Tag.Get("flow"), ",")
	p := Property{
		Name: options[0], Kind: kindOf(field.Type),
		Label: field.Tag.Get("label"), Help: field.Tag.Get("help"), Default: field.Tag.Get("default"),
	}
	if choices := field.Tag.Get("choices"); choices != "" {
		p.Choices = strings.Split(choices, ",")
	}
	for _, option := range options[1:] {
		switch name, of, _ := strings.Cut(option, "="); name {
		case "required":
			p.Required = true
		case "hidden":
			p.Hidden = true
		case "credential":
			p.Credential = true
		case "secret":
			p.Credential, p.Secret = true, true
		case "code", "config":
			p.Kind, p.Of = name, of
		default:
			panic(fmt.Sprintf("flow: field %s has the unknown option %q", field.Name, option))
		}
	}
	return p
}

func kindOf(t reflect.Type) string {
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Pointer:
		return kindOf(t.Elem())
	case t.Kind() == reflect.String:
		return "string"
	case t.Kind() == reflect.Bool:
		return "bool"
	case zero.CanInt() || zero.CanUint():
		return "int"
	case zero.CanFloat():
		return "number"
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.String:
		return "list"
	}
	return "json"
}

func decodeStruct(properties *value.Object, into reflect.Value) error {
	for _, field := range taggedFields(into.Type()) {
		p := propertyOf(field)
		if err := p.decode(properties, into.FieldByIndex(field.Index)); err != nil {
			return fmt.Errorf("property %q: %w", p.Name, err)
		}
	}
	return nil
}

func (p Property) decode(properties *value.Object, into reflect.Value) error {
	v := p.find(properties)
	if p.Required && (v == nil && p.Default == "" || v == "") {
		return errors.New("it must be set")
	}
	freeText := p.Choices == nil && (p.Kind == "string" || p.Kind == "code" || into.Kind() == reflect.Interface)
	if v == nil || v == "" && !freeText {
		if p.Default == "" {
			return nil
		}
		v = p.defaultValue()
	}
	if p.Choices != nil && !slices.Contains(p.Choices, value.Text(v)) {
		return fmt.Errorf("%q is not one of %s", value.Text(v), strings.Join(p.Choices, ", "))
	}
	err := decodeValue(v, into)
	if err != nil && p.Secret {
		return errors.New("it must be text")
	}
	return err
}

func (p Property) find(properties *value.Object) any {
	if credentials := objectAt(properties, "credentials"); p.Credential && credentials.Has(p.Name) {
		properties = credentials
	}
	v, _ := properties.Get(p.Name)
	return v
}

func (p Property) defaultValue() any {
	if p.Kind == "json" || p.Kind == "list" {
		if v, err := value.Parse([]byte(p.Default)); err == nil {
			return v
		}
	}
	return p.Default
}

func decodeValue(v any, into reflect.Value) error {
	if v = value.Resolve(v); v == nil {
		return nil
	}
	object, isObject := v.(*value.Object)
	switch {
	case reflect.TypeOf(v).AssignableTo(into.Type()):
		into.Set(reflect.ValueOf(v))
	case into.Type() == reflect.TypeOf(object), into.Kind() == reflect.Struct && !isObject:
		return mismatch(v, "an object")
	case into.Kind() == reflect.Struct:
		return decodeStruct(object, into)
	case into.Kind() == reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		return decodeValue(v, into.Elem())
	case into.Kind() == reflect.Slice:
		return decodeSlice(v, into)
	default:
		return decodeScalar(v, into)
	}
	return nil
}

func decodeSlice(v any, into reflect.Value) error {
	items, ok := v.([]any)
	if text, isText := v.(string); isText && into.Type().Elem().Kind() == reflect.String {
		for item := range strings.SplitSeq(text, ",") {
			items = append(items, strings.TrimSpace(item))
		}
	} else if !ok {
		return mismatch(v, "a list")
	}
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	for i, item := range items {
		if err := decodeValue(item, into.Index(i)); err != nil {
			return fmt.Errorf("item %d: %w", i+1, err)
		}
	}
	return nil
}

func decodeScalar(v any, into reflect.Value) error {
	text := value.Text(v)
	if into.Kind() == reflect.String {
		into.SetString(text)
		return nil
	}
	if into.Kind() == reflect.Bool {
		flag, err := strconv.ParseBool(text)
		if err != nil {
			return mismatch(v, "true or false")
		}
		into.SetBool(flag)
		return nil
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	whole := number == math.Trunc(number) && math.Abs(number) <= value.MaxSafeInteger
	switch {
	case err != nil || math.IsNaN(number) || math.IsInf(number, 0):
		return mismatch(v, "a number")
	case into.CanFloat():
		into.SetFloat(number)
	case into.CanInt() && whole && !into.OverflowInt(int64(number)):
		into.SetInt(int64(number))
	case into.CanUint() && whole && number >= 0 && !into.OverflowUint(uint64(number)):
		into.SetUint(uint64(number))
	default:
		return mismatch(v, "a whole number in range")
	}
	return nil
}

func mismatch(v any, want string) error {
	return fmt.Errorf("%s is not %s", shorten(string(value.AppendJSON(nil, v)), 60), want)
}

// objectAt returns the object under key, or an empty one.
func objectAt(parent *value.Object, key string) *value.Object {
	v, _ := parent.Get(key)
	return asObject(v)
}

func asObject(v any) *value.Object {
	if object, ok := v.(*value.Object); ok {
		return object
	}
	return &value.Object{}
}

// listAt returns the array under key, or nil.
func listAt(parent *value.Object, key string) []any {
	v, _ := parent.Get(key)
	list, _ := v.([]any)
	return list
}

// shorten cuts text to about limit bytes.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
