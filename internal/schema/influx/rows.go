package influx

import (
	"time"

	"github.com/parqflow/parqflow/schema"
)

// Rows lays the result out in columns, for writing.
func (r *Result) Rows(shape Shape, o *schema.Options) (*schema.Rows, error) {
	out := rowWriter{builder: schema.NewBuilder(o)}
	fit := shape.Guard.fitter(r, shape.Series, o)
	for row := range r.Each(shape.For(o)) {
		row, err := fit(row)
		if err == nil {
			err = out.row(row)
		}
		if err != nil {
			return nil, err
		}
	}
	return out.builder.Rows()
}

// rowWriter puts rows into a builder. It looks a column up only when a row's differ from the last row's.
type rowWriter struct {
	builder *schema.Builder
	names   []string
	cells   []*schema.Cell
	lookups int
}

func (f *rowWriter) result(r *Result, shape Shape) error {
	for row := range r.Each(shape) {
		if err := f.row(row); err != nil {
			return err
		}
	}
	return nil
}

func (f *rowWriter) row(t *Table) error {
	for i, name := range t.Columns {
		f.set(i, name, t.Cells[i])
	}
	return f.builder.EndRow()
}

func (f *rowWriter) set(i int, name string, v Value) {
	if i == len(f.names) {
		f.names, f.cells = append(f.names, name), append(f.cells, nil)
	}
	if f.cells[i] == nil || f.names[i] != name {
		f.names[i], f.cells[i] = name, f.builder.Column(name)
		f.lookups++
	}
	switch cell := f.cells[i]; v.Kind {
	case Null:
		cell.Null()
	case Bool:
		cell.Bool(v.Bits != 0)
	case Int:
		cell.Int(v.Bits)
	case Uint:
		cell.Uint(uint64(v.Bits))
	case Float:
		cell.Float(v.Float())
	case Text:
		cell.Text(v.Text)
	case Time:
		cell.Time(time.Unix(0, v.Bits).UTC())
	}
}
