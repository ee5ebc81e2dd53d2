package decode

import (
	"io"

	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/schema/internal/rowset"
)

// Format is an input format that another package adds to [Decode] and [Open].
type Format struct {
	// Name is the format's value of the inputFormat option.
	Name string
	// Sniff reports whether an input is in this format, from its first 64 KiB or less.
	// It is asked about every input before JSON and CSV are, so it must say no quickly.
	Sniff func(head []byte, from option.Origin) bool
	// Read puts the rows of r into b, and stops at the first error from b.EndRow, which it returns or wraps.
	// The input is UTF-8, already decompressed and without a byte order mark. Its own errors come from [fault.Errorf].
	Read func(r io.Reader, from option.Origin, o *option.Options, b *rowset.Builder) error
}

var addedFormats []Format

// RegisterFormat adds a format. Call it from an init function.
func RegisterFormat(f Format) {
	addedFormats, option.FormatNames = append(addedFormats, f), append(option.FormatNames, f.Name)
}
