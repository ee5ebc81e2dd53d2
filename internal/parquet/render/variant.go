package render

import (
	"errors"
	"slices"
	"strconv"

	"github.com/parquet-go/parquet-go/variant"

	"github.com/parqflow/parqflow/internal/parquet/column"
	"github.com/parqflow/parqflow/internal/parquet/tree"
	"github.com/parqflow/parqflow/internal/textfmt"
)

var errShredding = errors.New("it is not laid out as a variant is")

func (a *Assembler) variant(dst []byte, n *tree.Node) []byte {
	encoded, _ := a.take(n.Child("metadata"))
	metadata, err := variant.DecodeMetadata(encoded)
	if err != nil {
		a.fail(n, err)
		return dst
	}
	return a.shreddedOrNull(dst, n, metadata)
}

func (a *Assembler) shreddedOrNull(dst []byte, n *tree.Node, metadata variant.Metadata) []byte {
	if out := a.shredded(dst, n, metadata); len(out) > len(dst) {
		return out
	}
	return append(dst, null...)
}

// shredded appends what a group's value and typed_value hold between them, or nothing when both are null.
func (a *Assembler) shredded(dst []byte, n *tree.Node, metadata variant.Metadata) []byte {
	// The variant's own group is known to be there, and its metadata has been read.
	if n.Kind != tree.Variant && a.absent(n) {
		return dst
	}
	loose, hasLoose := a.loose(n, metadata)
	switch typed := n.Child("typed_value"); {
	case typed == nil || a.absent(typed):
		if hasLoose {
			return appendVariant(dst, loose)
		}
		return dst
	case typed.Kind == tree.List:
		return a.items(dst, typed.Children[0], "[]", func(dst []byte) []byte { return a.shreddedOrNull(dst, typed.Element(), metadata) })
	case typed.Kind == tree.Struct:
		members := slices.DeleteFunc(membersOf(loose), func(m member) bool { return typed.Child(m.name) != nil })
		for _, field := range typed.Children {
			if value := a.shredded(nil, field, metadata); value != nil {
				members = append(members, member{field.Name, value})
			}
		}
		return appendObject(dst, members)
	default:
		return a.present(dst, typed)
	}
}

// loose reads the part of a variant that has no column of its own.
func (a *Assembler) loose(n *tree.Node, metadata variant.Metadata) (value variant.Value, ok bool) {
	leaf := n.Child("value")
	if leaf == nil && n.Child("typed_value") == nil || leaf != nil && !leaf.IsLeaf() {
		a.fail(n, errShredding)
	}
	if leaf == nil || a.Err != nil {
		return value, false
	}
	encoded, ok := a.take(leaf)
	if !ok {
		return value, false
	}
	value, err := variant.Decode(metadata, encoded)
	if err != nil {
		a.fail(n, err)
	}
	return value, err == nil
}

func membersOf(v variant.Value) (members []member) {
	if v.Basic() == variant.BasicObject {
		for _, field := range v.ObjectValue().Fields {
			members = append(members, member{field.Name, appendVariant(nil, field.Value)})
		}
	}
	return members
}

func appendVariant(dst []byte, v variant.Value) []byte {
	switch v.Basic() {
	case variant.BasicObject:
		return appendObject(dst, membersOf(v))
	case variant.BasicArray:
		dst = append(dst, '[')
		for _, element := range v.ArrayValue().Elements {
			dst = append(appendVariant(dst, element), ',')
		}
		return closeWith(dst, ']')
	case variant.BasicShortString:
		return textfmt.AppendQuoted(dst, v.Str())
	default:
		return appendPrimitive(dst, v)
	}
}

func appendPrimitive(dst []byte, v variant.Value) []byte {
	switch v.Type() {
	case variant.PrimitiveNull:
		return append(dst, null...)
	case variant.PrimitiveTrue, variant.PrimitiveFalse:
		return strconv.AppendBool(dst, v.BoolValue())
	case variant.PrimitiveInt8, variant.PrimitiveInt16, variant.PrimitiveInt32, variant.PrimitiveInt64:
		return strconv.AppendInt(dst, v.Int(), 10)
	case variant.PrimitiveFloat:
		return AppendFloat(dst, v.FloatValue(), 32)
	case variant.PrimitiveDouble:
		return AppendFloat(dst, v.FloatValue(), 64)
	case variant.PrimitiveDecimal4, variant.PrimitiveDecimal8:
		return appendScaled(dst, strconv.AppendInt(nil, v.Int(), 10), int(v.Scale()))
	case variant.PrimitiveDecimal16:
		digits := v.Decimal16Value()
		slices.Reverse(digits[:])
		return appendScaled(dst, column.BigInt(digits[:]).Append(nil, 10), int(v.Scale()))
	case variant.PrimitiveString:
		return textfmt.AppendQuoted(dst, v.Str())
	case variant.PrimitiveBinary:
		return appendBase64(dst, v.Bytes())
	case variant.PrimitiveUUID:
		return textfmt.AppendQuoted(dst, v.UUIDValue().String())
	default:
		return append(appendVariantTime(append(dst, '"'), v), '"')
	}
}

func appendVariantTime(dst []byte, v variant.Value) []byte {
	switch v.Type() {
	case variant.PrimitiveDate:
		return textfmt.AppendDate(dst, v.Int())
	case variant.PrimitiveTime:
		return textfmt.AppendClock(dst, v.Int(), 6)
	case variant.PrimitiveTimestamp, variant.PrimitiveTimestampNTZ:
		return append(textfmt.AppendTimestamp(dst, v.Int(), 6), 'Z')
	default:
		return append(textfmt.AppendTimestamp(dst, v.Int(), 9), 'Z')
	}
}
