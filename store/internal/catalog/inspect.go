package catalog

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/table"
)

// UnknownTime is later than any row, in Unix seconds.
const UnknownTime = math.MaxInt64

// Conflict is a column that two files hold in types of which neither can take the other's values.
type Conflict struct {
	Column string
	file   string
	types  [2]schema.Type
}

// Err tells the user how to end the conflict.
func (c Conflict) Err() error {
	return schema.Errorf(schema.ErrUnusable, "column %q is %v in %s and %v in other files of the dataset; say which it is to be, as in types=%s:string",
		c.Column, c.types[0], c.file, c.types[1], c.Column)
}

// Inspect adds what files say to m. A column in conflict becomes text. Files that cannot be read are passed over.
func (c *Catalog) Inspect(p *paths.Dataset, m *Manifest, files []string) (conflicts []Conflict) {
	m.Fields = slices.Clone(m.Fields)
	var summaries []*Summary
	var readable []string
	var vacant []schema.Field
	newest, newestKeyed := Notes{Written: -1}, Notes{Written: -1}
	for _, path := range files {
		file, err := c.Summarize(path)
		if err != nil {
			continue
		}
		summaries, readable = append(summaries, file), append(readable, path)
		if m.Version == 0 && file.Notes.isNewerThan(&newest) {
			newest, m.Settings = file.Notes, file.Notes.Settings
		}
		if m.Version == 0 && len(file.Key) > 0 && file.Notes.isNewerThan(&newestKeyed) {
			newestKeyed, m.Key = file.Notes, file.Key
		}
		m.Time, m.Zone = cmp.Or(m.Time, file.Notes.Time), cmp.Or(m.Zone, file.Notes.Zone)
		if names := p.HiveNames(path); len(summaries) == 1 && m.Version == 0 {
			m.Folders = names
		} else if !slices.Equal(names, m.Folders) {
			m.OthersUntil, m.OthersFrom = UnknownTime, 0
		}
		for _, field := range file.Fields {
			if slices.Contains(file.Vacant, field.Name) {
				vacant, field = append(vacant, field), schema.Field{Name: field.Name, Type: schema.Double, Undecided: true}
			}
			if clash, found := m.take(field); found {
				conflicts = append(conflicts, Conflict{field.Name, c.Roots.Name(path), [2]schema.Type{field.Type, clash}})
			}
		}
	}
	for _, field := range vacant {
		if i := columnar.IndexOf(m.Fields, field.Name); m.Fields[i].Undecided {
			m.Fields[i] = field
		}
	}
	m.Narrowest, m.Widest = len(m.Fields), ""
	for i, file := range summaries {
		held := 0
		for held < len(m.Fields) && columnar.IndexOf(file.Fields, m.Fields[held].Name) >= 0 {
			held++
		}
		m.Narrowest = min(m.Narrowest, held)
		if held == len(m.Fields) || m.Widest == "" {
			m.Widest, _ = paths.Within(p.Root, readable[i])
		}
		m.Widening = m.Widening || !TypedAs(file.Fields, m.Fields)
	}
	if len(files) > 0 {
		m.First, _ = paths.Within(p.Root, files[0])
	}
	return conflicts
}

// WithColumnsOf returns m with the columns of one more file. A column in conflict becomes text.
func (m *Manifest) WithColumnsOf(name string, file *Summary) (wider Manifest, conflicts []Conflict) {
	wider = *m
	wider.Fields = slices.Clone(m.Fields)
	for _, field := range file.Fields {
		if slices.Contains(file.Vacant, field.Name) && columnar.IndexOf(m.Fields, field.Name) >= 0 {
			continue
		}
		if clash, found := wider.take(field); found {
			conflicts = append(conflicts, Conflict{field.Name, name, [2]schema.Type{field.Type, clash}})
		}
	}
	return wider, conflicts
}

// Add takes in the columns and settings that a dataset is about to get.
func (m *Manifest) Add(next *Manifest) {
	for _, field := range next.Fields {
		if at := columnar.IndexOf(m.Fields, field.Name); at >= 0 && field.Declared {
			m.Fields[at] = field
		} else {
			m.take(field)
		}
	}
	m.Key, m.Time = next.Key, cmp.Or(next.Time, m.Time)
}

// take adds a file's column, and reports the dataset's type if the two are in conflict.
func (m *Manifest) take(field schema.Field) (clash schema.Type, found bool) {
	i := columnar.IndexOf(m.Fields, field.Name)
	if i < 0 {
		m.Fields = append(m.Fields, field)
		return 0, false
	}
	clash = m.Fields[i].Type
	wider, ok := columnar.Widen(m.Fields[i], field)
	m.Fields[i] = wider
	return clash, !ok
}

// TypedAs reports whether each of a file's columns is stored as the dataset's is.
func TypedAs(own, dataset []schema.Field) bool {
	for i, field := range own {
		if i >= len(dataset) || dataset[i].Name != field.Name {
			i = columnar.IndexOf(dataset, field.Name)
		}
		if i < 0 || !columnar.SameType(field, dataset[i]) {
			return false
		}
	}
	return true
}

// Covers reports whether the dataset knows each of a file's columns in a type that is wide enough.
func (m *Manifest) Covers(file *table.Header) error {
	for i, field := range file.Fields {
		if i >= len(m.Fields) || m.Fields[i].Name != field.Name {
			i = columnar.IndexOf(m.Fields, field.Name)
		}
		if i < 0 {
			return fmt.Errorf("%w: it has a new column", ErrChanged)
		}
		if columnar.SameType(m.Fields[i], field) && field.Undecided == m.Fields[i].Undecided || slices.Contains(file.Vacant, field.Name) {
			continue
		}
		if wider, ok := columnar.Widen(m.Fields[i], field); !ok || !columnar.SameType(wider, m.Fields[i]) || wider.Undecided != m.Fields[i].Undecided {
			return fmt.Errorf("%w: column %q has another type", ErrChanged, field.Name)
		}
	}
	return nil
}

// TimeField finds the row's time. The Node-RED node stored times as text, so text in the key will do where no column is a timestamp.
func TimeField(fields []schema.Field, named string, key []string) (int, error) {
	at, err := option.TimeField(fields, &schema.Options{TimeColumn: named, Key: key})
	if err == nil || named != "" {
		return at, err
	}
	for _, name := range key {
		if at := columnar.IndexOf(fields, name); at >= 0 && (fields[at].Type == schema.Date || fields[at].Type == schema.String && strings.Contains(strings.ToLower(name), "time")) {
			return at, nil
		}
	}
	return at, err
}
