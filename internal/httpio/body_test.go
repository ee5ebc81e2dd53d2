package httpio

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/klauspost/compress/gzip"
)

func compress[W io.WriteCloser](newWriter func(io.Writer) W, data []byte) []byte {
	var out bytes.Buffer
	w := newWriter(&out)
	_, _ = w.Write(data)
	_ = w.Close()
	return out.Bytes()
}

// echoHandler serves bodies back. While hold is open, a request to /hold keeps its memory.
func echoHandler(holding chan<- struct{}, hold <-chan struct{}) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		data, err := ReadFile(r)
		if err != nil {
			Fail(w, r, err)
			return
		}
		if r.URL.Path == "/hold" {
			holding <- struct{}{}
			<-hold
		}
		Write(w, http.StatusOK, "text/plain", data)
	}
}

func echo(t *testing.T, limits Limits, holding chan<- struct{}, hold <-chan struct{}) *httptest.Server {
	server := httptest.NewUnstartedServer(NewIntake(limits).Limit(echoHandler(holding, hold)))
	server.Config.ReadTimeout = limits.Stall
	server.Start()
	t.Cleanup(server.Close)
	return server
}

func post(t *testing.T, url string, body io.Reader, encoding string) (int, http.Header, []byte) {
	request, _ := http.NewRequest(http.MethodPost, url, body)
	request.Header.Set("Content-Encoding", encoding)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Error(err)
		return 0, nil, nil
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, response.Header, text
}

func TestBodiesUpToTheLimitArriveWhole(t *testing.T) {
	const limit = 3 << 20
	server := echo(t, Limits{MaxBody: limit, Stall: time.Minute}, nil, nil)
	for _, size := range []int{0, 1, 16 << 10, 16<<10 + 1, smallBody + 1, limit, limit + 1} {
		data := bytes.Repeat([]byte("0123456789"), size/10+1)[:size]
		for name, sent := range map[string]struct {
			body     io.Reader
			encoding string
		}{
			"with a length":    {bytes.NewReader(data), ""},
			"in chunks":        {io.MultiReader(bytes.NewReader(data)), ""},
			"gzip":             {bytes.NewReader(compress(gzip.NewWriter, data)), "gzip"},
			"a .gz file":       {bytes.NewReader(compress(gzip.NewWriter, data)), ""},
			"two gzip members": {bytes.NewReader(append(compress(gzip.NewWriter, data[:size-size/9]), compress(gzip.NewWriter, data[size-size/9:])...)), "gzip"},
			"deflate":          {bytes.NewReader(compress(zlib.NewWriter, data)), "deflate"},
		} {
			status, _, got := post(t, server.URL, sent.body, sent.encoding)
			if size > limit && status != http.StatusRequestEntityTooLarge || size <= limit && !bytes.Equal(got, data) {
				t.Errorf("%d bytes %s: status %d with %d bytes", size, name, status, len(got))
			}
		}
	}
}

func TestUnreadableBodies(t *testing.T) {
	server := echo(t, Limits{MaxBody: 1000, Stall: time.Minute}, nil, nil)
	zipped := compress(gzip.NewWriter, []byte("some readings"))
	for _, c := range []struct {
		body     []byte
		encoding string
		want     int
	}{{[]byte("plain"), "gzip", 400}, {nil, "gzip", 400}, {zipped[:len(zipped)-6], "gzip", 400}, {zipped, "br", 415}} {
		if status, _, text := post(t, server.URL, bytes.NewReader(c.body), c.encoding); status != c.want {
			t.Errorf("%q as %s: %d %s, want %d", c.body, c.encoding, status, text, c.want)
		}
	}
}

// sendRaw reads the status only after it has sent all that it will.
func sendRaw(t *testing.T, server *httptest.Server, length int, sent string) int {
	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(30 * time.Second))
	fmt.Fprintf(conn, "POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n", length)
	if _, err := io.WriteString(conn, sent); err != nil {
		t.Fatal(err)
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode
}

