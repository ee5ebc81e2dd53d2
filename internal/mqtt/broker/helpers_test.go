package broker

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/mqtt/protocol"
)

// rig is a broker on a simulated clock, whose handler keeps what it is given.
type rig struct {
	*Broker
	t       *testing.T
	version byte

	mu      sync.Mutex
	holding bool // acknowledgements wait for release
	held    []*protocol.Delivery
	stored  []string
	events  []Event
}

func eachVersion(t *testing.T, test func(*rig)) {
	for _, version := range []byte{4, 5} {
		t.Run(fmt.Sprint(version), func(t *testing.T) { withBroker(t, version, test) })
	}
}

func withBroker(t *testing.T, version byte, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, version: version}
		r.Broker = New(Config{
			MaxPacket: 2 << 20, FS: disk.OS, RetainedFile: filepath.Join(t.TempDir(), "retained.json"),
			NewHandler: func(context.Context) Handler { return r },
			Notify: func(e Event) {
				r.mu.Lock()
				defer r.mu.Unlock()
				r.events = append(r.events, e)
			},
		})
		defer func() { _ = r.Close() }()
		test(r)
	})
}

func (r *rig) Receive(d *protocol.Delivery) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stored = append(r.stored, fmt.Sprintf("%s=%.20s", d.Topic, d.Payload))
	if r.holding {
		r.held = append(r.held, new(*d))
	} else {
		d.Ack().Send()
	}
}

func (r *rig) Finish(context.Context) {}

func (r *rig) expectStored(want string) {
	r.t.Helper()
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	if got := strings.Join(r.stored, " "); got != want {
		r.t.Errorf("stored %q, want %q", got, want)
	}
}

func (r *rig) expectEvent(kind EventKind, text string) {
	r.t.Helper()
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range r.events {
		if e.Kind == kind && strings.Contains(fmt.Sprint(e.Err), text) {
			return
		}
	}
	r.t.Errorf("no event %s with %q in %+v", kind, text, r.events)
}

// peer is a client that sends single packets, and notes each one that it gets.
type peer struct {
	*rig
	socket net.Conn
	got    chan packets.Packet // closed at the end of the connection
}

// open connects without sending or reading anything.
func (r *rig) open() *peer {
	ours, theirs := net.Pipe()
	r.ServeConn(theirs)
	r.t.Cleanup(func() { _ = ours.Close() })
	return &peer{rig: r, socket: ours, got: make(chan packets.Packet, 4096)}
}

func (r *rig) connectPacket(id string) *packets.Packet {
	return &packets.Packet{
		FixedHeader: packets.FixedHeader{Type: packets.Connect}, ProtocolVersion: r.version,
		Connect: packets.ConnectParams{ProtocolName: []byte("MQTT"), ClientIdentifier: id, Clean: true},
	}
}

// dial sends a CONNECT, changed by the options, and leaves the answer to be expected.
func (r *rig) dial(id string, options ...func(*packets.Packet)) *peer {
	p, connect := r.open(), r.connectPacket(id)
	for _, option := range options {
		option(connect)
	}
	go p.read()
	p.send(connect)
	return p
}

func (r *rig) connect(id string, options ...func(*packets.Packet)) *peer {
	r.t.Helper()
	p := r.dial(id, options...)
	if answer := p.next(); answer.FixedHeader.Type != packets.Connack || answer.ReasonCode != 0 {
		r.t.Fatalf("the answer to CONNECT is %s", describe(answer))
	}
	return p
}

func persistent(p *packets.Packet) {
	p.Connect.Clean, p.Properties.SessionExpiryInterval, p.Properties.SessionExpiryIntervalFlag = false, 3600, true
}

func will(payload string) func(*packets.Packet) {
	return func(p *packets.Packet) {
		p.Connect.WillFlag, p.Connect.WillRetain, p.Connect.WillTopic, p.Connect.WillPayload = true, true, "state", []byte(payload)
	}
}

func (p *peer) read() {
	defer close(p.got)
	for in := bufio.NewReader(p.socket); ; {
		packet := packets.Packet{ProtocolVersion: p.version}
		first, _ := in.ReadByte()
		length, _, err := packets.DecodeLength(in)
		body := make([]byte, length)
		if _, bodyErr := io.ReadFull(in, body); err != nil || bodyErr != nil {
			return
		}
		packet.FixedHeader.Remaining, err = length, packet.FixedHeader.Decode(first)
		switch packet.FixedHeader.Type {
		case packets.Connack:
			err = packet.ConnackDecode(body)
		case packets.Suback, packets.Unsuback:
			err = packet.SubackDecode(body)
		case packets.Pingresp:
		default:
			err = decode(&packet, body)
		}
		if err != nil {
			p.t.Errorf("the broker sent % x: %v", body, err)
		}
		p.got <- packet
	}
}

