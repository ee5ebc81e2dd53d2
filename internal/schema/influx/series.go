package influx

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The columns that a point of line protocol has besides its tags and fields.
const (
	TimeColumn = "time"
	// SeriesColumn holds the tags as line protocol writes them, in order of name: "line=2,site=north".
	SeriesColumn = "series"
	// MeasurementColumn is there when points of several measurements may share a file.
	MeasurementColumn = "measurement"
)

const (
	maxKnownSeries = 1 << 12
	// maxLineColumns only bounds the work on one line; the limit that users set is applied to the rows.
	maxLineColumns = 1 << 13
)

var (
	unescapeMeasurement = strings.NewReplacer(`\,`, ",", `\ `, " ")
	unescapeName        = strings.NewReplacer(`\,`, ",", `\ `, " ", `\=`, "=")
	escapeName          = strings.NewReplacer(",", `\,`, " ", `\ `, "=", `\=`)
	unescapeString      = strings.NewReplacer(`\"`, `"`, `\\`, `\`)

	errTooWide = fmt.Errorf("more than %d tags and fields", maxLineColumns)
)

// series is a measurement with its tags. Its table has one row: the time, what is the same for
// every point, and the fields of the latest point.
type series struct {
	measurement, key string
	table            Table
	// fixed counts the columns before the fields.
	fixed  int
	fields []lineField
	// retyped is set when the fields or their kinds change. The writeBuilder then decides conflicting anew.
	retyped, conflicting bool
}

type lineField struct {
	// prefix is the name as written, with its equals sign.
	prefix string
	cell   int
	// width is the number of columns up to and including this field. A repeated field adds none.
	width int
}

func (p *lineParser) seriesOf(text []byte) (*series, error) {
	if s, ok := p.series[string(text)]; ok {
		return s, nil
	}
	end := scan(text, &endsTag)
	if end == 0 {
		return nil, errors.New("missing measurement")
	}
	tags, err := parseTags(text[end:])
	if err != nil {
		return nil, err
	}
	s := newSeries(unescapeMeasurement.Replace(unicodeOf(string(text[:end]))), tags, p.file)
	if p.series == nil || len(p.series) == maxKnownSeries {
		p.series = map[string]*series{}
	}
	p.series[string(text)] = s
	return s, nil
}

type tag struct{ name, value, written string }

// parseTags reads ",name=value" pairs and sorts them by name.
func parseTags(text []byte) ([]tag, error) {
	var tags []tag
	for len(text) > 0 {
		end := 1 + scan(text[1:], &endsTag)
		pair := text[1:end]
		equals := scan(pair, &endsName)
		switch {
		case equals == 0:
			return nil, errors.New("missing tag key")
		case equals >= len(pair)-1:
			return nil, errors.New("missing tag value")
		case equals+1+scan(pair[equals+1:], &endsName) < len(pair):
			return nil, errors.New("invalid tag format")
		case len(tags) == maxLineColumns:
			return nil, errTooWide
		}
		name, value := unicodeOf(string(pair[:equals])), unicodeOf(string(pair[equals+1:]))
		tags = append(tags, tag{unescapeName.Replace(name), unescapeName.Replace(value), name + "=" + value})
		text = text[end:]
	}
	slices.SortFunc(tags, func(a, b tag) int { return strings.Compare(a.name, b.name) })
	for i := 1; i < len(tags); i++ {
		if tags[i].name == tags[i-1].name {
			return nil, errors.New("duplicate tags")
		}
	}
	return tags, nil
}

func newSeries(measurement string, tags []tag, withMeasurement bool) *series {
	pairs := make([]string, len(tags))
	for i, tag := range tags {
		pairs[i] = tag.written
	}
	s := &series{measurement: measurement, key: strings.Join(pairs, ",")}
	s.addColumn(TimeColumn, Value{})
	if withMeasurement {
		s.addColumn(MeasurementColumn, textValue(measurement))
	}
	s.addColumn(SeriesColumn, textValue(s.key))
	for _, tag := range tags {
		name := freeName(tag.name, s.table.Columns)
		s.addColumn(name, textValue(tag.value))
		s.table.Tags = append(s.table.Tags, name)
	}
	s.fixed = len(s.table.Columns)
	return s
}

func (s *series) addColumn(name string, value Value) {
	s.table.Columns = append(s.table.Columns, name)
	s.table.Cells = append(s.table.Cells, value)
}

func (s *series) addField(prefix string) error {
	if len(s.fields) == maxLineColumns {
		return errTooWide
	}
	name := freeName(unescapeName.Replace(unicodeOf(prefix[:len(prefix)-1])), s.table.Columns[:s.fixed])
	cell := s.table.index(name)
	if cell < 0 {
		cell = len(s.table.Columns)
		s.addColumn(name, Value{})
	}
	s.fields = append(s.fields, lineField{prefix: prefix, cell: cell, width: len(s.table.Columns)})
	return nil
}

// keepFields forgets all but the first n fields.
func (s *series) keepFields(n int) {
	if n == len(s.fields) {
		return
	}
	s.retyped = true
	width := s.fixed
	s.fields = s.fields[:n]
	if n > 0 {
		width = s.fields[n-1].width
	}
	s.table.Columns, s.table.Cells = s.table.Columns[:width], s.table.Cells[:width]
}
