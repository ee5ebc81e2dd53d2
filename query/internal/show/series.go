package show

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/influxdata/influxql"

	"github.com/parqflow/parqflow/internal/store/block"
	"github.com/parqflow/parqflow/query/internal/catalog"
	"github.com/parqflow/parqflow/query/internal/exec"
	"github.com/parqflow/parqflow/query/internal/expr"
	"github.com/parqflow/parqflow/query/internal/filter"
	"github.com/parqflow/parqflow/query/internal/frame"
	"github.com/parqflow/parqflow/query/internal/group"
	"github.com/parqflow/parqflow/query/internal/plan"
	"github.com/parqflow/parqflow/query/internal/scan"
	"github.com/parqflow/parqflow/schema"
)

// series lists in order the distinct values of some tags, among the series that meet a condition on tags.
// A condition on time chooses whole files, as InfluxDB's chooses whole shards.
func (s Runner) series(t *catalog.Table, tags []string, condition influxql.Expr) (*schema.Batch, error) {
	condition, from, to, err := plan.SplitTime(influxql.CloneExpr(condition), s.Now, nil)
	if err != nil {
		return nil, err
	}
	for _, ref := range expr.Refs(condition) {
		if _, found := t.Member(ref.Val); found && t.LineProtocol && !t.Tags[ref.Val] {
			return nil, schema.Errorf(schema.ErrMalformed, "a condition on the field %q is not supported in SHOW; use tags and time", ref.Val)
		}
		ref.Type = influxql.Tag
	}
	names := plan.NamesOf(t)
	var wanted []frame.Column
	for _, tag := range tags {
		wanted = append(wanted, names.Tag(tag))
	}
	test, tested := names.Filter(condition)
	lookup, found, memory := s.Index.Lookup(s.Budget, slices.Concat(wanted, tested), nil), group.NewSet(wanted), s.Budget.Share()
	defer memory.Release()
	var previous *schema.Batch
	inRange := &scan.Scan{Files: t.Files, From: from, To: to}
	lookup.Expect(inRange.Visited)
	for _, file := range t.Files {
		if !inRange.Overlaps(file) {
			continue
		}
		series, err := lookup.In(file)
		if err == nil && series != previous {
			f := frame.New(block.Of(series))
			filter.Apply(test, f)
			found.Add(f.Take(wanted, f.Rows))
			f.Free()
			previous, err = series, cmp.Or(s.Budget.Series(found.Len()), memory.Set(found.Size()))
		}
		if err != nil {
			return nil, err
		}
	}
	return found.Values.Take(found.Sorted()), nil
}

// chosenTags lists the tags that WITH KEY names. In a dataset that never named its tags, any column can be named outright.
func chosenTags(t *catalog.Table, op influxql.Token, keys influxql.Expr) []string {
	var named []string
	switch keys := keys.(type) {
	case nil:
		return t.TagNames()
	case *influxql.RegexLiteral:
		return slices.DeleteFunc(t.TagNames(), func(tag string) bool { return keys.Val.MatchString(tag) == (op == influxql.NEQREGEX) })
	case *influxql.StringLiteral:
		named = []string{keys.Val}
	case *influxql.ListLiteral:
		named = slices.Compact(slices.Sorted(slices.Values(keys.Vals)))
	}
	if op == influxql.NEQ {
		return slices.DeleteFunc(t.TagNames(), func(tag string) bool { return slices.Contains(named, tag) })
	}
	return slices.DeleteFunc(named, func(name string) bool { return plan.NamesOf(t).Tag(name).Absent })
}

func (s Runner) tagKeys(t *catalog.Table, statement *influxql.ShowTagKeysStatement) (*exec.Series, error) {
	if statement.SLimit+statement.SOffset > 0 {
		return nil, schema.Errorf(schema.ErrMalformed, "SLIMIT and SOFFSET are not supported in SHOW TAG KEYS")
	}
	tags := chosenTags(t, statement.TagKeyOp, statement.TagKeyExpr)
	if statement.Condition != nil {
		series, err := s.series(t, tags, statement.Condition)
		if err != nil {
			return nil, err
		}
		tags = slices.DeleteFunc(tags, func(tag string) bool { return len(valuesOf(series, tag)) == 0 })
	}
	return page(list(t.Name, texts("tagKey", tags)), statement.Offset, statement.Limit), nil
}

func valuesOf(series *schema.Batch, tag string) []string {
	return slices.DeleteFunc(slices.Clone(series.Column(tag).Texts), func(value string) bool { return value == "" })
}

func (s Runner) tagValues(t *catalog.Table, statement *influxql.ShowTagValuesStatement) (*exec.Series, error) {
	var keys, values []string
	for _, tag := range chosenTags(t, statement.Op, statement.TagKeyExpr) {
		series, err := s.series(t, []string{tag}, statement.Condition)
		if err != nil {
			return nil, err
		}
		for _, value := range valuesOf(series, tag) {
			keys, values = append(keys, tag), append(values, value)
		}
	}
	return page(list(t.Name, texts("key", keys), texts("value", values)), statement.Offset, statement.Limit), nil
}

var escapeMeasurement = strings.NewReplacer(",", `\,`, " ", `\ `)

func (s Runner) seriesKeys(ctx context.Context, statement *influxql.ShowSeriesStatement) ([]*exec.Series, error) {
	memory := s.Budget.Share()
	all, err := s.each(ctx, statement.Database, statement.Sources, func(t *catalog.Table) (*exec.Series, error) {
		series, err := s.series(t, t.TagNames(), statement.Condition)
		if err != nil {
			return nil, err
		}
		keys := make([]string, series.Len)
		for row := range keys {
			keys[row] = escapeMeasurement.Replace(t.Name)
			if tags := exec.TagKey(series, row); tags != "" {
				keys[row] += "," + tags
			}
		}
		slices.Sort(keys)
		column := texts("key", keys)
		return list(t.Name, column), memory.Grow(column.Size())
	})
	var keys []string
	for _, series := range all {
		keys = append(keys, series.Rows.Columns[0].Texts...)
	}
	return nonEmpty(page(list("", texts("key", keys)), statement.Offset, statement.Limit)), err
}
