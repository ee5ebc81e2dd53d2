package query_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parqflow/parqflow/internal/query/timeparam"
	"github.com/parqflow/parqflow/query"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

// vats has two days, of which the first lacks pH and holds temp as integers.
func vats(t testing.TB) bed {
	b := open(t, query.Limits{})
	b.write("vat.parquet?key=t,id&partition=day", `t,id,temp,state,open
2026-07-13T06:00:00Z,1,70,fill,true
2026-07-13T06:00:00Z,2,60,idle,false
2026-07-13T06:30:00Z,1,74,,true
2026-07-13T08:10:00Z,3,50,idle,`)
	b.write("vat.parquet?key=t,id&partition=day", `t,id,temp,pH
2026-07-14T23:00:00Z,1,80.5,6.5
2026-07-14T23:30:00Z,2,,7`)
	return b
}

func TestConditionsChooseRows(t *testing.T) {
	const temps = "vat.parquet?columns=temp&where="
	vats(t).expect(
		temps+"id = 1 AND temp > 70", "temp 74 80.5",
		temps+"70 >= temp AND (state = 'idle' OR open)", "temp 70 60 50",
		temps+"state != 'idle'", "temp 70",
		temps+"state =~ /^f/ OR pH < 7", "temp 70 80.5",
		temps+"state > 'g'", "temp 60 50",
		temps+"temp - id * 10 = 40", "temp 60",
		temps+"id > 2.5", "temp 50",
		temps+"id::tag =~ /3/", "temp 50",
		temps+"t < '2026-07-13T06:15:00Z' OR time = '2026-07-14T23:00:00Z'", "temp 70 60 80.5",
		temps+"t != '2026-07-13T06:00:00Z' AND t < '2026-07-14'", "temp 74 50",
		temps+"t > '2026-07-13 08:15:00'&timezone=Europe/Berlin&to=2026-07-15", "temp 74 50",
		temps+"temp > 1000", "temp",
	)
}

func TestRowsComeInTheOrderAsked(t *testing.T) {
	b := vats(t)
	b.write("by-id.parquet?key=id,t&rowGroupRows=2", "id,t,n\na,2026-01-01T00:00:01Z,1\na,2026-01-01T00:00:04Z,4\nb,2026-01-01T00:00:02Z,2\nb,2026-01-01T00:00:03Z,3\nc,2026-01-01T00:00:00Z,0")
	b.expect(
		"by-id.parquet?columns=n", "n 1 4 2 3 0",
		"by-id.parquet?columns=n&offset=3&limit=1", "n 3",
		"by-id.parquet?columns=n&order=asc", "n 0 1 2 3 4",
		"by-id.parquet?columns=n&order=desc&offset=1&limit=2", "n 3 2",
		"by-id.parquet?columns=n&limit=0", "n",
		"by-id.parquet?columns=n&latest=true", "n 4",
		"by-id.parquet?columns=n&latest=true&offset=1", "n",
		"by-id.parquet?columns=n&latest=true&by=id", "n 4 3 0",
		"by-id.parquet?columns=n&latest=true&by=id&order=asc&limit=2", "n 0 3",
		"vat.parquet?latest=true&by=id", "t,id,temp,state,open,pH 2026-07-14T23:00:00Z,1,80.5,,,6.5 2026-07-14T23:30:00Z,2,,,,7 2026-07-13T08:10:00Z,3,50,idle,,",
		"vat.parquet?latest=true&by=state&select=temp * 2 AS twice&to=2026-07-14", "t,state,twice 2026-07-13T06:30:00Z,,148 2026-07-13T06:00:00Z,fill,140 2026-07-13T08:10:00Z,idle,100",
	)
}

