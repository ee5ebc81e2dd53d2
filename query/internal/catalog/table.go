package catalog

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/schema/influx"
	"github.com/parqflow/parqflow/internal/store/block"
	"github.com/parqflow/parqflow/query/internal/frame"
	"github.com/parqflow/parqflow/schema"
)

// Table is a dataset, or the result of a subquery, with the part that each column plays.
type Table struct {
	// Name is the dataset's, or the measurement's.
	Name   string
	Fields []schema.Field
	// Tags are the columns that tell series apart.
	Tags map[string]bool
	// Folders are the columns that no file stores, as their values are those of name=value folders.
	Folders []string
	// LineProtocol marks a dataset whose tags were stated by its writer. In any other, a query may group by any column.
	LineProtocol bool
	// Time is 0 in every row where NoTime says why there is no such column.
	Time   frame.Column
	NoTime error
	Files  []*block.File
}

var errNoTime = errors.New("no column holds the row's time")

// NewTable returns a table with no tags and no files. TimeColumn may be empty.
func NewTable(name string, fields []schema.Field, timeColumn string) *Table {
	t := &Table{Name: name, Fields: fields, Tags: map[string]bool{}}
	if field, ok := t.Field(timeColumn); ok {
		t.Time = frame.Time(field)
	} else {
		t.Time, t.NoTime = frame.Column{Stored: schema.Field{Type: schema.TimestampNanos}, Absent: true, Blank: true}, errNoTime
	}
	return t
}

// tableOf takes the key's columns for tags, other than the time. If series is among them, the tags that it names stand in its place.
func tableOf(snapshot *block.Snapshot, samples *sampleCache) *Table {
	t := NewTable(snapshot.Name, snapshot.Fields, snapshot.TimeColumn)
	t.NoTime, t.Files = snapshot.NoTime, snapshot.Files
	for _, name := range snapshot.Key {
		if !t.IsTime(name) {
			t.Tags[name] = true
		}
	}
	if series, ok := t.Field(influx.SeriesColumn); ok && t.Tags[series.Name] && series.Type == schema.String {
		t.findTags(series, samples)
	}
	t.addFolders()
	return t
}

// Field finds a column.
func (t *Table) Field(name string) (schema.Field, bool) {
	if at := columnar.IndexOf(t.Fields, name); at >= 0 {
		return t.Fields[at], true
	}
	return schema.Field{}, false
}

// IsTime reports whether a column holds the row's time.
func (t *Table) IsTime(name string) bool { return t.NoTime == nil && t.Time.Stored.Name == name }

// RequireTime returns the refusal for a question that needs the row's time, or nil if the table has one.
func (t *Table) RequireTime() error {
	if t.NoTime == nil {
		return nil
	}
	return schema.Errorf(schema.ErrUnusable, "%s: %w", t.Name, t.NoTime)
}

// hides reports whether InfluxQL does not see a column as a tag or a field.
func (t *Table) hides(f schema.Field) bool {
	return t.IsTime(f.Name) || f.Name == influx.TimeColumn || t.LineProtocol && f.Name == influx.SeriesColumn
}

// ownSeries is the column for a tag or a field that line protocol called series.
const ownSeries = influx.SeriesColumn + "_1"

// Member finds the stored column of a tag or a field.
func (t *Table) Member(name string) (schema.Field, bool) {
	if t.LineProtocol && name == influx.SeriesColumn {
		name = ownSeries
	}
	field, ok := t.Field(name)
	return field, ok && !t.hides(field)
}

// Members lists the tags and fields, by the names that their writer gave them.
func (t *Table) Members() []schema.Field {
	members := slices.DeleteFunc(slices.Clone(t.Fields), t.hides)
	if at := columnar.IndexOf(members, ownSeries); at >= 0 && t.LineProtocol {
		members[at].Name = influx.SeriesColumn
	}
	return members
}

// TagNames lists the tags in order.
func (t *Table) TagNames() (names []string) {
	for _, field := range t.Members() {
		if t.Tags[field.Name] {
			names = append(names, field.Name)
		}
	}
	slices.Sort(names)
	return names
}

// findTags looks at one row for each column of text: it is a tag if the row's series names it.
func (t *Table) findTags(series schema.Field, samples *sampleCache) {
	t.LineProtocol = !samples.of(t.Files, series, series).plain
	if !t.LineProtocol {
		return
	}
	for _, field := range t.Fields {
		if field.Type == schema.String && !t.Tags[field.Name] {
			t.Tags[field.Name] = samples.of(t.Files, series, field).isTag
		}
	}
	if _, ok := t.Field(ownSeries); ok {
		t.Tags[series.Name] = t.Tags[ownSeries]
	}
}

// tagName finds the names and values in a series key, where a backslash escapes the character after it.
var (
	tagName      = regexp.MustCompile(`((?:\\.|[^\\,=])+)=((?:\\.|[^\\,])*)`)
	unescapeName = strings.NewReplacer(`\,`, ",", `\ `, " ", `\=`, "=")
)

// tagColumns returns the tags of a series key by the columns that hold them. A name that the dataset needs for itself gets _1.
func tagColumns(series string) map[string]string {
	columns := map[string]string{}
	for _, match := range tagName.FindAllStringSubmatch(series, -1) {
		name := unescapeName.Replace(match[1])
		if name == influx.TimeColumn || name == influx.SeriesColumn {
			name += "_1"
		}
		columns[name] = unescapeName.Replace(match[2])
	}
	return columns
}
