package broker

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/parqflow/parqflow/internal/mqtt/protocol"
)

const (
	// readBuffer is small, since each idle device keeps one.
	readBuffer = 1 << 10
	// finishTimeout bounds the wait for the last acknowledgements of a connection that is ending.
	finishTimeout = 2 * time.Second
	// linger bounds the wait for the client to read them and hang up.
	linger = time.Second
)

// ErrSilent is why a client is disconnected that has sent nothing for one and a half keep-alive intervals.
var ErrSilent error = packets.ErrKeepAliveTimeout

var errDisconnect = errors.New("the client disconnected")

// conn is one client's connection. Only its own goroutine reads from it.
type conn struct {
	terms
	broker  *Broker
	socket  net.Conn
	in      *bufio.Reader
	out     output
	ctx     context.Context
	stop    context.CancelCauseFunc // ends the connection from any goroutine
	left    chan struct{}           // closed once it has left its session
	session *session

	// packet is the one being read or answered. Packets on the stack would double that of every idle device.
	packet   packets.Packet
	delivery protocol.Delivery // the one being received
	handler  Handler
	aliases  map[uint16]string
	unacked  atomic.Int32
}

func newConn(b *Broker, socket net.Conn) *conn {
	c := &conn{broker: b, socket: socket, left: make(chan struct{})}
	c.ctx, c.stop = context.WithCancelCause(b.ctx)
	c.in = bufio.NewReaderSize(c, readBuffer)
	c.out = output{socket: socket, fail: c.stop, pull: func(dst []byte) ([]byte, bool) { return c.session.appendDue(dst, c) }}
	return c
}

func (c *conn) serve() {
	defer c.close()
	defer context.AfterFunc(c.ctx, func() { _ = c.socket.SetReadDeadline(time.Now()) })()
	if err := c.connect(); err != nil {
		if !errors.Is(err, io.EOF) && c.ctx.Err() == nil { // a probe of the port says nothing
			c.notify(Event{Kind: Refused, Err: err})
		}
		return
	}
	c.handler = c.broker.config.NewHandler(c.ctx)
	err := c.readAll()
	c.leave(cmp.Or(context.Cause(c.ctx), err))
}

func (c *conn) notify(e Event) {
	e.ClientID, e.Address = c.clientID, c.socket.RemoteAddr().String()
	c.broker.config.Notify(e)
}

// Read reads the socket for c.in. The keep-alive counts only the time spent waiting here.
func (c *conn) Read(p []byte) (int, error) {
	if c.keepAlive > 0 {
		_ = c.socket.SetReadDeadline(time.Now().Add(c.keepAlive * 3 / 2))
	}
	if c.ctx.Err() != nil { // after the deadline was set, which may have undone that of stop
		return 0, context.Cause(c.ctx)
	}
	n, err := c.socket.Read(p)
	if failed, ok := errors.AsType[net.Error](err); ok && failed.Timeout() {
		err = ErrSilent
	}
	return n, err
}

// readAll handles packets until the connection ends, and returns why it did.
func (c *conn) readAll() error {
	p := &c.packet
	for c.ctx.Err() == nil {
		err := readPacket(c.in, c.version, c.broker.config.MaxPacket, p)
		if err == nil {
			err = c.handle(p)
		}
		if err != nil {
			return err
		}
		p.Payload, p.TopicName = nil, "" // an idle device must not keep its last message alive
	}
	return nil
}

func (c *conn) handle(p *packets.Packet) error {
	switch kind := p.FixedHeader.Type; kind {
	case packets.Publish:
		return c.publish(p)
	case packets.Pubrel:
		c.session.release(p.PacketID)
		c.sendAck(packets.Pubcomp, p.PacketID)
	case packets.Puback, packets.Pubcomp, packets.Pubrec:
		if kind == packets.Pubrec && p.ReasonCode < packets.ErrUnspecifiedError.Code {
			c.session.markReceived(p.PacketID)
			c.sendAck(packets.Pubrel, p.PacketID)
		} else {
			c.session.complete(p.PacketID)
		}
	case packets.Pingreq:
		c.out.send([]byte{packets.Pingresp << 4, 0})
	case packets.Subscribe:
		return c.subscribe(p)
	case packets.Unsubscribe:
		return c.unsubscribe(p)
	case packets.Disconnect:
		if p.Properties.SessionExpiryIntervalFlag && c.expiry > 0 {
			c.expiry = p.Properties.SessionExpiryInterval
		}
		if p.ReasonCode == packets.CodeDisconnect.Code {
			c.will = nil
		}
		return errDisconnect
	}
	return nil
}

func (c *conn) sendAck(kind byte, id uint16) {
	packet := ack(kind, id)
	c.out.send(packet[:])
}