func TestFunctionsGiveFlatRows(t *testing.T) {
	vats(t).expect(
		"vat.parquet?select=mean(temp) AS m, max(pH)&by=id", "id,m,max 1,74.83333333333333,6.5 2,60,7 3,50,",
		"vat.parquet?select=count(t), min(t)", "count,min 6,2026-07-13T06:00:00Z",
		"vat.parquet?select=max(temp), id", "t,max,id 2026-07-14T23:00:00Z,80.5,1",
		"vat.parquet?select=count(*)", "count_open,count_pH,count_state,count_temp 3,2,3,5",
		"vat.parquet?select=sum(temp)&every=1h&by=id&to=2026-07-14", "t,id,sum 2026-07-13T06:00:00Z,1,144 2026-07-13T06:00:00Z,2,60 2026-07-13T08:00:00Z,3,50",
		"vat.parquet?select=count(temp)&every=1h&to=2026-07-13T10:00:00Z&fill=0&order=desc",
		"t,count 2026-07-13T09:00:00Z,0 2026-07-13T08:00:00Z,1 2026-07-13T07:00:00Z,0 2026-07-13T06:00:00Z,3",
		"vat.parquet?select=difference(max(temp))&every=1d&order=desc", "t,difference 2026-07-14T00:00:00Z,6.5",
		"vat.parquet?select=max(temp)&every=1h&where=id != 1&fill=linear&limit=3", "t,max 2026-07-13T06:00:00Z,60 2026-07-13T07:00:00Z,55 2026-07-13T08:00:00Z,50",
		"vat.parquet?every=1d&timezone=Europe/Berlin", "t,temp,pH 2026-07-12T22:00:00Z,63.5, 2026-07-14T22:00:00Z,80.5,6.75",
		"vat.parquet?every=1w&columns=pH", "t,pH 2026-07-13T00:00:00Z,6.75",
		"vat.parquet?select=mean(temp)&every=1h&from=2030-01-01", "t,mean",
	)
}

func TestInfluxQLTakesTheKeyForTags(t *testing.T) {
	b := vats(t)
	b.write("plant/line 1/log.parquet", "received,topic,v\n2026-07-13T06:00:00Z,a,1\n2026-07-13T06:00:01Z,b,2\n2026-07-13T06:00:02Z,a,3")
	b.write("parts.parquet?key=series", "series,price\nA,1\nB,2")
	b.expect(
		"SHOW DATABASES", "name plant/line 1",
		"SHOW MEASUREMENTS", "name parts vat",
		"SHOW TAG KEYS", "measurement,tagKey parts,series vat,id",
		"SHOW TAG VALUES FROM vat WITH KEY = id WHERE time > '2026-07-14'", "key,value id,1 id,2",
		"SELECT last(temp) FROM vat WHERE id = '1' OR id > 2 GROUP BY *", "time,id,last 2026-07-14T23:00:00Z,1,80.5 2026-07-13T08:10:00Z,3,50",
		`SELECT sum(v) FROM "plant/line 1"..log GROUP BY topic`, "time,topic,sum 1970-01-01T00:00:00Z,a,4 1970-01-01T00:00:00Z,b,2",
		`SHOW TAG VALUES ON "plant/line 1" FROM log WITH KEY = topic`, "key,value topic,a topic,b",
		"SELECT * FROM parts", "time,price,series 1970-01-01T00:00:00Z,1,A 1970-01-01T00:00:00Z,2,B",
	)
	b.refuses(schema.ErrUnusable, "SELECT price FROM parts WHERE time > 0", "no column is a timestamp", "parts.parquet?latest=true", "no column is a timestamp")
}

func TestOtherKindsOfTimeAndValue(t *testing.T) {
	b := open(t, query.Limits{})
	b.write("text.parquet?key=time&types=time:string", "time,v\n2026-07-13T08:00:00+02:00,1\n2026-07-13T07:00:00Z,2")
	b.write("local.parquet?key=t", "t,v\n2026-07-13 23:30:00,1\n2026-07-14 00:30:00,2")
	odd := schema.FromBatch(&schema.Batch{Len: 2, Columns: []schema.Column{
		{Field: schema.Field{Name: "f", Type: schema.Float}, Floats: []float64{float64(float32(72.4)), 1.5}},
		{Field: schema.Field{Name: "u", Type: schema.Uint64}, Ints: []int64{-1, 1}},
		{Field: schema.Field{Name: "d", Type: schema.Double}, Floats: []float64{math.NaN(), 2.5}},
	}})
	if _, err := b.Store().Write(t.Context(), store.Write{Name: "odd.parquet", Source: odd.Source()}); err != nil {
		t.Fatal(err)
	}
	b.expect(
		"text.parquet?select=sum(v)&every=1h", "time,sum 2026-07-13T06:00:00Z,1 2026-07-13T07:00:00Z,2",
		"local.parquet?select=sum(v)&every=1d&timezone=Asia/Tokyo&from=2026-07-13 23:00", "t,sum 2026-07-13T00:00:00,1 2026-07-14T00:00:00,2",
		"odd.parquet?select=max(f), max(u), mean(d), count(d)", "max,max_1,mean,count 72.4,18446744073709551615,2.5,1",
		"odd.parquet?columns=u&where=f = 72.4 AND u > 5", "u 18446744073709551615",
		"odd.parquet?columns=u&where=d != 1", "u 1",
	)
}

