package schema

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Every error about data matches one of these with [errors.Is].
var (
	// ErrMalformed means that the input is not valid in its format.
	ErrMalformed = errors.New("malformed input")
	// ErrTooLarge means that the input is past one of the [Limits].
	ErrTooLarge = errors.New("input too large")
	// ErrUnusable means that the input was read but cannot be stored as the options ask.
	ErrUnusable = errors.New("unusable input")
)

type dataError struct{ kind, cause error }

func (e *dataError) Error() string   { return e.cause.Error() }
func (e *dataError) Unwrap() []error { return []error{e.kind, e.cause} }

// Errorf formats an error that matches kind, such as [ErrMalformed], without printing it.
func Errorf(kind error, format string, args ...any) error {
	return &dataError{kind, fmt.Errorf(format, args...)}
}

// Rejected is a row that was left out because one of its values is invalid.
type Rejected struct {
	// Index counts rows from 0, through all the chunks of a [Source].
	Index         int
	Field, Reason string
	// Row is the row as a flat JSON object, with the topic and received columns filled in.
	// [Decode] takes it again, under the options that [Options.ForRejected] gives.
	Row []byte
}

func (r Rejected) String() string {
	return fmt.Sprintf("row %d, field %q: %s", r.Index, r.Field, r.Reason)
}

// AllInvalidError is how [Rows.Bind] fails when no row is valid. It matches [ErrUnusable].
type AllInvalidError struct {
	Rejected []Rejected
	// Warnings are what a [Bound] would have held.
	Warnings []string
}

func (e *AllInvalidError) Error() string {
	if len(e.Rejected) == 1 {
		return "every row is invalid: " + e.Rejected[0].String()
	}
	return fmt.Sprintf("every row is invalid (%d rows); the first is %s", len(e.Rejected), e.Rejected[0])
}

func (e *AllInvalidError) Unwrap() error { return ErrUnusable }

// UnknownColumn is the error for a name that none of fields has. Role says what the name was for, such as "key".
func UnknownColumn(role, name string, fields []Field) error {
	names := make([]string, len(fields))
	hint := "."
	for i, field := range fields {
		names[i] = field.Name
		if strings.EqualFold(field.Name, name) {
			hint = fmt.Sprintf("; did you mean %q?", field.Name)
		}
	}
	return Errorf(ErrUnusable, "%s column %q does not exist%s Columns: %s", role, name, hint, listNames(names))
}

func listNames(names []string) string {
	const most = 100
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// quote shows a value in a message, cut short where it is long.
func quote(value string) string {
	const most = 80
	if len(value) > most {
		return strconv.Quote(strings.ToValidUTF8(value[:most], "")) + "..."
	}
	return strconv.Quote(value)
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
