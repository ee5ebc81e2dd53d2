package socket

import (
	"cmp"
	"errors"
	"net"
	"sync"
	"syscall"

	"golang.org/x/net/ipv4"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/node/internal/command"
)

func init() {
	flow.Register(flow.Spec{
		Type: "udp out", Category: "network", Inputs: 1,
		Help: "Sends `msg.payload` as a UDP datagram, also to a broadcast or multicast address.\n\n" +
			"`msg.ip` and `msg.port` apply where the node sets none. A message that is replayed or retried is not sent again.",
	}, newUDPOut)
}

const multicastTTL = 128

type udpOutConfig struct {
	Host      string `flow:"addr" label:"Address"`
	Port      int    `flow:"port" label:"Port"`
	FromPort  int    `flow:"outport" label:"From port" help:"Blank means any. It may be that of a udp in node, to answer from there."`
	Interface string `flow:"iface" label:"Interface" help:"The address or interface to send from."`
	Network   string `flow:"ipv" label:"IP version" default:"udp4" choices:"udp4,udp6"`
	Base64    bool   `flow:"base64" label:"Decode base64 text"`
}

type udpOut struct {
	udpOutConfig
	node   *flow.Node
	shared *sockets

	mu sync.Mutex
	// conn is connected to the last destination, so that it listens to nobody else.
	conn   *net.UDPConn
	closed bool
}

func newUDPOut(n *flow.Node, c *udpOutConfig) (*udpOut, error) {
	n.MarkCommanding()
	return &udpOut{udpOutConfig: *c, node: n}, errors.Join(checkPort(cmp.Or(c.Port, 1)), checkPort(cmp.Or(c.FromPort, 1)))
}

func (u *udpOut) Start() (err error) {
	u.shared, err = sharedSockets(u.node)
	return err
}

func (u *udpOut) Input(m *flow.Msg) error {
	if !m.Has("payload") {
		return nil
	}
	address, addressErr := destination(m, "ip", u.Host, u.Port)
	data, dataErr := outgoing(m.Payload(), u.Base64)
	err := cmp.Or(command.Check(m), addressErr, dataErr)
	if err == nil {
		u.node.OffloadAlone(m, func() { m.Done(u.send(address, data)) })
	}
	return err
}

func (u *udpOut) send(address string, data []byte) error {
	to, err := net.ResolveUDPAddr(u.Network, address)
	if err != nil {
		return err
	}
	// As in Node-RED, a node with no port of its own sends from the udp in node that has the destination's port number.
	// A socket on loopback cannot reach other hosts, so it is passed over for those.
	if listening, ok := u.shared.udp.Load(cmp.Or(u.FromPort, u.Port)); ok {
		conn := listening.(*net.UDPConn)
		if u.FromPort != 0 || to.IP.IsLoopback() || !conn.LocalAddr().(*net.UDPAddr).IP.IsLoopback() {
			_, err = conn.WriteToUDP(data, to)
			return err
		}
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if err := u.connect(to); err != nil {
		return err
	}
	_, err = u.conn.Write(data)
	if errors.Is(err, syscall.ECONNREFUSED) { // the error is about an earlier datagram, and this one was not sent
		_, err = u.conn.Write(data)
	}
	return err
}

func (u *udpOut) connect(to *net.UDPAddr) error {
	if u.closed {
		return flow.ErrStopped
	}
	if u.conn != nil && u.conn.RemoteAddr().String() == to.String() {
		return nil
	}
	u.disconnect()
	device, host, err := findInterface(u.Interface, u.Network)
	if err != nil {
		return err
	}
	u.conn, err = net.DialUDP(u.Network, &net.UDPAddr{IP: net.ParseIP(host), Port: u.FromPort}, to)
	if err != nil || !to.IP.IsMulticast() || to.IP.To4() == nil {
		return err
	}
	group := ipv4.NewPacketConn(u.conn)
	if device != nil {
		err = group.SetMulticastInterface(device)
	}
	return errors.Join(err, group.SetMulticastTTL(multicastTTL), group.SetMulticastLoopback(false))
}

func (u *udpOut) disconnect() {
	if u.conn != nil {
		u.conn.Close()
		u.conn = nil
	}
}

func (u *udpOut) Close() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.closed = true
	u.disconnect()
	return nil
}
