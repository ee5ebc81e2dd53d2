package socket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"sync"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/node/internal/command"
	"github.com/parqflow/parqflow/node/internal/feed"
)

func init() {
	flow.Register(flow.Spec{
		Type: "tcp out", Category: "network", Inputs: 1,
		Help: "Writes `msg.payload` over TCP: to a server, to the clients that have connected to it, or in reply to a **tcp in** node's sender.\n\n" +
			"A reply without `msg._session` goes to every connection of the **tcp in** nodes, and `msg.reset` closes the connection instead. " +
			"A message that is replayed or retried is not sent again.",
	}, newTCPOut)
}

type tcpOutConfig struct {
	Role   string `flow:"beserver" label:"Role" default:"client" choices:"client,server,reply"`
	Host   string `flow:"host" label:"Host" help:"For a client, the server. For a server, the address to listen on; blank means loopback."`
	Port   int    `flow:"port" label:"Port"`
	Base64 bool   `flow:"base64" label:"Decode base64 text"`
	End    bool   `flow:"end" label:"Close after each message"`
	TLS    string `flow:"tls,config=tls-config" label:"TLS"`
}

func newTCPOut(n *flow.Node, c *tcpOutConfig) (any, error) {
	n.MarkCommanding()
	if c.Role == "reply" {
		return &tcpReply{node: n, config: c}, nil
	}
	transport, err := findTransport(n, c.TLS)
	err = errors.Join(err, checkPort(c.Port))
	if c.Role == "server" {
		return &tcpBroadcast{node: n, config: c, transport: transport}, err
	}
	if c.Host == "" {
		return nil, errors.New(`property "host": a client needs the server to connect to`)
	}
	ctx, stop := context.WithCancel(context.Background())
	return &tcpSender{node: n, config: c, transport: transport, running: ctx, stop: stop}, err
}

// offloadWrite calls send off the loop, in the order of the messages, with the bytes of m's payload if it has one.
func (c *tcpOutConfig) offloadWrite(n *flow.Node, m *flow.Msg, send func(data []byte) error) error {
	if value.Kind(m.Payload()) == "null" {
		return nil
	}
	data, err := outgoing(m.Payload(), c.Base64)
	if err == nil {
		n.OffloadAlone(m, func() { m.Done(send(data)) })
	}
	return err
}

// writeAll writes to each of some connections. One that fails is closed, and fails no message.
func writeAll(conns *sync.Map, data []byte, end bool) {
	var writes sync.WaitGroup
	for _, conn := range conns.Range {
		writes.Go(func() {
			if write(conn.(net.Conn), data) == nil && end {
				conn.(net.Conn).Close()
			}
		})
	}
	writes.Wait()
}

// tcpSender is the tcp out node as a client. It connects when it has something to send.
type tcpSender struct {
	node      *flow.Node
	config    *tcpOutConfig
	transport transport
	running   context.Context
	stop      context.CancelFunc

	// These belong to the offloaded work.
	conn    net.Conn
	ended   chan struct{} // closed when conn has ended
	backoff backoff
}

func (t *tcpSender) Input(m *flow.Msg) error {
	if err := command.Check(m); err != nil {
		return err
	}
	return t.config.offloadWrite(t.node, m, func(data []byte) error {
		err := t.backoff.try(func() error { return t.send(data) })
		if err != nil {
			t.node.SetStatus(flow.Status{Fill: "red", Shape: "ring", Text: err.Error()})
		}
		return err
	})
}

func (t *tcpSender) send(data []byte) error {
	select {
	case <-t.ended:
		t.conn = nil
	default:
	}
	if t.conn == nil {
		if err := t.connect(); err != nil {
			return err
		}
	}
	err := write(t.conn, data)
	if err != nil || t.config.End {
		t.conn.Close()
		t.conn = nil
	}
	return err
}

func (t *tcpSender) connect() error {
	conn, err := t.transport.dial(t.running, net.JoinHostPort(t.config.Host, strconv.Itoa(t.config.Port)))
	if err != nil {
		return err
	}
	ended := make(chan struct{})
	t.conn, t.ended = conn, ended
	t.node.SetStatus(flow.Status{Fill: "green", Shape: "dot", Text: "connected"})
	go func() {
		defer conn.Close()
		defer context.AfterFunc(t.running, func() { conn.Close() })()
		_, err := io.Copy(io.Discard, conn) // only a read notices that the server has closed the connection
		close(ended)
		if !errors.Is(err, net.ErrClosed) {
			t.node.SetStatus(flow.Status{Fill: "red", Shape: "ring", Text: "disconnected"})
		}
	}()
	return nil
}

func (t *tcpSender) Close() error {
	t.stop()
	return nil
}

// tcpBroadcast is the tcp out node as a server.
type tcpBroadcast struct {
	node      *flow.Node
	config    *tcpOutConfig
	transport transport
	clients   *sockets
}

func (t *tcpBroadcast) Start() (err error) {
	address := serverAddress(t.node, t.config.Host, t.config.Port)
	key := fmt.Sprintf("%q %s %s", t.node.ID(), address, t.transport.key())
	t.clients, err = flow.Keep(t.node, "clients of "+key, func() (*sockets, error) { return new(sockets), nil })
	if err != nil {
		return err
	}
	return feed.Start(t.node, key, []*flow.Node{t.node}, func(ctx context.Context, f *feed.Feed) error {
		return t.transport.serve(ctx, f, address, func(_ context.Context, conn net.Conn) {
			t.clients.sessions.Store(conn, conn)
			defer t.clients.sessions.Delete(conn)
			_, _ = io.Copy(io.Discard, conn) // until the client leaves
		})
	})
}

func (t *tcpBroadcast) Input(m *flow.Msg) error {
	if err := command.Check(m); err != nil {
		return err
	}
	return t.config.offloadWrite(t.node, m, func(data []byte) error {
		writeAll(&t.clients.sessions, data, t.config.End)
		return nil
	})
}

// tcpReply is the tcp out node that writes to the connections of tcp in nodes.
type tcpReply struct {
	node   *flow.Node
	config *tcpOutConfig
	shared *sockets
}

func (t *tcpReply) Start() (err error) {
	t.shared, err = sharedSockets(t.node)
	return err
}

func (t *tcpReply) Input(m *flow.Msg) error {
	conns := &t.shared.sessions
	if session := m.Child("_session"); session.Text("type") == "tcp" {
		conn, open := conns.Load(session.Text("id"))
		if !open {
			return nil
		}
		conns = new(sync.Map)
		conns.Store(conn, conn)
	}
	if err := command.Check(m); err != nil {
		return err
	}
	if reset, _ := m.Get("reset"); reset == true {
		t.node.OffloadAlone(m, func() {
			writeAll(conns, nil, true)
			m.Done(nil)
		})
		return nil
	}
	return t.config.offloadWrite(t.node, m, func(data []byte) error {
		writeAll(conns, data, false)
		return nil
	})
}
