package chunk

import (
	"encoding/binary"
	"fmt"
	"sync"

	"github.com/parquet-go/parquet-go/format"

	"github.com/parqflow/parqflow/internal/parquet/column"
	"github.com/parqflow/parqflow/internal/parquet/tree"
	"github.com/parqflow/parqflow/internal/parquet/wire"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/schema"
)

// Foreign carries a column of a type that we never infer, such as a list or a decimal, through merges.
// A row's value is its entries, leaf by leaf: two levels, then the length and bytes of a value.
type Foreign struct {
	// node is the column made optional, so that new rows can leave it out.
	node *tree.Node
	// Description is the column's part of a schema, from which [DescribedForeign] finds it again.
	Description string
}

// endOfLeaf is no repetition level.
const endOfLeaf = 0xff

// foreigns makes equal columns compare equal.
var foreigns sync.Map

type description struct {
	Elements []wire.SchemaElement `thrift:"1,required"`
}

func foreignOf(node *tree.Node) (*Foreign, error) {
	optional := clone(node)
	if optional.Is(format.Required) {
		optional.Repetition = new(format.Optional)
	}
	return DescribedForeign(string(wire.Encode(&description{tree.Group("", format.Required, optional).Elements()})))
}

// clone returns a copy of a tree, to be resolved under another root.
func clone(node *tree.Node) *tree.Node {
	copied := &tree.Node{SchemaElement: node.SchemaElement}
	for _, child := range node.Children {
		copied.Children = append(copied.Children, clone(child))
	}
	return copied
}

// DescribedForeign returns the column that has that Description.
func DescribedForeign(text string) (*Foreign, error) {
	var described description
	if _, err := wire.Decode([]byte(text), &described); err != nil {
		return nil, err
	}
	root, err := tree.Build(described.Elements)
	if err != nil || len(root.Children) != 1 {
		return nil, fmt.Errorf("a column's description cannot be read: %w", err)
	}
	foreign, _ := foreigns.LoadOrStore(text, &Foreign{root.Children[0], text})
	return foreign.(*Foreign), nil
}

func (f *Foreign) pack(l *Layout, vectors []column.Vector, rows int) schema.Column {
	c := columnar.Nulls(l.Field, rows)
	raise := f.node.Def - l.Node.Def
	next := make([]struct{ entry, value int }, len(vectors))
	var packed []byte
	for row := range rows {
		packed = packed[:0]
		for i := range vectors {
			v, at := &vectors[i], &next[i]
			for first := true; at.entry < v.Entries && (first || len(v.Rep) > 0 && v.Rep[at.entry] > 0); first = false {
				var repetition byte
				if len(v.Rep) > 0 {
					repetition = v.Rep[at.entry]
				}
				level := v.Level(at.entry)
				packed = append(packed, repetition, level+raise)
				if level == v.MaxDef {
					value := v.Value(at.value)
					packed = append(binary.LittleEndian.AppendUint32(packed, uint32(len(value))), value...)
					at.value++
				}
				at.entry++
			}
			packed = append(packed, endOfLeaf)
		}
		if len(packed) > 1 && packed[1] > 0 {
			c.Texts[row], c.Present[row] = string(packed), 1
		}
	}
	return c
}

// unpack returns a vector for each leaf.
func (f *Foreign) unpack(c *schema.Column) []column.Vector {
	vectors := make([]column.Vector, len(f.node.Leaves))
	for i, leaf := range f.node.Leaves {
		vectors[i] = column.Empty(leaf)
	}
	for row, text := range c.Texts {
		packed := []byte(text)
		for i, leaf := range f.node.Leaves {
			v := &vectors[i]
			if c.IsNull(row) {
				packed = []byte{0, 0, endOfLeaf}
			}
			for packed[0] != endOfLeaf {
				if leaf.Rep > 0 {
					v.Rep = append(v.Rep, packed[0])
				}
				v.Def, v.Entries, packed = append(v.Def, packed[1]), v.Entries+1, packed[2:]
				if v.Def[v.Entries-1] == v.MaxDef {
					end := 4 + binary.LittleEndian.Uint32(packed)
					v.Values.Add(packed[4:end])
					packed = packed[end:]
				}
			}
			packed = packed[1:]
		}
	}
	return vectors
}
