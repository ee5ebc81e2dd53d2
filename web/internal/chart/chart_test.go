package chart

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/parqflow/parqflow/query"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

type reading struct {
	milli int64
	tank  string
	level float64
}

// engineOf stores readings, a few to a row group.
func engineOf(t *testing.T, readings []reading) *query.Engine {
	s, _ := store.Open(store.Config{Dir: t.TempDir()})
	batch := &schema.Batch{Len: len(readings), Columns: []schema.Column{
		{Field: schema.Field{Name: "t", Type: schema.Timestamp}}, {Field: schema.Field{Name: "tank", Type: schema.String}}, {Field: schema.Field{Name: "level", Type: schema.Double}},
	}}
	for _, r := range readings {
		c := batch.Columns
		c[0].Ints, c[1].Texts, c[2].Floats = append(c[0].Ints, r.milli*1000), append(c[1].Texts, r.tank), append(c[2].Floats, r.level)
	}
	options := new(store.Options)
	err := options.Set("rowGroupRows", "4")
	if err == nil {
		_, err = s.Write(t.Context(), store.Write{Name: "tanks.parquet", Source: schema.FromBatch(batch).Source(), Options: options})
	}
	if err := errors.Join(err, s.Close()); err != nil {
		t.Fatal(err)
	}
	return query.New(s, query.Limits{})
}

func levels(buckets int, only ...string) Request {
	return Request{Dataset: "tanks.parquet", Columns: []string{"level"}, Split: "tank", Only: only, From: time.UnixMilli(1000), To: time.UnixMilli(2000), Buckets: buckets}
}

func TestEachLineHasRealReadingsInOrderAndItsExtremes(test *testing.T) {
	rapid.Check(test, func(t *rapid.T) {
		readings := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) reading {
			return reading{rapid.Int64Range(1000, 2000).Draw(t, "time"), rapid.SampledFrom([]string{"a", "b", ""}).Draw(t, "tank"), rapid.Float64Range(-1e9, 1e9).Draw(t, "level")}
		}), 1, 40).Draw(t, "readings")
		buckets := rapid.IntRange(1, 8).Draw(t, "buckets")
		chart, err := Draw(test.Context(), engineOf(test, readings), levels(buckets))
		if err != nil || chart.Rows != len(readings) {
			t.Fatalf("chart %+v, error %v", chart, err)
		}
		lines := map[string]Series{}
		for _, s := range chart.Panels[0].Series {
			lines[s.Label] = s
			if !slices.IsSorted(s.Times) || len(s.Times) > 2*buckets {
				t.Fatalf("times %v", s.Times)
			}
			for i, at := range s.Times {
				if !slices.Contains(readings, reading{1000 + int64(at), s.Label, s.Values[i]}) {
					t.Fatalf("point %d of %+v is no reading", i, s)
				}
			}
		}
		for _, r := range readings {
			if values := lines[r.tank].Values; r.level < slices.Min(values) || r.level > slices.Max(values) {
				t.Fatalf("%+v lies outside its line %v", r, values)
			}
		}
	})
}

func TestManySeriesAreListedAndFewDrawn(t *testing.T) {
	var readings []reading
	for i := range 30 {
		readings = append(readings, reading{1000 + 30*int64(i), fmt.Sprintf("T%02d", i), 1})
	}
	chart, err := Draw(t.Context(), engineOf(t, readings), levels(10))
	if err != nil || len(chart.Labels) != 30 || len(chart.Panels[0].Series) != MaxSeries {
		t.Fatalf("chart %+v, error %v", chart, err)
	}
	chart, err = Draw(t.Context(), engineOf(t, readings), levels(10, "T29", "T03"))
	if err != nil || !slices.Equal(chart.Drawn, []string{"T03", "T29"}) || chart.Panels[0].Series[1].Times[0] != 870 {
		t.Fatalf("chart %+v, error %v", chart, err)
	}
}

func TestSpanIsThatOfTheDataset(t *testing.T) {
	request := levels(10)
	request.From, request.To = time.Time{}, time.Time{}
	chart, err := Draw(t.Context(), engineOf(t, []reading{{1500, "a", 1}, {1200, "a", 2}, {1900, "a", 3}}), request)
	if err != nil || chart.From != 1200 || chart.To != 1900 || chart.Rows != 3 {
		t.Fatalf("chart %+v, error %v", chart, err)
	}
}

func TestValuesThatNoAxisHoldsAreLeftOut(t *testing.T) {
	readings := []reading{{1000, "a", math.NaN()}, {1001, "a", math.Inf(1)}, {1002, "a", 5}, {1003, "a", math.Inf(-1)}}
	chart, err := Draw(t.Context(), engineOf(t, readings), levels(1))
	if err != nil || !slices.Equal(chart.Panels[0].Series[0].Values, []float64{5}) {
		t.Fatalf("chart %+v, error %v", chart, err)
	}
	request := levels(1)
	request.Columns = []string{"tank"}
	if _, err := Draw(t.Context(), engineOf(t, readings), request); !errors.Is(err, schema.ErrUnusable) {
		t.Errorf("a text column: %v", err)
	}
}

func TestNeitherAWrongClockNorAColumnCalledTimeSpoilsTheChart(t *testing.T) {
	const csv = "t,time,level\n1601-01-01T00:00:00Z,a,9\n2026-07-13T00:00:00Z,,1\n2026-07-13T00:00:02Z,b,2\n9999-01-01T00:00:00Z,c,9"
	s, _ := store.Open(store.Config{Dir: t.TempDir()})
	rows, err := schema.Decode([]byte(csv), schema.Origin{}, &schema.Options{})
	if err == nil {
		_, err = s.Write(t.Context(), store.Write{Name: "odd.parquet", Source: rows.Source()})
	}
	if err := errors.Join(err, s.Close()); err != nil {
		t.Fatal(err)
	}
	chart, err := Draw(t.Context(), query.New(s, query.Limits{}), Request{Dataset: "odd.parquet", Columns: []string{"level"}, Buckets: 10})
	if err != nil || chart.Rows != 2 || chart.To-chart.From != 2000 || !slices.Equal(chart.Panels[0].Series[0].Values, []float64{1, 2}) {
		t.Errorf("chart %+v, error %v", chart, err)
	}
}
