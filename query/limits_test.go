package query_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/parqflow/parqflow/internal/testing/bench/plant"
	"github.com/parqflow/parqflow/query"
	"github.com/parqflow/parqflow/schema"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// counters has 20,000 rows of 100 series, one a second, all with another value.
func counters(t *testing.T, limits query.Limits) bed {
	b := open(t, limits)
	var rows strings.Builder
	rows.WriteString("t,id,n\n")
	for n := range 20_000 {
		fmt.Fprintf(&rows, "%s,s%d,%d\n", time.Unix(int64(n), 0).UTC().Format(time.RFC3339), n%100, n)
	}
	b.write("c.parquet?key=t,id&rowGroupRows=500", rows.String())
	return b
}

func TestLimitsRefuseAndLeaveNothingHeld(t *testing.T) {
	b := counters(t, query.Limits{Buckets: 1000, Series: 200, Memory: 200 << 10})
	for range 3 {
		b.refuses(schema.ErrTooLarge,
			"SELECT mean(n) FROM c WHERE time > '1900-01-01' GROUP BY time(1ns)", "--query-buckets",
			"SELECT mean(n) FROM c GROUP BY time(1h)", "--query-buckets",
			"c.parquet?every=10m&by=id&fill=null", "--query-buckets",
			"c.parquet?select=count(n)&by=n", "--query-series",
			"c.parquet?every=1s", "--query-memory",
			"SELECT median(n) FROM c", "--query-memory",
			"SELECT n FROM c GROUP BY id", "--query-memory",
			"c.parquet?where="+strings.Repeat("(", 5000), "brackets",
		)
	}
	// These read as many rows, but their answers are small or leave as they are made.
	b.expect(
		"SELECT count(m) FROM (SELECT median(n) AS m FROM c GROUP BY time(5m) fill(none))", "time,count 1970-01-01T00:00:00Z,67",
		"SELECT sum(v) FROM (SELECT n * 2 AS v FROM c GROUP BY *)", "time,sum 1970-01-01T00:00:00Z,399980000",
		"SELECT max(v) FROM (SELECT abs(n) + 1 AS v FROM c)", "time,max 1970-01-01T05:33:19Z,20000",
		"SELECT top(n, 1) FROM c", "time,top 1970-01-01T05:33:19Z,19999",
		"SELECT integral(n, 1s) FROM c", "time,integral 1970-01-01T00:00:00Z,199980000.5",
		"c.parquet?order=desc&columns=n&offset=19999", "n 0",
	)
}

func TestAQueryEndsWithItsTimeOrItsClient(t *testing.T) {
	b := counters(t, query.Limits{})
	ctx, leave := context.WithCancel(t.Context())
	var last error
	batches := 0
	for _, err := range b.Read(ctx, "c.parquet", query.Request{}) {
		leave()
		last, batches = err, batches+1
	}
	leave()
	if !errors.Is(last, context.Canceled) || batches != 2 {
		t.Errorf("after the client left: %d batches, and %v", batches, last)
	}
	b.Engine = query.New(b.Store(), query.Limits{Time: time.Nanosecond})
	b.refuses(schema.ErrTooLarge, "SELECT mean(n) FROM c", "--query-timeout")
}

func TestManyFunctionsOfOneRowGroupCountAsMemory(t *testing.T) {
	b := open(t, query.Limits{Memory: 1 << 20})
	b.write("v.parquet", string(plant.Rows{To: 20_000}.CSV()))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	b.refuses(schema.ErrTooLarge, "SELECT "+strings.Repeat("max(pH), ", 900)+"min(pH) FROM v GROUP BY time(1s), section fill(none)", "--query-memory")
	runtime.ReadMemStats(&after)
	if taken := (after.TotalAlloc - before.TotalAlloc) >> 20; taken > 200 { // all of them would take 550 MiB
		t.Errorf("%d MiB were allocated before the refusal", taken)
	}
}

// Nested as it is parsed, this list would take minutes to plan.
func TestAListOfThousandsOfSeriesIsAnswered(t *testing.T) {
	b := counters(t, query.Limits{})
	var list strings.Builder
	for n := 98; n < 12_000; n++ {
		fmt.Fprintf(&list, "id = 's%d' OR ", n)
	}
	b.expect(
		"SELECT sum(n) FROM c WHERE ("+list.String()+"id = 's1') AND time < 100s AND n > 0", "time,sum 1970-01-01T00:00:00Z,198",
		"c.parquet?select=sum(n)&where=n < 100 AND ("+list.String()+"n > 1 AND n < 4)", "sum 202",
	)
}

func FuzzQuestions(f *testing.F) {
	for _, question := range []string{
		"SELECT mean(temp) * 2, top(temp, id, 2) FROM vat WHERE id =~ /1/ AND time > now() - 1d GROUP BY time(1h, 5m), * fill(linear) tz('UTC')",
		"SELECT derivative(max(m), 1s) FROM (SELECT abs(temp) / 0 AS m FROM /v/ LIMIT 2) WHERE time < 5s GROUP BY time(1w)",
		"SHOW TAG VALUES WITH KEY IN (id, state) WHERE id != '' LIMIT 1",
		"vat.parquet?select=count(distinct(state)), percentile(temp, 5)&every=1h&by=id&fill=previous&where=t > now() - 1w OR open",
		"vat.parquet?latest=true&by=state&from=-7d&to=today&timezone=+02:00&order=desc&limit=1",
	} {
		f.Add(question)
	}
	b := vats(f)
	b.Engine = query.New(b.Store(), query.Limits{Buckets: 10_000})
	f.Fuzz(func(t *testing.T, question string) {
		if _, err := (bed{t, b.Engine}).ask(question); err != nil && strings.Contains(err.Error(), "internal error") {
			t.Error(err)
		}
	})
}