func TestRelativeTimes(t *testing.T) {
	now, tokyo := time.Date(2026, 7, 13, 20, 0, 0, 0, time.UTC), time.FixedZone("", 9*3600)
	for text, want := range map[string]string{
		"now": "07-13T20:00", "-7d": "07-06T20:00", "now-1h30m": "07-13T18:30", "now() - 1h": "07-13T19:00", "today": "07-13T15:00", "today 6h": "07-13T21:00",
		"yesterday": "07-12T15:00", "2026-07-01": "06-30T15:00", "2026-07-01T08:00:00 02:00": "07-01T06:00",
	} {
		if got, err := timeparam.Parse(text, now, tokyo); err != nil || got.UTC().Format("01-02T15:04") != want {
			t.Errorf("%s is %v, %v", text, got.UTC(), err)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	b := vats(t)
	b.refuses(schema.ErrMalformed,
		"vat.parquet?where=Temp > 1", `did you mean "temp"`,
		"vat.parquet?select=mean(tmp)", `did you mean "temp"`,
		"vat.parquet?latest=true&by=ID", `did you mean "id"`,
		"vat.parquet?columns=nothing", "Columns: t, id",
		"SELECT ph FROM vat", `did you mean "pH"`,
		"vat.parquet?where=temp > > 1", "line 1, char 8",
		"vat.parquet?where=temp > 1 id = 2", "found id, expected AND, OR at line 1, char 10",
		"vat.parquet?select=mean(temp) x", "found x, expected comma, AS at line 1, char 12",
		"vat.parquet?select=temp FROM other; SELECT temp", "only expressions",
		"vat.parquet?select=mean(temp", "ends too soon",
		"vat.parquet?where=temp > '70'", "cannot be compared",
		"vat.parquet?where=state = 5", "cannot be compared",
		"vat.parquet?where=temp", "not a condition",
		"vat.parquet?where=t > 'noon'", "not a time",
		"vat.parquet?select=mean(state)", "takes numbers",
		"vat.parquet?select=top()", "needs a field",
		"vat.parquet?select=temp AS a, id AS a", "two columns named",
		"SELECT count(v) FROM (SELECT state AS v FROM vat), (SELECT temp AS v FROM vat)", "both string and double",
		"vat.parquet?by=id", "by needs",
		"vat.parquet?fill=0", "fill needs every",
		"vat.parquet?every=0s", "not a duration",
		"vat.parquet?from=soon", "-7d",
		"vat.parquet?sort=t", "unknown parameter",
		"SELECT holt_winters(mean(temp), 1, 1) FROM vat GROUP BY time(1d)", "holt_winters() is not supported",
		"SELECT temp FROM vat WHERE time = 1 OR time = 2", "OR between conditions on time",
		"SELECT temp INTO other FROM vat", "cannot change data",
		"DROP MEASUREMENT vat", "DROP MEASUREMENT is not supported",
		"DELETE FROM vat", "DELETE is not supported",
		"SHOW SERIES CARDINALITY", "SHOW SERIES CARDINALITY is not supported",
	)
	b.refuses(fs.ErrNotExist, "SELECT temp FROM vta", "Measurements: vat", `SELECT temp FROM ".."..vat`, "database not found", `SELECT temp FROM "../vat"`, "does not exist")
}

func TestDamageFailsOnlyTheQueriesThatNeedTheFile(t *testing.T) {
	b := vats(t)
	if err := os.Truncate(filepath.Join(b.Store().Dir(), "date=2026-07-13", "vat.parquet"), 100); err != nil {
		t.Fatal(err)
	}
	b.expect(
		"vat.parquet?select=count(id)&from=2026-07-14", "count 2",
		"vat.parquet?columns=id&latest=true", "id 2",
		"SELECT count(pH) FROM vat WHERE time >= '2026-07-14' GROUP BY id", "time,id,count 2026-07-14T00:00:00Z,1,1 2026-07-14T00:00:00Z,2,1",
	)
	b.write("by/{id}.parquet", `[{"id":"a","v":1},{"id":"b","v":2}]`)
	if err := os.Truncate(filepath.Join(b.Store().Dir(), "by", "b.parquet"), 100); err != nil {
		t.Fatal(err)
	}
	b.refuses(store.ErrDamaged, "by/*.parquet?select=sum(v)", "by/b.parquet")
	const name = "date=2026-07-13/vat.parquet"
	b.refuses(store.ErrDamaged, "vat.parquet", name, "vat.parquet?latest=true&by=id", name, "SELECT mean(temp) FROM vat", name, "SELECT last(temp) FROM vat GROUP BY id", name)
}

func TestFilterChoosesTheRowsThatAReadWould(t *testing.T) {
	b := vats(t)
	layout, _ := b.Store().Layout("vat.parquet")
	fields := layout.Fields
	filter, err := query.NewFilter("(temp >= 60 OR pH = 7) AND t > now() + 375m", fields, "t", epoch, nil)
	if err != nil {
		t.Fatal(err)
	}
	var chosen []string
	for batch := range b.Store().Read(t.Context(), "vat.parquet", store.Query{}) {
		rows, err := filter.Rows(batch)
		chosen = append(chosen, fmt.Sprint(rows, err))
	}
	if want := []string{"[2] <nil>", "[0 1] <nil>"}; !slices.Equal(chosen, want) || filter.From.IsZero() || !filter.To.IsZero() {
		t.Errorf("chose %s from %v to %v", strings.Join(chosen, ", "), filter.From, filter.To)
	}
}

func TestAVariableChoosesByAnyColumnThatItLists(t *testing.T) {
	b := open(t, query.Limits{})
	b.write("log.parquet", "t,unit,on,v\n2026-07-13T06:00:00Z,1,true,1.5\n2026-07-13T06:00:01Z,12,false,2.5")
	b.expect(
		"SHOW TAG VALUES FROM log WITH KEY = unit", "key,value unit,1 unit,12",
		"SELECT v FROM log WHERE unit =~ /^(1|2)$/", "time,v 2026-07-13T06:00:00Z,1.5",
		`SELECT v FROM log WHERE unit = '12' AND "on" = 'false'`, "time,v 2026-07-13T06:00:01Z,2.5",
	)
}

func TestFlatBucketsKeepFractionsAndTheirLeadingColumns(t *testing.T) {
	b := open(t, query.Limits{})
	b.write("n.parquet?key=t,id", "t,id,n\n2026-07-13T00:00:00Z,a,0\n2026-07-15T00:00:00Z,a,1")
	const filled = "t,max 2026-07-13T00:00:00Z,0 2026-07-14T00:00:00Z,0.5 2026-07-15T00:00:00Z,1"
	b.expect(
		"n.parquet?select=max(n)&every=1d&fill=linear", filled,
		"n.parquet?select=max(n)&every=1d&fill=0.5", filled,
		"n.parquet?select=t, id, sum(n)&every=1w&by=id", "t,id,sum 2026-07-13T00:00:00Z,a,1",
	)
	b.refuses(schema.ErrMalformed, "n.parquet?select=max(n) AS t&every=1d", "name of the time column")
}

func TestSyntaxErrorsSayWhatToWrite(t *testing.T) {
	b := open(t, query.Limits{})
	b.write("odd.parquet", "name,Füllung,Temp-SP,n\na,1,2,3")
	b.refuses(schema.ErrMalformed,
		"odd.parquet?where=name = 'a'", "NAME is a keyword",
		"odd.parquet?select=mean(Füllung)", "in double quotes",
		"odd.parquet?select=mean(Temp SP)", "in double quotes",
		"odd.parquet?select=mean(Temp-SP)", `double quotes: "Temp-SP"`,
		`odd.parquet?where="name" = "a"`, "single quotes",
		"odd.parquet?where=n in (1, 2)", "for IN, write",
		"odd.parquet?where=n IS NULL", "::tag",
		"odd.parquet?where=NOT n", "there is no NOT",
		"odd.parquet?where=n > 1e6", "at line 1, char 5",
		"SELECT mean(n) FROM odd GROUP BY time(5min)", "invalid duration 5min",
	)
}

func TestAZeroStatementIsAnError(t *testing.T) {
	for _, err := range vats(t).Flat(t.Context(), query.Statement{}, query.Session{}) {
		if !errors.Is(err, schema.ErrMalformed) {
			t.Errorf("got %v", err)
		}
	}
}
