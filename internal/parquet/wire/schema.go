package wire

import (
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

// SchemaElement is a group or a column. The footer lists them depth first.
type SchemaElement struct {
	Type        *format.Type                `thrift:"1"`
	TypeLength  *int32                      `thrift:"2"`
	Repetition  *format.FieldRepetitionType `thrift:"3"`
	Name        string                      `thrift:"4,required"`
	NumChildren *int32                      `thrift:"5"`
	Converted   *deprecated.ConvertedType   `thrift:"6"`
	Scale       *int32                      `thrift:"7"`
	Precision   *int32                      `thrift:"8"`
	FieldID     *int32                      `thrift:"9"`
	Logical     *Logical                    `thrift:"10"`
}

// Logical is a union of the logical types. Nothing is set for one that we do not know.
// Its JSON form uses the names of the Thrift definition.
type Logical struct {
	String    *Empty     `thrift:"1" json:"STRING,omitempty"`
	Map       *Empty     `thrift:"2" json:"MAP,omitempty"`
	List      *Empty     `thrift:"3" json:"LIST,omitempty"`
	Enum      *Empty     `thrift:"4" json:"ENUM,omitempty"`
	Decimal   *Decimal   `thrift:"5" json:"DECIMAL,omitempty"`
	Date      *Empty     `thrift:"6" json:"DATE,omitempty"`
	Time      *Time      `thrift:"7" json:"TIME,omitempty"`
	Timestamp *Time      `thrift:"8" json:"TIMESTAMP,omitempty"`
	Integer   *Integer   `thrift:"10" json:"INTEGER,omitempty"`
	Unknown   *Empty     `thrift:"11" json:"UNKNOWN,omitempty"`
	JSON      *Empty     `thrift:"12" json:"JSON,omitempty"`
	BSON      *Empty     `thrift:"13" json:"BSON,omitempty"`
	UUID      *Empty     `thrift:"14" json:"UUID,omitempty"`
	Float16   *Empty     `thrift:"15" json:"FLOAT16,omitempty"`
	Variant   *Variant   `thrift:"16" json:"VARIANT,omitempty"`
	Geometry  *Geography `thrift:"17" json:"GEOMETRY,omitempty"`
	Geography *Geography `thrift:"18" json:"GEOGRAPHY,omitempty"`
}

// Decimal is a whole number of Precision digits, the last Scale of them after the point.
type Decimal struct {
	Scale     int32 `thrift:"1,required" json:"scale"`
	Precision int32 `thrift:"2,required" json:"precision"`
}

// Time describes a time of day or a timestamp.
type Time struct {
	UTC  bool     `thrift:"1,required" json:"isAdjustedToUTC"`
	Unit TimeUnit `thrift:"2,required" json:"unit"`
}

// TimeUnit is a union of the three units.
type TimeUnit struct {
	Millis *Empty `thrift:"1" json:"MILLIS,omitempty"`
	Micros *Empty `thrift:"2" json:"MICROS,omitempty"`
	Nanos  *Empty `thrift:"3" json:"NANOS,omitempty"`
}

// Digits is the number of decimal places of a second that the unit holds.
func (u TimeUnit) Digits() int {
	switch {
	case u.Millis != nil:
		return 3
	case u.Micros != nil:
		return 6
	}
	return 9
}

// Integer gives an integer's range.
type Integer struct {
	BitWidth int8 `thrift:"1,required" json:"bitWidth"`
	Signed   bool `thrift:"2,required" json:"isSigned"`
}

// Variant marks a group that holds semi-structured values.
type Variant struct {
	Version *int8 `thrift:"1" json:"specification_version,omitempty"`
}

// Geography describes shapes. A geometry has no Edges.
type Geography struct {
	CRS   *string `thrift:"1" json:"crs,omitempty"`
	Edges *Edges  `thrift:"2" json:"algorithm,omitempty"`
}

// Edges names the way in which a geography's points are joined.
type Edges format.EdgeInterpolationAlgorithm

// MarshalText returns the name.
func (e Edges) MarshalText() ([]byte, error) {
	return []byte(format.EdgeInterpolationAlgorithm(e).String()), nil
}

// Or returns the value of an optional field, or the zero value when it is absent.
func Or[T any](field *T) (value T) {
	if field != nil {
		value = *field
	}
	return value
}
