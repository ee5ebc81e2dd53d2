package mqtt_test

import (
	"bufio"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/mqtt/client"
	"github.com/parqflow/parqflow/internal/mqtt/protocol"
	"github.com/parqflow/parqflow/internal/testing/mosquitto"
	"github.com/parqflow/parqflow/internal/testing/testenv"
	"github.com/parqflow/parqflow/node/internal/tlsconfig"
)

// listening is a flow with a built-in broker "in", which feeds "in>" and sends its events to "events".
type listening struct {
	*rig
	port int
}

func freePort(t *testing.T) int {
	port, err := mosquitto.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	return port
}

func newListening(t *testing.T) *listening {
	t.Parallel()
	l := &listening{rig: &rig{t: t, version: "5"}, port: freePort(t)}
	l.broker = &mosquitto.Broker{Port: l.port} // for its Publish
	l.options = flow.Options{StateDir: t.TempDir(), Log: slog.New(slog.NewTextHandler(&l.log, nil))}
	t.Cleanup(func() { t.Log(l.log.String()) })
	return l
}

func (l *listening) node(properties string) string {
	return fmt.Sprintf(`{"id": "in", "type": "mqtt listener", "port": %d, "wires": [["in>"], ["events"]] %s},
		{"id": "in>", "type": "test out", "stores": true}, {"id": "events", "type": "test out"}`, l.port, properties)
}

func (l *listening) listen(properties string, nodes ...string) {
	l.t.Helper()
	l.start("", append(nodes, l.node(properties))...)
	l.awaitStatus("in", "green", "listening on 127.0.0.1:")
}

// command is one of Mosquitto's clients, pointed at the listener.
func (l *listening) command(program, args string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(l.t.Context(), time.Minute)
	l.t.Cleanup(cancel)
	return exec.CommandContext(ctx, testenv.Program(l.t, program), strings.Fields(fmt.Sprintf("-h 127.0.0.1 -p %d %s", l.port, args))...)
}

func (l *listening) pub(args string, lines ...string) error {
	command := l.command("mosquitto_pub", args)
	command.Stdin = strings.NewReader(strings.Join(lines, "\n") + "\n")
	if out, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

func (l *listening) mustPub(args string, lines ...string) {
	l.t.Helper()
	if err := l.pub(args, lines...); err != nil {
		l.t.Fatal(err)
	}
}

// sub starts mosquitto_sub, and returns once it has subscribed.
func (l *listening) sub(args string) (*exec.Cmd, func(want ...string)) {
	command := l.command("mosquitto_sub", args)
	out, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		l.t.Fatal(err)
	}
	l.t.Cleanup(func() { _ = command.Wait() }) // the end of the test kills it
	l.awaitEvent("subscribed")
	lines := bufio.NewScanner(out)
	return command, func(want ...string) {
		l.t.Helper()
		for _, line := range want {
			if !lines.Scan() || lines.Text() != line {
				l.t.Fatalf("the subscriber printed %q, want %q", lines.Text(), line)
			}
		}
	}
}

func (l *listening) awaitEvent(kind string) *flow.Msg {
	l.t.Helper()
	for {
		if m := l.Next("events"); m.Text("topic") == kind {
			return m
		}
	}
}

func (l *listening) dial(config client.Config, handle func(*protocol.Delivery)) client.Conn {
	l.t.Helper()
	if config.URL == nil {
		config.URL = l.broker.URL()
	}
	conn, err := client.Dial(l.t.Context(), config, handle)
	if err != nil {
		l.t.Fatal(err)
	}
	l.t.Cleanup(conn.Close)
	return conn
}

func TestMosquittosClientsAtEachVersionAndQoS(t *testing.T) {
	l := newListening(t)
	l.listen("")
	for _, version := range []string{"31", "311", "5"} {
		for qos := range 3 {
			args := fmt.Sprintf("-V %s -q %d -t %[1]s/%[2]d", version, qos)
			_, expect := l.sub(args + " -C 300")
			l.mustPub(args+" -i pump -l", numbers(0, 300)...)
			expect(numbers(0, 300)...)
			l.Expect("in>", fmt.Sprintf(`{"topic": "%s/%d", "payload": 0, "qos": %[2]d, "retain": false, "clientId": "pump"}`, version, qos))
			l.hear("in", numbers(1, 300)...)
		}
	}
}

