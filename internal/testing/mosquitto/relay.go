package mosquitto

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
)

// Relay stands between a client and the broker, and brings about what Mosquitto cannot be told to do:
// a failing network, a refused subscription, a broker from before MQTT 5.
type Relay struct {
	broker   string
	listener net.Listener
	refuse   func(filter string) bool
	muted    atomic.Bool
	deaf     atomic.Bool
	old      atomic.Bool
	drops    atomic.Int32
	connack  atomic.Pointer[[]byte]

	mu    sync.Mutex
	conns []net.Conn
}

// Relay starts a relay that stops with the test. It refuses the subscriptions that refuse picks, if that is set.
func (b *Broker) Relay(t testing.TB, refuse func(filter string) bool) *Relay {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r := &Relay{broker: b.URL().Host, listener: listener, refuse: refuse}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go r.serve(conn)
		}
	}()
	t.Cleanup(func() {
		_ = listener.Close()
		r.Cut()
	})
	return r
}

// URL is the relay's address.
func (r *Relay) URL() *url.URL { return &url.URL{Scheme: "mqtt", Host: r.listener.Addr().String()} }

// Mute drops everything that the broker sends, until the next Cut.
func (r *Relay) Mute() { r.muted.Store(true) }

// DropReceipts drops the client's acknowledgements of QoS 2 messages, until the next Cut.
func (r *Relay) DropReceipts() { r.deaf.Store(true) }

// RefuseMQTT5 answers as a broker does that knows only 3.1.1.
func (r *Relay) RefuseMQTT5() { r.old.Store(true) }

// DropConnects hangs up on the next connections as they send CONNECT.
func (r *Relay) DropConnects(count int32) { r.drops.Store(count) }

// LimitSessionExpiry tells MQTT 5 clients that their sessions last only so long, as AWS and Azure do.
func (r *Relay) LimitSessionExpiry(seconds uint32) {
	r.connack.Store(new(binary.BigEndian.AppendUint32([]byte{5, 0x11}, seconds)))
}

// Cut breaks the open connections.
func (r *Relay) Cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.conns {
		_ = conn.Close()
	}
	r.conns = nil
	r.muted.Store(false)
	r.deaf.Store(false)
}

func (r *Relay) serve(conn net.Conn) {
	defer conn.Close()
	broker, err := net.Dial("tcp", r.broker)
	if err != nil {
		return
	}
	r.mu.Lock()
	r.conns = append(r.conns, conn, broker)
	r.mu.Unlock()
	go func() {
		defer broker.Close()
		r.forward(conn, broker)
	}()
	eachPacket(broker, func(kind byte, body []byte) {
		if properties := r.connack.Load(); kind == connack && len(body) > 2 && properties != nil {
			body = append(body[:2], *properties...)
		}
		if !r.muted.Load() {
			writePacket(conn, kind, body)
		}
	})
}

// Packet types, with their flags.
const (
	connect, connack  = 0x10, 0x20
	subscribe, suback = 0x82, 0x90
	publishQoS1       = 0x32
	pubrec            = 0x50
	disconnect        = 0xE0
)

func (r *Relay) forward(conn, broker net.Conn) {
	v5 := false
	eachPacket(conn, func(kind byte, body []byte) {
		if kind == connect {
			v5 = body[6] == 5
		}
		switch {
		case kind == pubrec && r.deaf.Load():
		case kind == connect && r.drops.Add(-1) >= 0:
			_ = conn.Close()
		case kind == connect && v5 && r.old.Load():
			writePacket(conn, connack, []byte{0, 1})
			_ = conn.Close()
		case kind == subscribe && r.refuse != nil && r.refuse(firstFilter(body, v5)):
			answer := body[:2:2]
			if v5 {
				answer = append(answer, 0) // no properties
			}
			writePacket(conn, suback, append(answer, 0x80))
		default:
			writePacket(broker, kind, body)
		}
	})
}

func firstFilter(subscribe []byte, v5 bool) string {
	rest := subscribe[2:]
	if v5 {
		properties, n := binary.Uvarint(rest)
		rest = rest[n+int(properties):]
	}
	return string(rest[2:][:binary.BigEndian.Uint16(rest)])
}

func eachPacket(conn net.Conn, visit func(kind byte, body []byte)) {
	in := bufio.NewReader(conn)
	for kind, err := in.ReadByte(); err == nil; kind, err = in.ReadByte() {
		length, _ := binary.ReadUvarint(in)
		body := make([]byte, length)
		if _, err := io.ReadFull(in, body); err != nil {
			return
		}
		visit(kind, body)
	}
}

func writePacket(conn io.Writer, kind byte, body []byte) {
	_, _ = conn.Write(append(binary.AppendUvarint([]byte{kind}, uint64(len(body))), body...))
}
