package opcua

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/internal/testing/testbed"
)

func TestProbeListsTags(t *testing.T) {
	t.Parallel()
	p := startPlant(t, `{"samples": true, "keys": %q}`, t.TempDir())
	bed := testbed.Start(t, testbed.Config{Flow: "[" + endpointAt(p.Address, encrypted+anna) + `, {"id": "sub", "type": "opcua subscribe", "endpoint": "ua"}]`})
	for args, wanted := range map[string][]string{
		"opc.tcp://" + p.Address:                                   {"\nLine1 ns=2;s=Line1 folder", "\nLine1/TempPV ns=2;s=TempPV Float 72.4 Good\n", " Double[2] [1.5,2.5] ", " ByteString 01ff Good\n"},
		"opc.tcp://anna:secret@" + p.Address + " --node Line1/Vat": {"status\nLine1/Vat ", "\nLine1/Vat/Limits/High ns=2;s=High Double 9 Good\n"},
	} {
		got := regexp.MustCompile(" +").ReplaceAllString(bed.Run(append([]string{"probe"}, strings.Fields(args)...)...), " ")
		for _, want := range wanted {
			if !strings.Contains(got, want) || strings.Contains(got, "Server") {
				t.Errorf("%s: no %q in\n%s", args, want, got)
			}
		}
	}
	reply := bed.Expect(http.StatusOK, http.MethodPost, "/_api/probe?node=ua", `{}`)
	if !strings.Contains(string(reply.Body), `{"text":"Line1/Speed","pick":"ns=2;s=Speed"}`) {
		t.Error(reply)
	}
	bed.Expect(http.StatusUnprocessableEntity, http.MethodPost, "/_api/probe?node=ua", `{"node": "Line2"}`)
}
