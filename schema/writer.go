package schema

import (
	"io"
	"runtime"
	"strings"
	"sync"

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

// pieceCells is how much of a batch one core prints at a time. Its text fits that core's cache.
const pieceCells = 16 << 10

var pieceBuffers = sync.Pool{New: func() any { return new([]byte) }}

// Write prints a batch's rows.
func (w *Writer) Write(b *Batch) error {
	rowsOf := w.jsonRows
	if w.layout >= CSV {
		rowsOf = w.tableRows
	}
	appendRows, step := rowsOf(b), max(1, pieceCells/max(1, len(b.Columns)))
	if b.Len > step {
		return w.writePieces(b.Len, step, appendRows)
	}
	if w.buffer = appendRows(w.buffer, 0, b.Len); len(w.buffer) >= 4*pieceCells {
		return w.Flush()
	}
	return nil
}

// writePieces prints pieces side by side, and writes them in order.
func (w *Writer) writePieces(rows, step int, appendRows rowAppender) error {
	var ahead []chan *[]byte
	err := w.Flush()
	for from := 0; len(ahead) > 0 || from < rows && err == nil; {
		for ; from < rows && err == nil && len(ahead) <= 2*runtime.GOMAXPROCS(0); from += step {
			printed := make(chan *[]byte, 1)
			ahead = append(ahead, printed)
			go func(from int) {
				text := pieceBuffers.Get().(*[]byte)
				*text = appendRows((*text)[:0], from, min(from+step, rows))
				printed <- text
			}(from)
		}
		text := <-ahead[0]
		if ahead = ahead[1:]; err == nil {
			_, err = w.out.Write(*text)
		}
		pieceBuffers.Put(text)
	}
	return err
}

// Flush writes out what is buffered.
func (w *Writer) Flush() error {
	if len(w.buffer) == 0 {
		return nil
	}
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

// rowAppender appends the rows from..to. It is safe for concurrent use.
type rowAppender func(dst []byte, from, to int) []byte

func (w *Writer) jsonRows(b *Batch) rowAppender {
	keys := make([][]byte, len(b.Columns))
	for i := range keys {
		keys[i] = append(textfmt.AppendQuoted([]byte(","[:min(i, 1)]), b.Columns[i].Name), ':')
	}
	opens := !w.started
	w.started = w.started || b.Len > 0
	return func(dst []byte, from, to int) []byte {
		// A time or a name is often that of the row before, whose text is then copied.
		previous := make([][2]int, len(keys))
		for row := from; row < to; row++ {
			if w.layout == JSONArray {
				dst = append(dst, ",["[boolBits(opens && row == 0)])
			}
			dst = append(dst, '{')
			for i, key := range keys {
				switch c, start := &b.Columns[i], len(dst); {
				case c.Type == Double && c.Present == nil && floatTag(c.Floats[row]) == tagFloat:
					dst = textfmt.AppendFloat(append(dst, key...), c.Floats[row], 64)
				case row > from && c.repeats(row):
					dst = append(dst, dst[previous[i][0]:previous[i][1]]...)
				default:
					dst = c.AppendJSON(append(dst, key...), row)
					previous[i] = [2]int{start, len(dst)}
				}
			}
			if dst = append(dst, '}'); w.layout == JSONLines {
				dst = append(dst, '\n')
			}
		}
		return dst
	}
}

// repeats reports whether a row of a column without nulls has the integer or the text of the row before.
func (c *Column) repeats(row int) bool {
	return c.Present == nil && (c.Ints != nil && c.Ints[row] == c.Ints[row-1] || c.Texts != nil && c.Texts[row] == c.Texts[row-1])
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
	return func(dst []byte, from, to int) []byte {
		for row := from; row < to; row++ {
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
			dst = append(dst, '\n')
		}
		return dst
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
