// Package rowprint prints rows as JSON, JSON Lines, CSV, TSV or an aligned table. It owns the punctuation, the header
// and the order of the output; its callers spell the values of their own kind of column.
package rowprint

import (
	"cmp"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/parqflow/parqflow/internal/cores"
	"github.com/parqflow/parqflow/internal/textfmt"
)

// Printer prints rows. It prints nothing before the first row, so an early failure leaves no output.
type Printer struct {
	layout
	sink sink
	// queue holds the pieces that are being formatted or written, oldest first.
	queue []*piece
	err   error
	// room is what a new text is likely to need.
	room atomic.Int64
}

// New returns a printer. JSON has no use for the header, which may be nil. Close finishes the output.
func New(out io.Writer, format Format, header []string) *Printer {
	p := &Printer{layout: layouts[format]}
	var line []byte
	if !p.IsJSON() && len(header) > 0 {
		for i, name := range header {
			line = p.AppendText(append(line, p.Lead(i, name)...), name)
		}
		line = append(line, '\n')
	}
	switch format {
	case JSONArray:
		p.sink = &array{out: out}
	case Table:
		p.sink = &table{out: out, held: line, ruled: line != nil}
	default:
		p.sink = &lines{out, line}
	}
	return p
}

// IsJSON reports whether values are to be spelled as JSON, and not as text.
func (p *Printer) IsJSON() bool { return p.escape == nil }

// Lead returns what comes before each value of a column.
func (p *Printer) Lead(column int, name string) []byte {
	lead := []byte{p.delimiter}
	if column == 0 {
		lead = []byte(p.rowStart)
	}
	if p.IsJSON() {
		lead = append(textfmt.AppendQuoted(lead, name), ':')
	}
	return lead
}

// Null is how a null is spelled.
func (p *Printer) Null() string { return p.null }

// AppendText appends text as one value of a format that is not JSON.
func (p *Printer) AppendText(dst []byte, text string) []byte { return p.escape(dst, text, p.delimiter) }

// EscapeFrom is AppendText for text that is already at the end of dst.
func (p *Printer) EscapeFrom(dst []byte, start int) []byte {
	end := len(dst)
	dst = p.AppendText(dst, unsafecast.String(dst[start:]))
	return append(dst[:start], dst[end:]...)
}

// piece is some rows on their way to the output.
type piece struct {
	// done is closed once the piece has been printed or dropped, and err is then the first error so far.
	done chan struct{}
	err  error
}

var texts = sync.Pool{New: func() any { return new([]byte) }}

// Go runs format, which appends whole rows, beside the earlier ones, and prints the text after theirs.
// The core that made a text also writes it, as it has it in its cache. Go returns the first error so far,
// after which nothing more is printed.
// Done, unless it is nil, is called once this format and all before it have returned.
func (p *Printer) Go(format func(dst []byte) ([]byte, error), done func()) error {
	if err := p.drain(min(cores.Count(), 8) + 1); err != nil {
		return err
	}
	var before *piece
	if len(p.queue) > 0 {
		before = p.queue[len(p.queue)-1]
	}
	next := &piece{done: make(chan struct{})}
	p.queue = append(p.queue, next)
	go func() {
		defer close(next.done)
		text := texts.Get().(*[]byte)
		defer texts.Put(text)
		if *text == nil {
			*text = make([]byte, 0, p.room.Load())
		}
		*text, next.err = format((*text)[:0])
		p.room.Store(int64(len(*text) + len(*text)/16))
		if before != nil {
			<-before.done
			next.err = cmp.Or(before.err, next.err)
		}
		if done != nil {
			done()
		}
		if next.err == nil {
			next.err = p.sink.write(*text)
		}
	}()
	return nil
}

// Wait returns once every piece has been printed or dropped.
func (p *Printer) Wait() error { return p.drain(0) }

func (p *Printer) drain(keep int) error {
	for len(p.queue) > keep {
		<-p.queue[0].done
		p.err = cmp.Or(p.err, p.queue[0].err)
		p.queue = slices.Delete(p.queue, 0, 1)
	}
	return p.err
}

// Print prints the text of whole rows after all that came before. It may change the text.
func (p *Printer) Print(rows []byte) error {
	if p.Wait() == nil {
		p.err = p.sink.write(rows)
	}
	return p.err
}

// Close ends the output. It does not close the underlying writer.
func (p *Printer) Close() error {
	if err := p.Wait(); err != nil {
		return err
	}
	return p.sink.close()
}
