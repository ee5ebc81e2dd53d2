package decode

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/parqflow/parqflow/internal/charset"
	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/internal/textblock"
	"github.com/parqflow/parqflow/schema/internal/jsonrows"
	"github.com/parqflow/parqflow/schema/internal/rowset"
	"github.com/parqflow/parqflow/schema/internal/tabular"
)

// reader is one input being read, by [Decode] as a whole or by a [Stream] in chunks.
type reader struct {
	// upTo, unless it is 0, is how many bytes are read, counted once they are unpacked.
	upTo int64
	// skipping has the gap that is left in the text, if any.
	skipping gapReader
	from     option.Origin
	options  *option.Options
	// take receives the rows: once, unless chunked is set.
	take    func(*rowset.Rows) error
	chunked bool
	// isBody says that the limits hold for all the chunks together.
	isBody bool
	// notes wait for the next rows.
	notes []string
	// tables keeps what earlier readings have learned.
	tables *tabular.Reader
}

func (r *reader) note(note string) {
	if note != "" {
		r.notes = append(r.notes, note)
	}
}

func (r *reader) tableReader() *tabular.Reader {
	if r.tables == nil {
		r.tables = &tabular.Reader{Options: r.options, Emit: r.emit, Note: r.note, Chunked: r.chunked}
	}
	return r.tables
}

func (r *reader) emit(rows *rowset.Rows) error {
	rows.Notes, r.notes = append(r.notes, rows.Notes...), nil
	rows.Shape(r.from, r.options)
	return r.take(rows)
}

func (r *reader) builder() *rowset.Builder {
	b := rowset.NewBuilder(r.options)
	if r.chunked {
		b.Flush = r.emit
	}
	return b
}

func (r *reader) finish(b *rowset.Builder) error {
	rows, err := b.Rows()
	if err != nil {
		return err
	}
	return r.emit(rows)
}

// read reads an input in any format.
func (r *reader) read(source io.ReaderAt, size int64) error {
	raw, head, packed, err := unpack(source, size)
	if err != nil {
		return err
	}
	if r.upTo > 0 {
		raw, size = bufio.NewReader(io.LimitReader(raw, r.upTo)), min(size, r.upTo)
	}
	limit := r.options.Limits.OrDefaults().Bytes
	if bytes.HasPrefix(head, zipMagic) || r.options.InputFormat == option.FormatXLSX && size > 0 {
		if packed {
			data, err := readUpTo(raw, limit)
			if err != nil {
				return err
			}
			source, size = bytes.NewReader(data), int64(len(data))
		}
		// A file may be of any size, but no real workbook is packed as tightly as this.
		const tightestPacking = 100
		if r.chunked && !r.isBody {
			limit = max(limit, tightestPacking*size)
		}
		return r.tableReader().ReadWorkbook(source, size, limit)
	}
	if err := r.checkText(head); err != nil {
		return err
	}
	text, err := r.asUTF8(raw)
	if err != nil {
		return err
	}
	if r.skipping.firstLine > 0 {
		r.skipping = gapReader{text: text, gap: r.skipping.gap}
		text = &r.skipping
	}
	if r.isBody && packed {
		text = &boundedReader{Reader: text, limit: limit}
	}
	if r.chunked {
		return r.readText(textblock.NewReader(text, limit))
	}
	data, err := readUpTo(text, limit)
	if err != nil {
		return err
	}
	return r.readText(textblock.Whole(data))
}

func (r *reader) asUTF8(raw *bufio.Reader) (io.Reader, error) {
	if r.options.Encoding != "" {
		text, err := charset.Named(raw, r.options.Encoding)
		if err != nil {
			return nil, fault.Errorf(fault.ErrUnusable, "encoding: %w", err)
		}
		return text, nil
	}
	return classifyingReader{&charset.Reader{Source: raw, Assumed: func(name string) {
		r.note("the text is not UTF-8, so it is read as " + strings.ToUpper(name[:1]) + name[1:] + "; if letters look wrong, set encoding, such as windows-1250 or shift_jis")
	}}}, nil
}

// unpack opens an input, through gzip where it is packed, and peeks at its start.
func unpack(source io.ReaderAt, size int64) (raw *bufio.Reader, head []byte, packed bool, err error) {
	const headSize = 512
	raw = bufio.NewReader(io.NewSectionReader(source, 0, size))
	// After an error, the second peek meets it again.
	if magic, _ := raw.Peek(len(gzipMagic)); bytes.Equal(magic, gzipMagic) {
		unpacked, err := gzip.NewReader(raw)
		if err != nil {
			return nil, nil, false, classifyError(err)
		}
		raw, packed = bufio.NewReader(classifyingReader{unpacked}), true
	}
	head, err = raw.Peek(headSize)
	if err == io.EOF {
		err = nil
	}
	return raw, head, packed, err
}

// classifyingReader passes the errors of its reader through classifyError.
type classifyingReader struct{ io.Reader }

func (b classifyingReader) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	return n, classifyError(err)
}

// classifyError tells bad data from a failure to read.
func classifyError(err error) error {
	if errors.Is(err, charset.ErrUnknown) {
		return fault.Errorf(fault.ErrMalformed, "%v", err)
	}
	if _, corrupt := errors.AsType[flate.CorruptInputError](err); corrupt || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, gzip.ErrChecksum) || errors.Is(err, gzip.ErrHeader) {
		return fault.Errorf(fault.ErrMalformed, "the gzip data is damaged or cut short: %v", err)
	}
	return err
}

func readUpTo(r io.Reader, limit int64) ([]byte, error) {
	return io.ReadAll(&boundedReader{Reader: r, limit: limit})
}

func (r *reader) readText(text *textblock.Reader) error {
	head, err := text.Peek()
	if err != nil {
		return err
	}
	return r.readFormat(r.sniff([]byte(head[:min(len(head), sniffSize)])), text)
}

func (r *reader) readFormat(format string, text *textblock.Reader) error {
	switch format {
	case option.FormatJSON:
		b := r.builder()
		if err := jsonrows.Read(text, r.from.Received, r.options, b); err != nil {
			return err
		}
		return r.finish(b)
	case option.FormatCSV:
		return r.tableReader().ReadCSV(text, r.hinted() == option.FormatCSV)
	case formatBare:
		data, err := readUpTo(text, r.options.Limits.OrDefaults().Bytes)
		if err != nil {
			return err
		}
		return r.emit(bareRows(unsafecast.String(data), r.options))
	}
	at := slices.IndexFunc(addedFormats, func(f Format) bool { return f.Name == format })
	if at < 0 {
		if text.Done() {
			return nil
		}
		return fault.Errorf(fault.ErrUnusable, "inputFormat %q is not one of %s", format, strings.Join(option.FormatNames, ", "))
	}
	b := r.builder()
	if err := addedFormats[at].Read(text, r.from, r.options, b); err != nil {
		return err
	}
	return r.finish(b)
}
