package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/internal/mqtt/protocol"
	"github.com/parqflow/parqflow/internal/testing/mosquitto"
	"github.com/parqflow/parqflow/internal/testing/testbed"
	"github.com/parqflow/parqflow/internal/testing/testenv"
)

func TestAFewKills(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "mosquitto")
	if err := (&run{t.Context(), t.TempDir(), rand.New(rand.NewPCG(1, 0)), t.Output()}).kills(4); err != nil {
		t.Fatal(err)
	}
}

func TestAFewKillsBesidePLCs(t *testing.T) {
	t.Parallel()
	testenv.Python(t)
	r := &run{t.Context(), t.TempDir(), rand.New(rand.NewPCG(1, 0)), t.Output()}
	if err := r.plcCrashes(4, "", func() error { return nil }); err != nil {
		t.Fatal(err)
	}
}

func TestAuditFindsEachKindOfFault(t *testing.T) {
	book := new(ledger)
	book.note(7, true)
	book.note(1, false)
	for _, c := range []struct {
		account account
		ids     []int
		want    string
	}{
		{account{}, []int{0, 1, 2, 3, 4, 5, 6}, "<nil>"},
		{account{}, []int{0, 1, 2, 3, 4, 5, 6, 7}, "<nil>"},
		{account{}, []int{0, 1, 2, 4, 5, 6, 7}, "lost, the first being [3]"},
		{account{}, []int{0, 1, 2, 3, 4, 5, 6, 6}, "doubled"},
		{account{mayDouble: true}, []int{0, 1, 2, 3, 4, 5, 6, 6}, "<nil>"},
		{account{}, []int{0, 1, 2, 3, 4, 5, 6, 8}, "never sent"},
		{account{bySlot: true}, []int{3, 7}, "<nil>"},
		{account{bySlot: true}, []int{2, 6}, "lost, the first being [3]"},
		{account{bySlot: true}, []int{3, 6, 7}, "doubled"},
	} {
		c.account.ledger = book
		if got := fmt.Sprint(c.account.fault(c.account.balance(c.ids))); !strings.Contains(got, c.want) {
			t.Errorf("%v: got %s, want %s", c.ids, got, c.want)
		}
	}
}

func TestGrowthIsFound(t *testing.T) {
	flat, growing := []float64{10, 50, 52, 51}, []float64{10, 50, 100, 150}
	if err := checkFlat([][]float64{flat, flat, flat}, io.Discard); err != nil {
		t.Error(err)
	}
	if err := checkFlat([][]float64{flat, growing, flat}, io.Discard); err == nil || !strings.Contains(err.Error(), "goroutines") {
		t.Errorf("got %v", err)
	}
}

// The file has no key, so that a doubled row shows too.
const joinOf100 = `
	{"id": "join", "type": "join", "mode": "custom", "build": "array", "count": "100", "wires": [["file"]]},
	{"id": "file", "type": "parquet file", "filename": "joined/rows.parquet"}`

func awaitRows(t *testing.T, server *testbed.Bed, folder string, count int) (ids []int) {
	t.Helper()
	testbed.Eventually(t, fmt.Sprint(count, " rows"), func() bool {
		var err error
		ids, err = storedIDs(filepath.Join(server.Data, folder))
		if err != nil {
			t.Fatal(err)
		}
		return len(ids) >= count
	})
	return ids
}

// expect350 kills a server whose join holds 50 rows, starts it, and stops it in good order.
func expect350(t *testing.T, server *testbed.Bed) {
	t.Helper()
	awaitRows(t, server, "joined", 300)
	if err := server.Restart(); err != nil {
		t.Fatal(err)
	}
	if err := server.Stop(); err != nil {
		t.Fatal(err)
	}
	ids := awaitRows(t, server, "joined", 0)
	asStored := slices.Clone(ids)
	slices.Sort(ids)
	if stored, distinct := len(ids), len(slices.Compact(ids)); stored != 350 || distinct != 350 {
		t.Errorf("stored %d rows, of which %d differ: %v", stored, distinct, asStored)
	}
}