func TestOversizedBodyIsRefusedWhetherOrNotItIsSent(t *testing.T) {
	server := echo(t, Limits{MaxBody: 1000, Stall: time.Minute}, nil, nil)
	for _, sent := range []string{"", strings.Repeat("x", 8<<20)} {
		if status := sendRaw(t, server, 8<<20, sent); status != http.StatusRequestEntityTooLarge {
			t.Errorf("status %d", status)
		}
	}
}

func TestStalledBodyIsCutAndSlowOneIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const stall = 10 * time.Second
		for pause, want := range map[time.Duration]int{stall - time.Second: http.StatusOK, stall + time.Second: http.StatusRequestTimeout} {
			if status := sendSlowly(t, stall, pause); status != want {
				t.Errorf("with pauses of %v: status %d", pause, status)
			}
		}
	})
}

// pipeWriter gives a handler a connection whose deadlines follow synctest's clock.
type pipeWriter struct {
	*httptest.ResponseRecorder
	conn net.Conn
}

func (w pipeWriter) SetReadDeadline(t time.Time) error { return w.conn.SetReadDeadline(t) }

func sendSlowly(t *testing.T, stall, pause time.Duration) int {
	const parts = 20
	client, server := net.Pipe()
	var sender sync.WaitGroup
	defer sender.Wait()
	defer server.Close()
	sender.Go(func() {
		for range parts {
			_, _ = client.Write(make([]byte, progress)) // it fails once the server has hung up
			time.Sleep(pause)
		}
	})
	w := pipeWriter{httptest.NewRecorder(), server}
	r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", io.LimitReader(server, parts*progress))
	NewIntake(Limits{MaxBody: 1 << 20, Stall: stall}).Limit(echoHandler(nil, nil)).ServeHTTP(w, r)
	return w.Code
}

func TestFullBudgetRefusesLargeBodiesButNotSmallOnes(t *testing.T) {
	t.Parallel()
	holding, hold, done := make(chan struct{}), make(chan struct{}), make(chan struct{})
	server := echo(t, Limits{MaxBody: 4 << 20, Stall: time.Minute}, holding, hold)
	large := make([]byte, 3<<20)
	go func() {
		post(t, server.URL+"/hold", bytes.NewReader(large), "")
		close(done)
	}()
	<-holding
	if status, header, _ := post(t, server.URL, bytes.NewReader(large), ""); status != http.StatusServiceUnavailable || header.Get("Retry-After") == "" {
		t.Errorf("while full: status %d, headers %v", status, header)
	}
	if status, _, _ := post(t, server.URL, strings.NewReader("small"), ""); status != http.StatusOK {
		t.Errorf("small body while full: status %d", status)
	}
	close(hold)
	<-done
	if status, _, _ := post(t, server.URL, bytes.NewReader(large), ""); status != http.StatusOK {
		t.Errorf("afterwards: status %d", status)
	}
}

// Whatever size a body claims, it must come out as a plain read of the stream gives it, or be refused.
func FuzzGzipBody(f *testing.F) {
	const limit = 40_000
	for _, text := range []string{"", "[1]", strings.Repeat("ab", limit/2), strings.Repeat("ab", limit)} {
		packed := compress(gzip.NewWriter, []byte(text))
		f.Add(packed)
		f.Add(append(packed, compress(gzip.NewWriter, []byte("x"))...))
	}
	f.Fuzz(func(t *testing.T, packed []byte) {
		b := &body{intake: NewIntake(Limits{MaxBody: limit}), ctx: t.Context()}
		got, err := b.gunzip(packed)
		var want []byte
		from, wantErr := gzip.NewReader(bytes.NewReader(packed))
		if wantErr == nil {
			want, wantErr = io.ReadAll(io.LimitReader(from, limit+1))
		}
		if wantErr == nil && (err == nil) != (len(want) <= limit) || err == nil && !bytes.Equal(got, want) {
			t.Errorf("got %d bytes, %v; want %d, %v", len(got), err, len(want), wantErr)
		}
	})
}
