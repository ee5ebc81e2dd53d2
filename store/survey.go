package store

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/table"
)

// conflict is a column that two files hold in types of which neither can take the other's values.
type conflict struct {
	column, file string
	types        [2]schema.Type
}

func (c conflict) error() error {
	return schema.Errorf(schema.ErrUnusable, "column %q is %v in %s and %v in other files of the dataset; say which it is to be, as in types=%s:string",
		c.column, c.types[0], c.file, c.types[1], c.column)
}

// survey adds what files say to m. A column in conflict becomes text. Files that cannot be read are passed over.
func (s *Store) survey(p *place, m *manifest, paths []string) (conflicts []conflict) {
	m.Fields = slices.Clone(m.Fields)
	var summaries []*summary
	var vacant []schema.Field
	newest := int64(-1)
	for _, path := range paths {
		file, err := s.summarize(path)
		if err != nil {
			continue
		}
		summaries = append(summaries, file)
		if len(file.Key) > 0 && file.notes.Written > newest && m.Version == 0 {
			m.Key, newest = file.Key, file.notes.Written
		}
		m.Time, m.Zone = cmp.Or(m.Time, file.notes.Time), cmp.Or(m.Zone, file.notes.Zone)
		if names := p.hiveNames(path); len(summaries) == 1 && m.Version == 0 {
			m.Folders = names
		} else if !slices.Equal(names, m.Folders) {
			m.OthersUntil = unknownTime
		}
		for _, field := range file.Fields {
			if slices.Contains(file.Vacant, field.Name) {
				vacant, field = append(vacant, field), schema.Field{Name: field.Name, Type: schema.Double, Undecided: true}
			}
			if clash, found := m.take(field); found {
				conflicts = append(conflicts, conflict{field.Name, s.Name(path), [2]schema.Type{field.Type, clash}})
			}
		}
	}
	for _, field := range vacant {
		if i := schema.IndexOf(m.Fields, field.Name); m.Fields[i].Undecided {
			m.Fields[i] = field
		}
	}
	m.Narrowest = len(m.Fields)
	for _, file := range summaries {
		held := 0
		for held < len(m.Fields) && schema.IndexOf(file.Fields, m.Fields[held].Name) >= 0 {
			held++
		}
		m.Narrowest = min(m.Narrowest, held)
		m.Unsettled = m.Unsettled || !typedAs(file.Fields, m.Fields)
	}
	if len(paths) > 0 {
		m.First, _ = within(p.root, paths[0])
	}
	return conflicts
}

// take adds a file's column, and reports the dataset's type if the two are in conflict.
func (m *manifest) take(field schema.Field) (clash schema.Type, found bool) {
	i := schema.IndexOf(m.Fields, field.Name)
	if i < 0 {
		m.Fields = append(m.Fields, field)
		return 0, false
	}
	clash = m.Fields[i].Type
	wider, ok := unify(m.Fields[i], field)
	m.Fields[i] = wider
	return clash, !ok
}

// typedAs reports whether each of a file's columns is stored as the dataset's is.
func typedAs(own, dataset []schema.Field) bool {
	for i, field := range own {
		if i >= len(dataset) || dataset[i].Name != field.Name {
			i = schema.IndexOf(dataset, field.Name)
		}
		if i < 0 || !table.SameType(field, dataset[i]) {
			return false
		}
	}
	return true
}

// unify returns the type that holds the values of both a dataset's column and a file's.
func unify(a, b schema.Field) (wider schema.Field, ok bool) {
	isInteger := func(f schema.Field) bool { return f.Type == schema.Int32 || f.Type == schema.Int64 }
	isNumber := func(f schema.Field) bool { return isInteger(f) || f.Type == schema.Float || f.Type == schema.Double }
	wider = a
	switch {
	case b.Undecided, a.Declared:
		return a, true
	case a.Undecided:
		return b, true
	case table.SameType(a, b):
	case isInteger(a) && isInteger(b):
		wider.Type = schema.Int64
	case isNumber(a) && isNumber(b) && !a.Pinned && !b.Pinned:
		wider.Type = schema.Double
	case a.Type.IsTimestamp() && b.Type.IsTimestamp() && a.Local == b.Local && !a.Pinned && !b.Pinned:
		wider.Type = max(a.Type, b.Type)
	default:
		return schema.Field{Name: a.Name, Type: schema.String}, false
	}
	wider.Pinned, wider.Declared = a.Pinned || b.Pinned, b.Declared && wider.Type == b.Type
	return wider, true
}

// covers reports whether the dataset knows each of a file's columns in a type that is wide enough.
func (m *manifest) covers(file *table.Header) error {
	for i, field := range file.Fields {
		if i >= len(m.Fields) || m.Fields[i].Name != field.Name {
			i = schema.IndexOf(m.Fields, field.Name)
		}
		if i < 0 {
			return fmt.Errorf("%w: it has a new column", errChanged)
		}
		if table.SameType(m.Fields[i], field) && field.Undecided == m.Fields[i].Undecided || slices.Contains(file.Vacant, field.Name) {
			continue
		}
		if wider, ok := unify(m.Fields[i], field); !ok || !table.SameType(wider, m.Fields[i]) || wider.Undecided != m.Fields[i].Undecided {
			return fmt.Errorf("%w: column %q has another type", errChanged, field.Name)
		}
	}
	return nil
}