func TestJoinLosesNothingToAKillByMQTT(t *testing.T) {
	t.Parallel()
	broker := mosquitto.ForTest(t, "log_type all")
	server := testbed.Start(t, testbed.Config{Flow: fmt.Sprintf(`[
		{"id": "broker", "type": "mqtt-broker", "broker": "127.0.0.1", "port": %d, "protocolVersion": 4},
		{"id": "in", "type": "mqtt in", "broker": "broker", "topic": "rows", "datatype": "json", "wires": [["join"]]}, %s]`, broker.Port, joinOf100)})
	if err := server.AwaitStatus("connected", "in"); err != nil {
		t.Fatal(err)
	}
	messages := make([]protocol.Message, 350)
	for id := range messages {
		messages[id] = mosquitto.Text("rows", string(appendRow(nil, id)))
	}
	if err := broker.Publish(messages...); err != nil {
		t.Fatal(err)
	}
	testbed.Eventually(t, "350 acknowledgements", func() bool { return strings.Count(broker.Log(), "Received PUBACK from parqflow") == 350 })
	broker.Stop()
	expect350(t, server)
}

func TestJoinLosesNothingToAKillByHTTP(t *testing.T) {
	t.Parallel()
	for name, wiring := range map[string]string{
		"response beside the join": `"wires": [["answer", "join"]]},`,
		"response first":           `"wires": [["fork"]]}, {"id": "fork", "type": "delay", "timeout": 0, "wires": [["answer", "join"]]},`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := testbed.Start(t, testbed.Config{Flow: `[{"id": "answer", "type": "http response"},
				{"id": "in", "type": "http in", "method": "post", "url": "/rows", ` + wiring + joinOf100 + `]`})
			for id := range 350 {
				server.Expect(http.StatusOK, http.MethodPost, "/rows", string(appendRow(nil, id)))
			}
			expect350(t, server)
		})
	}
}

// replaying writes each message to a file, and also holds it on the way to another, so that a kill replays it.
const replaying = `[
	{"id": "early", "type": "http in", "method": "post", "url": "/early", "wires": [["file", "hold"]]},
	{"id": "hold", "type": "delay", "timeout": 1, "timeoutUnits": "hours", "wires": [["copy"]]},
	{"id": "copy", "type": "parquet file", "filename": "copy/rows.parquet"},
	{"id": "file", "type": "parquet file", "filename": "latest/rows.parquet", "key": "slot"},
	{"id": "post", "type": "http in", "method": "post", "url": "/later", "wires": [["append"]]},
	{"id": "append", "type": "parquet file", "filename": "latest/rows.parquet", "key": "slot", "wires": [["answer"]]},
	{"id": "put", "type": "http in", "method": "put", "url": "/later", "wires": [["overwrite"]]},
	{"id": "overwrite", "type": "parquet file", "action": "overwrite", "filename": "latest/rows.parquet", "key": "slot", "wires": [["answer"]]},
	{"id": "answer", "type": "http response"}]`

func TestReplayNeverUndoesALaterWrite(t *testing.T) {
	t.Parallel()
	for method, want := range map[string][]int{http.MethodPost: {1, 4}, http.MethodPut: {1}} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			server := testbed.Start(t, testbed.Config{Flow: replaying})
			for _, id := range []int{0, 4} {
				server.Expect(http.StatusAccepted, http.MethodPost, "/early", string(appendRow(nil, id)), "Prefer", "respond-async")
			}
			server.Expect(http.StatusOK, method, "/later", string(appendRow(nil, 1)))
			if err := server.Restart(); err != nil {
				t.Fatal(err)
			}
			if err := server.Stop(); err != nil {
				t.Fatal(err)
			}
			awaitRows(t, server, "copy", 2) // so they were replayed
			if got := awaitRows(t, server, "latest", 0); !slices.Equal(got, want) {
				t.Errorf("stored %v, want %v", got, want)
			}
		})
	}
}
