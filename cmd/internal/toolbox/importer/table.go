package importer

import (
	"fmt"

	"golang.org/x/sys/cpu"

	"github.com/parqflow/parqflow/internal/parquet/column"
	"github.com/parqflow/parqflow/internal/parquet/parse"
	"github.com/parqflow/parqflow/internal/parquet/tree"
)

// table gathers the rows of one block after another. Each goroutine has its own.
type table struct {
	root    *tree.Node
	parsers []parse.Func
	// numbers remembers which field each JSON key stands for.
	numbers map[memberOf]int

	vectors  []column.Vector
	rows     int
	warnings []warning
	failure  error
	_        cpu.CacheLinePad // another core writes to the next table
}

func newTable(root *tree.Node, o parse.Options) *table {
	t := &table{root: root, numbers: map[memberOf]int{}}
	for _, leaf := range root.Leaves {
		o.Warn = func(text string) { t.warn(warning{leaf.String(), text}) }
		t.parsers, t.vectors = append(t.parsers, o.For(leaf)), append(t.vectors, column.Empty(leaf))
	}
	return t
}

func (t *table) reset() {
	for i := range t.vectors {
		t.vectors[i].Reset()
	}
	t.rows, t.warnings = 0, nil
}

func (t *table) warn(w warning) {
	if len(t.warnings) < mostWarnings {
		t.warnings = append(t.warnings, w)
	}
}

// add appends the value that text spells to a leaf.
func (t *table) add(leaf *tree.Node, rep byte, text string) error {
	v := &t.vectors[leaf.First]
	data, err := t.parsers[leaf.First](v.Values.Data, text)
	if err != nil {
		return fmt.Errorf("column %q: %w", leaf, err)
	}
	v.Values.Extend(data)
	v.AddEntry(leaf, rep, leaf.Def)
	return nil
}

// addAbsent appends a null or an empty list for a node that may be absent.
func (t *table) addAbsent(n *tree.Node, rep byte) {
	for _, leaf := range n.Leaves {
		t.vectors[leaf.First].AddEntry(leaf, rep, n.Def-1)
	}
}

func required(n *tree.Node) error {
	return fmt.Errorf("column %q has no value; if it may be null, give it repetitiontype=OPTIONAL in the schema", n)
}
