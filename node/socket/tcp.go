package socket

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/internal/network"
	"github.com/parqflow/parqflow/node/internal/feed"
	"github.com/parqflow/parqflow/node/internal/tlsconfig"
)

// maxConnections bounds the clients of one listening node.
const maxConnections = 2000

// transport makes TCP connections, with TLS if security is set.
type transport struct{ security *tlsconfig.Config }

func findTransport(n *flow.Node, tlsID string) (transport, error) {
	if tlsID == "" {
		return transport{}, nil
	}
	security, err := tlsconfig.Find(n, tlsID)
	return transport{security}, err
}

// key differs between transports with different settings.
func (t transport) key() string { return fmt.Sprint(t.security) }

func (t transport) dial(ctx context.Context, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, ioTimeout)
	defer cancel()
	conn, err := network.Dial(ctx, "tcp", address)
	if err != nil || t.security == nil {
		return conn, err
	}
	config, err := t.security.Load()
	if err == nil {
		host, _, _ := net.SplitHostPort(address)
		config.ServerName = cmp.Or(config.ServerName, host)
		secure := tls.Client(conn, config)
		conn, err = secure, secure.HandshakeContext(ctx)
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("TLS with %s: %w", address, err)
	}
	return conn, nil
}

func (t transport) listen(address string) (listener net.Listener, err error) {
	var config *tls.Config
	if t.security != nil {
		config, err = t.security.Load()
		if err != nil || len(config.Certificates) == 0 {
			return nil, cmp.Or(err, errors.New("to listen with TLS, its tls-config needs a certificate and a key"))
		}
	}
	listener, err = network.Listen("tcp", address)
	if err != nil || config == nil {
		return listener, err
	}
	return tls.NewListener(listener, config), nil
}

// serve listens until ctx ends, and runs handle for each connection. It closes that when handle returns or ctx ends.
func (t transport) serve(ctx context.Context, f *feed.Feed, address string, handle func(context.Context, net.Conn)) error {
	listener, err := t.listen(address)
	if err != nil {
		return feed.ListenError{Err: err}
	}
	defer listener.Close()
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	var handlers sync.WaitGroup
	defer handlers.Wait()

	var mu sync.Mutex
	open := 0
	count := func(change int) int {
		mu.Lock()
		defer mu.Unlock()
		open += change
		f.SetStatus(flow.Status{Fill: "green", Shape: "dot", Text: fmt.Sprintf("%d connected on %s", open, address)})
		return open
	}
	count(0)
	for ctx.Err() == nil {
		conn, err := listener.Accept()
		if err != nil && ctx.Err() == nil { // such as too many open files; the connections that are open go on
			f.Warn("%v", err)
			time.Sleep(100 * time.Millisecond)
		}
		if err != nil {
			continue
		}
		handlers.Go(func() {
			defer count(-1)
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { conn.Close() })()
			if count(1) > maxConnections {
				f.Warn("refused %s, since %d clients are connected", conn.RemoteAddr(), maxConnections)
			} else if err := handshake(ctx, conn); err != nil {
				f.Warn("TLS with %s: %v", conn.RemoteAddr(), err)
			} else {
				handle(ctx, conn)
			}
		})
	}
	return nil
}

func handshake(ctx context.Context, conn net.Conn) error {
	secure, ok := conn.(*tls.Conn)
	if !ok {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, ioTimeout)
	defer cancel()
	return secure.HandshakeContext(ctx)
}

// serverAddress returns where a TCP node listens. Node-RED ignores a server's host, so an export may hold one from when
// the node was a client: only an address of this machine counts.
func serverAddress(n *flow.Node, host string, port int) string {
	if host != "" && !isOwnAddress(host) {
		n.Logf(slog.LevelWarn, "its host %q is not an IP address of this machine, and is ignored", host)
		host = ""
	}
	return net.JoinHostPort(listenHost(n, host, false), strconv.Itoa(port))
}

func isOwnAddress(host string) bool {
	ip := net.ParseIP(host)
	own, _ := net.InterfaceAddrs()
	return host == "localhost" || ip.IsUnspecified() || ip.IsLoopback() || slices.ContainsFunc(own, func(a net.Addr) bool {
		network, ok := a.(*net.IPNet)
		return ok && network.IP.Equal(ip)
	})
}

// write closes a connection that fails, since its peer could not tell where a part of a message ends.
func write(conn net.Conn, data []byte) error {
	err := conn.SetWriteDeadline(time.Now().Add(ioTimeout))
	if err == nil {
		_, err = conn.Write(data)
	}
	if err != nil {
		conn.Close()
	}
	return err
}

// backoff fails at once, for as long again, after an attempt that took long to fail. So messages do not pile up
// behind a device that is away.
type backoff struct {
	until time.Time
	err   error
}

func (b *backoff) try(attempt func() error) error {
	if began := time.Now(); !began.Before(b.until) {
		b.err = attempt()
		if took := time.Since(began); b.err != nil && took >= time.Second {
			b.until = time.Now().Add(took)
		}
	}
	return b.err
}
