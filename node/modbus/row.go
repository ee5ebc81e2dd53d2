package modbus

import (
	"slices"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/node/internal/rowdata"
	"github.com/parqflow/parqflow/schema"
)

// unsignedRow is the JSON of a poll with uint64 tags. JSON alone would give them int64 columns, and a reading
// past 2^63, such as the ones in all bits with which meters say "no value", would cost the whole row.
type unsignedRow struct {
	value.Raw
	unsigned []string
}

// Bytes implements [rowdata.Payload].
func (r unsignedRow) Bytes() []byte { return r.Raw }

// Copy returns the row in memory of its own.
func (r unsignedRow) Copy() rowdata.Payload { return unsignedRow{slices.Clone(r.Raw), r.unsigned} }

// Source implements [rowdata.Payload].
func (r unsignedRow) Source(from schema.Origin, options *schema.Options) (schema.Source, error) {
	builder := schema.NewBuilder(options)
	for name, member := range r.Members() {
		setCell(builder.Column(name), member.Value(), slices.Contains(r.unsigned, name))
	}
	if err := builder.EndRow(); err != nil {
		return nil, err
	}
	rows, err := builder.Rows()
	if err != nil {
		return nil, err
	}
	return rowdata.Own(rows.With(from, options)), nil
}

func setCell(cell *schema.Cell, v any, unsigned bool) {
	switch v := v.(type) {
	case int64:
		if unsigned && v >= 0 { // an offset may take it below zero
			cell.Uint(uint64(v))
		} else {
			cell.Int(v)
		}
	case uint64:
		cell.Uint(v)
	case float64:
		cell.Float(v)
	case bool:
		cell.Bool(v)
	case string:
		cell.String(v)
	default:
		cell.Null()
	}
}
