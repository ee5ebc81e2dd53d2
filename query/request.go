package query

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/influxdata/influxql"

	"github.com/parqflow/parqflow/internal/query/timeparam"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/query/internal/point"
	"github.com/parqflow/parqflow/query/internal/scan"
)

// Request is a question about one dataset that is answered with flat rows. Its zero value asks for all of them, as they are stored.
// [Request.Set] takes the parameters of GET /data. Copies of a request can be changed apart.
type Request struct {
	// Columns chooses stored columns, in place of select.
	Columns []string
	// By names the columns to group by.
	By []string
	// Every is the width of the time buckets, and Origin, unless it is zero, the start of one of them.
	Every  time.Duration
	Origin time.Time
	// OwnTimes gives the result of each selector the time of its row, where otherwise it has that of its bucket.
	OwnTimes bool

	fields   influxql.Fields
	where    influxql.Expr
	from, to string
	fill     *point.Fill
	latest   bool
	order    scan.Order
	zone     *time.Location
	offset   int
	// limit is nil for none.
	limit *int
}

// Parameter describes one that [Request.Set] takes.
type Parameter struct {
	Name, Help string
	set        func(r *Request, text string) error
}

var parameters = []Parameter{
	{"columns", "The columns to read, comma-separated.", func(r *Request, text string) (err error) {
		r.Columns, err = option.ParseList(text)
		return err
	}},
	{"where", "A condition, such as section = 'vat-01' AND TempPV > 70.", func(r *Request, text string) (err error) {
		r.where, err = parseCondition(text)
		return err
	}},
	{"from", "The first time: 2026-07-13T06:00:00Z, -7d, today or now.", func(r *Request, text string) error { return setTime(&r.from, text) }},
	{"to", "The time before which to end.", func(r *Request, text string) error { return setTime(&r.to, text) }},
	{"select", "Expressions, such as mean(TempPV) AS m, max(pH).", func(r *Request, text string) (err error) {
		r.fields, err = parseFields(text)
		return err
	}},
	{"every", "The width of time buckets, such as 15m or 1d.", (*Request).setEvery},
	{"by", "The columns to group by, comma-separated.", func(r *Request, text string) (err error) {
		r.By, err = option.ParseList(text)
		return err
	}},
	{"fill", "What an empty bucket holds: null, previous, linear or a number. Without it, empty buckets are left out.", (*Request).setFill},
	{"latest", "With true, only the newest row of each group.", func(r *Request, text string) error {
		return choose(&r.latest, text, map[string]bool{"true": true, "false": false, "1": true, "0": false})
	}},
	{"order", "asc or desc, by time. Without it, rows come as they are stored.", func(r *Request, text string) error {
		return choose(&r.order, text, map[string]scan.Order{"asc": scan.OldestFirst, "desc": scan.NewestFirst})
	}},
	{"timezone", "The zone of buckets, of today, and of times that state none.", func(r *Request, text string) (err error) {
		r.zone, err = timeparam.ParseZone(text)
		return err
	}},
	{"offset", "Rows to skip.", func(r *Request, text string) (err error) {
		r.offset, err = parseCount(text)
		return err
	}},
	{"limit", "The most rows to give.", func(r *Request, text string) error {
		limit, err := parseCount(text)
		r.limit = &limit
		return err
	}},
}

// Parameters lists what [Request.Set] takes.
func Parameters() []Parameter { return slices.Clone(parameters) }

// Set takes one parameter. Empty text changes nothing. An error matches [schema.ErrMalformed].
func (r *Request) Set(name, text string) error {
	at := slices.IndexFunc(parameters, func(p Parameter) bool { return p.Name == name })
	if at < 0 {
		var names []string
		for _, p := range parameters {
			names = append(names, p.Name)
		}
		return malformed("unknown parameter %q; a read takes %s and format", name, strings.Join(names, ", "))
	}
	if strings.TrimSpace(text) == "" {
		return nil
	}
	if err := parameters[at].set(r, text); err != nil {
		return malformed("parameter %s: %w", name, err)
	}
	return nil
}

func parseCount(text string) (int, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 {
		return 0, fmt.Errorf("%q is not a number of rows", text)
	}
	return int(min(n, 1<<(strconv.IntSize-3))), nil
}

func choose[T any](into *T, text string, choices map[string]T) error {
	choice, ok := choices[strings.ToLower(text)]
	if !ok {
		return fmt.Errorf("%q is not one of %s", text, strings.Join(slices.Sorted(maps.Keys(choices)), ", "))
	}
	*into = choice
	return nil
}

func (r *Request) setEvery(text string) error {
	width, err := influxql.ParseDuration(text)
	if err != nil || width <= 0 {
		return fmt.Errorf("%q is not a duration such as 30s, 15m, 1h, 1d or 1w", text)
	}
	r.Every = width
	return nil
}

func (r *Request) setFill(text string) error {
	r.fill = &point.Fill{Option: influxql.NumberFill}
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		r.fill.Number = whole
		return nil
	}
	if fraction, err := strconv.ParseFloat(text, 64); err == nil {
		r.fill.Number = fraction
		return nil
	}
	options := map[string]influxql.FillOption{"none": influxql.NoFill, "null": influxql.NullFill, "previous": influxql.PreviousFill, "linear": influxql.LinearFill}
	if err := choose(&r.fill.Option, text, options); err != nil {
		return fmt.Errorf("%w, or a number", err)
	}
	return nil
}

// setTime checks a time now. It is worked out for each read, since it may be relative.
func setTime(into *string, text string) error {
	*into = text
	_, err := timeparam.Parse(text, time.Now(), time.UTC)
	return err
}
