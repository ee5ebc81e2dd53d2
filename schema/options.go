package schema

import (
	"time"

	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/option"
)

type (
	// Options say how input becomes typed rows. They have a field for each write option that concerns the input,
	// such as Key, Types and Timezone. The zero value, like a nil pointer, gives the defaults.
	Options = option.Options
	// Limits bound what one input may cost: its Bytes, Depth, Columns and EmptyCells. A zero field takes its default.
	Limits = option.Limits
	// Origin says where an input came from: its Name, ContentType, Topic and when it was Received. Each is optional.
	Origin = option.Origin
)

// The choices for the OnInvalid of [Options].
const (
	SkipRow   = option.SkipRow   // leave the row out and report it
	NullCell  = option.NullCell  // keep the row, with that cell null
	FailBatch = option.FailBatch // refuse all the rows
)

// ParseTime reads one time in any spelling that a time column takes, under the timezone and timeFormat of o.
// Without a timezone, a time that states none is read as UTC.
func ParseTime(text string, o *Options) (time.Time, error) { return cell.ParseTime(text, o) }