func (c *conn) publish(p *packets.Packet) error {
	if err := failure(p.PublishValidate(maxAliases)); err != nil {
		return err
	}
	header, topic := &p.FixedHeader, c.resolveAlias(p)
	switch {
	case topic == "":
		return packets.ErrTopicAliasInvalid
	case header.Qos == 2 && header.Dup && c.session.awaitsRelease(p.PacketID):
		// Without the flag it is a new message, from a device that has restarted and forgotten its ids.
		c.sendAck(packets.Pubrec, p.PacketID)
		return nil
	case header.Qos > 0 && c.unacked.Add(1) > math.MaxUint16:
		return packets.ErrReceiveMaximum
	}
	m := message{Message: newMessage(topic, p.Payload, header.Qos, header.Retain, &p.Properties), publisher: c.clientID}
	m.startExpiry()
	c.delivery = protocol.Delivery{Message: m.Message, Publisher: c.clientID, PacketID: p.PacketID, Duplicate: header.Dup, From: c}
	c.handler.Receive(&c.delivery)
	c.delivery = protocol.Delivery{}
	c.broker.sessions.publish(&m)
	return nil
}

// resolveAlias returns a PUBLISH's topic, or "" for an alias that was never set.
func (c *conn) resolveAlias(p *packets.Packet) string {
	alias := p.Properties.TopicAlias
	if p.TopicName == "" {
		return c.aliases[alias]
	}
	if alias != 0 {
		if c.aliases == nil {
			c.aliases = map[uint16]string{}
		}
		c.aliases[alias] = strings.Clone(p.TopicName)
	}
	return p.TopicName
}

// Acknowledge implements [protocol.Acknowledger].
func (c *conn) Acknowledge(qos byte, id uint16) {
	c.unacked.Add(-1)
	if qos == 1 {
		c.sendAck(packets.Puback, id)
		return
	}
	c.session.awaitRelease(id, c)
	c.sendAck(packets.Pubrec, id)
}

func (c *conn) subscribe(p *packets.Packet) error {
	if err := failure(p.SubscribeValidate()); err != nil {
		return err
	}
	codes := make([]byte, len(p.Filters))
	for i, f := range p.Filters {
		s := protocol.Subscription{
			Filter: strings.Clone(f.Filter), QoS: f.Qos, ID: f.Identifier,
			NoLocal: f.NoLocal, RetainAsPublished: f.RetainAsPublished, RetainHandling: f.RetainHandling,
		}
		codes[i] = s.QoS
		if err := c.broker.sessions.subscribe(c.session, s); err != nil {
			codes[i] = packets.ErrUnspecifiedError.Code // the one refusal that every version has
			c.notify(Event{Kind: Problem, Err: fmt.Errorf("a subscription was refused: %w", err)})
		} else {
			c.notify(Event{Kind: Subscribed, Subscription: s})
		}
	}
	c.answer(packets.Suback, p.PacketID, codes)
	c.out.wake() // for retained messages, which so come after the answer
	return nil
}

func (c *conn) unsubscribe(p *packets.Packet) error {
	if err := failure(p.UnsubscribeValidate()); err != nil {
		return err
	}
	codes := make([]byte, len(p.Filters))
	for i, f := range p.Filters {
		if s, existed := c.broker.sessions.unsubscribe(c.session, f.Filter); existed {
			c.notify(Event{Kind: Unsubscribed, Subscription: s})
		} else {
			codes[i] = packets.CodeNoSubscriptionExisted.Code
		}
	}
	c.answer(packets.Unsuback, p.PacketID, codes)
	return nil
}

func (c *conn) answer(kind byte, id uint16, codes []byte) {
	answer := c.newAnswer(kind)
	answer.PacketID, answer.ReasonCodes = id, codes
	c.out.send(appendPacket(nil, answer))
}

// newAnswer returns an empty packet in the place of the one that was read.
func (c *conn) newAnswer(kind byte) *packets.Packet {
	c.packet = packets.Packet{}
	c.packet.FixedHeader.Type, c.packet.ProtocolVersion = kind, c.version
	return &c.packet
}

// leave sends the last acknowledgements and the will, and only then frees the session. So the client's next
// connection finds which QoS 2 messages were stored, and what it publishes comes after the will.
func (c *conn) leave(reason error) {
	ctx, cancel := context.WithTimeout(context.Background(), finishTimeout)
	defer cancel()
	c.handler.Finish(ctx)
	shuttingDown := c.broker.ctx.Err() != nil
	if c.will != nil && min(c.willDelay, c.expiry) == 0 && !shuttingDown {
		c.broker.publishWill(c.will)
		c.will = nil
	}
	if code, ok := errors.AsType[packets.Code](reason); ok && c.version == version5 {
		answer := c.newAnswer(packets.Disconnect)
		answer.ReasonCode = code.Code
		c.out.send(appendPacket(nil, answer))
	}
	if errors.Is(reason, errDisconnect) || shuttingDown {
		reason = nil
	}
	c.broker.sessions.detach(c, reason)
	close(c.left)
}

// close writes what is queued, and waits for the client to hang up. Closing a socket that has unread
// bytes would reset it, and the client would lose our last packets.
func (c *conn) close() {
	c.stop(nil)
	closeSocket := func() { _ = c.socket.Close() }
	defer closeSocket()
	defer time.AfterFunc(linger, closeSocket).Stop()
	c.out.close()
	if socket, ok := c.socket.(interface{ CloseWrite() error }); ok && socket.CloseWrite() == nil {
		_ = c.socket.SetReadDeadline(time.Time{})
		_, _ = io.Copy(io.Discard, c.socket)
	}
}
