package web_test

import (
	"bufio"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/parqflow/parqflow/internal/testing/bench/plant"
	"github.com/parqflow/parqflow/internal/testing/testbed"
)

const echoFlow = `[
	{"id":"in","type":"http in","method":"post","url":"/write","wires":[["req"]]},
	{"id":"req","type":"change","rules":[{"t":"set","p":"payload","to":"req","tot":"msg"}],"wires":[["out"]]},
	{"id":"out","type":"http response"}]`

func TestOtherOriginsCanNeitherWriteReadNorDeploy(t *testing.T) {
	bed := start(t, testbed.Config{Args: []string{"--allow-host=gateway.test"}})
	bed.Expect(200, "POST", "/data/a.parquet", `{"n":1}`, "Origin", bed.URL)
	for _, headers := range [][]string{
		{"Origin", "http://elsewhere.test"},
		{"Origin", "null"},
		{"Origin", "http://127.0.0.1:1"},
		{"Sec-Fetch-Site", "cross-site"},
		{"Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", "document"},
		{"Host", "rebound.test", "Origin", "http://rebound.test", "Sec-Fetch-Site", "same-origin"},
	} {
		for _, request := range []string{"POST /data/a.parquet", "GET /data/a.parquet", "OPTIONS /data/a.parquet", "GET /flows", "POST /flows", "GET /_api/datasets"} {
			method, path, _ := strings.Cut(request, " ")
			bed.Expect(403, method, path, `[]`, headers...)
		}
	}
	bed.Expect(200, "GET", "/", "", "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document")
	for _, host := range []string{"localhost:1880", "[::1]:1880", "Gateway.test"} {
		expectBody(t, bed.Expect(200, "GET", "/data/a.parquet", "", "Host", host), `[{"n":1}]`)
	}
}

func TestTokenIsTakenInEachFormAndReachesNoMessage(t *testing.T) {
	const token = "s3cret-token"
	bed := start(t, testbed.Config{Flow: echoFlow, Env: []string{"PARQFLOW_TOKEN=" + token}})
	bed.Expect(200, "GET", "/healthz", "")
	for _, path := range []string{"/", "/metrics", "/flows", "/flows?p=" + token, "/_api/live", "/write", "/nothing"} {
		bed.Expect(401, "GET", path, "", "Authorization", "Bearer "+token[1:])
	}
	expectMention(t, bed.Expect(401, "POST", "/api/v2/write", ""), `"code":"unauthorized"`)
	replies := []testbed.Reply{bed.Expect(200, "POST", "/write?db=x&u=me&p="+token, "{}")}
	for _, header := range []string{"Bearer " + token, "Token " + token, "Token me:" + token, "Basic " + base64.StdEncoding.EncodeToString([]byte("me:"+token))} {
		replies = append(replies, bed.Expect(200, "POST", "/write", "{}", "Authorization", header))
	}
	if all := fmt.Sprint(replies) + bed.Log(); strings.Contains(all, token) || strings.Contains(all, "authorization") {
		t.Errorf("the token shows in %s", all)
	}

	session, _, _ := strings.Cut(bed.Expect(204, "POST", "/_api/session", "", "Authorization", "Bearer "+token).Header.Get("Set-Cookie"), ";")
	bed.Expect(200, "GET", "/flows", "", "Cookie", session)
	bed.Expect(401, "POST", "/write", "{}", "Cookie", session)
	bed.Expect(401, "GET", "/flows", "", "Cookie", strings.Replace(session, "=", "=9", 1))
	bed.Expect(401, "POST", "/_api/session", "", "Cookie", session)
	other, _, _ := strings.Cut(bed.Expect(204, "POST", "/_api/session", "", "Authorization", "Bearer "+token).Header.Get("Set-Cookie"), ";")
	bed.Expect(204, "DELETE", "/_api/session", "", "Cookie", session)
	bed.Expect(401, "GET", "/flows", "", "Cookie", session)
	bed.Expect(200, "GET", "/flows", "", "Cookie", other)
}

