package mqtt

import (
	"hash/maphash"
	"sync"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/internal/mqtt/protocol"
)

const (
	// repeatsKeptFor is how long after the last repeat a broker may take to pass them on.
	repeatsKeptFor = time.Minute
	maxRepeats     = 100_000
)

// repeats remembers the replayed, retried and retained messages that mqtt out nodes have published to one broker.
// One that comes back into the flows must still be known as such, or it could give a command a second time.
// It is safe from any goroutine.
type repeats struct {
	mu        sync.Mutex
	seed      maphash.Seed
	until     time.Time
	published map[uint64]int
	returned  map[returnedTo]int
	packets   packets
}

type returnedTo struct {
	node    string
	message uint64
}

// repeatsAt returns the repeats of a broker, which is named by its address or by its listener node's id.
func repeatsAt(n *flow.Node, broker string) (*repeats, error) {
	return flow.Keep(n, "mqtt repeats "+broker, func() (*repeats, error) { return &repeats{seed: maphash.MakeSeed()}, nil })
}

// Close has nothing to do.
func (*repeats) Close() error { return nil }

func (r *repeats) hash(m *protocol.Message) uint64 {
	return maphash.Comparable(r.seed, [2]uint64{maphash.String(r.seed, m.Topic), maphash.Bytes(r.seed, m.Payload)})
}

// add notes a message that is about to be published.
func (r *repeats) add(m *protocol.Message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.published == nil || time.Now().After(r.until) || len(r.published) == maxRepeats {
		r.published, r.returned = map[uint64]int{}, map[returnedTo]int{}
	}
	r.until = time.Now().Add(repeatsKeptFor)
	r.published[r.hash(m)]++
}

// mark marks m if what n has got may have come before: its sender says so, or it was published as a repeat.
func (r *repeats) mark(n *flow.Node, m *flow.Msg, got *protocol.Delivery) {
	if r.take(n, &got.Message) || got.Duplicate {
		m.MarkRepeated()
	}
}

// take is true once at each node for each time that the message was added, so an equal one that follows is new.
func (r *repeats) take(n *flow.Node, m *protocol.Message) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.published == nil || time.Now().After(r.until) {
		r.published, r.returned = nil, nil
		return false
	}
	key := returnedTo{n.ID(), r.hash(m)}
	if r.returned[key] == r.published[key.message] {
		return false
	}
	r.returned[key]++
	return true
}
