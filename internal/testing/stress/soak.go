package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/parqflow/parqflow/internal/testing/influxtest"
	"github.com/parqflow/parqflow/internal/testing/testbed"
)

const memoryCap = 256 << 20

// archiving is the nodes that a soak adds. Their name changes at each deploy.
const archiving = `[
  {"id": "influx", "type": "influxdb", "influxdbVersion": "1.x", "url": "${INFLUX_URL}", "database": "plant"},
  {"id": "archive", "type": "influxdb archive", "z": "tab", "name": "deploy %d", "influxdb": "influx", "every": "2s", "lookback": "2m",
   "query": "SELECT id FROM vat WHERE time >= $start AND time < $stop", "wires": [["archived"]]},
  {"id": "archived", "type": "parquet file", "z": "tab", "filename": "archived/rows.parquet", "key": "time", "wires": []},`

func soakFlows(deploy int) string {
	return fmt.Sprintf(archiving, deploy) + strings.TrimPrefix(flows, "[")
}

// soak runs every kind of traffic together, with redeploys, queries and retention, under a memory cap, and watches for leaks.
func (r *run) soak(length time.Duration) error {
	db, err := influxtest.Launch(r.home)
	if err != nil {
		return err
	}
	defer db.Kill()
	if err := db.Write("plant", "other id=0i"); err != nil { // makes the database
		return err
	}
	cgroup, err := testbed.NewCgroup(memoryCap)
	if err != nil {
		return fmt.Errorf("memory cannot be capped: %w", err)
	}
	defer func() { _ = cgroup.Remove() }()
	p, err := r.open(testbed.Config{Flow: soakFlows(0), Cgroup: cgroup, Env: []string{"INFLUX_URL=" + db.URL}})
	if err != nil {
		return err
	}
	defer p.close()
	ctx := p.load(r.ctx, true)
	p.feedInflux(ctx, db)
	deploys := p.repeat(ctx, min(length/10, 10*time.Second), p.redeploy)
	reads := p.repeat(ctx, 3*time.Second, p.read)
	queries := p.repeat(ctx, time.Second, p.query)
	hours := p.repeat(ctx, time.Second, p.postHour)
	samples := p.watch(ctx, length, r.out)
	err = errors.Join(ctx.Err(), p.settle(r.out), cgroup.Killed())
	fmt.Fprintf(r.out, "%d redeploys, %d rounds of reading, %d queries\n", *deploys, *reads, *queries)
	return errors.Join(err, p.checkRetention(*hours, r.out), checkFlat(samples, r.out))
}

// repeat calls work, with a pause between calls, until ctx ends. The count is final once the senders have ended.
func (p *plant) repeat(ctx context.Context, pause time.Duration, work func(n int) error) (count *int) {
	count = new(int)
	p.senders.Go(func() {
		for ; ; *count++ {
			select {
			case <-time.After(pause):
				p.fail(work(*count))
			case <-ctx.Done():
				return
			}
		}
	})
	return count
}

func (p *plant) feedInflux(ctx context.Context, db *influxtest.Influxd) {
	const points = 20
	book := new(ledger)
	p.accounts = append(p.accounts, account{folder: "archived", ledger: book})
	p.repeat(ctx, 200*time.Millisecond, func(n int) error {
		var lines strings.Builder
		for i, now := 0, time.Now().UnixNano(); i < points; i++ {
			fmt.Fprintf(&lines, "vat id=%di %d\n", n*points+i, now+int64(i))
		}
		err := db.Write("plant", lines.String())
		book.note(points, err == nil)
		return err
	})
}

// redeploy takes turns between saving the flow file and posting it.
func (p *plant) redeploy(n int) error {
	text := []byte(soakFlows(n + 1))
	if n%2 == 0 {
		return os.WriteFile(p.server.FlowFile(), text, 0o666)
	}
	return p.expectSuccess(http.MethodPost, "/flows", text)
}

// read opens every file from outside, as a query would, and reads one dataset through the server.
func (p *plant) read(n int) error {
	return errors.Join(
		eachFile(p.server.Data, func(*parquet.File) error { return nil }),
		p.expectSuccess(http.MethodGet, "/data/"+[]string{"waited", "stream-keyed", "async-keyless"}[n%3]+"/rows.parquet?limit=20000", nil),
		p.expectSuccess(http.MethodGet, "/healthz", nil))
}

