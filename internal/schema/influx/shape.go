package influx

import (
	"iter"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/schema"
)

// The columns that Flux gives a meaning.
const (
	resultColumn = "result"
	tableColumn  = "table"
	fieldColumn  = "_field"
	valueColumn  = "_value"
	fluxTime     = "_time"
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
	// Series adds the column that line protocol gets: see [SeriesColumn].
	Series bool
	// Guard, where it is set, fits the rows to the key that they are written with.
	Guard *KeyGuard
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
	layout := r.layoutFor(shape)
	return func(yield func(*Table) bool) {
		if shape.Series {
			yield = withSeries(yield)
		}
		pivots := shape.pivots()
		for _, b := range r.blocks {
			if (!pivots || !b.head.IsLong()) && !r.eachOf(b, layout, yield) {
				return
			}
		}
		if pivots {
			r.pivot(layout, yield)
		}
	}
}

// layout is a shape as it applies to one result.
type layout struct {
	Shape
	// own has the names under which Flux's own result and table columns are kept. The others are dropped.
	own map[string]string
}

// layoutFor keeps the columns without which rows from different sources would look alike.
func (r *Result) layoutFor(shape Shape) layout {
	results := symbols{}
	for _, b := range r.blocks {
		if at := b.head.own(resultColumn); at >= 0 && b.len() > 0 {
			// Each result starts a table, but tables of one shape may share a block.
			results.of(r.cell(b, 0, at).Text)
			results.of(r.cell(b, b.len()-1, at).Text)
		}
	}
	if shape.Tidy && r.hasSeveralMeasurements() {
		shape.Keep = append(slices.Clip(shape.Keep), FluxMeasurement)
	}
	l := layout{shape, map[string]string{}}
	_, unnamed := results["_result"]
	for name, isStable := range map[string]bool{resultColumn: !unnamed, tableColumn: false} {
		needed := name == resultColumn && len(results) > 1
		// A key that names table means a tag, though these rows may lack it, since Flux's numbers change with each query.
		asked := slices.Contains(shape.Keep, name) && (isStable || !shape.pivots())
		if !needed && !asked {
			continue
		}
		isTaken := slices.ContainsFunc(r.blocks, func(b *block) bool { return slices.Contains(b.head.Shadowed, name) }) || shape.pivots() && r.hasLongField(name)
		if !isTaken {
			l.own[name] = name
		} else if needed {
			l.own[name] = "_" + name
		}
	}
	return l
}

// columns gives the indexes and the names of the columns of t that are kept.
func (l layout) columns(t *Table) (kept []int, names []string) {
	for i, name := range t.Columns {
		switch {
		case !l.Tidy || !t.Flux:
		case i == t.own(resultColumn), i == t.own(tableColumn):
			name = l.own[strings.TrimPrefix(name, "_")]
			if name == "" {
				continue
			}
		case (name == "_start" || name == "_stop") && t.index(fluxTime) >= 0 && !slices.Contains(l.Keep, name) && !slices.Contains(t.Tags, name):
			continue
		}
		kept, names = append(kept, i), append(names, name)
	}
	return kept, names
}

func (r *Result) eachOf(b *block, l layout, yield func(*Table) bool) bool {
	columns, names := l.columns(&b.head)
	out := b.head
	out.Columns, out.Cells = names, make([]Value, len(columns))
	if out.Measurement != "" && slices.Contains(l.Keep, FluxMeasurement) && out.index(FluxMeasurement) < 0 {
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
	// identity has the columns that the rows of one point share. sorted has them in order of name,
	// so that tables with another order of columns still meet.
	identity, sorted []int
	names            []string
	field, value     int
}

func (r *Result) pivot(l layout, yield func(*Table) bool) {
	layouts := make([]longLayout, len(r.blocks))
	for i, b := range r.blocks {
		if !b.head.IsLong() {
			continue
		}
		field, value := b.head.index(fieldColumn), b.head.index(valueColumn)
		identity, names := l.columns(&b.head)
		identity = slices.DeleteFunc(identity, func(at int) bool { return at == field || at == value })
		names = slices.DeleteFunc(names, func(name string) bool { return name == fieldColumn || name == valueColumn })
		sorted := slices.SortedFunc(slices.Values(identity), func(x, y int) int { return strings.Compare(b.head.Columns[x], b.head.Columns[y]) })
		layouts[i] = longLayout{identity, sorted, names, field, value}
	}
	out := &Table{Flux: true}
	usedBy, serial := map[string]int{}, 0
	for group := range r.groups(func(block int) []int { return layouts[block].sorted }) {
		// A field that comes twice, as after dropping a tag, starts another row so that neither reading is lost.
		for len(group) > 0 {
			serial++
			first := r.blocks[group[0].block]
			out.Columns, out.Cells, out.Tags = append(out.Columns[:0], layouts[group[0].block].names...), out.Cells[:0], first.head.Tags
			for _, column := range layouts[group[0].block].identity {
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

// withSeries puts the series column after each row's time.
func withSeries(yield func(*Table) bool) func(*Table) bool {
	var text []byte
	var out Table
	var recent texts
	return func(row *Table) bool {
		text = text[:0]
		for _, name := range row.Tags {
			if tag := row.Cells[row.index(name)].Text; tag != "" {
				text = append(append(append(append(text, ','), escapeName.Replace(name)...), '='), escapeName.Replace(tag)...)
			}
		}
		columns, cells := append(out.Columns[:0], row.Columns...), append(out.Cells[:0], row.Cells...)
		out = *row
		if at := row.index(SeriesColumn); at >= 0 {
			columns[at] = freeName(SeriesColumn, row.Columns)
		}
		at := max(row.index(TimeColumn), row.index(fluxTime)) + 1
		out.Columns, out.Cells = slices.Insert(columns, at, SeriesColumn), slices.Insert(cells, at, textValue(recent.raw(text[min(1, len(text)):])))
		return yield(&out)
	}
}

// freeName sets a name apart from those that are taken, as InfluxDB does where a tag and a field share one.
func freeName(name string, taken []string) string {
	for slices.Contains(taken, name) {
		name += "_1"
	}
	return name
}
