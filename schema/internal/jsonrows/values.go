package jsonrows

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/schema/internal/rowset"
)

// object is an object whose members keep their order.
type object interface {
	Keys() []string
	At(i int) any
}

// valueReader puts values into rows. What is not a plain value or object it spells as JSON and scans,
// so both routes give the same rows.
type valueReader struct {
	*decoder
	appendJSON func([]byte, any) []byte
	text       []byte
}

// FromValues reads an object, or a []any of them, as [Decode] would read the text that appendJSON gives for it.
func FromValues(v any, appendJSON func([]byte, any) []byte, received time.Time, o *option.Options) (*rowset.Rows, error) {
	return decodeWith(received, o, func(d *decoder) error {
		r := valueReader{decoder: d, appendJSON: appendJSON}
		items, isList := v.([]any)
		if !isList {
			items = []any{v}
		}
		if o.Rows != "" || len(items) > 0 && (!isPlainObject(items[0]) || slices.ContainsFunc(items[0].(object).Keys(), isBaseField)) {
			r.spell(v)
			return d.documents(true)
		}
		for _, item := range items {
			if d.Bytes > int(d.Limits.Bytes) {
				return fault.TooLong(d.Limits.Bytes)
			}
			if d.endRow(r.row(item, 1+int(cell.BoolBits(isList)))) < 0 {
				return d.failure
			}
		}
		return nil
	})
}

// isPlainObject leaves out the objects that may stand for a single value.
func isPlainObject(v any) bool {
	o, isObject := v.(object)
	return isObject && (len(o.Keys()) == 0 || o.Keys()[0] != "low" && (o.Keys()[0] != "type" || o.At(0) != "Buffer"))
}

func (r *valueReader) spell(v any) {
	r.text = r.appendJSON(r.text[:0], v)
	r.s = unsafecast.String(r.text)
}

func (r *valueReader) row(v any, depth int) int {
	if o, isObject := v.(object); isObject {
		return r.object(r.root, o, depth)
	}
	r.spell(v)
	return r.decoder.row(0, depth)
}

func (r *valueReader) object(parent *jsonKey, o object, depth int) int {
	if depth > r.maxDepth {
		return r.tooDeep(0)
	}
	if names := o.Keys(); !slices.Equal(names, parent.names) {
		parent.names, parent.members = parent.names[:0], parent.members[:0]
		for _, name := range names {
			key := r.child(parent, strings.ToValidUTF8(name, "\uFFFD"), "")
			if key == nil {
				return -1
			}
			parent.names, parent.members = append(parent.names, strings.Clone(name)), append(parent.members, key)
		}
	}
	for i, key := range parent.members {
		if r.member(key, o.At(i), depth) < 0 {
			return -1
		}
	}
	return 0
}

func (r *valueReader) member(key *jsonKey, v any, depth int) int {
	switch {
	case !key.cell.IsSet() && putPlain(key.cell, v):
		return 0
	case isPlainObject(v) && r.options.Declared(key.cell.Name) == 0:
		return r.object(key, v.(object), depth+1)
	}
	r.spell(v)
	return r.value(key, 0, depth)
}

// putPlain sets a value whose spelling in JSON the cell can give back, and reports whether v is one.
func putPlain(c *rowset.Cell, v any) bool {
	switch v := v.(type) {
	case nil:
		c.Null()
	case bool:
		c.Bool(v)
	case int64:
		c.Int(v)
	case string:
		c.PutString(strings.ToValidUTF8(v, "\uFFFD"))
	case float64:
		if v == math.Trunc(v) && math.Abs(v) < 1e15 {
			c.Put(cell.TagDecimal+1, int64(math.Float64bits(v)))
			return true
		}
		c.Float(v)
	case time.Time:
		if v.Nanosecond()%1e6 != 0 {
			return false
		}
		c.Put(cell.TagStyledTime+3, v.UnixMicro())
	default:
		return false
	}
	return true
}
