package influx

import (
	"math"
	"slices"
	"time"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/node"
	"github.com/parqflow/parqflow/internal/schema/influx"
	"github.com/parqflow/parqflow/schema"
)

// payload is a reply as an array of rows. It becomes objects only for a node that looks inside;
// a parquet file node takes its typed columns.
type payload struct {
	result *influx.Result
	shape  influx.Shape
	// dates shows times as Date objects. Otherwise they are text, which keeps nanoseconds through JavaScript.
	dates bool
}

var _ node.RowSource = payload{}

// Source gives the rows for writing. Where they are Flux's long form and the key lacks _field, it
// pivots them, since all but one reading of each time would otherwise be lost.
func (p payload) Source(from schema.Origin, o *schema.Options) (schema.Source, error) {
	shape := p.shape
	if o != nil && len(o.Key) > 0 {
		shape.Pivot, shape.Tidy = true, true
	}
	rows, err := p.result.Rows(shape, o)
	if err != nil {
		return nil, err
	}
	return rows.With(from, o).Source(), nil
}

func (p payload) Size() int { return p.result.Size() }

func (p payload) Value() any {
	rows := make([]any, 0, p.result.Len())
	for _, row := range p.objects {
		rows = append(rows, row)
	}
	return rows
}

func (p payload) AppendJSON(dst []byte) []byte {
	dst = append(dst, '[')
	empty := len(dst)
	for _, row := range p.objects {
		if len(dst) > empty {
			dst = append(dst, ',')
		}
		dst = value.AppendJSON(dst, row)
	}
	return append(dst, ']')
}

// objects yields each row with the number of its statement.
func (p payload) objects(yield func(int, *value.Object) bool) {
	var keys []string
	for row := range p.result.Each(p.shape) {
		if !slices.Equal(keys, row.Columns) {
			keys = slices.Clone(row.Columns)
		}
		values := make([]any, len(keys))
		for i, cell := range row.Cells {
			values[i] = p.valueOf(cell)
		}
		if !yield(row.Statement, value.ObjectOf(keys, values)) {
			return
		}
	}
}

func (p payload) valueOf(cell influx.Value) any {
	switch cell.Kind {
	case influx.Bool:
		return cell.Bits != 0
	case influx.Int:
		return cell.Bits
	case influx.Uint:
		if uint64(cell.Bits) > math.MaxInt64 {
			return uint64(cell.Bits)
		}
		return cell.Bits
	case influx.Float:
		return cell.Float()
	case influx.Text:
		return cell.Text
	case influx.Time:
		if p.dates {
			return time.Unix(0, cell.Bits).UTC()
		}
		return timeText(time.Unix(0, cell.Bits))
	}
	return nil
}

func timeText(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }
