package influxapi_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"time"
)

// The drawn points lie in three days of one week, since InfluxDB expands wildcards week by week. In the second night,
// clocks in Berlin go back.
var start = time.Date(2025, 10, 24, 0, 0, 0, 0, time.UTC)

const drawnMinutes = 3 * 24 * 60

type drawer struct{ *rand.Rand }

func (d drawer) one(choices ...string) string { return choices[d.IntN(len(choices))] }

// maybe returns one of the choices, in that many of a hundred calls.
func (d drawer) maybe(percent int, choices ...string) string {
	if d.IntN(100) >= percent {
		return ""
	}
	return d.one(choices...)
}

// points draws line protocol with gaps, series that start and stop, and absent tags and fields.
// No two points have the same time or temp, since InfluxDB's choice between equals is left to chance.
func (d drawer) points() (lines []string) {
	n := 0
	for _, series := range []string{
		"vat,section=a,site=north", "vat,section=b,site=north", `vat,line=L2,section=mix\ tank,site=south`, "vat,section=a,site=south", "vat,site=west",
		"air,room=lab", "air,room=Büro,site=north",
	} {
		n++
		litres, minute, last := 0, d.IntN(drawnMinutes/3), drawnMinutes-d.IntN(drawnMinutes/3)
		for ; minute < last; minute += 1 + d.IntN(25) + 400*max(0, d.IntN(60)-58) {
			litres += d.IntN(50) - 5
			fields := []string{
				d.maybe(90, fmt.Sprintf("temp=%d.%04d%d", d.IntN(60)-10, minute, n)), d.maybe(80, fmt.Sprintf("litres=%di", litres)),
				d.maybe(60, "open=true", "open=false"), d.maybe(30, `state="idle"`, `state="fill"`, `state="say \"hi\""`), d.maybe(20*(n%3), "pH=6.5", "pH=7", "pH=7.25"),
			}
			if set := strings.Join(strings.FieldsFunc(strings.Join(fields, "\n"), func(r rune) bool { return r == '\n' }), ","); set != "" {
				lines = append(lines, fmt.Sprintf("%s %s %d", series, set, start.Add(time.Duration(minute)*time.Minute+time.Duration(n-1)*time.Second).UnixNano()))
			}
		}
	}
	d.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	return lines
}

func (d drawer) number() string { return d.one("temp", "temp", "litres", "pH") }

func (d drawer) field() string { return d.one(d.number(), d.number(), "open", `"state"`) }

func (d drawer) tag() string { return d.one("section", "site", "line", "site::tag") }

func (d drawer) instant(minute int) string {
	at := start.Add(time.Duration(minute) * time.Minute)
	return d.one(fmt.Sprintf("%dms", at.UnixMilli()), fmt.Sprint(at.UnixNano()), at.Format("'2006-01-02T15:04:05Z'"))
}

func (d drawer) span() string {
	from := d.IntN(drawnMinutes * 2 / 3)
	return fmt.Sprintf("time %s %s AND time %s %s", d.one(">", ">="), d.instant(from), d.one("<", "<="), d.instant(from+1+d.IntN(drawnMinutes-from-1)))
}

func (d drawer) tagCondition() string {
	return d.tag() + d.one(" = 'north'", " = 'a'", " != 'a'", " = ''", " <> ''", " =~ /^(a|south)$/", " =~ /t/", " !~ /^n/", " =~ /.*/", " = 'mix tank'")
}

func (d drawer) condition(depth int) string {
	if depth > 0 && d.IntN(3) == 0 {
		return "(" + d.condition(depth-1) + d.one(" AND ", " OR ") + d.condition(depth-1) + ")"
	}
	return d.one(d.tagCondition(), d.tagCondition(), d.number()+d.one(" > 7", " <= 20.5", " != 7", " = 7", " >= 300", " * 2 < 15"),
		d.one("open = true", "open != true", `"state" = 'idle'`, `"state" != 'idle'`, `"state" =~ /i/`, `"state" !~ /f/`, "temp > pH", "30 < temp", "abs(temp) < 5", "nothing = ''", "nothing > 1"))
}

func (d drawer) where(bounded bool) string {
	var all []string
	if d.IntN(2) == 0 {
		all = append(all, d.condition(2))
	}
	if bounded || d.IntN(3) > 0 {
		all = append(all, d.span())
	}
	if all == nil {
		return ""
	}
	return " WHERE " + strings.Join(all, " AND ")
}

func (d drawer) aggregate() string {
	return d.one(d.one("mean", "sum", "min", "max", "median", "spread", "stddev")+"("+d.number()+")",
		d.one("mean", "sum", "min", "max", "count", "first", "last")+"("+d.number()+")",
		d.one("count(distinct("+d.field()+"))", "percentile(temp, "+d.one("50", "80", "99.5")+")", "mode(temp)", "count("+d.field()+")"))
}

func (d drawer) transform(of string) string {
	return fmt.Sprintf(d.one("derivative(%s)", "derivative(%s, 1m)", "non_negative_derivative(%s, 1h)", "difference(%s)", "non_negative_difference(%s)",
		"cumulative_sum(%s)", "moving_average(%s, 3)", "elapsed(%s, 1s)"), of)
}

// arithmetic leaves most expressions as they are.
func (d drawer) arithmetic(next func() string) string {
	if d.IntN(4) > 0 {
		return next() + d.maybe(15, " AS x")
	}
	return d.one(next()+" * 1.8 + 32", next()+" / 4", "100 - "+next(), next()+d.one(" - ", " / ", " * ")+next(), d.one("abs", "ceil", "sqrt")+"("+next()+")", "pow("+next()+", 2)")
}

func (d drawer) list(item func() string) string {
	items := []string{item()}
	for d.IntN(3) == 0 {
		items = append(items, item())
	}
	return strings.Join(items, ", ")
}

func (d drawer) tags() string { return d.maybe(60, d.tag(), "*", "site, section", "/^s/", "nothing") }

func (d drawer) groupBy(terms ...string) string {
	if list := strings.Trim(strings.Join(terms, ", "), ", "); list != "" {
		return " GROUP BY " + list
	}
	return ""
}

func (d drawer) window() string {
	return "time(" + d.one("20m", "1h", "1h", "3h", "7h", "1d") + d.maybe(15, ", 5m", ", -10m") + ")"
}

func (d drawer) fill() string {
	return d.maybe(70, " fill(null)", " fill(none)", " fill(0)", " fill(-1.5)", " fill(previous)", " fill(linear)")
}

func (d drawer) tail() string {
	return d.maybe(20, " ORDER BY time DESC") + d.maybe(25, " LIMIT 1", " LIMIT 5", " LIMIT 4 OFFSET 2") + d.maybe(20, " tz('Europe/Berlin')", " tz('Asia/Kolkata')")
}

// faults match the statements that InfluxDB 1.6 itself answers wrongly. docs/reference/queries.md says what we do.
var faults = []*regexp.Regexp{
	regexp.MustCompile(`(distinct|top|bottom|integral)\(.* DESC`),          // it keeps to ascending order within a bucket
	regexp.MustCompile(`integral.*(GROUP BY .*(\*|/|s[ei]|line)|air|/a/)`), // it gives the series' last buckets in any order
	regexp.MustCompile(`(top|bottom).*LIMIT`),                              // it limits the rows before it ranks them
	regexp.MustCompile(`time\([37]h.*Berlin`),                              // its filled buckets leave the grid when clocks change
	regexp.MustCompile(`(\), site |section, 3).*fill\([-0]`),               // it fills a tag with a number
}

func (d drawer) statement() string {
	for {
		if s := d.anyStatement(); !slices.ContainsFunc(faults, func(fault *regexp.Regexp) bool { return fault.MatchString(s) }) {
			return s
		}
	}
}

func (d drawer) from() string {
	return " FROM " + d.one("vat", "vat", "vat", `"autogen"."vat"`, "vat, air", "/a/")
}

func (d drawer) anyStatement() string {
	inBuckets := func(fields string) string {
		return "SELECT " + fields + d.from() + d.where(true) + d.groupBy(d.window(), d.tags()) + d.fill() + d.tail()
	}
	overAll := func(fields string) string {
		return "SELECT " + fields + d.from() + d.where(false) + d.groupBy(d.tags()) + d.tail()
	}
	switch d.IntN(12) {
	case 0, 1:
		return inBuckets(d.list(func() string { return d.arithmetic(d.aggregate) }))
	case 2:
		return inBuckets(d.list(func() string { return d.one(d.transform(d.aggregate()), d.transform(d.aggregate()), d.aggregate()) }))
	case 3:
		return overAll(d.list(func() string { return d.arithmetic(d.aggregate) }))
	case 4:
		return overAll(d.one("first("+d.field()+")", "last("+d.field()+")", "min("+d.number()+")", "max("+d.number()+")") + d.maybe(50, ", section", ", *", `, "state", temp`))
	case 5:
		return overAll(d.list(func() string { return d.one(d.arithmetic(d.number), d.field(), d.tag(), "*", "/t/", "litres::float") }))
	case 6:
		return overAll(d.one(d.transform(d.number()), "distinct("+d.field()+")", "integral("+d.number()+", 1h)", "mean(*)", "last(*)", "count(/t/)"))
	case 7:
		rare := d.one(d.one("top", "bottom")+"("+d.number()+d.maybe(40, ", section")+", 3)", "last("+d.field()+"), site", "max(*)", "distinct("+d.field()+")", "integral(temp)")
		return d.one(inBuckets(rare), overAll(rare))
	case 8, 9:
		return d.subquery()
	}
	return d.show()
}

func (d drawer) subquery() string {
	span, outer := " WHERE "+d.span(), d.one("mean", "max", "sum", "count", "last")+"(v)"
	switch window := d.window(); d.IntN(4) {
	case 0:
		return "SELECT " + outer + " FROM (SELECT " + d.number() + " * 2 AS v FROM vat" + d.where(false) + d.groupBy(d.tags()) + ")" + span + d.groupBy(d.maybe(50, window), d.maybe(50, "site"))
	case 1:
		// InfluxDB 1.6 loses rows when it regroups series that were filled or transformed, so those keep their groups.
		inner := d.one(d.aggregate()+" AS v FROM vat"+span+d.groupBy(window, "site, section"), d.one(d.aggregate(), d.transform("max(litres)"))+" AS v FROM vat"+span+d.groupBy(window, "site")+d.fill())
		return "SELECT sum(v) FROM (SELECT " + strings.ReplaceAll(inner, "stddev", "mean") + ")" + span + d.groupBy(window, "site") + d.fill()
	case 2:
		return "SELECT v FROM (SELECT " + d.aggregate() + " AS v FROM vat" + span + d.groupBy(window, "site") + ")" + d.maybe(50, " WHERE v > 7", " WHERE site = 'north'") + " GROUP BY site"
	}
	return "SELECT " + outer + " FROM (SELECT " + d.one("last", "max") + "(temp) AS v FROM vat" + d.where(false) + " GROUP BY *)" + d.groupBy(d.maybe(50, "site"))
}

func (d drawer) show() string {
	from, where, limit := d.maybe(70, " FROM vat", " FROM /a/", " FROM nothing"), d.maybe(50, " WHERE "+d.tagCondition()), d.maybe(20, " LIMIT 2", " LIMIT 2 OFFSET 1")
	return d.one("SHOW MEASUREMENTS"+d.maybe(50, " WITH MEASUREMENT =~ /v/", " WITH MEASUREMENT = air")+d.maybe(30, " WHERE site = 'south'", " WHERE room =~ /l/")+limit,
		"SHOW TAG KEYS"+from+where+limit, "SHOW FIELD KEYS"+from, "SHOW SERIES"+from+where+limit, "SHOW RETENTION POLICIES",
		"SHOW TAG VALUES"+from+" WITH KEY "+d.one("= site", "= line", "IN (site, room)", "=~ /^s/", "!= site")+where+limit)
}
