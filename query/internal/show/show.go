// Package show answers InfluxQL's SHOW statements.
package show

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"regexp"
	"slices"

	"github.com/influxdata/influxql"

	"github.com/parqflow/parqflow/query/internal/catalog"
	"github.com/parqflow/parqflow/query/internal/exec"
	"github.com/parqflow/parqflow/query/internal/expr"
	"github.com/parqflow/parqflow/query/internal/plan"
	"github.com/parqflow/parqflow/schema"
)

// Runner answers the statements of one query.
type Runner struct {
	*plan.Planner
	*exec.Executor
}

// ErrNotShown is returned for a statement that is not one of those that this package answers.
var ErrNotShown = errors.New("not a supported SHOW statement")

// Show returns a statement's answer.
func (s Runner) Show(ctx context.Context, statement influxql.Statement) ([]*exec.Series, error) {
	switch statement := statement.(type) {
	case *influxql.ShowDatabasesStatement:
		names, err := s.Catalog.Databases()
		return []*exec.Series{list("databases", texts("name", names))}, err
	case *influxql.ShowRetentionPoliciesStatement:
		return s.policies(statement)
	case *influxql.ShowMeasurementsStatement:
		return s.measurements(ctx, statement)
	case *influxql.ShowFieldKeysStatement:
		return s.each(ctx, statement.Database, statement.Sources, func(t *catalog.Table) (*exec.Series, error) {
			return page(fieldKeys(t), statement.Offset, statement.Limit), nil
		})
	case *influxql.ShowTagKeysStatement:
		return s.each(ctx, statement.Database, statement.Sources, func(t *catalog.Table) (*exec.Series, error) { return s.tagKeys(t, statement) })
	case *influxql.ShowTagValuesStatement:
		return s.each(ctx, statement.Database, statement.Sources, func(t *catalog.Table) (*exec.Series, error) { return s.tagValues(t, statement) })
	case *influxql.ShowSeriesStatement:
		return s.seriesKeys(ctx, statement)
	}
	return nil, ErrNotShown
}

func (s Runner) policies(statement *influxql.ShowRetentionPoliciesStatement) ([]*exec.Series, error) {
	names, err := s.Catalog.Policies(cmp.Or(statement.Database, s.Namespace.Database))
	if err != nil {
		return nil, err
	}
	n := len(names)
	isDefault := schema.Column{Field: schema.Field{Name: "default", Type: schema.Boolean}, Ints: make([]int64, n)}
	isDefault.Ints[0] = 1
	return []*exec.Series{list("", texts("name", names), texts("duration", slices.Repeat([]string{"0s"}, n)),
		texts("shardGroupDuration", slices.Repeat([]string{"168h0m0s"}, n)),
		schema.Column{Field: schema.Field{Name: "replicaN", Type: schema.Int64}, Ints: slices.Repeat([]int64{1}, n)}, isDefault)}, nil
}

func (s Runner) measurements(ctx context.Context, statement *influxql.ShowMeasurementsStatement) ([]*exec.Series, error) {
	if statement.WildcardDatabase || statement.WildcardRetentionPolicy {
		return nil, schema.Errorf(schema.ErrMalformed, "SHOW MEASUREMENTS ON *.* is not supported; name a database")
	}
	place := catalog.Namespace{Database: cmp.Or(statement.Database, s.Namespace.Database), Policy: statement.RetentionPolicy}
	all, err := s.Catalog.Measurements(place)
	// This is Grafana's health check, which must pass before the first write has made the folder.
	if err != nil && (s.Strict || !errors.Is(err, fs.ErrNotExist)) {
		return nil, err
	}
	var names []string
	for _, name := range all {
		if source, ok := statement.Source.(*influxql.Measurement); ok && !catalog.Names(source, name) {
			continue
		}
		found := statement.Condition == nil
		if !found {
			found, err = s.hasSeries(ctx, place, name, statement.Condition)
			if err != nil {
				return nil, err
			}
		}
		if found {
			names = append(names, name)
		}
	}
	return nonEmpty(page(list("measurements", texts("name", names)), statement.Offset, statement.Limit)), nil
}

func (s Runner) hasSeries(ctx context.Context, place catalog.Namespace, measurement string, condition influxql.Expr) (bool, error) {
	tables, err := s.Catalog.Tables(ctx, place, &influxql.Measurement{Name: measurement}, catalog.Span{})
	if err != nil || len(tables) == 0 {
		return false, err
	}
	series, err := s.series(tables[0], nil, condition)
	return err == nil && series.Len > 0, err
}

// each answers for every measurement of the sources, or of the database where there are none.
func (s Runner) each(ctx context.Context, database string, sources influxql.Sources, answer func(*catalog.Table) (*exec.Series, error)) ([]*exec.Series, error) {
	if len(sources) == 0 {
		sources = influxql.Sources{&influxql.Measurement{Regex: &influxql.RegexLiteral{Val: regexp.MustCompile("")}}}
	}
	var all []*exec.Series
	for _, source := range sources.Measurements() {
		source = source.Clone()
		source.Database = cmp.Or(source.Database, database)
		tables, err := s.Tables(ctx, source, catalog.Span{})
		if err != nil {
			return nil, err
		}
		for _, table := range tables {
			series, err := answer(table)
			if err != nil {
				return nil, err
			}
			all = append(all, nonEmpty(series)...)
		}
	}
	slices.SortStableFunc(all, func(a, b *exec.Series) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(all, func(a, b *exec.Series) bool { return a.Name == b.Name }), nil
}

func fieldKeys(t *catalog.Table) *exec.Series {
	fields := slices.DeleteFunc(t.Members(), func(f schema.Field) bool { return t.Tags[f.Name] })
	slices.SortFunc(fields, func(a, b schema.Field) int { return cmp.Compare(a.Name, b.Name) })
	var names, types []string
	for _, field := range fields {
		names, types = append(names, field.Name), append(types, expr.DataType(field.Type).String())
	}
	return list(t.Name, texts("fieldKey", names), texts("fieldType", types))
}

func texts(name string, values []string) schema.Column {
	return schema.Column{Field: schema.Field{Name: name, Type: schema.String}, Texts: values}
}

func list(name string, columns ...schema.Column) *exec.Series {
	return &exec.Series{Name: name, Rows: &schema.Batch{Len: columns[0].Len(), Columns: columns}}
}

func page(s *exec.Series, offset, limit int) *exec.Series {
	from, to := min(offset, s.Rows.Len), s.Rows.Len
	if limit > 0 {
		to = from + min(limit, to-from)
	}
	s.Rows = s.Rows.Slice(from, to)
	return s
}

func nonEmpty(s *exec.Series) []*exec.Series {
	if s.Rows.Len == 0 {
		return nil
	}
	return []*exec.Series{s}
}
