// Package fault has the kinds of error about data, and spells values and counts for messages.
package fault

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/parqflow/parqflow/internal/errkind"
)

// Every error about data matches one of these with [errors.Is].
var (
	// ErrMalformed means that the input is not valid in its format.
	ErrMalformed = errkind.ErrMalformed
	// ErrTooLarge means that the input is past one of the limits.
	ErrTooLarge = errkind.ErrTooLarge
	// ErrUnusable means that the input was read but cannot be stored as the options ask.
	ErrUnusable = errkind.ErrUnusable
)

// DataError is what [Errorf] returns.
type DataError struct{ kind, cause error }

func (e *DataError) Error() string { return e.cause.Error() }

func (e *DataError) Unwrap() []error { return []error{e.kind, e.cause} }

// Errorf formats an error that matches kind, such as [ErrMalformed], without printing it.
func Errorf(kind error, format string, args ...any) error {
	return &DataError{kind, fmt.Errorf(format, args...)}
}

// lineError is an error that one line of a text causes.
type lineError struct {
	error
	line int
}

func (e lineError) Unwrap() error { return e.error }

func (e lineError) BadLine() int { return e.line }

// OnLine marks an error with the line that causes it, counted from 1.
func OnLine(line int, err error) error { return lineError{err, line} }

// LineOf returns the line that causes an error, or 0. An error tells it by a method BadLine.
func LineOf(err error) int {
	var marked interface{ BadLine() int }
	if errors.As(err, &marked) {
		return marked.BadLine()
	}
	return 0
}

// ListNames joins names for a message, and only counts those past the first hundred.
func ListNames(names []string) string {
	const most = 100
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// Quote shows a value in a message, cut short where it is long.
func Quote(value string) string {
	const most = 80
	if len(value) > most {
		return strconv.Quote(strings.ToValidUTF8(value[:most], "")) + "..."
	}
	return strconv.Quote(value)
}

// Plural puts a count before a noun.
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// TooManyEmptyCells is the error for a body whose absent fields would take too much memory.
func TooManyEmptyCells(rows, columns, limit int) error {
	return Errorf(ErrTooLarge, "%d rows with %d different fields leave more than %d cells empty; send fewer rows at a time", rows, columns, limit)
}

// TooManyColumns is the error for passing the limit on columns.
func TooManyColumns(limit int) error {
	return Errorf(ErrTooLarge, "there are more than %d columns; where field names hold ids or times, send those as values instead", limit)
}

// TooLong is the error for passing the limit on bytes.
func TooLong(limit int64) error {
	return Errorf(ErrTooLarge, "the input is larger than the limit of %d bytes once it is unpacked; send it in parts, or load it with the append command", limit)
}
