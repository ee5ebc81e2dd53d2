package schema

import "io"

// Format is an input format that another package adds to [Decode] and [Open].
type Format struct {
	// Name is the format's value of the inputFormat option.
	Name string
	// Sniff reports whether an input is in this format, from its first 64 KiB or less.
	// It is asked about every input before JSON and CSV are, so it must say no quickly.
	Sniff func(head []byte, from Origin) bool
	// Read puts the rows of r into b, and stops at the first error from b.EndRow, which it returns or wraps.
	// The input is UTF-8, already decompressed and without a byte order mark. Its own errors come from [Errorf].
	Read func(r io.Reader, from Origin, o *Options, b *Builder) error
}

var addedFormats []Format

// RegisterFormat adds a format. Call it from an init function.
func RegisterFormat(f Format) { addedFormats = append(addedFormats, f) }

const (
	formatAuto = "auto"
	formatJSON = "json"
	formatCSV  = "csv"
	formatXLSX = "xlsx"
)

func formatNames() []string {
	names := []string{formatAuto, formatJSON, formatCSV, formatXLSX}
	for _, f := range addedFormats {
		names = append(names, f.Name)
	}
	return names
}
