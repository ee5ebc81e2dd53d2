package socket

import (
	"bufio"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/flowtest"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/node"
	"github.com/parqflow/parqflow/internal/testing/testbed"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func freePort(t *testing.T) (address, port string) {
	address, err := testbed.FreeAddress()
	must(t, err)
	return address, strings.TrimPrefix(address, "127.0.0.1:")
}

func dial(t *testing.T, network, address string) net.Conn {
	t.Helper()
	conn, err := net.Dial(network, address)
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(20*time.Second)))
	return conn
}

func say(t *testing.T, conn net.Conn, text string) {
	t.Helper()
	_, err := io.WriteString(conn, text)
	must(t, err)
}

// linesFlow has a tcp in node that sends lines to the file "out".
func linesFlow(port, properties, more string) string {
	return `[{"id":"n","type":"tcp in","port":` + port + `,"datatype":"utf8","newline":"\\n","wires":[["out"]]` + properties + `},
		{"id":"out","type":"test out","stores":true` + more + `}]`
}

// serveTCP answers each connection in turn, and returns the port.
func serveTCP(t *testing.T, answer func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			answer(conn)
			conn.Close()
		}
	}()
	return strings.TrimPrefix(listener.Addr().String(), "127.0.0.1:")
}

func TestListenersStayOnLoopbackUnlessAnAddressIsNamed(t *testing.T) {
	for _, c := range []struct{ named, bind, want string }{
		{"", "", "127.0.0.1"}, {"", "127.0.0.2", "127.0.0.2"}, {"127.0.0.3", "127.0.0.2", "127.0.0.3"},
	} {
		if runtime.GOOS != "linux" && c.want != "127.0.0.1" {
			continue // other systems have one loopback address
		}
		_, port := freePort(t)
		_, outPort := freePort(t)
		udpPort, err := testbed.FreeUDPPort()
		must(t, err)
		f := flowtest.Start(t, fmt.Sprintf(`[{"id":"in","type":"tcp in","host":%[1]q,"port":%[2]s},
			{"id":"out","type":"tcp out","beserver":"server","host":%[1]q,"port":%[3]s},
			{"id":"udp","type":"udp in","iface":%[1]q,"port":%[4]d}]`, c.named, port, outPort, udpPort), node.Policy{Bind: c.bind})
		for _, id := range []string{"in", "out", "udp"} {
			if status := f.Status(id); status.Fill != "green" || !strings.Contains(status.Text, " "+c.want+":") {
				t.Errorf("%+v: %s shows %v", c, id, status)
			}
		}
	}
}

func TestAServerIgnoresTheHostThatItHadAsAClient(t *testing.T) {
	address, port := freePort(t)
	f := flowtest.Start(t, linesFlow(port, `,"host":"scale.invalid"`, ""))
	say(t, dial(t, "tcp", address), "1\n")
	f.Expect("out", `{"payload":"1","ip":"127.0.0.1"}`)
}

func TestConnectionsOutliveARedeploy(t *testing.T) {
	address, port := freePort(t)
	f := flowtest.Start(t, linesFlow(port, "", ""))
	conn := dial(t, "tcp", address)
	say(t, conn, "1\n2")
	f.Expect("out", `{"payload":"1"}`)
	f.Redeploy(linesFlow(port, `,"topic":"new"`, ""))
	say(t, conn, ".5\n")
	f.Expect("out", `{"payload":"2.5","topic":"new"}`)

	// With another delimiter it is a new listener, which has to wait for the port.
	f.Redeploy(strings.Replace(linesFlow(port, "", ""), `\\n`, ";", 1))
	f.Eventually("the new listener", func() bool { return f.Status("n").Fill == "green" })
	say(t, dial(t, "tcp", address), "3;")
	f.Expect("out", `{"payload":"3"}`)
}

func TestLinesThatWereNotStoredComeBackAfterACrash(t *testing.T) {
	address, port := freePort(t)
	f := flowtest.Start(t, linesFlow(port, "", `,"hold":true`))
	say(t, dial(t, "tcp", address), "1\n")
	f.Next("out")
	f.Crash()
	f.Expect("out", `{"payload":"1","ip":"127.0.0.1"}`).Done(nil)
}

