package selection

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/parqflow/parqflow/internal/testing/testenv"
	"github.com/parqflow/parqflow/query"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

// awkward are texts that would change a query if they were not quoted.
var awkward = []string{"vat-01", "it's", `a"b`, `back\`, "x'); DROP TABLE t; --", "a/b.*", "line\r\nbreak", "Größe", "$1 ?", "nul\x00"}

const tag, temp = `the "tag", it's`, "temp °C.pv"

// start is a day before the clocks go back in Europe.
var start = time.Date(2026, 10, 24, 0, 0, 0, 0, time.UTC)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func drawnRows(random *rand.Rand, layout string) []byte {
	var rows []map[string]any
	for i := range 150 {
		row := map[string]any{
			"t": start.Add(time.Duration(i/2) * 47 * time.Minute).Format(layout), "id": i, tag: pick(random, awkward...),
			temp: float64(random.IntN(400)) / 10, "n": int64(random.IntN(9)), "f": pick(random, 72.4, 1.5, -3.25), "open": i%3 == 0, "note": pick(random, "", "ok"),
		}
		delete(row, pick(random, temp, "n", "f", "open", "note", "", "", ""))
		rows = append(rows, row)
	}
	text, _ := json.Marshal(rows)
	return text
}

func write(t *testing.T, s *store.Store, name string, body []byte, spelled map[string]string) {
	t.Helper()
	options, err := new(store.Options).With(spelled)
	if err != nil {
		t.Fatal(err)
	}
	rows, err := schema.Decode(body, schema.Origin{}, &options.Options)
	if err == nil {
		_, err = s.Write(t.Context(), store.Write{Name: name, Source: rows.Source(), Options: options})
	}
	if err != nil {
		t.Fatal(err)
	}
}

// plant has datasets of each layout, beside others that a careless pattern would take in.
func plant(t *testing.T, random *rand.Rand) (s *store.Store, names []string) {
	s, _ = store.Open(store.Config{Dir: filepath.Join(t.TempDir(), "it's [data]")})
	t.Cleanup(func() { _ = s.Close() })
	for _, d := range [][3]string{
		{"plain.parquet", time.RFC3339, ""}, {"wall [1].parquet", "2006-01-02T15:04:05", ""}, {"plant/vat.parquet", time.RFC3339, "day"},
		{"plant/line/vat.parquet", time.RFC3339, "day"}, {"sites/site=north/vat.parquet", time.RFC3339, ""}, {"sites/site=s%20w/vat.parquet", time.RFC3339, ""},
	} {
		write(t, s, d[0], drawnRows(random, d[1]), map[string]string{"key": "t,id", "types": "f:float", "partition": d[2]})
	}
	for _, unit := range []string{"millis", "nanos"} {
		write(t, s, unit+".parquet", drawnRows(random, time.RFC3339), map[string]string{"types": "n:uint64,t:timestamp_" + unit})
	}
	return s, []string{"millis.parquet", "nanos.parquet", "plain.parquet", "wall [1].parquet", "plant/vat.parquet", "plant/date=2026-10-25/vat.parquet", "sites/vat.parquet"}
}

func asJSON(parts ...string) string {
	text, _ := json.Marshal(append([]string{}, parts...))
	return string(text)
}

func drawnSelection(random *rand.Rand, name string) url.Values {
	given := url.Values{
		"name": {name}, "timezone": {pick(random, "UTC", "Europe/Berlin", "Asia/Kathmandu")},
		"from": {pick(random, "", "2026-10-24 07:50", "-30h", "yesterday")}, "to": {pick(random, "", "2026-10-26T01:00:00+02:00", "now")},
		"every": {pick(random, "", "", "15m", "1h", "1d", "1w")}, "function": {pick(random, functions...)},
		"by": {pick(random, asJSON(), asJSON(tag), asJSON("open", tag), asJSON("note"), asJSON("n"))}, "column": pick(random, nil, []string{temp}, []string{"n", "f", "note"}),
	}
	comparison := pick(random, "=", "!=", "<", "<=", ">", ">=")
	filters := []string{
		asJSON(tag, pick(random, "=", "!="), pick(random, awkward...), pick(random, awkward...)),
		asJSON(tag, "contains", pick(random, "VAT", "'", `\`, "/", ".*", "\r", "größe")),
		asJSON(temp, comparison, pick(random, "20.1", "7", "1e1", "-0.5")), asJSON("n", comparison, pick(random, "3", "2.5")),
		asJSON("f", comparison, "72.4"), asJSON("open", "=", "true"),
		asJSON(pick(random, "note", temp, "open"), pick(random, "empty", "not empty")),
	}
	if strings.HasPrefix(name, "sites") {
		filters = append(filters, asJSON("site", "=", "s w"))
		given.Set("by", pick(random, asJSON("site"), given.Get("by")))
	}
	for range random.IntN(3) {
		given.Add("filter", pick(random, filters...))
	}
	return given
}

// spellNumber keeps as many digits as two orders of adding agree on.
func spellNumber(n float64) string { return strconv.FormatFloat(n, 'g', 10, 64) }

func answerOf(t *testing.T, chosen *Selection, parameters url.Values, engine *query.Engine) (lines []string) {
	var header string
	err := chosen.Read(t.Context(), engine, parameters, func(batch *schema.Batch) {
		var names []string
		for _, c := range batch.Columns {
			names = append(names, c.Name)
		}
		header = fmt.Sprintf("%q", names)
		for row := range batch.Len {
			var cells []string
			for _, c := range batch.Columns {
				at, isTime := c.Time(row)
				switch {
				case c.IsNull(row):
					cells = append(cells, "<nil>")
				case isTime:
					cells = append(cells, strconv.FormatInt(at.UnixMicro(), 10))
				case isFloat(c.Type):
					cells = append(cells, spellNumber(c.Floats[row]))
				default:
					cells = append(cells, string(c.AppendText(nil, row)))
				}
			}
			lines = append(lines, fmt.Sprintf("%q", cells))
		}
	})
	if err != nil {
		t.Fatalf("%v: %v", parameters, err)
	}
	slices.Sort(lines)
	return append([]string{header}, lines...)
}

func askDuckDB(t *testing.T, queries []string) (answers [][]string) {
	command := exec.Command(testenv.Python(t), filepath.Join("testdata", "duck.py"))
	command.Stdin, command.Stderr = strings.NewReader(asJSON(queries...)), os.Stderr
	printed, err := command.Output()
	if err != nil {
		t.Fatal(err)
	}
	var tables [][][]any
	decoder := json.NewDecoder(bytes.NewReader(printed))
	decoder.UseNumber()
	if err := decoder.Decode(&tables); err != nil {
		t.Fatal(err)
	}
	for _, table := range tables {
		var lines []string
		for _, row := range table {
			cells := make([]string, len(row))
			for i, cell := range row {
				cells[i] = fmt.Sprint(cell)
				if number, ok := cell.(json.Number); ok && strings.ContainsAny(cells[i], ".e") {
					value, _ := number.Float64()
					cells[i] = spellNumber(value)
				}
			}
			lines = append(lines, fmt.Sprintf("%q", cells))
		}
		slices.Sort(lines[1:])
		answers = append(answers, lines)
	}
	return answers
}

func expectAgreement(t *testing.T, s *store.Store, selections []url.Values) (rows int) {
	engine := query.New(s, query.Limits{})
	var queries []string
	var answers [][]string
	for _, given := range selections {
		chosen, err := Parse(t.Context(), s, given, start.Add(50*time.Hour))
		if err != nil {
			t.Fatalf("%v: %v", given, err)
		}
		sql, err := chosen.SQL(s.Dir())
		if err != nil {
			t.Fatal(err)
		}
		queries, answers = append(queries, sql), append(answers, answerOf(t, chosen, chosen.Parameters(), engine))
	}
	differing := 0
	for i, theirs := range askDuckDB(t, queries) {
		rows += len(theirs) - 1
		if diff := cmp.Diff(answers[i], theirs); diff != "" && differing < 5 {
			differing++
			t.Errorf("%s\n-parqflow +DuckDB:\n%.900s", queries[i], diff)
		}
	}
	return rows
}

func TestDuckDBGivesTheSameRows(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	s, names := plant(t, random)
	var selections []url.Values
	for range 200 {
		selections = append(selections, drawnSelection(random, pick(random, names...)))
	}
	if rows := expectAgreement(t, s, selections); rows < 3000 {
		t.Errorf("only %d rows were compared", rows)
	}
}

func TestDuckDBPassesOverNaNAsAQueryDoes(t *testing.T) {
	s, _ := store.Open(store.Config{Dir: t.TempDir()})
	defer s.Close()
	batch := &schema.Batch{Len: 3, Columns: []schema.Column{
		{Field: schema.Field{Name: "t", Type: schema.Timestamp}, Ints: []int64{1e6, 2e6, 3e6}},
		{Field: schema.Field{Name: "v", Type: schema.Double}, Floats: []float64{math.NaN(), 5, math.NaN()}},
	}}
	if _, err := s.Write(t.Context(), store.Write{Name: "a.parquet", Source: schema.FromBatch(batch).Source()}); err != nil {
		t.Fatal(err)
	}
	selections := []url.Values{{"name": {"a.parquet"}, "filter": {asJSON("v", ">", "1")}}, {"name": {"a.parquet"}, "filter": {asJSON("v", "!=", "1")}}}
	for _, function := range functions {
		selections = append(selections, url.Values{"name": {"a.parquet"}, "every": {"1h"}, "function": {function}})
	}
	if rows := expectAgreement(t, s, selections); rows != len(selections) {
		t.Errorf("%d rows", rows)
	}
}

func TestURLGivesTheSameRows(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	s, names := plant(t, random)
	engine := query.New(s, query.Limits{})
	for range 100 {
		given := drawnSelection(random, pick(random, names...))
		given.Set("from", pick(random, "", "2026-10-24 07:50"))
		given.Set("to", pick(random, "", "2026-10-26T01:00:00"))
		chosen, err := Parse(t.Context(), s, given, time.Now())
		if err != nil {
			t.Fatal(err)
		}
		address, err := url.Parse(chosen.URL(""))
		if err != nil || address.Path != "data/"+chosen.Name {
			t.Fatalf("%s: %v", chosen.URL(""), err)
		}
		if diff := cmp.Diff(answerOf(t, chosen, chosen.Parameters(), engine), answerOf(t, chosen, address.Query(), engine)); diff != "" {
			t.Fatalf("%s:\n%s", address, diff)
		}
	}
}

func TestASelectionThatCannotBeMeantIsRefused(t *testing.T) {
	s, _ := plant(t, rand.New(rand.NewPCG(5, 6)))
	for parameters, want := range map[string]string{
		`filter=["n",">","1 OR true"]`:  `"1 OR true" is not one`,
		`filter=["n","> 1 OR n <","1"]`: "cannot be tested",
		`filter=["note","<","a"]`:       "cannot be tested",
		`filter=["n","="]`:              "number of values",
		`filter=["gone","=","1"]`:       `no column "gone"`,
		`filter=n>1`:                    "JSON array",
		`every=1h&function=drop`:        "function is one of",
		`every=7m`:                      "whole part of an hour",
		`every=1h&column=note`:          "column of numbers",
		`from=2026-07-14&to=2026-07-13`: "is empty",
		`from=soon`:                     "soon",
		`timezone=UTC') --`:             "timezone",
	} {
		given, _ := url.ParseQuery("name=plain.parquet&" + parameters)
		if _, err := Parse(t.Context(), s, given, time.Now()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", parameters, err)
		}
	}
}
