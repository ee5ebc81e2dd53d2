package schema

import (
	"github.com/parqflow/parqflow/internal/schema/columnar"
)

type (
	// Type is the type of a column.
	Type = columnar.Type
	// Storage names the slice of a [Column] that holds a type's values.
	Storage = columnar.Storage
	// Field is a column's Name and Type. Local marks a timestamp in no known zone, Undecided a column that has held
	// only nulls, Declared a type that a user chose, and Pinned a stored value that widening would change.
	Field = columnar.Field
	// Column is a [Field] with one value for each row, in Ints, Floats or Texts as its type's [Storage] says.
	// Present is 1 for a row with a value and 0 for a null, and nil when no row is null.
	// Columns share memory freely, so a finished one is never changed.
	Column = columnar.Column
	// Batch is Len rows, held in Columns.
	Batch = columnar.Batch
)

// The column types. Foreign is one that another writer stored and that no other can hold, such as a list.
const (
	Boolean         = columnar.Boolean
	Int32           = columnar.Int32
	Int64           = columnar.Int64
	Uint64          = columnar.Uint64
	Float           = columnar.Float
	Double          = columnar.Double
	String          = columnar.String
	Binary          = columnar.Binary
	JSON            = columnar.JSON
	Date            = columnar.Date            // days since 1970-01-01
	TimestampMillis = columnar.TimestampMillis // milliseconds since 1970
	Timestamp       = columnar.Timestamp       // microseconds
	TimestampNanos  = columnar.TimestampNanos  // nanoseconds
	Foreign         = columnar.Foreign
)

// The three kinds of [Storage].
const (
	InInts   = columnar.InInts
	InFloats = columnar.InFloats
	InTexts  = columnar.InTexts
)
