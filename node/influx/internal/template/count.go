package template

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/parqflow/parqflow/internal/schema/influx"
	"github.com/parqflow/parqflow/node/influx/internal/client"
)

// countColumn names the result of a count in SQL.
const countColumn = "parqflow_points"

type countPatterns struct{ opaque, selects, selection, stage, source *regexp.Regexp }

var counting = sync.OnceValue(func() countPatterns {
	return countPatterns{
		opaque:    regexp.MustCompile(`'(\\.|[^'\\])*'|"(\\.|[^"\\])*"|--.*|//.*`),
		selects:   regexp.MustCompile(`(?i)\bselect\b`),
		selection: regexp.MustCompile(`(?is)^\s*select\b(.*?)(\bfrom\b.*?)(\b(group\s+by|order\s+by|s?limit\s+\d|fill\s*\(|tz\s*\().*)?$`),
		stage:     regexp.MustCompile(`\|>\s*([\w.]+)`),
		source:    regexp.MustCompile(`([=(\[:,>]\s*)?\bfrom\s*\(`),
	}
})

// masked blanks out a query's comments and hides its quoted text, and leaves all else where it is.
func masked(text string) string {
	return counting().opaque.ReplaceAllStringFunc(text, func(found string) string {
		if found[0] == '-' || found[0] == '/' {
			return strings.Repeat(" ", len(found))
		}
		return strings.Repeat("?", len(found))
	})
}

// Statements splits an InfluxQL or SQL query, and leaves out the empty statements.
func Statements(text string) (statements []string) {
	for part := range strings.SplitSeq(masked(text), ";") {
		if strings.TrimSpace(part) != "" {
			statements = append(statements, text[:len(part)])
		}
		text = text[min(len(part)+1, len(text)):]
	}
	return statements
}

// Counter returns a query that has InfluxDB count the points which t reads, or t itself if none can be derived.
// If same is set, [Points] gives the same number for the replies to both.
func (t Template) Counter() (counter Template, same bool) {
	derive := func() (string, bool) { return t.selectInstead("count(*)") }
	if t.language == client.Flux {
		derive = t.countPiped
	}
	text, same := derive()
	if !hasBothTimes(text) {
		return t, true
	}
	same = same && !t.IsLimited()
	t.Text = text
	return t, same
}

// SumQuery returns a query that has InfluxDB sum each field of numbers in the points which t reads. Only InfluxQL can ask that.
func (t Template) SumQuery() (summer Template, ok bool) {
	t.Text, _ = t.selectInstead("count(*), sum(*)")
	return t, t.language == client.InfluxQL && hasBothTimes(t.Text)
}

func hasBothTimes(text string) bool {
	return patterns().start.MatchString(text) && patterns().stop.MatchString(text)
}

// selectInstead keeps each statement's FROM and WHERE, and selects other columns.
func (t Template) selectInstead(columns string) (text string, same bool) {
	var counts []string
	same = true
	for _, statement := range Statements(t.Text) {
		plain := masked(statement)
		at := counting().selection.FindStringSubmatchIndex(plain)
		if at == nil || len(counting().selects.FindAllString(plain, 2)) > 1 {
			return "", false
		}
		selected, source, rest := strings.TrimSpace(plain[at[2]:at[3]]), statement[at[4]:at[5]], plain[at[5]:]
		if t.language == client.SQL {
			counts = append(counts, "SELECT "+columns+" AS "+countColumn+" "+source)
			same = same && !strings.Contains(selected, "(") && !strings.Contains(strings.ToLower(rest), "group")
		} else {
			counts = append(counts, "SELECT "+columns+" "+source)
			same = same && selected == "*"
		}
	}
	return strings.Join(counts, "\n;"), same
}

// countPiped keeps the range and the filters of a single pipeline, which InfluxDB counts in its storage engine.
func (t Template) countPiped() (text string, same bool) {
	plain := masked(t.Text)
	if sources := counting().source.FindAllStringSubmatch(plain, 2); len(sources) != 1 || sources[0][1] != "" {
		return "", false
	}
	end := len(plain)
	for _, at := range counting().stage.FindAllStringSubmatchIndex(plain, -1) {
		if name := plain[at[2]:at[3]]; name != "range" && name != "filter" {
			end = at[0]
			break
		}
	}
	return t.Text[:end] + "\n|> count()", end == len(plain)
}

// Points returns what a table adds to the count of its slice: the counts in it, or else as many as a count of it would give.
// Flux and InfluxQL count the values of fields, and SQL counts rows.
func (t Template) Points(table *influx.Table) (points int64) {
	if t.language != client.InfluxQL {
		for i, name := range table.Columns {
			if name == countColumn || name == "_value" && table.Flux && !slices.Contains(table.Columns, "_time") {
				return sumOf(table, i, func(v influx.Value) int64 { return v.Bits })
			}
		}
		if !table.Flux || table.IsLong() {
			return int64(table.Len())
		}
	}
	isCount := !slices.ContainsFunc(table.Columns, func(name string) bool { return name != influx.TimeColumn && !strings.HasPrefix(name, "count_") })
	for i, name := range table.Columns {
		switch {
		case name == influx.TimeColumn || slices.Contains(table.Tags, name):
		case isCount:
			points += sumOf(table, i, func(v influx.Value) int64 { return v.Bits })
		default:
			points += sumOf(table, i, func(influx.Value) int64 { return 1 })
		}
	}
	return points
}

// sumOf adds up what the cells of a column that are not null are worth.
func sumOf(table *influx.Table, column int, worth func(influx.Value) int64) (sum int64) {
	for at := column; at < len(table.Cells); at += len(table.Columns) {
		if table.Cells[at].Kind != influx.Null {
			sum += worth(table.Cells[at])
		}
	}
	return sum
}
