package core_test

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/flowtest"
)

func TestDebugShowsWhatItIsSetTo(t *testing.T) {
	for properties, want := range map[string]string{
		`"complete":"false"`:                              `{"v":2}`,
		`"complete":"payload.v"`:                          "2",
		`"complete":"true","targetType":"full"`:           `{"_msgid":"1","topic":"vat","payload":{"v":2}}`,
		`"complete":"payload.v*3","targetType":"jsonata"`: "6",
		`"active":false`:                                  "",
		`"tosidebar":false`:                               "",
	} {
		f := flowtest.Start(t, `[{"id":"in","type":"test in","wires":[["d"]]},{"id":"d","type":"debug",`+properties+`}]`)
		err := f.Send("in", `{"_msgid":"1","topic":"vat","payload":{"v":2}}`)
		shown := ""
		for _, event := range f.DebugLog().Since(0) {
			shown += event.Text
		}
		if err != nil || shown != want {
			t.Errorf("%s: shown %q, outcome %v", properties, shown, err)
		}
	}
}

func TestDebugLogsCountsAndFailsNothing(t *testing.T) {
	var log strings.Builder
	f := flowtest.StartWith(t, `[{"id":"in","type":"test in","wires":[["d","bad"]]},
		{"id":"d","type":"debug","console":"true","tostatus":true,"statusType":"counter"},
		{"id":"bad","type":"debug","targetType":"jsonata","complete":"payload * 2"}]`,
		flow.Options{Log: slog.New(slog.NewTextHandler(&log, nil))})
	for range 2 {
		if err := f.Send("in", `{"payload":"hello"}`); err != nil {
			t.Fatal(err)
		}
	}
	if f.Status("d").Text != "2" || !strings.Contains(log.String(), "msg=hello") {
		t.Fatalf("status %+v, log %s", f.Status("d"), &log)
	}
}
