package jsonrows

import (
	"errors"
	"io"
	"time"

	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/internal/textblock"
	"github.com/parqflow/parqflow/schema/internal/rowset"
)

// Read puts the rows of a text of any length into b.
func Read(text *textblock.Reader, received time.Time, o *option.Options, b *rowset.Builder) error {
	d := newDecoder(b, o)
	d.maxDepth, d.received = d.Limits.Depth, received
	var buffer []byte
	for {
		block, err := text.Next(&buffer, func(s string) int { return textblock.CutJSON(s, d.inArray) })
		if errors.Is(err, textblock.ErrLongRow) {
			return fault.Errorf(fault.ErrTooLarge, "JSON line %d: an object is longer than %d bytes; send its rows as an array or as JSON Lines, or raise the limit", d.line+1, text.Limit)
		}
		last := errors.Is(err, io.EOF)
		if err != nil && !last {
			return err
		}
		d.s, d.copied = block, 0
		if err := d.documents(last); err != nil {
			return err
		}
		if last {
			return nil
		}
		d.line, d.column = d.position(len(block))
	}
}