func TestListenersRetainedMessagesAndWills(t *testing.T) {
	l := newListening(t)
	l.listen("")
	l.mustPub("-V 5 -q 1 -r -t $plant/setpoint -m 38.5 -D publish user-property unit C")
	if m := l.Expect("in>", `{"payload": 38.5, "retain": true, "userProperties": {"unit": "C"}}`); m.Retained() {
		t.Error("a live message counts as a replay")
	}
	l.Restart()
	device, expect := l.sub("-i vat -t $plant/# --will-topic vat/state --will-payload lost")
	expect("38.5")
	_ = device.Process.Kill()
	l.Expect("in>", `{"topic": "vat/state", "payload": "lost", "clientId": "vat"}`)
	l.awaitStatus("in", "green", "0 connected")
}

func TestDevicesAreAcknowledgedAfterOneSharedSync(t *testing.T) {
	l := newListening(t)
	fsys := &stallingFS{FS: disk.OS}
	l.options.FS = fsys
	l.listen(`, "topic": "stored/#"`)
	var passedOn, acknowledged atomic.Int32
	device := l.dial(client.Config{CleanSession: true}, func(*protocol.Delivery) { passedOn.Add(1) })
	if _, err := device.Subscribe(t.Context(), protocol.Subscription{Filter: "#"}); err != nil {
		t.Fatal(err)
	}
	fsys.Lock()
	before := fsys.syncs.Load()
	for i, number := range numbers(0, 200) {
		topic := []string{"stored/a", "stored/a", "other"}[i%3] // whose acknowledgement keeps its place
		wait := device.Publish(t.Context(), &protocol.Message{Topic: topic, Payload: []byte(number), QoS: byte(1 + i%2)})
		go func() {
			if wait() == nil {
				acknowledged.Add(1)
			}
		}()
	}
	l.Eventually("all to be read", func() bool { return passedOn.Load() == 200 })
	early := acknowledged.Load()
	fsys.Unlock()
	l.Eventually("the acknowledgements", func() bool { return acknowledged.Load() == 200 })
	if syncs := fsys.syncs.Load() - before; early > 0 || syncs > 10 {
		t.Errorf("%d were acknowledged early, and there were %d syncs", early, syncs)
	}
	l.hear("in", "0", "1", "3")
}

func TestRedeployKeepsDevicesUntilTheSettingsChange(t *testing.T) {
	l := newListening(t)
	l.listen("")
	device := l.dial(client.Config{CleanSession: true}, nil)
	l.Redeploy(l.flows("", l.node(`, "datatype": "base64", "shareSyncs": true`)))
	if err := device.Publish(t.Context(), new(mosquitto.Text("a", "1")))(); err != nil {
		t.Fatal(err)
	}
	l.hear("in", "MQ==")
	l.Redeploy(l.flows("", l.node(`, "password": "s3cret"`)))
	<-device.Context().Done()
	if err := l.pub("-t a -m 2"); err == nil {
		t.Error("it took a client without the password")
	}
	l.Redeploy(strings.ReplaceAll(l.flows("", l.node("")), `"id": "in",`, `"id": "other",`))
	l.awaitStatus("other", "green", "listening")
	l.say("a", "3")
	l.hear("in", "3")
}

func TestAPortInUseShowsAndHeals(t *testing.T) {
	l := newListening(t)
	other, err := net.Listen("tcp", l.broker.URL().Host)
	if err != nil {
		t.Fatal(err)
	}
	l.start("", l.node(""))
	l.awaitStatus("in", "red", l.broker.URL().Host)
	if err := l.Health(); err == nil || !strings.Contains(err.Error(), l.broker.URL().Host) {
		t.Errorf("the health is %v", err)
	}
	_ = other.Close()
	l.awaitStatus("in", "green", "listening")
	if err := l.Health(); err != nil {
		t.Error(err)
	}
}

