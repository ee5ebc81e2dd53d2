// Package render spells Parquet values as JSON and as text: every logical type, and lists, maps, groups and variants.
package render

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math"
	"strconv"

	"github.com/google/uuid"
	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/parqflow/parqflow/internal/parquet/column"
	"github.com/parqflow/parqflow/internal/parquet/tree"
	"github.com/parqflow/parqflow/internal/textfmt"
)

// Options choose between spellings. The zero value is the usual one.
type Options struct {
	// Geo is geojson, hex, base64 or hybrid.
	Geo string
	// RawUnknown shows what a column of the logical type UNKNOWN stores, instead of null.
	RawUnknown bool
	// Physical shows all but text as it is stored: as a number or in base64.
	Physical bool
	// ShowLocal leaves the Z off a timestamp that is not adjusted to UTC.
	ShowLocal bool
}

// KindOf is the kind as which a leaf is shown.
func (o Options) KindOf(leaf *tree.Node) tree.Kind {
	switch physical := leaf.PhysicalKind(); {
	case o.Physical && physical == tree.Int96:
		return tree.Binary
	case o.Physical && leaf.Kind != tree.Text && leaf.Kind != tree.JSON, o.RawUnknown && leaf.Kind == tree.Null:
		return physical
	}
	return leaf.Kind
}

// Func appends a physical value, as package column holds it, to dst.
type Func func(dst, value []byte) []byte

// Scalar spells the values of a leaf. Text lacks JSON's quotes and escapes.
type Scalar struct {
	JSON, Text Func
	isDouble   bool
}

// ScalarOf returns the spellings of a leaf's values.
func (o Options) ScalarOf(leaf *tree.Node) Scalar {
	switch o.KindOf(leaf) {
	case tree.Boolean:
		return bare(func(dst, v []byte) []byte { return strconv.AppendBool(dst, v[0] != 0) })
	case tree.Signed:
		return bare(func(dst, v []byte) []byte { return strconv.AppendInt(dst, column.Int(v), 10) })
	case tree.Unsigned:
		return bare(func(dst, v []byte) []byte { return strconv.AppendUint(dst, column.Uint(v), 10) })
	case tree.Float, tree.Float16:
		return floats(max(8*leaf.Width(), 32))
	case tree.Decimal:
		return bare(decimals(leaf))
	case tree.Text, tree.JSON:
		return Scalar{JSON: appendQuoted, Text: func(dst, v []byte) []byte { return append(dst, v...) }}
	case tree.BSON:
		return bare(appendBSON)
	case tree.UUID:
		return quoted(appendUUID)
	case tree.Date, tree.Time, tree.Timestamp, tree.Int96, tree.Interval:
		return quoted(o.times(leaf))
	case tree.Geometry, tree.Geography:
		return bare(shapes(leaf, o.Geo))
	case tree.Null:
		return Scalar{JSON: func(dst, _ []byte) []byte { return append(dst, null...) }, Text: func(dst, _ []byte) []byte { return dst }}
	default:
		return quoted(base64.StdEncoding.AppendEncode)
	}
}

const null = "null"

func bare(spell Func) Scalar { return Scalar{JSON: spell, Text: spell} }

// quoted is for a spelling that never needs an escape.
func quoted(spell Func) Scalar {
	return Scalar{Text: spell, JSON: func(dst, v []byte) []byte { return append(spell(append(dst, '"'), v), '"') }}
}

func appendQuoted(dst, v []byte) []byte { return textfmt.AppendQuoted(dst, unsafecast.String(v)) }

func appendUUID(dst, v []byte) []byte { return append(dst, uuid.UUID(v).String()...) }

func floats(bits int) Scalar {
	return Scalar{
		JSON:     func(dst, v []byte) []byte { return AppendFloat(dst, column.Float(v), bits) },
		Text:     func(dst, v []byte) []byte { return textfmt.AppendFloat(dst, column.Float(v), bits) },
		isDouble: bits == 64,
	}
}

// AppendFloat appends a JSON number, or a string for NaN and the infinities.
func AppendFloat(dst []byte, f float64, bits int) []byte {
	if math.Abs(f) <= math.MaxFloat64 {
		return textfmt.AppendFloat(dst, f, bits)
	}
	return append(textfmt.AppendFloat(append(dst, '"'), f, bits), '"')
}

func decimals(leaf *tree.Node) Func {
	scale := int(leaf.Means.Decimal.Scale)
	if leaf.PhysicalKind() == tree.Signed {
		return func(dst, v []byte) []byte {
			return appendScaled(dst, strconv.AppendInt(make([]byte, 0, 20), column.Int(v), 10), scale)
		}
	}
	return func(dst, v []byte) []byte { return appendScaled(dst, column.BigInt(v).Append(nil, 10), scale) }
}

// appendScaled appends a whole number with its last digits after a point, exactly, less trailing zeros.
func appendScaled(dst, digits []byte, scale int) []byte {
	if digits[0] == '-' {
		dst, digits = append(dst, '-'), digits[1:]
	}
	whole := max(len(digits)-scale, 0)
	dst = append(dst, digits[:whole]...)
	if whole == 0 {
		dst = append(dst, '0')
	}
	fraction := bytes.TrimRight(digits[whole:], "0")
	if len(fraction) == 0 {
		return dst
	}
	dst = append(dst, '.')
	for range scale - len(digits) {
		dst = append(dst, '0')
	}
	return append(dst, fraction...)
}

func (o Options) times(leaf *tree.Node) Func {
	switch leaf.Kind {
	case tree.Date:
		return func(dst, v []byte) []byte { return textfmt.AppendDate(dst, column.Int(v)) }
	case tree.Time:
		decimals := leaf.Means.Time.Unit.Digits()
		return func(dst, v []byte) []byte { return textfmt.AppendClock(dst, column.Int(v), decimals) }
	case tree.Timestamp:
		decimals := leaf.Means.Timestamp.Unit.Digits()
		if o.ShowLocal && !leaf.Means.Timestamp.UTC {
			return func(dst, v []byte) []byte { return textfmt.AppendTimestamp(dst, column.Int(v), decimals) }
		}
		return func(dst, v []byte) []byte { return append(textfmt.AppendTimestamp(dst, column.Int(v), decimals), 'Z') }
	case tree.Int96:
		return appendInt96
	default:
		return appendInterval
	}
}

func appendInt96(dst, v []byte) []byte {
	micros, nanos := column.Int96(v)
	return append(textfmt.AppendTimestamp(dst, micros, 6), '0'+byte(nanos/100), '0'+byte(nanos/10%10), '0'+byte(nanos%10), 'Z')
}

func appendInterval(dst, v []byte) []byte {
	months, days, millis := column.Uint(v[:4]), column.Uint(v[4:8]), column.Uint(v[8:])
	if months > 0 {
		dst = fmt.Appendf(dst, "%d mon ", months)
	}
	if days > 0 {
		dst = fmt.Appendf(dst, "%d day ", days)
	}
	if millis == 0 && months+days > 0 {
		return dst[:len(dst)-1]
	}
	return fmt.Appendf(dst, "%d.%03d sec", millis/1000, millis%1000)
}
