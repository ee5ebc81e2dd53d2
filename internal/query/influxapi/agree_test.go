package influxapi_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/parqflow/parqflow/internal/testing/influxtest"
	"github.com/parqflow/parqflow/internal/testing/testbed"
)

var (
	firstSeed  = flag.Uint64("seed", 1, "the first seed of the data and the queries")
	seeds      = flag.Uint64("seeds", 2, "how many sets of data to draw")
	statements = flag.Int("statements", 400, "how many queries to draw for each")
)

// pair is a real InfluxDB and a parqflow that get the same requests.
type pair struct {
	*testing.T
	theirs *influxtest.Influxd
	ours   *testbed.Bed
}

func startPair(t *testing.T) pair {
	return pair{t, influxtest.Start(t), testbed.Start(t, testbed.Config{})}
}

func (p pair) write(database string, lines []string) {
	for part := range slices.Chunk(lines, len(lines)/3+1) {
		body := strings.Join(part, "\n")
		if err := p.theirs.Write(database, body); err != nil {
			p.Fatal(err)
		}
		p.ours.Expect(http.StatusNoContent, http.MethodPost, "/write?db="+database, body)
	}
}

func (p pair) ask(server string, parameters url.Values, accept string) []byte {
	request, _ := http.NewRequestWithContext(p.Context(), http.MethodGet, server+"/query?"+parameters.Encode(), nil)
	request.Header.Set("Accept", accept)
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		p.Fatal(err)
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		p.Fatal(err)
	}
	return body
}

// documents decodes a reply, or each of its chunks. All errors become alike.
func (p pair) documents(body []byte) (all []any) {
	if bytes.Contains(body, []byte(`"error":`)) {
		return []any{"an error"}
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	for decoder.More() {
		var document any
		if err := decoder.Decode(&document); err != nil {
			p.Fatalf("%v in %s", err, body)
		}
		all = append(all, document)
	}
	return all
}

// closeNumbers lets sums differ in their last digits, but not times.
var closeNumbers = cmp.Comparer(func(a, b json.Number) bool {
	x, _ := a.Float64()
	y, _ := b.Float64()
	return a == b || math.Abs(x) < 1e12 && math.Abs(x-y) <= 1e-9*max(1, math.Abs(x), math.Abs(y))
})

// difference says how the two replies differ, or nothing.
func (p pair) difference(parameters url.Values) string {
	theirs, ours := p.ask(p.theirs.URL, parameters, "*/*"), p.ask(p.ours.URL, parameters, "*/*")
	if cmp.Equal(p.documents(theirs), p.documents(ours), closeNumbers) {
		return ""
	}
	at := 0
	for at < min(len(theirs), len(ours)) && theirs[at] == ours[at] {
		at++
	}
	around := func(body []byte) []byte { return bytes.TrimSpace(body[max(0, at-70):min(len(body), at+110)]) }
	return fmt.Sprintf("%s\n  InfluxDB: %s\n  parqflow: %s", parameters.Get("q"), around(theirs), around(ours))
}

func TestDrawnQueriesAgreeWithInfluxDB(t *testing.T) {
	p := startPair(t)
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		d, database := drawer{rand.New(rand.NewPCG(seed, 0))}, fmt.Sprint("seed", seed)
		p.write(database, d.points())
		for range *statements {
			parameters := url.Values{"db": {database}, "q": {d.statement()}, "epoch": {d.maybe(50, "s", "ms")}}
			if d.IntN(10) == 0 && strings.HasPrefix(parameters.Get("q"), "SELECT") {
				parameters["chunked"], parameters["chunk_size"] = []string{"true"}, []string{d.one("7", "1000")}
			}
			if difference := p.difference(parameters); difference != "" {
				t.Errorf("seed %d: %s", seed, difference)
			}
		}
	}
}

func TestOddStatementsAgreeWithInfluxDB(t *testing.T) {
	p := startPair(t)
	p.write("plant", drawer{rand.New(rand.NewPCG(1, 0))}.points())
	text, err := os.ReadFile("testdata/statements.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		statement := strings.ReplaceAll(line, "$timeFilter", "time >= 1761393600000ms and time <= 1761415200000ms")
		parameters := url.Values{"db": {"plant"}, "q": {statement}, "params": {`{"site":"north","least":20.5,"n":300}`}}
		if difference := p.difference(parameters); difference != "" {
			t.Error(difference)
		}
	}
	for _, statement := range []string{`SELECT "state", litres, open FROM vat GROUP BY section LIMIT 9; SELECT count(temp) FROM vat, air`, "SHOW TAG KEYS"} {
		parameters := url.Values{"db": {"plant"}, "q": {statement}}
		if difference := cmp.Diff(string(p.ask(p.theirs.URL, parameters, "application/csv")), string(p.ask(p.ours.URL, parameters, "application/csv"))); difference != "" {
			t.Errorf("%s as CSV: %s", statement, difference)
		}
	}
}
