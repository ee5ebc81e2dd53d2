package http

import (
	"bytes"
	"net/http"
	"reflect"
	"testing"

	"github.com/parqflow/parqflow/flow/flowtest"
)

func TestCredentialsAreStoredOnlyForFlowsThatMayReadThem(t *testing.T) {
	for next, want := range map[string]bool{`"type": "http response"`: false, `"type": "test out"`: true} {
		f := flowtest.Start(t, `[{"id": "in", "type": "http in", "method": "post", "url": "/x", "wires": [["next"]]}, {"id": "next", `+next+`}]`)
		request := &inboundRequest{source: f.Node("in").Impl().(*httpIn), headers: []string{"Cookie", "secret", "X-Device", "pump"}}
		if packed := request.pack(); bytes.Contains(packed, []byte("secret")) != want || !bytes.Contains(packed, []byte("pump")) {
			t.Errorf("before %s it stores %q", next, packed)
		}
	}
}

func FuzzPackedRequest(f *testing.F) {
	f.Add("/data/a.parquet", "key=t", "text/csv", []byte("t\n1"))
	f.Add("", "", "", []byte{requestVersion, 200})
	source := new(httpIn)
	f.Fuzz(func(t *testing.T, path, query, contentType string, body []byte) {
		_, _ = unpackRequest(nil, body) // damage must not panic
		sent := &inboundRequest{source: source, method: "POST", path: path, query: query, headers: flatten(http.Header{"Content-Type": {contentType, "x"}}), body: body}
		got, err := unpackRequest(source, sent.pack())
		if err != nil || !bytes.Equal(got.body, body) {
			t.Fatalf("got %+v, %v", got, err)
		}
		got.body = body
		if !reflect.DeepEqual(got, sent) {
			t.Errorf("got %+v, want %+v", got, sent)
		}
	})
}
