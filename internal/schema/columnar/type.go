// Package columnar has the column types, typed columns and batches, and the one rule for widening.
package columnar

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/parqflow/parqflow/internal/schema/fault"
)

// Type is the type of a column.
type Type uint8

// The column types. The zero Type is none of them.
const (
	Boolean Type = iota + 1
	Int32
	Int64
	Uint64
	Float
	Double
	String
	Binary
	JSON
	Date // days since 1970-01-01
	TimestampMillis
	Timestamp // microseconds
	TimestampNanos
	// Foreign is a column that another writer stored and that none of the other types can hold,
	// such as a list or a decimal. Its values are carried as bytes that only its [Codec] understands.
	Foreign
)

// TypeNames holds the name of each type.
var TypeNames = [...]string{
	Boolean: "boolean", Int32: "int32", Int64: "int64", Uint64: "uint64", Float: "float", Double: "double",
	String: "string", Binary: "binary", JSON: "json", Date: "date", TimestampMillis: "timestamp_millis",
	Timestamp: "timestamp", TimestampNanos: "timestamp_nanos", Foreign: "foreign",
}

func (t Type) String() string { return TypeNames[t] }

// TypeNamed finds a type that users may declare, by its name in any letter case.
func TypeNamed(name string) (Type, bool) {
	if strings.EqualFold(name, "utf8") {
		return String, true
	}
	for t := Boolean; t < Foreign; t++ {
		if strings.EqualFold(name, TypeNames[t]) {
			return t, true
		}
	}
	return 0, false
}

// IsTimestamp reports whether t is one of the three timestamp types.
func (t Type) IsTimestamp() bool { return t >= TimestampMillis && t <= TimestampNanos }

// Storage names the slice of a [Column] that holds a type's values.
type Storage uint8

// The three kinds of storage.
const (
	InInts Storage = iota
	InFloats
	InTexts
)

// Storage says where a column of this type keeps its values.
func (t Type) Storage() Storage {
	switch t {
	case Float, Double:
		return InFloats
	case String, Binary, JSON, Foreign:
		return InTexts
	default:
		return InInts
	}
}

// Field names a column and gives its type.
type Field struct {
	Name string
	Type Type
	// Local marks a timestamp that is a wall-clock time in no known zone.
	Local bool
	// Undecided marks a column that has had no reading yet. A DOUBLE one holds only nulls, and its first value sets
	// its type. A STRING one holds only words such as n/a, which become nulls if numbers come before other text does.
	Undecided bool
	// Declared marks a type that a user chose. Inference never changes it.
	Declared bool
	// Pinned marks a column with a stored value that widening would change: an integer past 2^53,
	// or a time outside the range of nanoseconds.
	Pinned bool
	// Codec is set for a Foreign column.
	Codec Codec
}

// Codec converts the values of a Foreign column.
type Codec interface {
	// Parse turns an incoming value, as text or JSON text, into the stored form, or says why it cannot.
	Parse(text string) (string, error)
	// AppendJSON appends a stored value to dst as JSON.
	AppendJSON(dst []byte, stored string) []byte
}

// SameFlags compares all but the codecs, which need not be comparable.
func SameFlags(a, b Field) bool {
	return a.Type == b.Type && a.Local == b.Local && a.Undecided == b.Undecided && a.Declared == b.Declared && a.Pinned == b.Pinned
}

// UnknownColumn is the error for a name that none of fields has. Role says what the name was for, such as "key".
func UnknownColumn(role, name string, fields []Field) error {
	const longest = 100
	names := make([]string, len(fields))
	hint, nearest := ".", len(name)/3+1
	for i, field := range fields {
		names[i] = field.Name
		if max(len(name), len(field.Name)) > longest {
			continue
		}
		if distance := levenshtein.ComputeDistance(folded(name), folded(field.Name)); distance < nearest {
			hint, nearest = fmt.Sprintf("; did you mean %q?", field.Name), distance
		}
	}
	return fault.Errorf(fault.ErrUnusable, "%s column %q does not exist%s Columns: %s", role, name, hint, fault.ListNames(names))
}

// IndexOf returns the place of the field with that name, or -1.
func IndexOf(fields []Field, name string) int {
	for i := range fields {
		if fields[i].Name == name {
			return i
		}
	}
	return -1
}
