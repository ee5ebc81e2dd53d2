package socket

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/node/internal/command"
	"github.com/parqflow/parqflow/node/internal/feed"
	"github.com/parqflow/parqflow/node/internal/prop"
	"github.com/parqflow/parqflow/node/internal/timeutil"
)

func init() {
	flow.Register(flow.Spec{
		Type: "tcp request", Category: "network", Inputs: 1, Outputs: 1,
		Help: "Writes `msg.payload` to a TCP server, and sends the answer on in its place.\n\n" +
			"`msg.host` and `msg.port` apply where the node sets none. Requests to one server take turns, so an answer is never given to " +
			"the wrong message. With the connection kept open, `msg.reset` closes it: `true` for all, or `\"host:port\"`. " +
			"A message that is replayed or retried is sent again only if the answer is on its way to a file.",
	}, newTCPRequest)
}

type tcpRequestConfig struct {
	Host      string  `flow:"server" label:"Server"`
	Port      int     `flow:"port" label:"Port"`
	Until     string  `flow:"out" label:"The answer ends" default:"time" choices:"time,char,count,sit,immed" help:"Some milliseconds after it begins; at a character; after a count of bytes; never, keeping the connection open; or at once, with no answer."`
	Limit     string  `flow:"splitc" label:"Milliseconds, character or count"`
	Return    string  `flow:"ret" label:"Payload" default:"buffer" choices:"buffer,string"`
	Delimiter string  `flow:"newline" label:"Delimiter" help:"For sit with string: what ends each message."`
	Keep      bool    `flow:"trim" label:"Keep the delimiter"`
	Timeout   float64 `flow:"timeout" label:"Timeout" default:"10" help:"Seconds to wait for the answer."`
	TLS       string  `flow:"tls,config=tls-config" label:"TLS"`
}

type tcpRequest struct {
	tcpRequestConfig
	node      *flow.Node
	transport transport
	framer    framer
	number    int // milliseconds, or bytes
	character byte
	running   context.Context
	stop      context.CancelFunc
	servers   map[string]*tcpServer // by address; it belongs to the loop
}

// tcpServer is the requests to one address.
type tcpServer struct {
	address string
	// last is closed when the newest request has finished. Each waits for the one before.
	last    chan struct{}
	backoff backoff
	// open is the connection that is kept, and template the message that its answers are copies of.
	open     atomic.Pointer[net.Conn]
	template atomic.Pointer[value.Object]
}

func newTCPRequest(n *flow.Node, c *tcpRequestConfig) (r *tcpRequest, err error) {
	n.MarkCommanding()
	r = &tcpRequest{tcpRequestConfig: *c, node: n, framer: framer{keepDelimiter: c.Keep}, servers: map[string]*tcpServer{}}
	switch c.Until {
	case "char":
		r.character, err = feed.Character(c.Limit)
	case "time", "count":
		r.number, err = strconv.Atoi(cmp.Or(strings.TrimSpace(c.Limit), "0"))
		if err != nil || r.number > maxFrame {
			err = fmt.Errorf("%q is not a whole number up to %d", c.Limit, maxFrame)
		}
	}
	if err != nil {
		return nil, fmt.Errorf(`property "splitc": %w`, err)
	}
	if c.Until == "time" && r.number < 0 {
		r.Until = "immed"
	}
	if c.Return == "string" {
		r.Return, r.framer.delimiter = "utf8", []byte(feed.Unescape(c.Delimiter))
	}
	r.running, r.stop = context.WithCancel(context.Background())
	r.transport, err = findTransport(n, c.TLS)
	return r, err
}

func (r *tcpRequest) Close() error {
	r.stop()
	return nil
}