func encode(packet *packets.Packet) []byte {
	var out bytes.Buffer
	switch packet.FixedHeader.Type {
	case packets.Connect:
		_ = packet.ConnectEncode(&out)
	case packets.Subscribe:
		_ = packet.SubscribeEncode(&out)
	case packets.Unsubscribe:
		_ = packet.UnsubscribeEncode(&out)
	default:
		return appendPacket(nil, packet)
	}
	return out.Bytes()
}

func (p *peer) send(packet *packets.Packet) {
	if packet.ProtocolVersion == 0 {
		packet.ProtocolVersion = p.version
	}
	packet.Mods.AllowResponseInfo = true
	p.write(encode(packet)...)
}

// write returns once the broker has done all that the bytes cause.
func (p *peer) write(data ...byte) {
	_, _ = p.socket.Write(data) // what the broker answers shows whether it read them
	synctest.Wait()
}

func (p *peer) answer(kind byte, id uint16) {
	packet := ack(kind, id)
	p.write(packet[:]...)
}

func (p *peer) publish(topic, payload string, qos byte, id uint16, options ...func(*packets.Packet)) {
	packet := &packets.Packet{FixedHeader: packets.FixedHeader{Type: packets.Publish, Qos: qos}, TopicName: topic, Payload: []byte(payload), PacketID: id}
	for _, option := range options {
		option(packet)
	}
	p.send(packet)
}

func retain(p *packets.Packet)    { p.FixedHeader.Retain = true }
func duplicate(p *packets.Packet) { p.FixedHeader.Dup = true }

func subscribePacket(s packets.Subscription) *packets.Packet {
	return &packets.Packet{
		FixedHeader: packets.FixedHeader{Type: packets.Subscribe, Qos: 1}, PacketID: 99,
		Filters: packets.Subscriptions{s}, Properties: packets.Properties{SubscriptionIdentifier: []int{s.Identifier}},
	}
}

func (p *peer) subscribe(s packets.Subscription) *peer {
	p.t.Helper()
	p.send(subscribePacket(s))
	if answer := p.next(); !bytes.Equal(answer.ReasonCodes, []byte{s.Qos}) {
		p.t.Fatalf("the answer to SUBSCRIBE is %s", describe(answer))
	}
	return p
}

func filter(text string, qos byte) packets.Subscription {
	return packets.Subscription{Filter: text, Qos: qos}
}

func (p *peer) hangUp() {
	_ = p.socket.Close()
	synctest.Wait()
}

func (p *peer) next() packets.Packet {
	synctest.Wait()
	select {
	case packet := <-p.got:
		return packet
	default:
		return packets.Packet{}
	}
}

func describe(p packets.Packet) string {
	text := packets.PacketNames[p.FixedHeader.Type]
	if p.FixedHeader.Type == packets.Publish {
		text = fmt.Sprintf("%s=%.20s", p.TopicName, p.Payload)
	}
	for _, part := range []struct {
		present bool
		text    string
	}{
		{p.PacketID != 0, fmt.Sprint("#", p.PacketID)}, {p.FixedHeader.Dup, ",dup"}, {p.FixedHeader.Retain, ",retain"}, {p.SessionPresent, ",resumed"},
		{p.ReasonCode != 0, fmt.Sprintf(",%#x", p.ReasonCode)}, {len(p.ReasonCodes) > 0, fmt.Sprintf(",%#x", p.ReasonCodes)},
	} {
		if part.present {
			text += part.text
		}
	}
	return text
}

// expect compares all that has come since the last call. The end of the connection is "closed".
func (p *peer) expect(want string) {
	p.t.Helper()
	synctest.Wait()
	var got []string
	for more := true; more; {
		select {
		case packet, open := <-p.got:
			more = open
			got = append(got, map[bool]string{true: describe(packet), false: "closed"}[open])
		default:
			more = false
		}
	}
	if strings.Join(got, " ") != want {
		p.t.Errorf("got %q, want %q", strings.Join(got, " "), want)
	}
}

// expectCut expects the connection to end, on MQTT 5 with a reason.
func (p *peer) expectCut(reason string) {
	p.t.Helper()
	if p.version == version5 {
		p.expect("Disconnect," + reason + " closed")
	} else {
		p.expect("closed")
	}
}
