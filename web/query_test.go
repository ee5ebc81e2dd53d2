package web_test

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/parqflow/parqflow/internal/testing/testbed"
)

const twoVats = `[{"t":"2026-07-13T06:00:00Z","vat":"a","temp":70}, {"t":"2026-07-13T06:30:00Z","vat":"a","temp":72}, {"t":"2026-07-13T06:30:00Z","vat":"b","temp":60}]`

func queryPath(statement string) string {
	return "/query?db=plant&epoch=s&q=" + url.QueryEscape(statement)
}

func TestTheReadOnlyTokenOnlyAsks(t *testing.T) {
	bed := start(t, testbed.Config{Env: []string{"PARQFLOW_READ_TOKEN=reader"}})
	made, err := os.ReadFile(filepath.Join(bed.Data, ".parqflow", "token"))
	if err != nil {
		t.Fatal(err)
	}
	bed.Expect(200, "POST", "/data/plant/v.parquet?key=t,vat", twoVats, "Authorization", "Bearer "+strings.TrimSpace(string(made)))
	reader := []string{"Authorization", "Basic " + base64.StdEncoding.EncodeToString([]byte("grafana:reader"))}
	bed.Expect(401, "GET", queryPath("SHOW MEASUREMENTS"), "")
	expectMention(t, bed.Expect(200, "GET", queryPath("SHOW measurements")+"&u=me&p=reader", ""), `[["v"]]`)
	form := append(reader, "Content-Type", "application/x-www-form-urlencoded")
	expectMention(t, bed.Expect(200, "POST", "/query?db=plant", "q=SELECT+count(temp)+FROM+v", form...), ",3]]")
	expectMention(t, bed.Expect(200, "POST", "/query?db=plant", "q=DROP+MEASUREMENT+v", form...), "cannot change")
	expectBody(t, bed.Expect(200, "GET", "/data/plant/v.parquet?select=max(temp)&every=1h&by=vat&where=vat='b'", "", reader...), `[{"t":"2026-07-13T06:00:00Z","vat":"b","max":60}]`)
	for _, request := range []string{
		"POST /data/plant/v.parquet", "PUT /data/plant/v.parquet", "DELETE /data/plant/v.parquet", "POST /write?db=plant", "GET /flows", "POST /flows",
		"POST /_api/session", "GET /_api/rejected", "GET /metrics", "GET /data/.parqflow/token",
	} {
		method, path, _ := strings.Cut(request, " ")
		bed.Expect(403, method, path, "[]", reader...)
	}
}

func TestPollingSeesEveryAcknowledgedRowAndCausesNoCommit(t *testing.T) {
	bed := start(t, testbed.Config{})
	const rows = 60
	began := time.Now()
	for n := 1; n <= rows; n++ {
		bed.Expect(202, "POST", "/data/plant/v.parquet?partition=day", fmt.Sprintf(`{"t":"2026-07-13T06:00:00Z","n":%d}`, n), "Prefer", "respond-async")
		if n%2 == 0 {
			expectMention(t, bed.Expect(200, "GET", queryPath("SELECT count(n) FROM v"), ""), fmt.Sprintf("[[0,%d]]", n))
		} else {
			expectBody(t, bed.Expect(200, "GET", "/data/plant/v.parquet?select=count(n)", ""), fmt.Sprintf(`[{"count":%d}]`, n))
		}
	}
	// The pace allows two commits a second.
	if commits, seconds := bed.Metric("parqflow_commits_total"), time.Since(began).Seconds(); commits > 2*seconds+1 {
		t.Errorf("%v commits in %.1f s", commits, seconds)
	}
}

