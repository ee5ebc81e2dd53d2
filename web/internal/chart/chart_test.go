package chart

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/parqflow/parqflow/query"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
	"github.com/parqflow/parqflow/web/internal/selection"
)

type level struct {
	milli int64
	tank  string
	value float64
}

// storeOf stores rows as tanks.parquet, a few to a row group.
func storeOf(t *testing.T, rows *schema.Rows) *store.Store {
	s, _ := store.Open(store.Config{Dir: t.TempDir()})
	options := new(store.Options)
	err := options.Set("rowGroupRows", "4")
	if err == nil {
		_, err = s.Write(t.Context(), store.Write{Name: "tanks.parquet", Source: rows.Source(), Options: options})
	}
	if err := errors.Join(err, s.Close()); err != nil {
		t.Fatal(err)
	}
	return s
}

func storeOfLevels(t *testing.T, levels []level) *store.Store {
	batch := &schema.Batch{Len: len(levels), Columns: []schema.Column{
		{Field: schema.Field{Name: "t", Type: schema.Timestamp}}, {Field: schema.Field{Name: "tank", Type: schema.String}}, {Field: schema.Field{Name: "level", Type: schema.Double}},
	}}
	for _, l := range levels {
		c := batch.Columns
		c[0].Ints, c[1].Texts, c[2].Floats = append(c[0].Ints, l.milli*1000), append(c[1].Texts, l.tank), append(c[2].Floats, l.value)
	}
	return storeOf(t, schema.FromBatch(batch))
}

func storeOfCSV(t *testing.T, csv string) *store.Store {
	rows, err := schema.Decode([]byte(csv), schema.Origin{}, &schema.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return storeOf(t, rows)
}

func draw(t *testing.T, s *store.Store, parameters string, sliceCount int) *Chart {
	t.Helper()
	given, _ := url.ParseQuery("name=tanks.parquet&" + parameters)
	chosen, err := selection.Parse(t.Context(), s, given, time.UnixMilli(60_000))
	if err != nil {
		t.Fatal(err)
	}
	chart, err := Draw(t.Context(), query.New(s, query.Limits{}), chosen, sliceCount)
	if err != nil {
		t.Fatal(err)
	}
	return chart
}

func expectValues(t *testing.T, line Line, want ...string) {
	t.Helper()
	if got := line.Points().Values; !slices.Equal(got, want) {
		t.Errorf("the line has %v, want %v", got, want)
	}
}

const byTank = `by=["tank"]`

func TestEachLineHasRealReadingsInOrderAndItsExtremes(test *testing.T) {
	rapid.Check(test, func(t *rapid.T) {
		levels := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) level {
			return level{rapid.Int64Range(1000, 2000).Draw(t, "time"), rapid.SampledFrom([]string{"a", "b", ""}).Draw(t, "tank"), rapid.Float64Range(-1e9, 1e9).Draw(t, "level")}
		}), 1, 40).Draw(t, "levels")
		sliceCount := rapid.IntRange(1, 8).Draw(t, "slices")
		chart, values := draw(test, storeOfLevels(test, levels), byTank, sliceCount), map[string][]float64{}
		for i, line := range chart.Panels[0].Lines {
			points, tank := line.Points(), *chart.Labels[i][0]
			if !slices.IsSorted(points.Times) || len(points.Times) > 2*sliceCount {
				t.Fatalf("times %v", points.Times)
			}
			for i, at := range points.Times {
				value, _ := strconv.ParseFloat(points.Values[i], 64)
				values[tank] = append(values[tank], value)
				if !slices.Contains(levels, level{at, tank, value}) {
					t.Fatalf("point %d of %+v is no reading", i, points)
				}
			}
		}
		for _, l := range levels {
			if l.value < slices.Min(values[l.tank]) || l.value > slices.Max(values[l.tank]) {
				t.Fatalf("%+v lies outside its line %v", l, values[l.tank])
			}
		}
	})
}

func TestASpikeShowsInASeriesThatHasNoLine(t *testing.T) {
	var levels []level
	for i := range 30 {
		levels = append(levels, level{1000 + 30*int64(i), fmt.Sprintf("T'%02d", i), 1})
	}
	levels[29].value = 99
	for _, parameters := range []string{byTank, byTank + "&every=1s&function=max"} {
		chart := draw(t, storeOfLevels(t, levels), parameters, 1)
		if chart.Series != 30 || len(chart.Labels) != maxSeries {
			t.Fatalf("chart %+v", chart)
		}
		expectValues(t, *chart.Panels[0].Extremes, "1", "99")
		expectValues(t, chart.Panels[0].Lines[maxSeries-1], "1")
	}
}

func TestSpanIsThatOfTheDatasetOrOfTheSelection(t *testing.T) {
	s := storeOfLevels(t, []level{{1500, "a", 1}, {1200, "a", 2}, {1900, "a", 3}})
	for parameters, want := range map[string][2]int64{
		"":         {1200, 1900},
		"from=-1m": {0, 60_000},
		"from=1970-01-01T00:00:01Z&to=1970-01-01T00:00:03Z": {1000, 3000},
	} {
		if chart := draw(t, s, parameters, 10); [2]int64{chart.From, chart.To} != want {
			t.Errorf("%s: from %d to %d, want %v", parameters, chart.From, chart.To, want)
		}
	}
}

func TestValuesThatNoAxisHoldsAreLeftOut(t *testing.T) {
	levels := []level{{1000, "a", math.NaN()}, {1001, "a", math.Inf(1)}, {1002, "a", 5}, {1003, "a", math.Inf(-1)}}
	expectValues(t, draw(t, storeOfLevels(t, levels), "", 1).Panels[0].Lines[0], "5")
}

func TestEveryDigitOfAReadingAndItsTimeIsKept(t *testing.T) {
	chart := draw(t, storeOfCSV(t, "t,n,open\n2026-07-13T00:00:00.123456789Z,9007199254740993,true\n2026-07-13T00:00:05Z,,false"), "", 10)
	expectValues(t, chart.Panels[0].Lines[0], "9007199254740993")
	expectValues(t, chart.Panels[1].Lines[0], "true", "false")
	if points := chart.Panels[0].Lines[0].Points(); points.Times[0]%1000 != 123 || points.Nanos[0] != 456789 {
		t.Errorf("points %+v", points)
	}
}

func TestNeitherAWrongClockNorAColumnCalledTimeSpoilsTheChart(t *testing.T) {
	const csv = "t,time,level\n1601-01-01T00:00:00Z,a,9\n2026-07-13T00:00:00Z,,1\n2026-07-13T00:00:02Z,b,2\n9999-01-01T00:00:00Z,c,9"
	chart := draw(t, storeOfCSV(t, csv), "", 10)
	expectValues(t, chart.Panels[0].Lines[0], "1", "2")
	if chart.To-chart.From != 2000 {
		t.Errorf("chart %+v", chart)
	}
}
