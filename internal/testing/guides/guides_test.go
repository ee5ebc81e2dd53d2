package guides_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/internal/testing/influxtest"
	"github.com/parqflow/parqflow/internal/testing/mosquitto"
	"github.com/parqflow/parqflow/internal/testing/plctest"
	"github.com/parqflow/parqflow/internal/testing/remotetest"
	"github.com/parqflow/parqflow/internal/testing/testbed"
	"github.com/parqflow/parqflow/internal/testing/testenv"
)

// parts are the programs and servers that a page needs, by a text that shows the need.
var parts = map[string]func(*testing.T, *terminal){
	"mosquitto_pub":              func(t *testing.T, _ *terminal) { testenv.Program(t, "mosquitto_pub") },
	"mosquitto_pub -h localhost": startBroker,
	"modbus://10.0.0.5":          startModbus,
	"opc.tcp://10.0.0.5:4840":    startOPCUA,
	"localhost:8086":             startInfluxDB,
	"s3://":                      startS3,
}

func TestEachGuideWorksAsItSays(t *testing.T) {
	pages, _ := filepath.Glob(testenv.Root("docs", "guides", "*.md"))
	for _, path := range append(pages, testenv.Root("README.md")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			page, err := os.ReadFile(path)
			check(t, err)
			steps := parseSteps(string(page))
			if len(steps) == 0 {
				t.Fatal("the page has no transcript")
			}
			term := newTerminal(t)
			for sign, start := range parts {
				if strings.Contains(fmt.Sprint(steps), sign) {
					start(t, term)
				}
			}
			for _, s := range steps {
				term.follow(s)
			}
		})
	}
}

func startBroker(t *testing.T, term *terminal) {
	broker := mosquitto.ForTest(t, "log_type all")
	port := fmt.Sprint(broker.Port)
	term.before = func(command string) {
		if strings.HasPrefix(command, "mosquitto_pub -h localhost") {
			testbed.Eventually(t, "the subscription", func() bool { return strings.Contains(broker.Log(), "Sending SUBACK") })
		}
	}
	term.swap("mosquitto_pub -h localhost", "mosquitto_pub -h 127.0.0.1 -p "+port, `"port": 1883`, `"port": `+port, "localhost:1883", "localhost:"+port)
}

func startModbus(t *testing.T, term *terminal) {
	plc := plctest.Start(t, plctest.Modbus, "tcp", `{"holding": {"0": [52429, 17040, 1452]}}`)
	term.swap("modbus://10.0.0.5", "modbus://"+plc.Address, `"10.0.0.5", "tcpPort": 502`, `"127.0.0.1", "tcpPort": `+plc.Port)
}

func startOPCUA(t *testing.T, term *terminal) {
	term.swap("10.0.0.5:4840", plctest.Start(t, plctest.OPCUA, `{"samples": true}`).Address)
}

func startInfluxDB(t *testing.T, term *terminal) {
	db := influxtest.Start(t)
	check(t, db.Write("plant", "vat,section=A temp=36.5 1783922400000000000\nvat,section=B temp=41 1783922400000000000\nvat,section=A temp=37 1784008800000000000"))
	address, err := url.Parse(db.URL)
	check(t, err)
	term.swap("localhost:8086", address.Host, `"port": 8086`, `"port": `+address.Port())
}

func startS3(t *testing.T, term *terminal) {
	testenv.Program(t, "weed")
	store, err := remotetest.S3(t.TempDir())
	check(t, err)
	t.Cleanup(store.Close)
	term.env = append(term.env, store.Env...)
	term.swap(`"after": "10m"`, `"after": "100ms"`)
}
