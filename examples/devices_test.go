package examples_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/examples"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/mqtt/client"
	"github.com/parqflow/parqflow/internal/mqtt/protocol"
	"github.com/parqflow/parqflow/internal/testing/mosquitto"
	"github.com/parqflow/parqflow/internal/testing/testbed"
	"github.com/parqflow/parqflow/internal/testing/testenv"
	"github.com/parqflow/parqflow/store"
)

// gateway is the built program, running an example against a real broker.
type gateway struct {
	*testbed.Bed
	t        *testing.T
	broker   *mosquitto.Broker
	setAside int // how many messages should be
	stopped  bool
}

func fileText(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func deviceSample(t *testing.T, name string) string {
	return fileText(t, testenv.Root("testdata", "payloads", name))
}

// startGateway changes nothing in the example but the addresses of its broker and bucket.
func startGateway(t *testing.T, example string, sources ...string) *gateway {
	t.Parallel()
	broker := mosquitto.ForTest(t, "log_type all")
	text, err := examples.Read(example)
	if err != nil {
		t.Fatal(err)
	}
	flows := strings.ReplaceAll(string(text), `"localhost", "port": 1883`, fmt.Sprintf(`"127.0.0.1", "port": %d`, broker.Port))
	flows = strings.ReplaceAll(flows, "s3://YOUR-BUCKET", "file:///"+strings.TrimPrefix(filepath.ToSlash(t.TempDir()), "/"))
	if strings.Contains(flows, "localhost") {
		t.Fatal("the example's broker could not be replaced")
	}
	g := &gateway{Bed: testbed.Start(t, testbed.Config{Flow: flows}), t: t, broker: broker}
	if err := g.AwaitStatus("connected", append(sources, "in")...); err != nil {
		t.Fatal(err)
	}
	return g
}

// publish returns once the gateway has acknowledged all that the broker sent it.
func (g *gateway) publish(messages ...protocol.Message) {
	g.t.Helper()
	if err := g.broker.Publish(messages...); err != nil {
		g.t.Fatal(err)
	}
	testbed.Eventually(g.t, "the acknowledgements", func() bool {
		log := g.broker.Log()
		return strings.Count(log, "Sending PUBLISH to parqflow") == strings.Count(log, "Received PUBACK from parqflow")
	})
}

// publishSample publishes each line of a file of topics and payloads.
func (g *gateway) publishSample(name string) {
	var messages []protocol.Message
	for line := range strings.Lines(deviceSample(g.t, name)) {
		topic, payload, _ := strings.Cut(strings.TrimRight(line, "\r\n"), "\t")
		messages = append(messages, mosquitto.Text(topic, payload))
	}
	g.publish(messages...)
}

// expect stops the gateway, and compares some columns of a dataset, given as name:type, with rows of JSON values.
func (g *gateway) expect(dataset, columns string, want ...string) {
	g.t.Helper()
	if !g.stopped {
		if err := g.Stop(); err != nil {
			g.t.Fatal(err)
		}
		g.stopped = true
	}
	files, err := store.Open(store.Config{Dir: g.Data})
	if err != nil {
		g.t.Fatal(err)
	}
	defer files.Close()
	var names, got []string
	for column := range strings.FieldsSeq(columns) {
		names = append(names, column[:strings.LastIndex(column, ":")])
	}
	for batch, err := range files.Read(g.t.Context(), dataset, store.Query{Columns: names}) {
		if err != nil {
			g.t.Fatal(err)
		}
		var stored []string
		for _, field := range batch.Fields() {
			stored = append(stored, field.Name+":"+field.Type.String())
		}
		if strings.Join(stored, " ") != columns {
			g.t.Errorf("the columns are %s, want %s", stored, columns)
		}
		for row := range batch.Len {
			var cells []string
			for _, cell := range value.Raw(batch.AppendJSON(nil, row)).Members() {
				cells = append(cells, string(cell))
			}
			got = append(got, strings.Join(cells, " "))
		}
	}
	if got, want := strings.Join(got, "\n"), strings.Join(want, "\n"); got != want {
		g.t.Errorf("%s holds\n%s\nwant\n%s", dataset, got, want)
	}
	var reasons []string
	for rejection := range files.Rejected() {
		reasons = append(reasons, rejection.Reason)
	}
	if len(reasons) != g.setAside {
		g.t.Errorf("set aside: %q", reasons)
	}
}

func TestMQTTExample(t *testing.T) {
	g := startGateway(t, "mqtt")
	g.publish(mosquitto.Text("plant/vat", `{"temp": 37}`), mosquitto.Text("plant/ph", "6.8"), mosquitto.Text("plant/pump", "on"),
		mosquitto.Text("plant/vat", `{"temp": 37.25}`), mosquitto.Text("office/door", "open"))
	g.expect("plant/readings.parquet", "topic:string temp:double value:double value_text:string",
		`"plant/vat" 37 null null`, `"plant/ph" null 6.8 null`, `"plant/pump" null null "on"`, `"plant/vat" 37.25 null null`)
}

func TestRetainedMessageIsStoredOnceOverRestartsAndKills(t *testing.T) {
	g := startGateway(t, "mqtt")
	g.publish(protocol.Message{Topic: "plant/setpoint", Payload: []byte("38.5"), QoS: 1, Retain: true})
	for _, stop := range []func() error{func() error { return nil }, g.Stop} {
		if err := stop(); err != nil {
			t.Fatal(err)
		}
		if err := g.Restart(); err != nil {
			t.Fatal(err)
		}
		if err := g.AwaitStatus("connected", "in"); err != nil {
			t.Fatal(err)
		}
		g.publish()
	}
	g.expect("plant/readings.parquet", "value:double", "38.5")
}

func TestTasmotaSensors(t *testing.T) {
	g := startGateway(t, "tasmota")
	g.publishSample("tasmota_sensor.mqtt.tsv")
	g.expect("tasmota/sensors.parquet", "Time:timestamp topic:string AM2301.Humidity:double DS18B20-1.Id:string DS18B20-1.Temperature:double",
		`"1969-12-31T23:00:09Z" "tele/cellar/SENSOR" 71 "0000041E2209" 11`,
		`"2025-03-04T08:00:00Z" "tele/cellar/SENSOR" 70 "0000041E2209" 11`,
		`"2025-03-04T08:05:00Z" "tele/cellar/SENSOR" null "0000041E2209" 11.3`,
		`"2025-03-04T08:05:00Z" "tele/attic/SENSOR" 55.2 "0000041E2209" 6.1`)
}

func TestTasmotaChannels(t *testing.T) {
	g := startGateway(t, "tasmota")
	g.publishSample("tasmota_energy.mqtt.tsv")
	g.expect("tasmota/sensors.parquet", "Time:timestamp ENERGY.Total:double ENERGY.Power:int64 ENERGY.Power_1:int64 ENERGY.Power_2:int64",
		`"2025-03-04T08:00:00Z" 88.41 0 null null`, `"2025-03-04T08:05:00Z" 88.415 61 null null`, `"2025-03-04T08:05:02Z" null null 140 9`)
}

func TestTasmotaWhenTheClocksGoBack(t *testing.T) {
	g := startGateway(t, "tasmota")
	g.publishSample("tasmota_dst.mqtt.tsv")
	g.expect("tasmota/sensors.parquet", "Time:timestamp DS18B20.Temperature:double",
		`"2025-10-25T23:30:00Z" 8.4`, `"2025-10-26T00:00:00Z" 8.2`, `"2025-10-26T00:30:00Z" 8.1`,
		`"2025-10-26T01:00:00Z" 7.9`, `"2025-10-26T01:30:00Z" 7.6`, `"2025-10-26T02:00:00Z" 7.5`)
}

func TestZigbee2MQTT(t *testing.T) {
	g := startGateway(t, "zigbee2mqtt")
	g.publishSample("zigbee2mqtt.mqtt.tsv")
	g.expect("zigbee/devices.parquet", "topic:string temperature:double voltage:double state:string contact:boolean",
		`"zigbee2mqtt/Grow room/climate" 21 3000 null null`, `"zigbee2mqtt/Grow room/climate" 21.46 3000 null null`,
		`"zigbee2mqtt/pump_plug" null 229.6 "OFF" null`, `"zigbee2mqtt/0x00aa11bb22cc33dd" null null null false`)
}

func TestShelly(t *testing.T) {
	g := startGateway(t, "shelly", "in2")
	g.publishSample("shelly_gen1.mqtt.tsv")
	g.publishSample("shelly_gen2.mqtt.tsv")
	g.expect("shelly/gen1.parquet", "value:double value_text:string",
		`null "true"`, `null "on"`, `0 null`, `48120 null`, `27.31 null`, `0 null`, `742.15 null`, `742.15 null`, `null "off"`)
	g.expect("shelly/gen2.parquet", "params.ts:timestamp params.switch:0.apower:double params.switch:0.output:boolean params.switch:0.aenergy.total:double",
		`"2025-03-04T08:00:00.370Z" 0 null null`, `"2025-03-04T08:00:00.370Z" null true null`,
		`"2025-03-04T08:00:02.100Z" 415.8 null null`, `"2025-03-04T08:01:00Z" null null 912.044`)
}

func TestESPHome(t *testing.T) {
	g := startGateway(t, "esphome")
	g.publishSample("esphome.mqtt.tsv")
	g.expect("esphome/sensors.parquet", "value:double", "null", "18", "18.4", "null")
}

func TestKepware(t *testing.T) {
	g := startGateway(t, "kepware")
	published, posted, _ := strings.Cut(deviceSample(t, "kepware.jsonl"), "\n")
	g.publish(mosquitto.Text("iotgateway", published))
	g.Expect(http.StatusOK, http.MethodPost, "/kepware", posted)
	g.expect("kepware/tags.parquet", "t:timestamp id:string v:double v_text:string q:boolean",
		`"2025-03-04T08:00:00.110Z" "Line2.Mixer.Recipe" null "007" true`,
		`"2025-03-04T08:00:00.110Z" "Line2.Mixer.Running" null "true" true`,
		`"2025-03-04T08:00:00.110Z" "Line2.Mixer.Temp" 63 null true`,
		`"2025-03-04T08:00:00.610Z" "Line2.Mixer.Temp" 63.4000015 null true`,
		`"2025-03-04T08:00:01.500Z" "Line2.Mixer.Pressure" 0 null false`,
		`"2025-03-04T08:00:01.500Z" "Line2.Mixer.Zones" null "[61.5,62,64.25]" true`)
}

func TestTelegraf(t *testing.T) {
	g := startGateway(t, "telegraf")
	points := deviceSample(t, "telegraf.lp")
	g.publish(mosquitto.Text("telegraf/host/vat", points))
	g.Expect(http.StatusNoContent, http.MethodPost, "/api/v2/write?bucket=posted", points, "Content-Type", "text/plain")
	for _, dataset := range []string{"telegraf/vat.parquet", "posted/vat.parquet"} {
		g.expect(dataset, "site:string temp:double ph:double rpm:int64 total:uint64",
			`"north yard" 37 null 120 null`, `"north yard" 37.25 6.8 121 null`, `"a,b" -15 null null 18446744073709551615`, `"east" 36.9 null null null`)
	}
}

func TestTelegrafKeepsNumbersThroughBothDoors(t *testing.T) {
	g := startGateway(t, "telegraf")
	g.Expect(http.StatusNoContent, http.MethodPost, "/write?db=telegraf", "vat state=1.5 1783900800000000000", "Content-Type", "text/plain")
	g.publish(mosquitto.Text("telegraf/host/pump", "pump state=\"on\" 1783900801\nvat state=2.5 1783900802\nPump state=3 1783900803"))
	g.expect("telegraf/vat.parquet", "state:double", "1.5", "2.5")
	g.expect("telegraf/pump.parquet", "state:string", `"on"`)
	g.expect("telegraf/%50ump.parquet", "state:double", "3")
}

func TestSparkplug(t *testing.T) {
	g := startGateway(t, "sparkplug")
	g.publish(mosquitto.Text("spBv1.0/dairy/DBIRTH/edge1/chiller", deviceSample(t, "sparkplug_dbirth.bin")))
	if err := g.Restart(); err != nil {
		t.Fatal(err)
	}
	if err := g.AwaitStatus("connected", "in"); err != nil {
		t.Fatal(err)
	}
	g.publish(mosquitto.Text("spBv1.0/dairy/DDATA/edge1/chiller", deviceSample(t, "sparkplug_ddata.bin")))
	g.expect("sparkplug/metrics.parquet", "timestamp:timestamp name:string value:double value_text:string historical:boolean",
		`"2025-03-04T07:59:00Z" "Chiller/Temp" 3.5 null true`,
		`"2025-03-04T08:00:00Z" "Chiller/Offset" 3 null false`,
		`"2025-03-04T08:00:00Z" "Chiller/Run" null "true" false`,
		`"2025-03-04T08:00:00Z" "Chiller/Temp" 4.1 null false`,
		`"2025-03-04T08:00:04.900Z" "Chiller/Offset" -5 null false`,
		`"2025-03-04T08:00:04.900Z" "Chiller/Temp" null null false`)
}

func TestSecureExample(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	serverCert, serverKey := mosquitto.Certificate(t, home, "ca", "")
	clientCert, clientKey := mosquitto.Certificate(t, home, "gateway", "")
	broker := mosquitto.ForTest(t, "certfile "+serverCert, "keyfile "+serverKey, "cafile "+clientCert, "require_certificate true",
		"allow_anonymous false", "password_file "+mosquitto.PasswordFile(t, "gateway", "s3cret"))
	flows := strings.Replace(fileText(t, "mqtt-secure.json"), `"localhost", "port": 8883`, fmt.Sprintf(`"127.0.0.1", "port": %d`, broker.Port), 1)
	if strings.Contains(flows, "localhost") {
		t.Fatal("the example's broker could not be replaced")
	}
	server := testbed.Start(t, testbed.Config{Home: home, Flow: flows, Env: []string{"MQTT_PASSWORD=s3cret"}})
	if err := server.AwaitStatus("connected", "in"); err != nil {
		t.Fatal(err)
	}
	pair, err := tls.LoadX509KeyPair(clientCert, clientKey)
	if err != nil {
		t.Fatal(err)
	}
	authority, err := os.ReadFile(serverCert)
	if err != nil {
		t.Fatal(err)
	}
	certificates := &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: x509.NewCertPool()}
	certificates.RootCAs.AppendCertsFromPEM(authority)
	address, alarms := broker.URL(), make(chan string, 1)
	address.Scheme = "mqtts"
	device, err := client.Dial(t.Context(), client.Config{URL: address, TLS: certificates, Username: "gateway", Password: "s3cret", CleanSession: true},
		func(d *protocol.Delivery) { alarms <- string(d.Payload) })
	if err != nil {
		t.Fatal(err)
	}
	defer device.Close()
	if _, err := device.Subscribe(t.Context(), protocol.Subscription{Filter: "gateway/alarm"}); err != nil {
		t.Fatal(err)
	}
	const reading = `{"time": "2026-07-13T06:00:00Z", "device": "vat", "temp": 37.5}`
	for _, payload := range []string{reading, "no JSON"} {
		device.Publish(t.Context(), new(mosquitto.Text("plant/vat", payload)))
	}
	testbed.Eventually(t, "an alarm", func() bool { return len(alarms) > 0 })
	if alarm := <-alarms; !strings.Contains(alarm, "not JSON") {
		t.Errorf("the alarm says %q", alarm)
	}
	(&gateway{Bed: server, t: t, setAside: 1}).expect("plant/readings.parquet", "temp:double", "37.5")
}
