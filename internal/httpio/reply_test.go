package httpio

import (
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"runtime"
	"syscall"
	"testing"

	"github.com/parqflow/parqflow/flow"
)

func TestStorageFailuresTellTheSenderToComeBack(t *testing.T) {
	want := map[error]int{fs.ErrPermission: 503, fs.ErrNotExist: 503, errors.New("input/output error"): 503}
	if runtime.GOOS != "windows" {
		want[syscall.ENOSPC] = 507
	}
	for cause, status := range want {
		reply := httptest.NewRecorder()
		Fail(reply, httptest.NewRequest(http.MethodPost, "/data/a.parquet", nil), &flow.NodeError{Err: flow.Temporary(cause)})
		if reply.Code != status || status == 503 && reply.Header().Get("Retry-After") == "" {
			t.Errorf("%v: status %d, headers %v", cause, reply.Code, reply.Header())
		}
	}
}
