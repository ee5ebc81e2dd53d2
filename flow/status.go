package flow

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/time/rate"

	"github.com/parqflow/parqflow/internal/flow/watch"
)

const statusLimit = 200

// Status is the dot and text under a node. The zero Status shows nothing.
type Status struct {
	// Fill is red, green, yellow, blue or grey.
	Fill string `json:"fill,omitempty"`
	// Shape is dot or ring.
	Shape string `json:"shape,omitempty"`
	Text  string `json:"text,omitempty"`
}

// NodeStats is what a node has done since the process started. A subflow instance's counts are those
// at its input and outputs.
type NodeStats struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Name     string `json:"name,omitempty"`
	Status   Status `json:"status"`
	Received uint64 `json:"received"`
	Sent     uint64 `json:"sent"`
	Failed   uint64 `json:"failed"`
	// LastError is nil if there has been none that no catch node took.
	LastError *LastError `json:"-"`
}

// meter follows a node's id from deploy to deploy.
type meter struct {
	received, sent, failed atomic.Uint64
	lastError              atomic.Pointer[LastError]
	logs, errors, debugs   *rate.Limiter
	unlogged               atomic.Uint64

	mu     sync.Mutex
	status Status
	fault  error // see [Node.SetHealth]
}

func newMeter() *meter {
	return &meter{logs: rate.NewLimiter(5, 50), errors: rate.NewLimiter(5, 5), debugs: rate.NewLimiter(10, 20)}
}

// buffersMessages reports whether the node has sent fewer messages than it got, leaving out the present one.
func (m *meter) buffersMessages() bool { return m.received.Load() > m.sent.Load()+m.failed.Load()+1 }

// Stats returns the node's counters and status. It is safe from any goroutine.
func (n *Node) Stats() NodeStats {
	m := n.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	return NodeStats{n.id, n.kind, n.name, m.status, m.received.Load(), m.sent.Load(), m.failed.Load(), m.lastError.Load()}
}

// SetStatus shows a status and tells the status nodes. It is safe from any goroutine.
func (n *Node) SetStatus(s Status) { n.SetStatusAs(s, s.Text) }

// SetStatusAs is SetStatus with another text for the status nodes, such as the key by which Node-RED
// names that status.
func (n *Node) SetStatusAs(s Status, announced string) {
	if n.closed.Load() {
		return
	}
	n.meter.show(s)
	if n.watchers[watch.Statuses] != nil {
		n.Post(func() { n.announceStatus(Status{s.Fill, s.Shape, announced}) })
	}
}

// SetHealth makes [Runtime.Health] fail with err, until it is called with nil or the flows are deployed.
// It is for a fault on this machine that shuts senders out, such as a port that is taken, and not for a
// device that is away. It is safe from any goroutine.
func (n *Node) SetHealth(err error) {
	if err != nil {
		err = fmt.Errorf("%s: %w", n, err)
	}
	if !n.closed.Load() {
		n.meter.setFault(err)
	}
}

func (m *meter) setFault(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.fault = err
}

// faults returns what the nodes have given to [Node.SetHealth].
func (g *graph) faults() error {
	var all []error
	for _, n := range g.nodes {
		n.meter.mu.Lock()
		all = append(all, n.meter.fault)
		n.meter.mu.Unlock()
	}
	return errors.Join(all...)
}

func (m *meter) show(s Status) {
	s.Text = shorten(s.Text, statusLimit)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.status = s
}

// Stats returns the counters and status of each running node.
func (rt *Runtime) Stats() []NodeStats {
	nodes := rt.graph.Load().nodes
	stats := make([]NodeStats, 0, len(nodes))
	for _, n := range nodes {
		if n.kind != typeSubflowPort {
			stats = append(stats, n.Stats())
		}
	}
	return stats
}

// shorten cuts text to about limit bytes.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
