// Package selection is the choice of rows that the Data view keeps in its address. The chart, the table, a download
// and a delete all start from one, and it spells itself as parameters of GET /data and as SQL for DuckDB.
package selection

import (
	"cmp"
	"context"
	"encoding/json"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/influxdata/influxql"

	"github.com/parqflow/parqflow/internal/query/pinned"
	"github.com/parqflow/parqflow/internal/query/timeparam"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/query"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

// functions are those that sum up a bucket.
var functions = []string{"mean", "min", "max", "median", "sum", "count", "first", "last"}

// Selection is some rows of a dataset, as they are or summed up in buckets of time.
type Selection struct {
	*Dataset
	// Name is the file or dataset as it was asked for.
	Name string
	// From is included and To is not. Each is zero for no bound. On a wall clock they are its readings, as UTC.
	// So is Now, the time that relative bounds count from.
	From, To, Now time.Time
	// Zone is that of buckets, and of times as they are shown. On a wall clock it is UTC.
	Zone *time.Location
	// By names the columns that tell series apart.
	By []string
	// Every is the width of the buckets, or 0 for plain rows.
	Every time.Duration

	given    url.Values
	filters  []filter
	chosen   []schema.Field
	function string
}

// Parse reads a selection from these parameters, of which all but name are optional:
//
//	name, from, to, timezone, every  as for GET /data
//	column    a column to show, in place of all; it may be repeated
//	by        a JSON array of the columns that tell series apart
//	filter    a JSON array of a column, an operator and values; it may be repeated, and a row must meet all
//	function  what sums up a bucket
func Parse(ctx context.Context, files *store.Store, given url.Values, now time.Time) (*Selection, error) {
	dataset, err := Open(ctx, files, given.Get("name"))
	if err != nil {
		return nil, err
	}
	s := &Selection{Dataset: dataset, Name: given.Get("name"), given: given}
	if err := cmp.Or(s.readTimes(now), s.readColumns(), s.readFilters(), s.readBuckets()); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Selection) readTimes(now time.Time) (err error) {
	s.Zone, err = time.LoadLocation(s.given.Get("timezone"))
	if err != nil {
		return malformed("timezone: %v", err)
	}
	if s.HasWallClock() {
		_, ahead := now.In(s.Zone).Zone()
		now, s.Zone = now.Add(time.Duration(ahead)*time.Second), time.UTC
	}
	s.Now = now.Truncate(time.Millisecond)
	for name, bound := range map[string]*time.Time{"from": &s.From, "to": &s.To} {
		if s.given.Get(name) == "" {
			continue
		}
		if s.NoTime != nil {
			return malformed("%s: %w", name, s.NoTime)
		}
		// To the second, requests that are sent together mostly agree on a relative bound.
		*bound, err = timeparam.Parse(s.given.Get(name), s.Now.Truncate(time.Second), s.Zone)
		if err != nil {
			return malformed("%s: %w", name, err)
		}
	}
	if !s.From.IsZero() && !s.To.IsZero() && !s.From.Before(s.To) {
		return malformed("the range of time is empty, since from is not before to")
	}
	return nil
}

func (s *Selection) readColumns() error {
	s.By = s.Series()
	if s.given.Has("by") && json.Unmarshal([]byte(s.given.Get("by")), &s.By) != nil {
		return malformed("by takes a JSON array of names")
	}
	for _, name := range s.By {
		if _, err := s.column(name); err != nil {
			return err
		}
	}
	for _, name := range s.given["column"] {
		field, err := s.column(name)
		if err != nil {
			return err
		}
		s.chosen = append(s.chosen, field)
	}
	return nil
}

func (s *Selection) readFilters() error {
	for _, text := range s.given["filter"] {
		f, err := parseFilter(s.Dataset, text)
		if err != nil {
			return err
		}
		s.filters = append(s.filters, f)
	}
	return nil
}

func (s *Selection) readBuckets() (err error) {
	if s.given.Get("every") == "" {
		return nil
	}
	s.Every, err = influxql.ParseDuration(s.given.Get("every"))
	s.function = cmp.Or(s.given.Get("function"), functions[0])
	// DuckDB lays other widths on another grid.
	switch {
	case err != nil || s.Every < time.Second || time.Hour%s.Every != 0 && s.Every != day && s.Every != week:
		return malformed("every takes 1d, 1w, or a whole part of an hour such as 10s or 15m")
	case !slices.Contains(functions, s.function):
		return malformed("function is one of %s", strings.Join(functions, ", "))
	case s.NoTime != nil:
		return malformed("every: %w", s.NoTime)
	case len(s.Readings()) == 0:
		return malformed("buckets need a column of numbers to sum up")
	}
	return nil
}

const day, week = 24 * time.Hour, 7 * 24 * time.Hour

// Readings are the chosen columns but the time and the series. In buckets, only numbers are.
func (s *Selection) Readings() []schema.Field {
	fields := s.chosen
	if fields == nil {
		fields = s.Columns
	}
	return slices.DeleteFunc(slices.Clone(fields), func(f schema.Field) bool {
		return f.Name == s.TimeColumn || slices.Contains(s.By, f.Name) || s.Every > 0 && !IsNumber(f.Type)
	})
}

// ResultName names a reading's column in the answer, such as TempPV_mean.
func (s *Selection) ResultName(reading string) string {
	if s.Every == 0 {
		return reading
	}
	return reading + "_" + s.function
}

// plainColumns names the columns of plain rows, or none for those that are stored.
func (s *Selection) plainColumns() (names []string) {
	if s.chosen == nil && len(s.Columns) == len(s.Fields) {
		return nil
	}
	for _, f := range s.Columns {
		if s.chosen == nil || f.Name == s.TimeColumn || slices.Contains(s.By, f.Name) || columnar.IndexOf(s.chosen, f.Name) >= 0 {
			names = append(names, f.Name)
		}
	}
	return names
}

// Where is the filters as a condition of a query, or empty for none.
func (s *Selection) Where() string { return conditionOf(s.filters) }

func conditionOf(filters []filter) string {
	conditions := make([]string, len(filters))
	for i, f := range filters {
		conditions[i] = f.condition()
	}
	return strings.Join(conditions, " AND ")
}

// ForDelete is Name and Where as a delete takes them: its condition knows no folders, so those go into its name.
func (s *Selection) ForDelete() (name, where string, err error) {
	dir, file := path.Split(s.Name)
	var stored []filter
	for _, f := range s.filters {
		switch {
		case !s.IsFolder(f.column.Name):
			stored = append(stored, f)
		case f.operator == "=" && len(f.values) == 1:
			dir += paths.Escape(f.column.Name) + "=" + paths.Escape(f.values[0]) + "/"
		default:
			return "", "", malformed("%s is a folder and no stored column, so a delete takes one value of it at a time", f.column.Name)
		}
	}
	return dir + file, conditionOf(stored), nil
}

// IsWhole reports whether the answer has one row for each of the dataset's.
func (s *Selection) IsWhole() bool {
	return s.filters == nil && s.From.IsZero() && s.To.IsZero() && s.Every == 0
}

// IsRelative reports whether the selection's start moves on with the clock.
func (s *Selection) IsRelative() bool {
	later, err := timeparam.Parse(s.given.Get("from"), s.Now.Add(week), s.Zone)
	return err == nil && !s.From.IsZero() && !later.Equal(s.From)
}

// Scope is the parameters of GET /data that choose the stored rows.
func (s *Selection) Scope() url.Values {
	scope := url.Values{"where": {s.Where()}}
	for name, bound := range map[string]time.Time{"from": s.From, "to": s.To} {
		if !bound.IsZero() {
			scope.Set(name, bound.UTC().Format(time.RFC3339Nano))
		}
	}
	return scope
}

// Parameters is Scope, and what makes the answer of those rows.
func (s *Selection) Parameters() url.Values {
	parameters := s.Scope()
	if s.Every == 0 {
		parameters.Set("columns", List(s.plainColumns()))
		return parameters
	}
	var results []string
	for _, f := range s.Readings() {
		results = append(results, s.function+"("+influxql.QuoteIdent(f.Name)+") AS "+influxql.QuoteIdent(s.ResultName(f.Name)))
	}
	parameters.Set("select", strings.Join(results, ", "))
	parameters.Set("every", s.given.Get("every"))
	parameters.Set("by", List(s.By))
	parameters.Set("timezone", s.Zone.String())
	return parameters
}

// URL is the path and query of GET /data for the selection. A bound such as -1h stays relative.
func (s *Selection) URL(format string) string {
	parameters := s.Parameters()
	parameters.Set("format", format)
	for _, name := range []string{"from", "to"} {
		if text := s.given.Get(name); text != "" {
			parameters.Set(name, text)
			parameters.Set("timezone", s.given.Get("timezone"))
		}
	}
	for name := range parameters {
		if parameters.Get(name) == "" {
			parameters.Del(name)
		}
	}
	return (&url.URL{Path: "data/" + s.Name, RawQuery: parameters.Encode()}).String()
}

// List spells names as a list parameter: with commas, or as JSON where that would change one.
func List(names []string) string {
	plain := strings.Join(names, ",")
	if read, _ := option.ParseList(plain); slices.Equal(read, names) {
		return plain
	}
	text, _ := json.Marshal(names) // strings always can be
	return string(text)
}

// Request reads parameters of GET /data.
func Request(parameters url.Values) (request query.Request, err error) {
	for name := range parameters {
		err = cmp.Or(err, request.Set(name, parameters.Get(name)))
	}
	return request, err
}

// Read calls use with each batch of the answer to some parameters of GET /data.
func (s *Selection) Read(ctx context.Context, engine *query.Engine, parameters url.Values, use func(*schema.Batch)) error {
	request, err := Request(parameters)
	if err != nil {
		return err
	}
	return s.Ask(ctx, engine, request, use)
}

// Ask calls use with each batch of the answer to a request. It reads the files that the selection was parsed on.
func (s *Selection) Ask(ctx context.Context, engine *query.Engine, request query.Request, use func(*schema.Batch)) error {
	for batch, err := range engine.Read(pinned.With(ctx, s.Name, s.Snapshot), s.Name, request) {
		if err != nil {
			return err
		}
		use(batch)
	}
	return nil
}