func TestReadsWaitForABacklogOfBriefCode(t *testing.T) {
	bed := start(t, testbed.Config{Flow: `[
		{"id":"post","type":"http in","method":"post","url":"/v","rows":true,"wires":[["work"]]},
		{"id":"work","type":"function","func":"const end = Date.now() + 3; while (Date.now() < end); return msg;","wires":[["write"]]},
		{"id":"write","type":"parquet file","filename":"plant/v.parquet"},
		{"id":"get","type":"http in","method":"get","url":"/data/*","rows":true,"wires":[["read"]]},
		{"id":"read","type":"parquet file","mode":"read","query":true,"wires":[["out"]]},
		{"id":"out","type":"http response"}]`})
	const burst = 20
	sent := 0
	for _, path := range []string{queryPath("SELECT count(n) FROM v"), "/data/plant/v.parquet?select=count(n)"} {
		// On a busy machine even brief code may seem slow, and is then not waited for.
		complete := false
		for try := 0; try < 5 && !complete; try++ {
			var senders sync.WaitGroup
			for range burst {
				senders.Go(func() { bed.Expect(202, "POST", "/v", `{"n":1}`, "Prefer", "respond-async") })
			}
			senders.Wait()
			sent += burst
			complete = strings.Contains(string(bed.Expect(200, "GET", path, "").Body), fmt.Sprint(sent))
		}
		if !complete {
			t.Errorf("%s never showed all acknowledged rows", path)
		}
	}
}

func TestTheReadNodeTakesParametersFromItselfAndTheMessage(t *testing.T) {
	bed := start(t, testbed.Config{Flow: `[
		{"id":"post","type":"http in","method":"post","url":"/v","rows":true,"wires":[["write"]]},
		{"id":"write","type":"parquet file","filename":"plant/v.parquet","key":"t,vat","wires":[["out"]]},
		{"id":"ask","type":"http in","method":"post","url":"/ask","wires":[["move"]]},
		{"id":"move","type":"change","rules":[{"t":"move","p":"payload","pt":"msg","to":"query","tot":"msg"}],"wires":[["read"]]},
		{"id":"read","type":"parquet file","mode":"read","filename":"plant/v.parquet","select":"mean(temp)","where":"temp > 65","wires":[["pass"]]},
		{"id":"pass","type":"change","rules":[],"wires":[["out"]]},
		{"id":"out","type":"http response"}]`})
	bed.Expect(200, "POST", "/v", twoVats)
	json := []string{"Content-Type", "application/json"}
	expectBody(t, bed.Expect(200, "POST", "/ask", `{}`, json...), `[{"mean":71}]`)
	expectBody(t, bed.Expect(200, "POST", "/ask", `{"by":["vat"],"where":"true","limit":5}`, json...), `[{"vat":"a","mean":71},{"vat":"b","mean":60}]`)
	expectMention(t, bed.Expect(400, "POST", "/ask", `{"by":"vta"}`, json...), "does not exist")
	// These flows have no listener, and /query is there all the same.
	expectMention(t, bed.Expect(200, "GET", queryPath("SELECT last(temp) FROM v WHERE vat = 'a'"), ""), "72]]")
	expectMention(t, bed.Expect(400, "GET", queryPath("SELECT temp FORM v"), ""), "line 1, char 13")
	for format, want := range map[string]string{"table": "vat  mean\n1970", "csv": "time,vat,mean\n1970-01-01T00:00:00Z,a,71\n"} {
		if got := bed.Run("query", "--data", bed.Data, "--db", "plant", "--format", format, "SELECT mean(temp) FROM v GROUP BY vat"); !strings.Contains(got, want) {
			t.Errorf("the command printed %s", got)
		}
	}
}

func TestEachPartitionIsDownloadedUnderItsOwnName(t *testing.T) {
	bed := start(t, testbed.Config{})
	bed.Expect(200, "POST", "/data/plant/v.parquet?key=t,vat&partition=hour", twoVats)
	reply := bed.Expect(200, "GET", "/_api/download?format=csv&name=plant/date%3D2026-07-13/hour%3D06/v.parquet", "")
	if got := reply.Header.Get("Content-Disposition"); got != "attachment; filename=v_2026-07-13_06.csv" {
		t.Errorf("saved as %s", got)
	}
}
