// Package print writes batches as JSON, JSON Lines, CSV or TSV.
package print

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/parqflow/parqflow/internal/arena"
	"github.com/parqflow/parqflow/internal/rowprint"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/textfmt"
	"github.com/parqflow/parqflow/schema"
)

// Layout is a text format for rows.
type Layout = rowprint.Format

// The layouts that a [Writer] has.
const (
	JSONArray = rowprint.JSONArray
	JSONLines = rowprint.JSONLines
	CSV       = rowprint.CSV
	TSV       = rowprint.TSV
)

// Writer prints batches as text. Close finishes the output.
type Writer struct {
	// Columns, for CSV and TSV, are the header and the order of values. If nil, they are those of the first batch.
	Columns []string
	// GuardFormulas puts an apostrophe before CSV and TSV text that a spreadsheet would run as a formula.
	GuardFormulas bool

	out     io.Writer
	layout  Layout
	printer *rowprint.Printer
	// buffer holds the rows of small batches.
	buffer []byte
}

// NewWriter returns a writer that buffers its output.
func NewWriter(out io.Writer, layout Layout) *Writer { return &Writer{out: out, layout: layout} }

// pieceCells is how much of a batch one core prints at a time. Its text fits that core's cache.
const pieceCells = 16 << 10

// Write prints a batch's rows. It is done with the batch when it returns.
func (w *Writer) Write(b *schema.Batch) error {
	columns := w.columnsOf(b)
	step := max(1, pieceCells/max(1, len(columns)))
	if b.Len <= step {
		w.buffer = w.appendRows(w.buffer, columns, 0, b.Len)
		if len(w.buffer) < 4*pieceCells {
			return nil
		}
		return w.Flush()
	}
	err := w.Flush()
	for from := 0; from < b.Len && err == nil; from += step {
		err = w.printer.Go(func(dst []byte) ([]byte, error) {
			return w.appendRows(dst, columns, from, min(from+step, b.Len)), nil
		}, nil)
	}
	return w.printer.Wait()
}

// Flush writes out what is buffered.
func (w *Writer) Flush() error {
	rows := w.buffer
	if len(rows) == 0 {
		return nil
	}
	w.buffer = rows[:0]
	return w.printer.Print(rows)
}

// Close ends the output and flushes it. It does not close the underlying writer.
func (w *Writer) Close() error {
	w.columnsOf(&schema.Batch{})
	if err := w.Flush(); err != nil {
		return err
	}
	return w.printer.Close()
}

// columnsOf starts the output, and returns the columns to print. One that the batch lacks has only its name.
func (w *Writer) columnsOf(b *schema.Batch) (columns []*schema.Column) {
	isJSON := w.layout == JSONArray || w.layout == JSONLines
	if isJSON || w.Columns == nil {
		w.Columns = make([]string, len(b.Columns))
		for i := range b.Columns {
			w.Columns[i], columns = b.Columns[i].Name, append(columns, &b.Columns[i])
		}
	}
	for _, name := range w.Columns[len(columns):] {
		c := b.Column(name)
		if c == nil {
			c = new(columnar.Nulls(schema.Field{Name: name, Type: schema.Boolean}, b.Len))
		}
		columns = append(columns, c)
	}
	if w.printer == nil {
		var header []string
		for _, name := range w.Columns {
			header = append(header, w.guarded(name))
		}
		w.printer = rowprint.New(w.out, w.layout, header)
	}
	return columns
}

// appendRows appends the rows from..to. It is safe for concurrent use.
func (w *Writer) appendRows(dst []byte, columns []*schema.Column, from, to int) []byte {
	const manyRows = 64
	var memory arena.Arena
	defer memory.Free()
	cells := make([]rowprint.Column, len(columns))
	for i, whole := range columns {
		c, lead := new(whole.Slice(from, to)), slices.Grow(w.printer.Lead(i, whole.Name), rowprint.Stride)
		if c.Type != schema.Double || to-from < manyRows {
			cells[i].Cell = w.cell(c, lead)
			continue
		}
		values := unsafecast.Slice[rowprint.Value](arena.Numbers[int64](&memory, to-from))
		textfmt.ShortFloats(values, unsafecast.Slice[byte](c.Floats))
		for row, present := range c.Present {
			values[row] *= rowprint.Value(present)
		}
		cells[i] = rowprint.Column{Lead: lead, Values: values, Text: rowprint.Complete(values, nil, nil, w.cell(c, nil))}
	}
	return w.printer.AppendRows(dst, cells, 0, to-from)
}

func (w *Writer) cell(c *schema.Column, lead []byte) rowprint.Cell {
	switch {
	case !w.printer.IsJSON():
		return w.textCell(c, lead)
	case c.Type == schema.Double:
		return func(dst []byte, row int) []byte { return c.AppendJSON(append(dst, lead...), row) }
	}
	return repeatingCell(c, lead)
}

func repeatingCell(c *schema.Column, lead []byte) rowprint.Cell {
	// A time or a name is often that of the row before, whose text is then copied.
	var from, to int
	return func(dst []byte, row int) []byte {
		if to > 0 && c.Present == nil && (c.Ints != nil && c.Ints[row] == c.Ints[row-1] || c.Texts != nil && c.Texts[row] == c.Texts[row-1]) {
			return append(dst, dst[from:to]...)
		}
		from = len(dst)
		dst = c.AppendJSON(rowprint.AppendShort(dst, lead), row)
		to = len(dst)
		return dst
	}
}

func (w *Writer) textCell(c *schema.Column, lead []byte) rowprint.Cell {
	return func(dst []byte, row int) []byte {
		dst = append(dst, lead...)
		switch {
		case c.IsNull(row):
			return dst
		case c.Type == schema.String || c.Type == schema.JSON:
			return w.appendField(dst, c.Texts[row])
		case c.Type == schema.Foreign:
			return w.appendField(dst, string(c.AppendText(nil, row)))
		}
		return c.AppendText(dst, row)
	}
}

// appendField appends text as one field. Empty text gets quotes, which tell it from a null.
func (w *Writer) appendField(dst []byte, text string) []byte {
	if text == "" {
		return append(dst, `""`...)
	}
	return w.printer.AppendText(dst, w.guarded(text))
}

// guarded returns text so that no spreadsheet runs it. A sign with nothing after it that could call a function,
// name a cell or calculate, as in - or -5 °C, is left alone.
func (w *Writer) guarded(text string) string {
	if !w.GuardFormulas || text == "" || strings.IndexByte("=+-@\t\r", text[0]) < 0 || isInert().MatchString(text) {
		return text
	}
	return "'" + text
}

var isInert = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:-+|\+|[+-]\d+(?:[.,]\d+)?(?:[eE][+-]?\d+)?(?: ?%| ?°[CF]?| [\pL°]+)?)$`)
})