func TestListenersTLSPasswordAndWebSockets(t *testing.T) {
	l := newListening(t)
	serverCert, serverKey := mosquitto.Certificate(t, t.TempDir(), "server", "")
	clientCert, clientKey := mosquitto.Certificate(t, t.TempDir(), "client", "")
	webPort := freePort(t)
	l.listen(fmt.Sprintf(`, "tls": "tls", "clientCertificates": true, "websocketPort": %d, "user": "plant", "passwordFile": %q`,
		webPort, writeFile(t, "password", []byte("s3cret\n"))),
		fmt.Sprintf(`{"id": "tls", "type": "tls-config", "cert": %q, "key": %q, "ca": %q}`, serverCert, serverKey, clientCert))
	trust, identity := "-q 1 -t a --cafile "+serverCert, " --cert "+clientCert+" --key "+clientKey
	for _, args := range []string{"-q 1 -t a -u plant -P s3cret", trust + " -u plant -P s3cret", trust + identity + " -u plant -P wrong"} {
		if l.pub(args+" -m refused") == nil {
			t.Errorf("it took %s", args)
		}
	}
	l.mustPub(trust + identity + " -u plant -P s3cret -m 1")
	security, err := (&tlsconfig.Config{CA: serverCert, Cert: clientCert, Key: clientKey, Verify: true}).Load()
	if err != nil {
		t.Fatal(err)
	}
	large, echoes := strings.Repeat("x", 200_000), make(chan string, 1)
	address := &url.URL{Scheme: "wss", Host: fmt.Sprint("127.0.0.1:", webPort), Path: "/mqtt"}
	browser := l.dial(client.Config{URL: address, TLS: security, Username: "plant", Password: "s3cret", CleanSession: true},
		func(d *protocol.Delivery) { echoes <- string(d.Payload) })
	if _, err := browser.Subscribe(t.Context(), protocol.Subscription{Filter: "a"}); err != nil {
		t.Fatal(err)
	}
	if err := browser.Publish(t.Context(), new(mosquitto.Text("a", large)))(); err != nil || <-echoes != large {
		t.Fatalf("over a WebSocket: %v", err)
	}
	l.hear("in", "1", large)
	if log := l.log.String(); strings.Contains(log, "s3cret") || !strings.Contains(log, "bad username or password") {
		t.Error("the log shows the password, or not the refusal")
	}
}

func TestWithoutAPasswordOnlyLocalPagesGetAWebSocket(t *testing.T) {
	l := newListening(t)
	webPort := freePort(t)
	l.listen(fmt.Sprint(`, "websocketPort": `, webPort))
	for origin, want := range map[string]int{"http://localhost:1880": http.StatusSwitchingProtocols, "https://site.example": http.StatusForbidden} {
		socket, response, err := websocket.DefaultDialer.Dial(fmt.Sprint("ws://127.0.0.1:", webPort), http.Header{"Origin": {origin}})
		if response == nil || response.StatusCode != want {
			t.Fatalf("%s: %v", origin, err)
		}
		_ = response.Body.Close()
		if socket != nil {
			_ = socket.Close()
		}
	}
}

func TestAnOversizedPacketClosesOnlyItsConnection(t *testing.T) {
	l := newListening(t)
	l.listen(`, "maximumPacketSize": 1000`)
	good := l.dial(client.Config{CleanSession: true}, nil)
	bad := l.dial(client.Config{CleanSession: true, Version: client.V311}, nil)
	if err := bad.Publish(t.Context(), new(mosquitto.Text("a", strings.Repeat("x", 996))))(); err == nil {
		t.Error("it was acknowledged")
	}
	if reason := value.Text(l.awaitEvent("disconnected").Payload()); !strings.Contains(reason, "1004 bytes, and the limit is 1000") {
		t.Errorf("the event is %s", reason)
	}
	if err := good.Publish(t.Context(), new(mosquitto.Text("a", "1")))(); err != nil {
		t.Fatal(err)
	}
	l.hear("in", "1")
}

