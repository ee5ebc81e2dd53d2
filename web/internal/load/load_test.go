package load

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parqflow/parqflow/internal/httpio"
	"github.com/parqflow/parqflow/store"
)

func newAPI(t *testing.T) *API {
	files, err := store.Open(store.Config{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = files.Close() })
	return &API{Store: files}
}

func request(id string, body io.Reader) *http.Request {
	return httptest.NewRequest(http.MethodPost, "/?source=a.csv&target=a.parquet&load="+id, body)
}

func send(a *API, id string, body io.Reader) (err error) {
	intake := httpio.NewIntake(httpio.Limits{MaxBody: 1 << 20, Memory: 64 << 20, Stall: time.Minute, Answer: time.Minute})
	intake.Limit(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, err = a.Load(r) })).ServeHTTP(httptest.NewRecorder(), request(id, body))
	return err
}

func TestALoadThatIsStoppedOnItsWayStoresNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAPI(t)
		body, sender := io.Pipe()
		go func() { _ = send(a, "1", body) }()
		_, _ = io.WriteString(sender, "v\n1\n")
		stopped := make(chan Outcome)
		go func() {
			outcome, _ := a.Stop(request("1", nil))
			stopped <- outcome
		}()
		synctest.Wait()
		_ = sender.Close()
		outcome := <-stopped
		if _, err := a.Store.Describe("a.parquet"); outcome != (Outcome{}) || !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("outcome %+v, and the file: %v", outcome, err)
		}
	})
}

func TestAStopThatComesTooLateSaysWhatWasStored(t *testing.T) {
	a := newAPI(t)
	if err := send(a, "1", strings.NewReader("v\n1\n2\n")); err != nil {
		t.Fatal(err)
	}
	if outcome, err := a.Stop(request("1", nil)); err != nil || outcome.Loaded == nil || outcome.Loaded.RowsInserted != 2 {
		t.Errorf("outcome %+v: %v", outcome, err)
	}
	if err := send(a, "1", strings.NewReader("v\n1\n2\n")); httpio.Status(err) != http.StatusConflict {
		t.Errorf("sent again: %v", err)
	}
}