func TestAnEndlessLineClosesOnlyItsOwnConnection(t *testing.T) {
	address, port := freePort(t)
	f := flowtest.Start(t, linesFlow(port, "", ""))
	good, endless := dial(t, "tcp", address), dial(t, "tcp", address)
	_, _ = endless.Write(make([]byte, maxFrame+2*readSize))
	if _, err := endless.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the connection stayed open")
	}
	say(t, good, "1\n")
	f.Expect("out", `{"payload":"1"}`)
}

func TestAClientConnectsAgainUntilTheServerIsThere(t *testing.T) {
	address, port := freePort(t)
	f := flowtest.Start(t, linesFlow(port, `,"server":"client","host":"127.0.0.1"`, ""))
	f.Eventually("a red node", func() bool { return f.Status("n").Fill == "red" })
	g := flowtest.Start(t, `[{"id":"in","type":"test in","wires":[["n"]]},{"id":"n","type":"tcp out","beserver":"server","end":true,"port":`+port+`}]`)
	for _, line := range []string{"1", "2"} {
		f.Eventually(line+" from "+address, func() bool {
			must(t, g.Send("in", value.NewObject("payload", line)))
			return slices.ContainsFunc(f.Take("out"), func(m *flow.Msg) bool { return m.Payload() == line && !m.Has("ip") })
		})
	}
}

func TestAClientThatHasFinishedSendingGetsItsReply(t *testing.T) {
	address, port := freePort(t)
	flowtest.Start(t, `[{"id":"n","type":"tcp in","port":`+port+`,"datamode":"single","wires":[["reply"]]},{"id":"reply","type":"tcp out","beserver":"reply"}]`)
	conn := dial(t, "tcp", address)
	say(t, conn, "ping")
	must(t, conn.(*net.TCPConn).CloseWrite())
	if got, err := io.ReadAll(conn); string(got) != "ping" {
		t.Errorf("got %q, %v", got, err)
	}
}

func requestFlow(port, properties string) string {
	return `[{"id":"in","type":"test in","wires":[["n"]]},{"id":"out","type":"test out"},
		{"id":"n","type":"tcp request","server":"127.0.0.1","ret":"string","port":` + port + `,"wires":[["out"]],` + properties + `}]`
}

func TestEachAnswerGoesToItsOwnRequest(t *testing.T) {
	port := serveTCP(t, func(conn net.Conn) {
		line, _ := bufio.NewReader(conn).ReadString('\n')
		_, _ = io.WriteString(conn, line)
	})
	f := flowtest.Start(t, requestFlow(port, `"out":"char","splitc":"\\n"`))
	for i := range 20 {
		f.Emit("in", value.NewObject("topic", i, "payload", fmt.Sprintln(i)))
	}
	for i := range 20 {
		f.Expect("out", value.NewObject("topic", i, "payload", fmt.Sprintln(i)))
	}
}

