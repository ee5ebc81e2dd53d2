package query_test

import (
	"testing"

	"github.com/parqflow/parqflow/query"
	"github.com/parqflow/parqflow/store"
)

func TestFoldersThatAreNoColumnsTellSeriesApart(t *testing.T) {
	b := open(t, query.Limits{})
	b.write("site=north/vat.parquet?key=t&partition=day", "t,v\n2026-07-13T06:00:00Z,1\n2026-07-14T06:00:00Z,2")
	b.write("site=far%20south/vat.parquet?key=t&partition=day", "t,v\n2026-07-13T06:00:00Z,30")
	b.expect(
		"vat.parquet?limit=1", "t,v 2026-07-13T06:00:00Z,30",
		"vat.parquet?columns=site,v&where=site = 'north'", "site,v north,1 north,2",
		"vat.parquet?select=sum(v)&by=site", "site,sum far south,30 north,3",
		"vat.parquet?latest=true&by=site", "t,v,site 2026-07-13T06:00:00Z,30,far south 2026-07-14T06:00:00Z,2,north",
		"SHOW TAG KEYS FROM vat", "tagKey site",
		"SHOW TAG VALUES FROM vat WITH KEY = site", "key,value site,far south site,north",
		"SELECT last(v) FROM vat GROUP BY *", "time,site,last 2026-07-13T06:00:00Z,far south,30 2026-07-14T06:00:00Z,north,2",
		"SELECT v FROM vat WHERE site =~ /south/", "time,v 2026-07-13T06:00:00Z,30",
	)
}

func TestLineProtocolMayCallATagOrAFieldSeries(t *testing.T) {
	b := open(t, query.Limits{})
	b.write("tag.parquet?key=time,series", "time,series,series_1,v\n2026-07-13T06:00:00Z,series=a,a,1\n2026-07-13T06:00:00Z,series=b,b,2")
	b.write("field.parquet?key=time,series", "time,series,id,series_1\n2026-07-13T06:00:00Z,id=a,a,7")
	b.expect(
		`SHOW TAG KEYS`, "measurement,tagKey field,id tag,series",
		`SHOW TAG VALUES FROM "tag" WITH KEY = "series"`, "key,value series,a series,b",
		`SELECT last(v) FROM "tag" WHERE "series" = 'b' GROUP BY *`, "time,series,last 2026-07-13T06:00:00Z,b,2",
		`SELECT * FROM "tag" LIMIT 1`, "time,series,v 2026-07-13T06:00:00Z,a,1",
		`SELECT sum(m) FROM (SELECT max(v) AS m FROM "tag" GROUP BY "series") GROUP BY "series" SLIMIT 1`, "time,series,sum 1970-01-01T00:00:00Z,a,1",
		`SELECT max("series") FROM "field"`, "time,max 2026-07-13T06:00:00Z,7",
	)
}

func TestARenamedTagStaysATag(t *testing.T) {
	b := open(t, query.Limits{})
	b.write("m.parquet?key=time,series", "time,series,hots,line,note,v\n2026-07-13T06:00:00Z,\"hots=a,line=x\",a,x,x,1")
	if _, err := b.Store().Alter(t.Context(), store.Alter{Name: "m.parquet", Rename: map[string]string{"hots": "host"}}); err != nil {
		t.Fatal(err)
	}
	b.expect("SHOW TAG KEYS FROM m", "tagKey host line", "SELECT last(v) FROM m GROUP BY host", "time,host,last 2026-07-13T06:00:00Z,a,1")
}

func TestATagThatTheFirstPointsLackIsATag(t *testing.T) {
	b := open(t, query.Limits{})
	// An archive writes empty text for a missing tag, and line protocol a null.
	b.write("m.parquet?key=time,series&partition=day&types=series:string,line:string,note:string", `[
		{"time":"2026-07-13T06:00:00Z","series":"id=1","id":"1","line":"","note":"","v":1},
		{"time":"2026-07-14T06:00:00Z","series":"id=1","id":"1","line":"","note":"","v":2},
		{"time":"2026-07-14T07:00:00Z","series":"id=1,line=a","id":"1","line":"a","note":"x","v":4},
		{"time":"2026-07-15T06:00:00Z","series":"id=1","id":"1","v":8}]`)
	for range 2 {
		b.expect(
			"SHOW TAG KEYS FROM m", "tagKey id line",
			"SHOW TAG VALUES FROM m WITH KEY = line", "key,value line,a",
			"SELECT * FROM m WHERE v = 2 OR v = 8", `time,id,line,note,v 2026-07-14T06:00:00Z,1,,"",2 2026-07-15T06:00:00Z,1,,,8`,
			"SELECT sum(v) FROM m WHERE line = ''", "time,sum 1970-01-01T00:00:00Z,11",
			"SELECT sum(v) FROM m WHERE line != 'a' AND time >= '2026-07-15'", "time,sum 2026-07-15T00:00:00Z,8",
			"SELECT sum(v) FROM m GROUP BY *", `time,id,line,sum 1970-01-01T00:00:00Z,1,"",11 1970-01-01T00:00:00Z,1,a,4`,
		)
	}
}
