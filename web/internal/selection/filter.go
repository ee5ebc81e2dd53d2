package selection

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/influxdata/influxql"

	"github.com/parqflow/parqflow/schema"
)

// filter tests one column. A row meets = with any of the values, and != with none of them.
// A null meets only the operator empty, which empty text meets too.
type filter struct {
	column   schema.Field
	operator string
	// values are text as it is, and numbers and booleans as both languages spell them.
	values []string
}

// operatorsOf lists what a type can be tested with.
func operatorsOf(t schema.Type) []string {
	operators := []string{"empty", "not empty"}
	switch {
	case IsNumber(t):
		return append(operators, "=", "!=", "<", "<=", ">", ">=")
	case t == schema.String:
		return append(operators, "=", "!=", "contains")
	case t == schema.Boolean:
		return append(operators, "=", "!=")
	}
	return operators
}

func parseFilter(d *Dataset, text string) (f filter, err error) {
	var parts []string
	if json.Unmarshal([]byte(text), &parts) != nil || len(parts) < 2 {
		return f, malformed(`a filter is a JSON array such as ["TempPV",">","70"]`)
	}
	f.operator, f.values = parts[1], parts[2:]
	f.column, err = d.column(parts[0])
	switch {
	case err != nil:
		return f, err
	case !slices.Contains(operatorsOf(f.column.Type), f.operator):
		return f, malformed("column %q holds %s values, which cannot be tested with %q", f.column.Name, f.column.Type, f.operator)
	case strings.HasSuffix(f.operator, "empty") != (len(f.values) == 0):
		return f, malformed("the filter on %q has the wrong number of values", f.column.Name)
	}
	for i, value := range f.values {
		spelled, ok := literal(f.column.Type, value)
		if !ok {
			return f, malformed("column %q holds %s values, and %q is not one", f.column.Name, f.column.Type, value)
		}
		f.values[i] = spelled
	}
	return f, nil
}

func literal(t schema.Type, text string) (spelled string, ok bool) {
	if t == schema.String {
		return text, true
	}
	text = strings.TrimSpace(text)
	if t == schema.Boolean {
		value, err := strconv.ParseBool(text)
		return strconv.FormatBool(value), err == nil
	}
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil && !isFloat(t) {
		return strconv.FormatInt(whole, 10), true
	}
	if whole, err := strconv.ParseUint(text, 10, 64); err == nil && t == schema.Uint64 {
		return strconv.FormatUint(whole, 10), true
	}
	// InfluxQL has no exponents, and takes a number without a point for a whole one.
	number, err := strconv.ParseFloat(text, 64)
	spelled = strconv.FormatFloat(number, 'f', -1, 64)
	if !strings.Contains(spelled, ".") {
		spelled += ".0"
	}
	return spelled, err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
}

// join spells a test for each value, and joins them.
func (f filter) join(test func(value string) string) string {
	tests := make([]string, len(f.values))
	for i, value := range f.values {
		tests[i] = test(value)
	}
	if len(tests) == 1 || f.operator == "!=" {
		return strings.Join(tests, " AND ")
	}
	return "(" + strings.Join(tests, " OR ") + ")"
}

// condition spells the filter in InfluxQL.
func (f filter) condition() string {
	name := influxql.QuoteIdent(f.column.Name)
	switch f.operator {
	case "empty":
		return name + "::tag = ''"
	case "not empty":
		return name + "::tag != ''"
	}
	return f.join(func(value string) string {
		switch {
		case f.operator == "contains":
			return name + " =~ /(?i)" + pattern(value) + "/"
		case f.column.Type != schema.String:
			return name + " " + f.operator + " " + value
		}
		return compareText(name, f.operator, value)
	})
}

// compareText takes = or !=.
func compareText(operand, operator, text string) string {
	if strings.ContainsAny(text, "\r\x00") { // no string of InfluxQL holds these
		return operand + " " + operator[:1] + "~ /^" + pattern(text) + "$/"
	}
	return operand + " " + operator + " " + influxql.QuoteString(text)
}

// Spells is the condition that a column of any type has a value that is spelled so. Nil stands for a null.
func Spells(column string, text *string) string {
	return compareText(influxql.QuoteIdent(column)+"::tag", "=", *cmp.Or(text, new("")))
}

// pattern is a regular expression for text. It holds nothing that could end a literal.
func pattern(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if r == '/' || r == '\\' || unicode.IsControl(r) {
			fmt.Fprintf(&escaped, `\x{%x}`, r)
		} else {
			escaped.WriteString(regexp.QuoteMeta(string(r)))
		}
	}
	return escaped.String()
}

// sql spells the filter for DuckDB.
func (f filter) sql() string {
	name := sqlName(f.column.Name)
	switch f.operator {
	case "empty":
		return "coalesce(" + name + "::VARCHAR, '') = ''"
	case "not empty":
		return name + "::VARCHAR != ''"
	case "contains":
		return f.join(func(value string) string {
			return "regexp_matches(" + name + ", " + sqlText("(?i)"+pattern(value)) + ")"
		})
	}
	tests := f.join(func(value string) string {
		switch {
		case f.column.Type == schema.String:
			value = sqlText(value)
		case f.column.Type == schema.Float:
			value = sqlText(value) + "::FLOAT"
		case strings.Contains(value, "."):
			value = sqlText(value) + "::DOUBLE"
		}
		return name + " " + f.operator + " " + value
	})
	// To DuckDB, NaN is the greatest number.
	if isFloat(f.column.Type) && strings.ContainsAny(f.operator, "!>") {
		tests += " AND NOT isnan(" + name + ")"
	}
	return tests
}