func TestAedesFlowKeepsWhatADeviceWasToldIsSafe(t *testing.T) {
	l := newListening(t)
	nodes := func(hold bool) []string {
		return []string{
			fmt.Sprintf(`{"id": "aedes", "type": "aedes broker", "mqtt_port": "%d", "mqtt_ws_bind": "port", "mqtt_ws_port": null, "usetls": false,
				"wires": [["events"], ["published"]]}, {"id": "events", "type": "test out"}, {"id": "published", "type": "test out"}`, l.port),
			strings.Replace(source("in", "plant/#", ""), `"stores"`, fmt.Sprintf(`"hold": %v, "stores"`, hold), 1), publisher(""),
		}
	}
	const exported = `, "cleansession": true, "protocolVersion": "4"`
	l.start(exported, nodes(true)...)
	l.connected("in")
	l.mustPub("-i pump -q 1 -t plant/a -l", numbers(0, 50)...)
	l.hear("in", numbers(0, 50)...)
	if got := value.Text(l.Next("published").Payload()); got != `{"packet":{"cmd":"publish","topic":"plant/a","payload":{"type":"Buffer","data":[48]},"qos":1,"retain":false},"client":{"id":"pump"}}` {
		t.Errorf("the second output gave %s", got)
	}
	l.awaitEvent("clientReady")
	l.awaitEvent("clientDisconnect")

	l.Abort() // before the file had any of them
	l.start(exported, nodes(false)...)
	l.hear("in", numbers(0, 50)...)
	l.send(`{"topic": "plant/b", "payload": "kept", "retain": true}`)
	l.send(`{"topic": "office", "payload": "unwanted"}`)
	l.Expect("in>", `{"payload": "kept", "retain": false}`)
	l.Redeploy(l.flows(exported, append(nodes(false), source("late", "+/b", ""))...))
	l.Expect("late>", `{"payload": "kept", "retain": true}`)
	l.say("plant/b", "last")
	l.hear("in", "last")
}

func TestCheckOfListeners(t *testing.T) {
	for _, c := range []struct{ node, want string }{
		{`"mqtt listener"`, `^\[\]$`},
		{`"mqtt listener", "host": "::1"`, `^\[\]$`},
		{`"mqtt listener", "host": "0.0.0.0", "password": "s3cret"`, `^\[\]$`},
		{`"mqtt listener", "host": "0.0.0.0"`, "error.*set a password"},
		{`"mqtt listener", "host": "gateway.example", "user": "plant"`, "error.*set a password"},
		{`"mqtt listener", "host": "0.0.0.0", "password": "${NO_SUCH_VARIABLE}"`, "risk.*not set"},
		{fmt.Sprintf(`"mqtt listener", "host": "0.0.0.0", "passwordFile": %q`, writeFile(t, "password", []byte("\n"))), "risk.*is empty"},
		{`"mqtt listener", "topic": "a/#/b"`, "error.*no topic filter"},
		{`"mqtt listener", "clientCertificates": true`, "error.*needs a tls-config"},
		{`"aedes broker", "mqtt_port": 1883`, "risk.*this machine only"},
		{`"aedes broker", "mqtt_port": 1883, "host": "0.0.0.0"`, "error.*set a password"},
		{`"aedes broker", "mqtt_port": 1883, "usetls": true`, "risk.*own certificate"},
	} {
		report := flow.Check(fmt.Appendf(nil, `[{"id": "in", "type": %s}]`, c.node))
		if got := fmt.Sprint(report.Findings); !regexp.MustCompile(c.want).MatchString(got) {
			t.Errorf("%s\ngot %s, want %q", c.node, got, c.want)
		}
	}
}

func TestAListenerWhosePasswordIsMissingStaysShut(t *testing.T) {
	l := newListening(t)
	l.start("", l.node(`, "password": "${NO_SUCH_VARIABLE}"`))
	l.awaitStatus("in", "red", "not set")
	if l.broker.Publish() == nil {
		t.Error("it listens")
	}
}
