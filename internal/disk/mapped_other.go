//go:build !unix

package disk

// Mapped returns the file as it is.
func Mapped(file File, _ int) File { return file }
