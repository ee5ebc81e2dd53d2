// Package socket registers the nodes for plain TCP and UDP: tcp in, tcp out, tcp request, udp in and udp out.
package socket

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"math"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/node"
	"github.com/parqflow/parqflow/node/internal/prop"
)

// ioTimeout bounds a connect, a TLS handshake and a write.
const ioTimeout = 10 * time.Second

// sockets is what the nodes of one server share, so that one can answer on another's socket.
type sockets struct {
	sessions sync.Map // the connections of tcp in nodes, by their id
	udp      sync.Map // the sockets of udp in nodes, by their port
	// replying is set while the flows have a tcp out node that replies.
	replying atomic.Bool
}

// Close has nothing to do: each socket is closed by the feed that opened it.
func (*sockets) Close() error { return nil }

func sharedSockets(n *flow.Node) (*sockets, error) {
	return flow.Keep(n, "sockets", func() (*sockets, error) { return new(sockets), nil })
}

func checkPort(port int) error {
	if port < 1 || port > math.MaxUint16 {
		return fmt.Errorf("the port must be from 1 to 65535, not %d", port)
	}
	return nil
}

// listenHost returns the host that the flow names, or else the one that serve names, or else loopback.
func listenHost(n *flow.Node, named string, ipv6 bool) string {
	policy, _ := flow.Service[node.Policy](n)
	if ipv6 {
		return cmp.Or(named, strings.NewReplacer("0.0.0.0", "::", "127.0.0.1", "::1").Replace(policy.Bind), "::1")
	}
	return cmp.Or(named, policy.Bind, "127.0.0.1")
}

// destination returns the node's host and port, with those of the message where the node has none.
func destination(m *flow.Msg, hostKey, host string, port int) (string, error) {
	if given, _ := m.Get("port"); port == 0 && value.Float(given) > 0 {
		port = int(min(value.Float(given), math.MaxInt32))
	}
	host = cmp.Or(host, m.Text(hostKey))
	if host == "" || port == 0 {
		return "", fmt.Errorf("there is no address to send to; set it in the node, or in msg.%s and msg.port", hostKey)
	}
	return net.JoinHostPort(host, strconv.Itoa(port)), checkPort(port)
}

// setSender gives a message the ip and port of an address, unless that is blank.
func setSender(m *flow.Msg, address string) {
	if sender, err := netip.ParseAddrPort(address); err == nil {
		m.Set("ip", sender.Addr().Unmap().String())
		m.Set("port", int(sender.Port()))
	}
}

// outgoing returns the bytes to send for a payload: a copy of a buffer, text, or the JSON of an object.
func outgoing(payload any, isBase64 bool) ([]byte, error) {
	text, isText := value.Resolve(payload).(string)
	if !isText || !isBase64 {
		return bytes.Clone(prop.Bytes(payload)), nil
	}
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "=\r\n"))
	if err != nil {
		return nil, fmt.Errorf("the payload is not base64: %w", err)
	}
	return data, nil
}
