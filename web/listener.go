package web

import (
	"container/list"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	// writeStep is how much a client must take within the stall timeout.
	writeStep = 64 << 10
	// evictAfter spares a connection whose request is most likely on its way.
	evictAfter = 500 * time.Millisecond
)

// listener bounds the number of connections and cuts those that stop reading.
type listener struct {
	*net.TCPListener
	stall time.Duration
	slots chan struct{}

	mu sync.Mutex
	// silent holds the connections that owe us the headers of a request, the longest waiting first.
	silent list.List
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
	for {
		select {
		case l.slots <- struct{}{}:
			return &conn{Conn: socket, stall: l.stall, release: sync.OnceFunc(func() { <-l.slots })}, nil
		default:
			if !l.evictSilent() {
				time.Sleep(time.Millisecond)
			}
		}
	}
}

// evictSilent closes the connection that has been without a request for longest, so that idle
// and stalled clients cannot keep a busy one out. It reports whether there was one.
func (l *listener) evictSilent() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	first := l.silent.Front()
	if first == nil || time.Since(first.Value.(*conn).silentSince) < evictAfter {
		return false
	}
	_ = l.silent.Remove(first).(*conn).Close()
	return true
}

// track follows the state of connections. One becomes active only when all its headers are in.
func (l *listener) track(socket net.Conn, state http.ConnState) {
	if secure, ok := socket.(*tls.Conn); ok {
		socket = secure.NetConn()
	}
	c := socket.(*conn)
	l.mu.Lock()
	defer l.mu.Unlock()
	if state == http.StateNew || state == http.StateIdle {
		c.silence, c.silentSince = l.silent.PushBack(c), time.Now()
	} else {
		l.silent.Remove(c.silence) // it does nothing the second time
	}
}

// conn gives each write a deadline of its own, so that a long download lives as long as it moves.
type conn struct {
	net.Conn
	stall   time.Duration
	release func()
	// These belong to the listener.
	silence     *list.Element
	silentSince time.Time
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