func (r *tcpRequest) Input(m *flow.Msg) error {
	if err := command.Check(m); err != nil && !r.node.LeadsToFile() {
		return err
	}
	if reset, _ := m.Get("reset"); r.Until == "sit" && value.Truthy(reset) {
		for address, server := range r.servers {
			if reset == true || reset == address {
				r.enqueue(server, server.disconnect)
			}
		}
		if !m.Has("payload") {
			return nil
		}
	}
	address, err := destination(m, "host", r.Host, r.Port)
	if err != nil {
		return err
	}
	var data []byte
	if m.Has("payload") {
		data = bytes.Clone(prop.Bytes(m.Payload()))
	}
	server := cmp.Or(r.servers[address], &tcpServer{address: address})
	r.servers[address] = server
	m.Hold()
	r.enqueue(server, func() {
		err := server.backoff.try(func() error { return r.exchange(server, m, data) })
		status := flow.Status{Fill: "green", Shape: "dot", Text: address}
		if err != nil {
			status = flow.Status{Fill: "red", Shape: "ring", Text: err.Error()}
		}
		r.node.SetStatus(status)
		m.Done(err)
	})
	return nil
}

// enqueue runs work off the loop after the server's earlier work. A server that is then idle is forgotten.
func (r *tcpRequest) enqueue(server *tcpServer, work func()) {
	previous, done := server.last, make(chan struct{})
	server.last = done
	go func() {
		if previous != nil {
			<-previous
		}
		work()
		close(done)
		r.node.Post(func() {
			if server.last == done && server.open.Load() == nil {
				delete(r.servers, server.address)
			}
		})
	}()
}

func (s *tcpServer) disconnect() {
	if conn := s.open.Swap(nil); conn != nil {
		(*conn).Close()
	}
}

func (r *tcpRequest) exchange(server *tcpServer, m *flow.Msg, data []byte) error {
	if r.Until == "sit" {
		return r.writeOnOpen(server, m, data)
	}
	conn, err := r.transport.dial(r.running, server.address)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(r.running, func() { conn.Close() })()
	if err := write(conn, data); err != nil || r.Until == "immed" {
		return err
	}
	answer, err := r.readAnswer(conn)
	if err != nil {
		return fmt.Errorf("%s gave no whole answer, but %d bytes: %w", server.address, len(answer), err)
	}
	m.Set("payload", feed.Payload(answer, r.Return))
	r.node.Send(m)
	return nil
}

func (r *tcpRequest) readAnswer(conn net.Conn) (answer []byte, err error) {
	err = conn.SetReadDeadline(time.Now().Add(timeutil.Scale(r.Timeout, time.Second)))
	for buffer := make([]byte, readSize); err == nil; {
		var n int
		n, err = conn.Read(buffer)
		start := len(answer)
		answer = append(answer, buffer[:n]...)
		switch at := bytes.IndexByte(buffer[:n], r.character); {
		case r.Until == "char" && at >= 0:
			return answer[:start+at+1], nil
		case r.Until == "count" && len(answer) >= max(r.number, 1):
			return answer[:max(r.number, 1)], nil
		case len(answer) > maxFrame:
			return answer, errTooLong
		case r.Until == "time" && start == 0 && err == nil:
			err = conn.SetReadDeadline(time.Now().Add(time.Duration(r.number) * time.Millisecond))
		}
	}
	if r.Until == "time" && len(answer) > 0 && (errors.Is(err, io.EOF) || errors.Is(err, os.ErrDeadlineExceeded)) {
		return answer, nil
	}
	return answer, err
}

// writeOnOpen writes on the connection that is kept. Whatever comes back is sent as new messages.
func (r *tcpRequest) writeOnOpen(server *tcpServer, m *flow.Msg, data []byte) error {
	server.template.Store(m.Object.Clone())
	open := server.open.Load()
	if open == nil {
		conn, err := r.transport.dial(r.running, server.address)
		if err != nil {
			return err
		}
		open = &conn
		server.open.Store(open)
		go r.readOpen(server, open)
	}
	return write(*open, data)
}

func (r *tcpRequest) readOpen(server *tcpServer, open *net.Conn) {
	conn := *open
	defer conn.Close()
	defer context.AfterFunc(r.running, func() { conn.Close() })()
	err := r.framer.read(conn, func(data []byte) error {
		properties := server.template.Load().Clone()
		properties.Set("payload", feed.Payload(data, r.Return))
		_, err := r.node.Emit(r.running, flow.Arrival{Properties: properties, Paced: true})
		return err
	})
	if server.open.CompareAndSwap(open, nil) {
		r.node.SetStatus(flow.Status{Fill: "red", Shape: "ring", Text: cmp.Or(err, errors.New("disconnected")).Error()})
	}
}
