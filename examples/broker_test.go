package examples_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/internal/mqtt/client"
	"github.com/parqflow/parqflow/internal/testing/mosquitto"
	"github.com/parqflow/parqflow/internal/testing/testbed"
)

// freeBroker is the address of a broker that parqflow is to be.
func freeBroker(t *testing.T) *mosquitto.Broker {
	t.Parallel()
	port, err := mosquitto.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	return &mosquitto.Broker{Port: port}
}

func TestBrokerExample(t *testing.T) {
	broker := freeBroker(t)
	flows := strings.Replace(fileText(t, "broker.json"), `"port": 1883`, fmt.Sprint(`"port": `, broker.Port), 1)
	g := &gateway{Bed: testbed.Start(t, testbed.Config{Flow: flows}), t: t}
	if err := broker.Publish(mosquitto.Text("vat", `[{"temp": 37.5}, {"temp": 37.5}]`)); err != nil {
		t.Fatal(err)
	}
	g.expect("mqtt/messages.parquet", "topic:string temp:double", `"vat" 37.5`, `"vat" 37.5`)
	g.expect("mqtt-clients/events.parquet", "event:string", `"connected"`, `"disconnected"`)
}

func TestServeMQTTStoresEveryMessageThroughADeployAndAKill(t *testing.T) {
	broker := freeBroker(t)
	g := &gateway{Bed: testbed.Start(t, testbed.Config{Flow: `[]`, Args: []string{"--mqtt", broker.URL().Host}}), t: t}
	const deployed = `[{"id": "in", "type": "http in", "method": "get", "url": "/new", "wires": [["out"]]}, {"id": "out", "type": "http response"}]`
	if err := os.WriteFile(g.FlowFile(), []byte(deployed), 0o600); err != nil {
		t.Fatal(err)
	}
	testbed.Eventually(t, "the deploy", func() bool { return g.Send(http.MethodGet, "/new", "").Status == http.StatusOK })
	for _, payload := range []string{`{"value": 1.5}`, "CIP", "[D][sensor]: up", `{"cut`, "", "\xff\x00", "[]", "temp=21.5 hum=3"} {
		if err := broker.Publish(mosquitto.Text("$any/topic", payload)); err != nil {
			t.Fatal(err)
		}
	}
	if err := g.Restart(); err != nil {
		t.Fatal(err)
	}
	g.expect("mqtt/messages.parquet", "value:double value_text:string value_base64:string",
		"1.5 null null", `null "CIP" null`, `null "[D][sensor]: up" null`, `null "{\"cut" null`, `null "" null`, `null null "/wA="`,
		`null "[]" null`, `null "temp=21.5 hum=3" null`)
	if saved := fileText(t, g.FlowFile()); saved != deployed {
		t.Errorf("the flow file became %s", saved)
	}
}

func TestMessagesForADamagedFileWaitOutsideTheInbox(t *testing.T) {
	broker := freeBroker(t)
	g := &gateway{t: t, Bed: testbed.Start(t, testbed.Config{Flow: fmt.Sprintf(`[
		{"id": "in", "type": "mqtt listener", "port": %d, "wires": [["file"]]},
		{"id": "file", "type": "parquet file", "filename": "a.parquet"}]`, broker.Port)})}
	damaged := filepath.Join(g.Data, "a.parquet")
	if err := errors.Join(os.WriteFile(damaged, []byte("damaged"), 0o600), broker.Publish(mosquitto.Text("a", `{"temp": 37.5}`)), g.Stop()); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(g.Log(), "will be replayed") {
		t.Fatal("the message stayed in the inbox")
	}
	if err := errors.Join(os.Remove(damaged), g.Restart()); err != nil {
		t.Fatal(err)
	}
	testbed.Eventually(t, "the file", func() bool { _, err := os.Stat(damaged); return err == nil })
	g.expect("a.parquet", "temp:double", "37.5")
}

func TestServeMQTTTakesItsPasswordFromTheEnvironment(t *testing.T) {
	broker := freeBroker(t)
	testbed.Start(t, testbed.Config{Args: []string{"--mqtt", fmt.Sprint(broker.Port)}, Env: []string{"PARQFLOW_MQTT_PASSWORD=s3cret"}})
	if err := broker.Publish(); err == nil || !strings.Contains(err.Error(), "password") {
		t.Errorf("without it: %v", err)
	}
	conn, err := client.Dial(t.Context(), client.Config{URL: broker.URL(), Username: "any", Password: "s3cret", CleanSession: true}, nil)
	if err != nil {
		t.Fatal(err)
	}
	conn.Close()
}

func TestAedesOnAPathOfTheHTTPServer(t *testing.T) {
	t.Parallel()
	bed := testbed.Start(t, testbed.Config{Flow: `[{"id": "in", "type": "aedes broker", "mqtt_ws_bind": "path", "mqtt_ws_path": "ws/mqtt"}]`})
	if err := bed.AwaitStatus("listening on no port of its own; 0 connected", "in"); err != nil {
		t.Fatal(err)
	}
	conn, err := client.Dial(t.Context(), client.Config{URL: &url.URL{Scheme: "ws", Host: bed.Address(), Path: "/ws/mqtt"}, CleanSession: true}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if err := conn.Publish(t.Context(), new(mosquitto.Text("a", "1")))(); err != nil {
		t.Error(err)
	}
}
