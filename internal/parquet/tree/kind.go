package tree

import (
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/parqflow/parqflow/internal/parquet/wire"
)

// Kind is what a node holds. An annotation that does not fit its node is ignored,
// so a value of a kind always has the width that the kind needs.
type Kind uint8

// The kinds of leaves, then those of groups.
const (
	Binary Kind = iota
	Boolean
	Signed
	Unsigned
	Float
	Float16
	Decimal
	Text // STRING and ENUM
	JSON
	BSON
	UUID
	Date
	Time
	Timestamp
	Int96
	Interval
	Geometry
	Geography
	Null // the logical type UNKNOWN
	Struct
	List
	Map
	Variant
)

// MaxScale is far past any real decimal, and stops a damaged one from printing gigabytes of zeros.
const MaxScale = 1000

func kindOf(n *Node) Kind {
	if !n.IsLeaf() {
		return groupKind(n)
	}
	m, physical := &n.Means, n.PhysicalKind()
	switch {
	case m.Unknown != nil:
		return Null
	case m.Decimal != nil && (physical == Signed || physical == Binary) && m.Decimal.Scale >= 0 && m.Decimal.Scale <= MaxScale:
		return Decimal
	case physical == Signed:
		return integerKind(m)
	case physical == Binary:
		return bytesKind(n)
	}
	return physical
}

// PhysicalKind is a leaf's kind without its annotation.
func (n *Node) PhysicalKind() Kind {
	switch *n.Type {
	case format.Boolean:
		return Boolean
	case format.Int32, format.Int64:
		return Signed
	case format.Float, format.Double:
		return Float
	case format.Int96:
		return Int96
	default:
		return Binary
	}
}

func integerKind(m *wire.Logical) Kind {
	switch {
	case m.Integer != nil && !m.Integer.Signed:
		return Unsigned
	case m.Date != nil:
		return Date
	case m.Time != nil:
		return Time
	case m.Timestamp != nil:
		return Timestamp
	}
	return Signed
}

func bytesKind(n *Node) Kind {
	switch m := &n.Means; {
	case m.String != nil, m.Enum != nil:
		return Text
	case m.JSON != nil:
		return JSON
	case m.BSON != nil:
		return BSON
	case m.Geometry != nil:
		return Geometry
	case m.Geography != nil:
		return Geography
	case m.UUID != nil && n.Width() == 16:
		return UUID
	case m.Float16 != nil && n.Width() == 2:
		return Float16
	case n.converts(deprecated.Interval) && n.Width() == 12:
		return Interval
	}
	return Binary
}

func groupKind(n *Node) Kind {
	if n.Parent == nil {
		return Struct
	}
	if metadata := n.Child("metadata"); n.Means.Variant != nil && metadata != nil && metadata.IsLeaf() {
		return Variant
	}
	if len(n.Children) != 1 || !n.Children[0].Is(format.Repeated) {
		return Struct
	}
	// Old writers put MAP_KEY_VALUE where MAP belongs.
	isMap := n.Means.Map != nil || n.converts(deprecated.MapKeyValue) && n.Parent.Means.Map == nil
	switch parts := len(n.Children[0].Children); {
	case isMap && parts == 2:
		return Map
	case isMap && parts == 1, n.Means.List != nil:
		return List
	}
	return Struct
}

func (n *Node) converts(to deprecated.ConvertedType) bool {
	return n.Converted != nil && *n.Converted == to
}

// Element returns the node that holds a list's items: the repeated node itself in the older layouts
// that the format's compatibility rules name, else its only child.
func (n *Node) Element() *Node {
	repeated := n.Children[0]
	if len(repeated.Children) != 1 || repeated.Children[0].Is(format.Repeated) ||
		repeated.Name == "array" || repeated.Name == n.Name+"_tuple" {
		return repeated
	}
	return repeated.Children[0]
}

// Ordered reports whether the format defines a least and a greatest value for a leaf.
func (n *Node) Ordered() bool {
	for above := n.Parent; above != nil; above = above.Parent {
		if above.Kind == Variant && n.Kind == Binary {
			return false
		}
	}
	return n.Kind != Interval && n.Kind != Geometry && n.Kind != Geography && n.Kind != Null
}
