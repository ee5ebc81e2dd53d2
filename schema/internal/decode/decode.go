// Package decode tells an input's format and reads it, whole or as a stream of chunks.
package decode

import (
	"bytes"
	"errors"
	"unicode/utf8"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/segmentio/asm/ascii"

	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/internal/textblock"
	"github.com/parqflow/parqflow/schema/internal/jsonrows"
	"github.com/parqflow/parqflow/schema/internal/rowset"
	"github.com/parqflow/parqflow/schema/internal/tabular"
)

// Decode reads a whole body or payload: JSON, JSON Lines, CSV, XLSX, an added [Format] or a bare value, gzipped or not.
// An empty one is no rows.
func Decode(data []byte, from option.Origin, o *option.Options) (*rowset.Rows, error) {
	o = o.OrDefaults()
	if limit := o.Limits.OrDefaults().Bytes; int64(len(data)) > limit {
		return nil, fault.TooLong(limit)
	}
	quick := reader{from: from, options: o}
	if !takesAsItIs(data, o) {
		return decodeSlowly(quick, func(r *reader) error { return r.read(bytes.NewReader(data), int64(len(data))) })
	}
	var rows *rowset.Rows
	var err error
	switch format := quick.sniff(data); format {
	case option.FormatJSON:
		rows, err = jsonrows.Decode(unsafecast.String(data), from.Received, o)
	case formatBare:
		rows = bareRows(unsafecast.String(data), o)
	default:
		return decodeSlowly(quick, func(r *reader) error { return r.readFormat(format, textblock.Whole(data)) })
	}
	if err != nil {
		return nil, err
	}
	rows.Shape(from, o)
	return rows, nil
}

// takesAsItIs reports whether data can be parsed where it lies.
func takesAsItIs(data []byte, o *option.Options) bool {
	return o.Encoding == "" && o.InputFormat != option.FormatXLSX && IsPlainText(data)
}

// IsPlainText reports whether data is UTF-8 as it stands, with nothing to unpack.
func IsPlainText(data []byte) bool {
	isJSON := len(data) > 1 && (data[0] == '{' || data[0] == '[') && data[1] != 0
	return (ascii.Valid(data) || utf8.Valid(data)) && (isJSON || !hasControlBytes(data) && !bytes.HasPrefix(data, []byte("\uFEFF")) && !bytes.HasPrefix(data, []byte("%PDF-")))
}

func decodeSlowly(r reader, read func(*reader) error) (*rowset.Rows, error) {
	for {
		rows := &rowset.Rows{Shaped: true}
		r.take, r.notes = func(all *rowset.Rows) error { rows = all; return nil }, nil
		switch err := read(&r); {
		case err == nil:
			rows.Notes = append(rows.Notes, r.notes...)
			return rows, nil
		case !errors.Is(err, tabular.ErrReadAgain):
			return nil, err
		}
	}
}