// query asks what a dashboard would, of datasets that have rows waiting.
func (p *plant) query(n int) error {
	questions := []string{
		"/data/stream-keyed/rows.parquet?select=mean(temp),max(temp)&by=line",
		"/data/listener-keyless/rows.parquet?select=count(id)&by=line",
		"/query?db=archived&q=" + url.QueryEscape("SELECT count(id) FROM rows WHERE time > now() - 10m GROUP BY time(10s)"),
		"/query?db=expiring&q=" + url.QueryEscape("SELECT last(temp) FROM rows GROUP BY line"),
	}
	reply, err := p.server.Do(http.MethodGet, questions[n%len(questions)], nil)
	const warmUp = 10 // until then a dataset may have no rows
	if err == nil && n >= warmUp && (reply.Status != http.StatusOK || bytes.Contains(reply.Body, []byte(`"error"`))) {
		err = fmt.Errorf("%s: %v", questions[n%len(questions)], reply)
	}
	return err
}

// expiringBytes is the retainSize of a dataset that gains a file every second.
const expiringBytes = 50_000

func (p *plant) postHour(n int) error {
	const rows = 500
	var body []byte
	start := time.Date(2020, 1, 1, n, 0, 0, 0, time.UTC)
	for row := range rows {
		body = fmt.Appendf(body, `{"time":%q,"line":"L%d","temp":%v}`+"\n", start.Add(time.Duration(row)*time.Second).Format(time.RFC3339), row%3, math.Sqrt(float64(n+row)))
	}
	return p.expectSuccess(http.MethodPost, fmt.Sprintf("/data/expiring/rows.parquet?key=time,line&partition=hour&retainSize=%dB", expiringBytes), body)
}

func (p *plant) checkRetention(hours int, out io.Writer) error {
	var files, size int64
	err := eachFile(filepath.Join(p.server.Data, "expiring"), func(file *parquet.File) error {
		files, size = files+1, size+file.Size()
		return nil
	})
	fmt.Fprintf(out, "retention has left %d of %d files, with %d bytes\n", files, hours, size)
	if err == nil && (files == 0 || size > 2*expiringBytes) {
		err = fmt.Errorf("retention should have left about %d bytes", expiringBytes)
	}
	return err
}

func (p *plant) expectSuccess(method, path string, body []byte) error {
	reply, err := p.server.Do(method, path, body)
	if err == nil && reply.Status/100 != 2 {
		err = fmt.Errorf("%s %s: %v", method, path, reply)
	}
	return err
}

// gauge is something that must not grow, beyond a share and some slack that load alone can explain.
type gauge struct {
	name         string
	read         func(*testbed.Server) float64
	share, slack float64
}

var gauges = []gauge{
	{"memory (MB)", (*testbed.Server).ResidentMB, 0.25, 10},
	{"goroutines", func(s *testbed.Server) float64 { return s.Metric("go_goroutines") }, 0.1, 10},
	{"file handles", func(s *testbed.Server) float64 {
		handles, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", s.PID()))
		return float64(len(handles))
	}, 0.1, 5},
}

// watch samples each gauge for the length of the soak, and prints them now and then.
func (p *plant) watch(ctx context.Context, length time.Duration, out io.Writer) [][]float64 {
	const count, printEvery = 200, 10
	samples := make([][]float64, len(gauges))
	began := time.Now()
	for n := 1; n <= count && ctx.Err() == nil && p.failure() == nil; n++ {
		time.Sleep(time.Until(began.Add(length * time.Duration(n) / count)))
		line := fmt.Sprintf("%8v", time.Since(began).Round(time.Second))
		for i, g := range gauges {
			samples[i] = append(samples[i], g.read(p.server))
			line += fmt.Sprintf("  %s %.0f", g.name, samples[i][n-1])
		}
		if n%printEvery == 0 {
			fmt.Fprintln(out, line)
		}
	}
	return samples
}

// checkFlat compares the last quarter of the samples with the second. The first is for warming up.
func checkFlat(samples [][]float64, out io.Writer) error {
	var faults []error
	for i, g := range gauges {
		quarter := len(samples[i]) / 4
		if quarter == 0 {
			return errors.New("the soak ended too early to show a trend")
		}
		early, late := median(samples[i][quarter:2*quarter]), median(samples[i][3*quarter:])
		fmt.Fprintf(out, "%s: %.0f in the second quarter, %.0f in the last, %.0f at most\n", g.name, early, late, slices.Max(samples[i]))
		if early == 0 {
			faults = append(faults, fmt.Errorf("%s could not be measured", g.name))
		} else if late > early*(1+g.share)+g.slack {
			faults = append(faults, fmt.Errorf("%s grew from %.0f to %.0f", g.name, early, late))
		}
	}
	return errors.Join(faults...)
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
