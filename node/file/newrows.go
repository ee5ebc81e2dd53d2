package file

import (
	"bufio"
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/node/internal/rowdata"
	"github.com/parqflow/parqflow/schema"
)

// This file has the newRows property of a file in node.

func isWriter(n *flow.Node) bool {
	_, ok := n.Impl().(rowdata.Writer)
	return ok
}

func isAppender(n *flow.Node) bool {
	writer, ok := n.Impl().(rowdata.Writer)
	return ok && writer.Appends()
}

// needsWholeFile reports whether n writes a dataset that must not be made of the added rows alone.
func needsWholeFile(n *flow.Node) bool { return isWriter(n) && !isAppender(n) }

// givesNewRows reports whether newRows is set and takes effect.
func (r *fileReader) givesNewRows() bool {
	c := r.config
	return c.NewRows != nil && *c.NewRows && c.Format == "rows" && !r.node.Reaches(needsWholeFile)
}

// checkGrowth reports a flow that would append the old rows of a watched file again.
func (r *fileReader) checkGrowth() {
	c := r.config
	meantWhole := c.NewRows != nil && !*c.NewRows
	if meantWhole || r.givesNewRows() || !r.isWatched() || !r.appendsWholeFile() {
		return
	}
	remedy := `set "newRows": true`
	switch {
	case r.node.Reaches(needsWholeFile):
		remedy = `an overwrite or create needs the whole file, so give the append its own file in node with the format rows and "newRows": true`
	case c.Format != "rows":
		remedy = `set the format rows and "newRows": true`
	}
	r.node.Warn(`a watched file that grows is stored again whole; %s, or set "newRows": false if the nodes after this one need all of it`, remedy)
}

func (r *fileReader) isWatched() bool {
	for _, watcher := range r.node.Peers("watch") {
		if watcher.Reaches(func(n *flow.Node) bool { return n == r.node }) {
			return true
		}
	}
	return false
}

// appendsWholeFile reports whether an append gets the file other than as [fileRows], of which it would take only the new rows.
func (r *fileReader) appendsWholeFile() bool {
	if r.config.Format != "rows" {
		return r.node.Reaches(isAppender)
	}
	return r.node.Reaches(func(n *flow.Node) bool { return n != r.node && !isWriter(n) && n.Reaches(isAppender) })
}

// addsNothing reports whether only blank space follows the known bytes, unpacked, of a file's first size bytes.
func addsNothing(file io.ReaderAt, size, known int64) bool {
	var added io.Reader = io.NewSectionReader(file, known, size-known)
	if unpacked, err := gzip.NewReader(io.NewSectionReader(file, 0, size)); err == nil {
		if _, err := io.CopyN(io.Discard, unpacked, known); err != nil {
			return false // whoever reads the rows reports that
		}
		added = unpacked
	}
	for rest := bufio.NewReader(added); ; {
		next, err := rest.ReadByte()
		if err != nil || strings.IndexByte(blanks+"\r\n", next) < 0 {
			return errors.Is(err, io.EOF)
		}
	}
}

// addedValue is the added rows as objects. It reports false if they are too many for that, or if one cannot be read.
func (f *fileRows) addedValue() (any, bool) {
	if f.report.content.size()-f.report.known > maxRowsInMemory {
		return nil, false
	}
	source, err := f.stream(f.report.known, schema.Origin{}, new(schema.Options))
	if err != nil {
		return nil, false
	}
	defer source.(io.Closer).Close()
	var batches []*schema.Batch
	for size := 0; size <= maxWholeFile(); { // a packed file may hold far more than its size
		rows, err := source.Next()
		switch {
		case errors.Is(err, io.EOF):
			return value.Raw(rowdata.AppendJSON(nil, batches...)).Value(), true
		case errors.Is(err, schema.ErrRestart):
			batches, size = nil, 0
			continue
		case err != nil:
			return nil, false
		}
		bound, err := rows.Bind(nil, nil)
		if err != nil || len(bound.Rejected) > 0 {
			return nil, false
		}
		batches, size = append(batches, bound.Batch), size+rows.Size()
	}
	return nil, false
}
