package query

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/influxdata/influxql"

	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/query/internal/catalog"
	"github.com/parqflow/parqflow/query/internal/exec"
	"github.com/parqflow/parqflow/query/internal/plan"
	"github.com/parqflow/parqflow/query/internal/show"
	"github.com/parqflow/parqflow/schema"
)

// Statement is one statement of InfluxQL.
type Statement struct{ parsed influxql.Statement }

// Parse reads statements that semicolons divide. Parameters has the values of names such as $section, as encoding/json gives them.
// An error matches [schema.ErrMalformed] or [schema.ErrTooLarge].
func Parse(text string, parameters map[string]any) ([]Statement, error) {
	parsed, err := parseQuery(text, parameters)
	statements := make([]Statement, len(parsed))
	for i, statement := range parsed {
		statements[i] = Statement{statement}
	}
	return statements, err
}

// Zone is the time zone that the statement's times are to be shown in.
func (s Statement) Zone() *time.Location {
	if selects, ok := s.parsed.(*influxql.SelectStatement); ok && selects.Location != nil {
		return selects.Location
	}
	return time.UTC
}

// Session is what statements leave unsaid.
type Session struct {
	// Database is a folder, or empty for the data folder itself. Policy is a folder below that, or empty.
	Database, Policy string
	// Strict refuses a measurement or a column that does not exist, for which InfluxDB gives an empty answer.
	Strict bool
	// Now defaults to the present.
	Now time.Time
}

// Series is some rows of one series of an answer. A long series comes in several.
type Series = exec.Series

// Execute yields the answer to a statement, and ends after an error.
func (e *Engine) Execute(ctx context.Context, statement Statement, session Session) iter.Seq2[*Series, error] {
	planner := &plan.Planner{Catalog: &e.catalog, Namespace: catalog.Namespace{Database: session.Database, Policy: session.Policy}, Now: session.Now, Strict: session.Strict}
	if planner.Now.IsZero() {
		planner.Now = time.Now()
	}
	return stream(ctx, e, func(x *exec.Executor, emit func(*Series) error) error {
		switch statement := statement.parsed.(type) {
		case *influxql.SelectStatement:
			plans, err := safely(func() ([]*plan.Plan, error) { return planner.Select(ctx, statement) })
			if err != nil {
				return err
			}
			return x.Run(plans, emit)
		case nil:
			return malformed("the statement is empty; get one from Parse")
		case *influxql.CreateDatabaseStatement:
			return nil // writers send it first, and the first write makes the folder
		}
		all, err := show.Runner{Planner: planner, Executor: x}.Show(ctx, statement.parsed)
		if errors.Is(err, show.ErrNotShown) {
			return unsupported(statement.parsed)
		}
		x.Budget.ReleaseTurn()
		for i := 0; err == nil && i < len(all); i++ {
			err = emit(all[i])
		}
		return err
	})
}

// unsupported names a statement by its first keywords, which leaves out any password.
func unsupported(statement influxql.Statement) error {
	words := strings.Fields(statement.String())
	if end := slices.IndexFunc(words, func(word string) bool {
		return influxql.Lookup(word) == influxql.IDENT || word == "FROM" || word == "ON" || word == "WHERE"
	}); end > 0 {
		words = words[:end]
	}
	if words[0] == "SHOW" || words[0] == "EXPLAIN" {
		return malformed("%s is not supported", strings.Join(words, " "))
	}
	return malformed("%s is not supported: a query cannot change anything", strings.Join(words, " "))
}

// Flat yields the answer to a statement as plain rows: the measurement where there may be several, the time, the tags and the values.
// Every batch has the same fields, and there is at least one.
func (e *Engine) Flat(ctx context.Context, statement Statement, session Session) iter.Seq2[*schema.Batch, error] {
	return func(yield func(*schema.Batch, error) bool) {
		var fields []schema.Field
		for series, err := range e.Execute(ctx, statement, session) {
			var batch *schema.Batch
			if err == nil {
				batch, err = flatten(series, statement.hasManySources(), fields)
			}
			if !yield(batch, err) || err != nil {
				return
			}
			fields = batch.Fields()
		}
		if fields == nil {
			yield(&schema.Batch{Columns: []schema.Column{{Field: plan.SubqueryTime}}}, nil)
		}
	}
}

// flatten gives the rows the types of fields, unless that is nil.
func flatten(series *Series, named bool, fields []schema.Field) (batch *schema.Batch, err error) {
	batch = withUniqueNames(series.Flat(schema.Field{Name: series.TimeName, Type: schema.TimestampNanos}), series)
	if fields == nil {
		err = checkUnique(batch.Fields())
	}
	if named {
		names := schema.Column{Field: schema.Field{Name: "measurement", Type: schema.String}, Texts: slices.Repeat([]string{series.Name}, batch.Len)}
		for batch.Column(names.Name) != nil {
			names.Name += "_1"
		}
		batch.Columns = slices.Insert(batch.Columns, 0, names)
	}
	for i := 0; i < len(fields) && err == nil; i++ {
		batch.Columns[i], err = cell.Convert(&batch.Columns[i], fields[i])
	}
	return batch, err
}

// checkUnique refuses two columns of one name, which no flat format can tell apart.
func checkUnique(fields []schema.Field) error {
	seen := make(map[string]bool, len(fields))
	for _, field := range fields {
		if seen[field.Name] {
			return malformed("the answer would have two columns named %q; give one another name with AS", field.Name)
		}
		seen[field.Name] = true
	}
	return nil
}

// withUniqueNames leaves out the time or a tag whose name a selected column has too.
func withUniqueNames(batch *schema.Batch, series *Series) *schema.Batch {
	added := len(batch.Columns) - len(series.Rows.Columns)
	leading := slices.DeleteFunc(slices.Clone(batch.Columns[:added]), func(c schema.Column) bool { return series.Rows.Column(c.Name) != nil })
	batch.Columns = append(leading, series.Rows.Columns...)
	return batch
}

func (s Statement) hasManySources() bool {
	var sources influxql.Sources
	switch statement := s.parsed.(type) {
	case *influxql.SelectStatement:
		sources = statement.Sources
	case *influxql.ShowFieldKeysStatement:
		sources = statement.Sources
	case *influxql.ShowTagKeysStatement:
		sources = statement.Sources
	case *influxql.ShowTagValuesStatement:
		sources = statement.Sources
	default:
		return false
	}
	measurements := sources.Measurements()
	return len(measurements) == 0 || slices.ContainsFunc(measurements, func(m *influxql.Measurement) bool { return m.Regex != nil || m.Name != measurements[0].Name })
}
