package render

import (
	"errors"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/parqflow/parqflow/internal/parquet/column"
	"github.com/parqflow/parqflow/internal/parquet/tree"
	"github.com/parqflow/parqflow/internal/textfmt"
)

// ScalarsOf returns the spelling of each leaf of a file.
func (o Options) ScalarsOf(root *tree.Node) []Scalar {
	scalars := make([]Scalar, len(root.Leaves))
	for i, leaf := range root.Leaves {
		scalars[i] = o.ScalarOf(leaf)
	}
	return scalars
}

// leafCursor is how far a leaf's vector has been read, and what has been printed of it.
type leafCursor struct {
	entry, value int
	// key is the leaf's name as a member of an object.
	key []byte
	// ready is set at the first value. Of many doubles, short then has each that is short, and of a small dictionary,
	// entries has each that has been used.
	ready   bool
	short   []textfmt.Short
	entries [][]byte
}

// Assembler puts nested values together again from the vectors of their leaves, one after another.
type Assembler struct {
	// Err is the first damage found. What was appended since is of no use.
	Err error

	scalars []Scalar
	vectors []column.Vector
	cursors []leafCursor
}

// NewAssembler starts at the first row. Both slices have an entry for each leaf of the file.
func NewAssembler(scalars []Scalar, vectors []column.Vector) *Assembler {
	return &Assembler{scalars: scalars, vectors: vectors, cursors: make([]leafCursor, len(vectors))}
}

var errLevels = errors.New("its levels disagree with those of the fields beside it")

func (a *Assembler) fail(n *tree.Node, err error) {
	if a.Err == nil {
		a.Err = fmt.Errorf("column %q: %w", n, err)
	}
}

// Level is the definition level of the node's next entry.
func (a *Assembler) Level(n *tree.Node) byte {
	v, at := &a.vectors[n.First], a.cursors[n.First].entry
	if at >= v.Entries {
		a.fail(n, errLevels)
		return 0
	}
	return v.Level(at)
}

// Repetition is the repetition level of the node's next entry, or 0 when there is none.
func (a *Assembler) Repetition(n *tree.Node) byte {
	if reps, at := a.vectors[n.First].Rep, a.cursors[n.First].entry; at < len(reps) {
		return reps[at]
	}
	return 0
}

// Done reports whether all the node's entries have been read.
func (a *Assembler) Done(n *tree.Node) bool {
	return a.Err != nil || a.cursors[n.First].entry >= a.vectors[n.First].Entries
}

// take reads a leaf's next entry, and reports whether that is a value.
func (a *Assembler) take(leaf *tree.Node) ([]byte, bool) {
	present, at := a.Level(leaf) == leaf.Def, &a.cursors[leaf.First]
	at.entry++
	if !present || a.Err != nil {
		return nil, false
	}
	at.value++
	return a.vectors[leaf.First].Value(at.value - 1), true
}

// absent passes a node that is null or an empty list, and reports whether it was.
func (a *Assembler) absent(n *tree.Node) bool {
	if a.Level(n) >= n.Def {
		return false
	}
	for _, leaf := range n.Leaves {
		if _, present := a.take(leaf); present {
			a.fail(leaf, errLevels)
		}
	}
	return true
}

// Append appends a node's next value as JSON: an array, for a node that repeats.
func (a *Assembler) Append(dst []byte, n *tree.Node) []byte {
	if n.Is(format.Repeated) {
		return a.items(dst, n, "[]", func(dst []byte) []byte { return a.present(dst, n) })
	}
	return a.AppendOne(dst, n)
}

// AppendOne appends a single occurrence of a node, or null where it or a group above it is absent.
func (a *Assembler) AppendOne(dst []byte, n *tree.Node) []byte {
	switch {
	case n.IsLeaf():
		return a.leaf(dst, n)
	case a.absent(n):
		return append(dst, null...)
	}
	return a.present(dst, n)
}

// leaf appends a leaf's next entry.
func (a *Assembler) leaf(dst []byte, n *tree.Node) []byte {
	v, at := &a.vectors[n.First], &a.cursors[n.First]
	if at.entry >= v.Entries {
		a.fail(n, errLevels)
		return append(dst, null...)
	}
	at.entry++
	if v.Level(at.entry-1) != n.Def {
		return append(dst, null...)
	}
	if !at.ready {
		at.prepare(v, a.scalars[n.First].isDouble)
	}
	i := at.value
	at.value++
	switch {
	case at.short != nil && at.short[i] != 0:
		return at.short[i].Append(dst)
	case at.entries != nil:
		entry := &at.entries[v.Indexes[i]]
		if *entry == nil {
			*entry = a.scalars[n.First].JSON(nil, v.Value(i))
		}
		return append(dst, *entry...)
	}
	return a.scalars[n.First].JSON(dst, v.Value(i))
}

func (p *leafCursor) prepare(v *column.Vector, isDouble bool) {
	const many, repeats = 256, 4
	p.ready = true
	switch count := v.Count(); {
	case count < many:
	case v.Dictionary == nil && isDouble:
		p.short = make([]textfmt.Short, count)
		textfmt.ShortFloats(p.short, v.Values.Data)
	case v.Dictionary != nil && v.Dictionary.Len()*repeats < count:
		p.entries = make([][]byte, v.Dictionary.Len())
	}
}

// key appends a member's name and the colon.
func (a *Assembler) key(dst []byte, n *tree.Node) []byte {
	at, start := &a.cursors[n.First], len(dst)
	if n.IsLeaf() && at.key != nil {
		return append(dst, at.key...)
	}
	dst = append(textfmt.AppendQuoted(dst, n.Name), ':')
	if n.IsLeaf() && a.vectors[n.First].Entries > 1 {
		at.key = slices.Clone(dst[start:])
	}
	return dst
}

func (a *Assembler) items(dst []byte, repeated *tree.Node, brackets string, item func([]byte) []byte) []byte {
	dst = append(dst, brackets[0])
	for more := !a.absent(repeated); more; more = a.Err == nil && a.Repetition(repeated) == repeated.Rep {
		dst = append(item(dst), ',')
	}
	return closeWith(dst, brackets[1])
}

func (a *Assembler) present(dst []byte, n *tree.Node) []byte {
	switch n.Kind {
	case tree.Struct:
		dst = append(dst, '{')
		for _, child := range n.Children {
			dst = append(a.Append(a.key(dst, child), child), ',')
		}
		return closeWith(dst, '}')
	case tree.List:
		element := n.Element()
		if element == n.Children[0] {
			return a.Append(dst, element)
		}
		return a.items(dst, n.Children[0], "[]", func(dst []byte) []byte { return a.Append(dst, element) })
	case tree.Map:
		return a.items(dst, n.Children[0], "{}", func(dst []byte) []byte { return a.pair(dst, n.Children[0]) })
	case tree.Variant:
		return a.variant(dst, n)
	}
	if a.Level(n) != n.Def {
		a.fail(n, errLevels)
	}
	return a.leaf(dst, n)
}

// pair turns a key that is no string into one.
func (a *Assembler) pair(dst []byte, pair *tree.Node) []byte {
	start := len(dst)
	dst = a.Append(dst, pair.Children[0])
	if len(dst) > start && dst[start] != '"' {
		dst = appendQuoted(dst[:start], slices.Clone(dst[start:]))
	}
	return a.Append(append(dst, ':'), pair.Children[1])
}
