package file

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"reflect"
	"strings"
	"sync"
	"time"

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

// objectReading says how a file's new rows become objects, for the nodes that look at them.
type objectReading struct {
	options  *schema.Options
	received time.Time
	// refuse sets the message aside. Those nodes then get no rows, since they would take any other payload for data.
	refuse func(error)
	// warn logs what the reader guessed or left out.
	warn func(note string)
}

// appendOptions returns the options for reading that all appends after the node share, or else the defaults.
func (r *fileReader) appendOptions() *schema.Options {
	var shared *schema.Options
	differ := r.node.Reaches(func(n *flow.Node) bool {
		if !isAppender(n) {
			return false
		}
		own := n.Impl().(rowdata.Writer).Options().ForReading()
		shared = cmp.Or(shared, &own)
		return !reflect.DeepEqual(shared, &own)
	})
	if differ || shared == nil {
		return new(schema.Options)
	}
	return shared
}

func (r *fileReader) newObjectReading(m *flow.Msg, rows *fileRows) *objectReading {
	asSent := m.Clone()
	var once sync.Once
	refuse := func(err error) {
		if r.passesNodes {
			asSent.Set("payload", cmp.Or(rows.NewText(), rows.name))
			r.node.Fail(asSent, err)
		} else { // no stored row depends on it
			r.node.Report(asSent.Object, err)
		}
	}
	warn := func(note string) { r.node.Logf(slog.LevelWarn, "%s: %s", rows.name, note) }
	return &objectReading{r.objectOptions, m.Received(), func(err error) { once.Do(func() { refuse(err) }) }, warn}
}

var errTooManyRows = fmt.Errorf("over %d MiB of it are new, which is too much for nodes to look at; wire a parquet file node straight to file in", maxRowsInMemory>>20)

// addedValue is the added rows as objects.
func (f *fileRows) addedValue() (any, error) {
	if f.report.content.size()-f.report.known > maxRowsInMemory {
		return nil, fileFailure(f.name, errTooManyRows)
	}
	source, err := f.stream(f.report.known, schema.Origin{Received: f.objects.received}, f.objects.options)
	if err != nil {
		return nil, err
	}
	defer source.(io.Closer).Close()
	added := []any{}
	for size := 0; size <= maxWholeFile(); { // a packed file may hold far more than its size
		rows, err := source.Next()
		switch {
		case errors.Is(err, io.EOF):
			return added, nil
		case errors.Is(err, schema.ErrRestart):
			added, size = added[:0], 0
			continue
		case err != nil:
			return nil, err
		}
		for _, note := range rows.Notes() {
			f.objects.warn(note)
		}
		objects, err := objectsOf(rows, f.objects.options)
		if err != nil {
			return nil, fileFailure(f.name, err)
		}
		added, size = append(added, objects...), size+rows.Size()
	}
	return nil, fileFailure(f.name, errTooManyRows)
}

// objectsOf gives the invalid rows last, as they are spelled. A node may mend them, or else the write sets them aside.
func objectsOf(rows *schema.Rows, options *schema.Options) (objects []any, err error) {
	var rejected []schema.Rejected
	bound, err := rows.Bind(nil, options)
	if invalid, all := errors.AsType[*schema.AllInvalidError](err); all {
		rejected = invalid.Rejected
	} else if err != nil {
		return nil, err
	} else {
		objects, _ = value.Raw(rowdata.AppendJSON(nil, bound.Batch)).Value().([]any)
		rejected = bound.Rejected
	}
	for _, r := range rejected {
		objects = append(objects, value.Raw(r.Row).Value())
	}
	return objects, nil
}
