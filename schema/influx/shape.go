package influx

import (
	"iter"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/schema"
)

// The columns that Flux gives a meaning.
const (
	fieldColumn = "_field"
	valueColumn = "_value"
	fluxTime    = "_time"
	// FluxMeasurement also names the measurement of an InfluxQL row.
	FluxMeasurement = "_measurement"
)

// Shape says how the rows of a [Result] are laid out. The zero Shape leaves them as they came.
type Shape struct {
	// Pivot makes one row of the long rows that differ only in _field and _value.
	Pivot bool
	// Tidy drops result, table, _start and _stop, which change with each query and are not data.
	// It keeps, or adds, whatever tells rows apart: result where there are several,
	// _start and _stop where there is no _time, and _measurement where an InfluxQL reply has several.
	Tidy bool
	// Keep names columns that are wanted all the same. Naming _field or _value turns Pivot off.
	Keep []string
}

// For returns s, keeping the columns that write options name.
func (s Shape) For(o *schema.Options) Shape {
	if o != nil {
		s.Keep = slices.Concat(s.Keep, o.Key, o.Fields, []string{o.TimeColumn}, strings.Split(o.SplitValue, ","))
		for _, field := range slices.Concat(o.Schema, o.Types) {
			s.Keep = append(s.Keep, field.Name)
		}
	}
	return s
}

func (s Shape) pivots() bool {
	return s.Pivot && !slices.Contains(s.Keep, fieldColumn) && !slices.Contains(s.Keep, valueColumn)
}

// Each yields the rows one at a time, each as a table that is valid until the next.
func (r *Result) Each(shape Shape) iter.Seq[*Table] {
	if shape.Tidy {
		shape.Keep = slices.Concat(shape.Keep, r.distinguishing())
	}
	return func(yield func(*Table) bool) {
		pivots := shape.pivots()
		for _, b := range r.blocks {
			if (!pivots || !b.isLong()) && !r.eachOf(b, shape, yield) {
				return
			}
		}
		if pivots {
			r.pivot(shape, yield)
		}
	}
}

// distinguishing names the columns without which rows from different sources would look alike.
func (r *Result) distinguishing() (names []string) {
	results, measurements := symbols{}, symbols{}
	for _, b := range r.blocks {
		measurements.of(b.head.Measurement)
		if at := b.head.index("result"); at >= 0 && b.head.Flux && b.len() > 0 {
			// Each result starts a table, but tables of one shape may share a block.
			results.of(r.cell(b, 0, at).Text)
			results.of(r.cell(b, b.len()-1, at).Text)
		}
	}
	if len(results) > 1 {
		names = append(names, "result")
	}
	if len(measurements) > 1 {
		names = append(names, FluxMeasurement)
	}
	return names
}

// columns gives the indexes of the columns of b that the shape keeps.
func (s Shape) columns(b *block) []int {
	kept := make([]int, 0, len(b.head.Columns))
	for i, name := range b.head.Columns {
		bookkeeping := name == "result" || name == "table" || (name == "_start" || name == "_stop") && b.head.index(fluxTime) >= 0
		if !s.Tidy || !b.head.Flux || !bookkeeping || slices.Contains(s.Keep, name) {
			kept = append(kept, i)
		}
	}
	return kept
}

func (r *Result) eachOf(b *block, shape Shape, yield func(*Table) bool) bool {
	columns := shape.columns(b)
	out := b.head
	out.Columns, out.Cells = make([]string, len(columns)), make([]Value, len(columns))
	for i, column := range columns {
		out.Columns[i] = b.head.Columns[column]
	}
	if out.Measurement != "" && slices.Contains(shape.Keep, FluxMeasurement) && out.index(FluxMeasurement) < 0 {
		out.Columns, out.Cells = append(out.Columns, FluxMeasurement), append(out.Cells, textValue(out.Measurement))
	}
	for row := range b.len() {
		for i, column := range columns {
			out.Cells[i] = r.cell(b, row, column)
		}
		if !yield(&out) {
			return false
		}
	}
	return true
}

// longLayout is where a long block has its parts.
type longLayout struct {
	identity     []int
	field, value int
}

func (r *Result) pivot(shape Shape, yield func(*Table) bool) {
	layouts := make([]longLayout, len(r.blocks))
	for i, b := range r.blocks {
		if b.isLong() {
			field, value := b.head.index(fieldColumn), b.head.index(valueColumn)
			identity := slices.DeleteFunc(shape.columns(b), func(at int) bool { return at == field || at == value })
			layouts[i] = longLayout{identity, field, value}
		}
	}
	out := &Table{Flux: true}
	usedBy, serial := map[string]int{}, 0
	for group := range r.groups(func(block int) []int { return layouts[block].identity }) {
		// A field that comes twice, as after dropping a tag, starts another row so that neither reading is lost.
		for len(group) > 0 {
			serial++
			out.Columns, out.Cells = out.Columns[:0], out.Cells[:0]
			first := r.blocks[group[0].block]
			for _, column := range layouts[group[0].block].identity {
				out.Columns = append(out.Columns, first.head.Columns[column])
				out.Cells = append(out.Cells, r.cell(first, int(group[0].row), column))
			}
			fixed := len(out.Columns)
			for ; len(group) > 0; group = group[1:] {
				b, row, layout := r.blocks[group[0].block], int(group[0].row), &layouts[group[0].block]
				name := freeName(r.cell(b, row, layout.field).Text, out.Columns[:fixed])
				if usedBy[name] == serial {
					break
				}
				usedBy[name] = serial
				out.Columns, out.Cells = append(out.Columns, name), append(out.Cells, r.cell(b, row, layout.value))
			}
			if !yield(out) {
				return
			}
		}
	}
}

// freeName sets a name apart from those that are taken, as InfluxDB does where a tag and a field share one.
func freeName(name string, taken []string) string {
	for slices.Contains(taken, name) {
		name += "_1"
	}
	return name
}
