package schema

import (
	"io"
	"strings"

	"github.com/parqflow/parqflow/internal/textfmt"
)

// Layout is a text format for rows.
type Layout uint8

// The layouts that a [Writer] has.
const (
	JSONArray Layout = iota
	JSONLines
	CSV
	TSV
)

// Writer prints batches as text. Close finishes the output.
type Writer struct {
	// Columns, for CSV and TSV, are the header and the order of values. If nil, they are those of the first batch.
	Columns []string
	// NoHeader leaves out the header line.
	NoHeader bool
	// GuardFormulas puts an apostrophe before CSV and TSV text that a spreadsheet would run as a formula.
	GuardFormulas bool

	out     io.Writer
	layout  Layout
	buffer  []byte
	started bool
}

// NewWriter returns a writer that buffers its output.
func NewWriter(out io.Writer, layout Layout) *Writer { return &Writer{out: out, layout: layout} }

// Write prints a batch's rows.
func (w *Writer) Write(b *Batch) error {
	const flushAt = 64 << 10
	appendRow := w.jsonRows
	if w.layout >= CSV {
		appendRow = w.tableRows
	}
	next := appendRow(b)
	for row := range b.Len {
		if w.buffer = next(w.buffer, row); len(w.buffer) >= flushAt {
			if err := w.Flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Flush writes out what is buffered.
func (w *Writer) Flush() error {
	_, err := w.out.Write(w.buffer)
	w.buffer = w.buffer[:0]
	return err
}

// Close ends the output and flushes it. It does not close the underlying writer.
func (w *Writer) Close() error {
	switch {
	case w.layout == JSONArray && w.started:
		w.buffer = append(w.buffer, "]\n"...)
	case w.layout == JSONArray:
		w.buffer = append(w.buffer, "[]\n"...)
	case w.layout >= CSV:
		w.header()
	}
	return w.Flush()
}

type rowAppender func(dst []byte, row int) []byte

func (w *Writer) jsonRows(b *Batch) rowAppender {
	keys := make([][]byte, len(b.Columns))
	for i := range keys {
		keys[i] = append(textfmt.AppendQuoted([]byte(","[:min(i, 1)]), b.Columns[i].Name), ':')
	}
	return func(dst []byte, row int) []byte {
		if w.layout == JSONArray {
			dst, w.started = append(dst, "[,"[boolBits(w.started)]), true
		}
		dst = append(dst, '{')
		for i, key := range keys {
			dst = b.Columns[i].AppendJSON(append(dst, key...), row)
		}
		if w.layout == JSONArray {
			return append(dst, '}')
		}
		return append(dst, '}', '\n')
	}
}

func (w *Writer) delimiter() byte { return ",\t"[w.layout-CSV] }

func (w *Writer) header() {
	if !w.started && !w.NoHeader && len(w.Columns) > 0 {
		for _, name := range w.Columns {
			w.buffer = append(w.appendField(w.buffer, name), w.delimiter())
		}
		w.buffer[len(w.buffer)-1] = '\n'
	}
	w.started = true
}

func (w *Writer) tableRows(b *Batch) rowAppender {
	if w.Columns == nil {
		for i := range b.Columns {
			w.Columns = append(w.Columns, b.Columns[i].Name)
		}
	}
	w.header()
	columns := make([]*Column, len(w.Columns))
	for i, name := range w.Columns {
		columns[i] = b.Column(name)
	}
	delimiter := w.delimiter()
	return func(dst []byte, row int) []byte {
		for i, c := range columns {
			if i > 0 {
				dst = append(dst, delimiter)
			}
			switch {
			case c == nil || c.IsNull(row):
			case c.Type == String || c.Type == JSON:
				dst = w.appendField(dst, c.Texts[row])
			case c.Type == Foreign:
				dst = w.appendField(dst, view(c.AppendText(nil, row)))
			default:
				dst = c.AppendText(dst, row)
			}
		}
		return append(dst, '\n')
	}
}

// appendField appends text as one field. Empty text gets quotes, which tell it from a null.
func (w *Writer) appendField(dst []byte, text string) []byte {
	if text == "" {
		return append(dst, `""`...)
	}
	if w.GuardFormulas && strings.IndexByte("=+-@\t\r", text[0]) >= 0 && !isJSONNumber(text) {
		text = "'" + text
	}
	return textfmt.AppendCSV(dst, text, w.delimiter())
}