func TestOpenAddressMakesATokenThatLasts(t *testing.T) {
	bed := start(t, testbed.Config{Host: "0.0.0.0"})
	path := filepath.Join(bed.Data, ".parqflow", "token")
	token := strings.TrimSpace(readFile(t, path))
	if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the token file has the mode %v", info.Mode())
	}
	if err := bed.Restart(); err != nil {
		t.Fatal(err)
	}
	bed.Expect(401, "POST", "/data/a.parquet", `{"n":1}`)
	bed.Expect(200, "POST", "/data/a.parquet", `{"n":1}`, "Authorization", "Bearer "+token, "Host", "gateway.test")
	if strings.Contains(bed.Log(), token) {
		t.Error("the token is in the log")
	}
}

// startWithTLS starts a server with a certificate that its client trusts.
func startWithTLS(t *testing.T, config testbed.Config) *testbed.Bed {
	donor := httptest.NewTLSServer(nil)
	defer donor.Close()
	key, _ := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	path := filepath.Join(t.TempDir(), "both.pem")
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	config.Args = []string{"--tls-cert", path, "--tls-key", path}
	bed := testbed.Start(t, config)
	bed.Expect(400, "GET", "/healthz", "")
	bed.URL, bed.Client = strings.Replace(bed.URL, "http:", "https:", 1), donor.Client()
	return bed
}

func TestTLS(t *testing.T) {
	t.Parallel()
	startWithTLS(t, testbed.Config{}).Expect(200, "POST", "/data/a.parquet", `{"n":1}`)
}

func dial(t *testing.T, bed *testbed.Bed, request string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", bed.Address())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	if _, err := io.WriteString(conn, request); err != nil {
		t.Fatal(err)
	}
	return conn
}

func statusOn(t *testing.T, conn net.Conn) int {
	t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode
}

func TestStalledClientsAreCut(t *testing.T) {
	bed := start(t, testbed.Config{})
	bed.Expect(200, "POST", "/data/a.parquet", string(plant.Rows{To: 60_000}.JSON()))
	bed.Args = []string{"--stall-timeout=3s"}
	if err := bed.Restart(); err != nil {
		t.Fatal(err)
	}
	reader := dial(t, bed, "GET /data/a.parquet HTTP/1.1\r\nHost: localhost\r\n\r\n")
	header := dial(t, bed, "POST /data/a.parquet HTTP/1.1\r\nHost: loc")
	body := dial(t, bed, "POST /data/a.parquet HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n[{")
	if _, err := io.ReadAll(header); err != nil {
		t.Errorf("half a header: %v", err)
	}
	if status := statusOn(t, body); status != 408 {
		t.Errorf("half a body: status %d", status)
	}
	// Writing is how a client that does not read learns that the server has hung up.
	testbed.Eventually(t, "the reader to be cut", func() bool {
		_, err := reader.Write([]byte("\r\n"))
		return err != nil && !os.IsTimeout(err)
	})
}

func TestIdleConnectionsMakeRoom(t *testing.T) {
	bed := start(t, testbed.Config{Args: []string{"--max-connections=4"}})
	for range 12 {
		if status := statusOn(t, dial(t, bed, "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")); status != 200 {
			t.Fatalf("status %d", status)
		}
	}
}

func TestConnectionsThatNeverSendARequestMakeRoom(t *testing.T) {
	bed := start(t, testbed.Config{Args: []string{"--max-connections=4", "--stall-timeout=1h"}})
	for _, sent := range []string{"", "POST /data/a.parquet HTTP/1.1\r\nHost: loc"} {
		for range 4 {
			dial(t, bed, sent)
		}
		if status := statusOn(t, dial(t, bed, "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")); status != 200 {
			t.Fatalf("status %d", status)
		}
	}
}

func TestShutdownFinishesTheRequestInProgress(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a process cannot be sent SIGTERM")
	}
	bed := start(t, testbed.Config{})
	conn := dial(t, bed, "POST /data/a.parquet HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: 7\r\n\r\n")
	if status := statusOn(t, conn); status != 100 {
		t.Fatalf("status %d", status)
	}
	stopped := make(chan error)
	go func() { stopped <- bed.Stop() }()
	testbed.Eventually(t, "the port to close", func() bool {
		probe, err := net.Dial("tcp", conn.RemoteAddr().String())
		return err != nil || probe.Close() != nil
	})
	_, _ = io.WriteString(conn, `{"n":1}`)
	if status, err := statusOn(t, conn), <-stopped; status != 200 || err != nil {
		t.Errorf("status %d, error %v", status, err)
	}
}
