package web

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"
)

// writeStep is how much a client must take within the stall timeout.
const writeStep = 64 << 10

// listener bounds the number of connections and cuts those that stop reading.
type listener struct {
	*net.TCPListener
	stall time.Duration
	slots chan struct{}
	idle  sync.Map // of net.Conn between requests
}

func listen(flags *Flags) (*listener, error) {
	socket, err := net.Listen("tcp", flags.Listen)
	if err != nil {
		return nil, fmt.Errorf("cannot serve on %s; choose another address with --listen: %w", flags.Listen, err)
	}
	return &listener{TCPListener: socket.(*net.TCPListener), stall: flags.StallTimeout, slots: make(chan struct{}, flags.MaxConnections)}, nil
}

func (l *listener) loopback() bool { return l.Addr().(*net.TCPAddr).IP.IsLoopback() }

func (l *listener) Accept() (net.Conn, error) {
	socket, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	if len(l.slots) == cap(l.slots) {
		l.evictIdle()
	}
	l.slots <- struct{}{}
	return &conn{Conn: socket, stall: l.stall, release: sync.OnceFunc(func() { <-l.slots })}, nil
}

// evictIdle closes one connection that is between requests, so that idle clients cannot keep a busy one out.
func (l *listener) evictIdle() {
	for c := range l.idle.Range {
		l.idle.Delete(c)
		_ = c.(net.Conn).Close()
		return
	}
}

// track follows the state of connections. It does no work until half of the slots are taken.
func (l *listener) track(c net.Conn, state http.ConnState) {
	if state != http.StateIdle {
		l.idle.Delete(c)
	} else if len(l.slots)*2 > cap(l.slots) {
		l.idle.Store(c, nil)
	}
}

// conn gives each write a deadline of its own, so that a long download lives as long as it moves.
type conn struct {
	net.Conn
	stall   time.Duration
	release func()
}

func (c *conn) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		_ = c.SetWriteDeadline(time.Now().Add(c.stall)) // on a closed connection the write fails too
		var n int
		n, err = c.Conn.Write(p[written:min(written+writeStep, len(p))])
		written += n
	}
	return written, err
}

// CloseWrite lets net/http end a reply without resetting the connection.
func (c *conn) CloseWrite() error { return c.Conn.(*net.TCPConn).CloseWrite() }

func (c *conn) Close() error {
	defer c.release()
	return c.Conn.Close()
}

// tlsConfig is nil for plain HTTP. It offers HTTP/1.1 only, on whose connections the stall limits rest.
func tlsConfig(flags *Flags) (*tls.Config, error) {
	if flags.TLSCert == "" {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(flags.TLSCert, flags.TLSKey)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"http/1.1"}}, nil
}
