// Package config maps a node's properties to the fields of a Go struct, by the tags that flow.Register describes.
package config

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

// Property describes one property of a node.
type Property struct {
	Name string `json:"name"`
	// Kind is string, bool, int, number, list (of strings), json (any structure), code or config.
	Kind string `json:"kind"`
	// Of is the language of code, or the type of config node.
	Of      string   `json:"of,omitempty"`
	Label   string   `json:"label,omitempty"`
	Help    string   `json:"help,omitempty"`
	Default string   `json:"default,omitempty"`
	Choices []string `json:"choices,omitempty"`
	// Initial is what the editor gives a new node, where that is not the default.
	Initial string `json:"initial,omitempty"`
	// Fields are the properties of an object, or of each object in a list.
	Fields []Property `json:"fields,omitempty"`
	// Required properties may not be blank.
	Required bool `json:"required,omitempty"`
	// Credential properties are read from the node's "credentials" object first.
	Credential bool `json:"credential,omitempty"`
	// Secret properties are credentials that are never exported.
	Secret bool `json:"secret,omitempty"`
	// Hidden properties, such as old spellings, are in neither the form nor the reference.
	Hidden bool `json:"hidden,omitempty"`
}

// Decode fills the struct that target points to from properties.
func Decode(properties *value.Object, target any) error {
	return decodeStruct(properties, reflect.ValueOf(target).Elem())
}

// taggedFields returns a struct's fields that are properties, those of embedded structs included.
func taggedFields(t reflect.Type) []reflect.StructField {
	return slices.DeleteFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool { return f.Tag.Get("flow") == "" })
}

// Properties describes the tagged fields of a struct type.
func Properties(t reflect.Type) []Property {
	properties := []Property{}
	for _, field := range taggedFields(t) {
		p := propertyOf(field)
		item := field.Type
		for item.Kind() == reflect.Slice || item.Kind() == reflect.Pointer {
			item = item.Elem()
		}
		if item.Kind() == reflect.Struct && item != t {
			p.Fields = Properties(item)
		}
		properties = append(properties, p)
	}
	return properties
}

func propertyOf(field reflect.StructField) Property {
	options := strings.Split(field.Tag.Get("flow"), ",")
	p := Property{
		Name: options[0], Kind: kindOf(field.Type),
		Label: field.Tag.Get("label"), Help: field.Tag.Get("help"), Default: field.Tag.Get("default"), Initial: field.Tag.Get("initial"),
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
	if credentials := properties.Child("credentials"); p.Credential && credentials.Has(p.Name) {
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
	v = value.Resolve(v)
	if v == nil {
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
	return fmt.Errorf("%.60s is not %s", value.AppendJSON(nil, v), want)
}
