// Package influxtest gives tests and benchmarks an InfluxDB to talk to:
// the real influxd 1.x, and a stand-in for the query APIs of 2.x and 3.x.
package influxtest

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parqflow/parqflow/internal/testing/testbed"
	"github.com/parqflow/parqflow/internal/testing/testenv"
)

// Influxd is a real InfluxDB 1.x on loopback. It keeps its ports and data across restarts.
type Influxd struct {
	URL string
	// Version is what the server calls itself, such as 1.6.7.
	Version string

	dir     string
	env     []string
	process *exec.Cmd
}

const config = `reporting-enabled = false
bind-address = %[2]q
[meta]
dir = '%[1]s/meta'
[data]
dir = '%[1]s/data'
wal-dir = '%[1]s/wal'
query-log-enabled = false
[monitor]
store-enabled = false
[http]
bind-address = %[3]q
flux-enabled = true
log-enabled = false
pprof-enabled = false
`

// Launch starts the influxd on PATH, with its data in dir. Env holds settings such as INFLUXDB_HTTP_MAX_ROW_LIMIT=10.
func Launch(dir string, env ...string) (*Influxd, error) {
	rpc, err := testbed.FreeAddress()
	if err != nil {
		return nil, err
	}
	api, err := testbed.FreeAddress()
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, "influxdb.conf"), fmt.Appendf(nil, config, dir, rpc, api), 0o600); err != nil {
		return nil, err
	}
	db := &Influxd{URL: "http://" + api, dir: dir, env: env}
	return db, db.Restart()
}

// Start launches an influxd that ends with the test.
func Start(t testing.TB, env ...string) *Influxd {
	t.Helper()
	testenv.Program(t, "influxd")
	db, err := Launch(t.TempDir(), env...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(db.Kill)
	return db
}

// Restart starts the server, after killing it if it runs, and waits until it answers.
func (db *Influxd) Restart() error {
	db.Kill()
	log, err := os.Create(filepath.Join(db.dir, "influxd.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	process := exec.Command("influxd", "run", "-config", filepath.Join(db.dir, "influxdb.conf"))
	process.Env, process.Stdout, process.Stderr = append(os.Environ(), db.env...), log, log
	if err := process.Start(); err != nil {
		return err
	}
	db.process = process
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if reply, err := client.Get(db.URL + "/ping"); err == nil {
			db.Version = reply.Header.Get("X-Influxdb-Version")
			return reply.Body.Close()
		}
	}
	db.Kill()
	printed, _ := os.ReadFile(log.Name())
	return fmt.Errorf("influxd did not start:\n%s", printed)
}

// PID is the id of the running process.
func (db *Influxd) PID() int { return db.process.Process.Pid }

// Kill ends the server as kill -9 does.
func (db *Influxd) Kill() { db.end(os.Kill) }

// Stop shuts the server down in good order.
func (db *Influxd) Stop() { db.end(os.Interrupt) }

func (db *Influxd) end(signal os.Signal) {
	if db.process != nil {
		_ = db.process.Process.Signal(signal)
		_ = db.process.Wait()
		db.process = nil
	}
}

// client keeps no connection open, since the server comes and goes.
var client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true, DisableCompression: true}}

// Query runs InfluxQL and returns the JSON reply, with times in nanoseconds.
func (db *Influxd) Query(database, query string) ([]byte, error) {
	var reply bytes.Buffer
	err := db.post("/query", url.Values{"db": {database}, "q": {query}, "epoch": {"ns"}}, "", "application/json", &reply)
	if err == nil && bytes.Contains(reply.Bytes(), []byte(`"error":`)) {
		err = fmt.Errorf("%s: %s", query, &reply)
	}
	return reply.Bytes(), err
}

// Stream runs InfluxQL and copies the chunked reply, in the given media type, to w.
func (db *Influxd) Stream(database, query, mediaType string, w io.Writer) error {
	return db.post("/query", url.Values{"db": {database}, "q": {query}, "epoch": {"ns"}, "chunked": {"true"}}, "", mediaType, w)
}

// Write stores line protocol, and creates the database if need be.
func (db *Influxd) Write(database, lines string) error {
	if _, err := db.Query("", fmt.Sprintf("CREATE DATABASE %q", database)); err != nil {
		return err
	}
	return db.Append(database, lines)
}

// Append stores line protocol in a database that exists.
func (db *Influxd) Append(database, lines string) error {
	return db.post("/write", url.Values{"db": {database}}, lines, "application/json", io.Discard)
}

func (db *Influxd) post(path string, parameters url.Values, body, accept string, w io.Writer) error {
	request, err := http.NewRequest(http.MethodPost, db.URL+path+"?"+parameters.Encode(), strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Accept", accept)
	reply, err := client.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode >= http.StatusMultipleChoices {
		message, _ := io.ReadAll(reply.Body)
		return fmt.Errorf("influxd: %s: %s", reply.Status, message)
	}
	_, err = io.Copy(w, reply.Body)
	return err
}