func TestAnAnswerThatIsCutShortOrMissingFails(t *testing.T) {
	short := serveTCP(t, func(conn net.Conn) { _, _ = io.WriteString(conn, "71.") })
	silent := serveTCP(t, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
	for flows, want := range map[string]string{
		requestFlow(short, `"out":"count","splitc":"5"`):   "no whole answer, but 3 bytes",
		requestFlow(short, `"out":"char","splitc":"\\n"`):  "no whole answer, but 3 bytes",
		requestFlow(silent, `"out":"time","timeout":0.05`): "timeout",
	} {
		if err := flowtest.Start(t, flows).Send("in", `{}`); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTLSIsVerified(t *testing.T) {
	source := httptest.NewUnstartedServer(nil)
	source.StartTLS() // for its certificate
	source.Close()
	pair := source.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	must(t, err)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
	_, port := freePort(t)
	f := flowtest.Start(t, strings.TrimSuffix(linesFlow(port, `,"tls":"server"`, ""), "]")+fmt.Sprintf(`,
		{"id":"server","type":"tls-config","certdata":%[1]q,"keydata":%[2]q},{"id":"trusting","type":"tls-config","cadata":%[1]q},{"id":"wary","type":"tls-config"},
		{"id":"good","type":"test in","wires":[["a"]]},{"id":"a","type":"tcp out","host":"127.0.0.1","port":%[3]s,"tls":"trusting"},
		{"id":"bad","type":"test in","wires":[["b"]]},{"id":"b","type":"tcp out","host":"127.0.0.1","port":%[3]s,"tls":"wary"}]`, certPEM, keyPEM, port))
	if err := f.Send("bad", `{"payload":"0\n"}`); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("an unknown certificate gave %v", err)
	}
	must(t, f.Send("good", `{"payload":"1\n"}`))
	f.Expect("out", `{"payload":"1"}`)
}

func TestUDPAnswersFromThePortThatItListensOn(t *testing.T) {
	port, err := testbed.FreeUDPPort()
	must(t, err)
	flowtest.Start(t, fmt.Sprintf(`[{"id":"n","type":"udp in","port":%[1]d,"wires":[["back"]]},{"id":"back","type":"udp out","outport":%[1]d}]`, port))
	conn := dial(t, "udp", fmt.Sprint("127.0.0.1:", port))
	say(t, conn, "ping")
	answer := make([]byte, 10)
	if n, err := conn.Read(answer); string(answer[:n]) != "ping" {
		t.Errorf("got %q, %v", answer[:n], err)
	}
}

func TestAReplaySendsNothingAgain(t *testing.T) {
	device, err := net.ListenPacket("udp", "127.0.0.1:0")
	must(t, err)
	defer device.Close()
	var connections atomic.Int32
	port := serveTCP(t, func(net.Conn) { connections.Add(1) })
	f := flowtest.Start(t, fmt.Sprintf(`[{"id":"in","type":"test in","wires":[["udp","tcp","ask","out"]]},{"id":"out","type":"test out","stores":true,"hold":true},
		{"id":"udp","type":"udp out","addr":"127.0.0.1","port":%d},{"id":"tcp","type":"tcp out","host":"127.0.0.1","port":%[2]s,"end":true},
		{"id":"ask","type":"tcp request","server":"127.0.0.1","port":%[2]s,"out":"immed"}]`, device.LocalAddr().(*net.UDPAddr).Port, port))
	f.Accept("in", `{"payload":"open valve"}`)
	f.Next("out")
	_, _, err = device.ReadFrom(make([]byte, 100))
	must(t, err)
	f.Eventually("both connections", func() bool { return connections.Load() == 2 })
	f.Crash()
	f.Next("out").Done(nil)
	for _, id := range []string{"udp", "tcp", "ask"} {
		f.Eventually(id+" to refuse", func() bool { return f.Node(id).Stats().Failed == 1 })
	}
	if connections.Load() != 2 {
		t.Errorf("there were %d connections", connections.Load())
	}
}

func TestAPortThatIsTakenMakesTheServerUnhealthy(t *testing.T) {
	stream, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	datagrams, err := net.ListenPacket("udp", "127.0.0.1:0")
	must(t, err)
	_, away := freePort(t)
	for kind, taken := range map[string]struct {
		io.Closer
		address net.Addr
	}{"tcp in": {stream, stream.Addr()}, "udp in": {datagrams, datagrams.LocalAddr()}} {
		_, port, _ := net.SplitHostPort(taken.address.String())
		flows := `[{"id":"n","type":"` + kind + `","port":` + port + `},
			{"id":"client","type":"tcp in","server":"client","host":"127.0.0.1","port":` + away + `}]`
		f := flowtest.Start(t, flows)
		f.Redeploy(flows)
		if err := f.Health(); err == nil || !strings.Contains(err.Error(), port) {
			t.Errorf("%s: the health is %v", kind, err)
		}
		must(t, taken.Close())
		f.Eventually("good health, though a device is away", func() bool { return f.Health() == nil })
	}
}
