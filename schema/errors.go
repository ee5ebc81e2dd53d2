package schema

import (
	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/schema/internal/bind"
	"github.com/parqflow/parqflow/schema/internal/decode"
	"github.com/parqflow/parqflow/schema/internal/rowset"
)

// Every error about data matches one of these with [errors.Is].
var (
	// ErrMalformed means that the input is not valid in its format.
	ErrMalformed = fault.ErrMalformed
	// ErrTooLarge means that the input is past one of the [Limits].
	ErrTooLarge = fault.ErrTooLarge
	// ErrUnusable means that the input was read but cannot be stored as the options ask.
	ErrUnusable = fault.ErrUnusable
)

var (
	// ErrRestart is how a [Source] says that a later row disproved a guess:
	// drop the chunks that it has given, and call Next again to get them from the start.
	ErrRestart = rowset.ErrRestart
	// ErrManyRows is how [DecodeChunk] and [FromValues] say that [OpenBody] must read the input.
	ErrManyRows = decode.ErrManyRows
)

// AllInvalidError is how [Rows.Bind] fails when no row is valid. It has the Rejected and Warnings of a [Bound], and matches [ErrUnusable].
type AllInvalidError = bind.AllInvalidError

// Errorf formats an error that matches kind, such as [ErrMalformed], without printing it.
func Errorf(kind error, format string, args ...any) error { return fault.Errorf(kind, format, args...) }
