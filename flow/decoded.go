package flow

import (
	"io"
	"sync"

	"github.com/parqflow/parqflow/internal/order"
)

// decodedCache hands what a source has already decoded of a delivery to its Unpack, so that it is decoded once.
// A backlog does not fit: what is left out is closed, and decoded again later.
type decodedCache struct {
	limit int
	// busy reports whether the flows need their memory. If not, a single value may pass the limit.
	busy func() bool

	mu     sync.Mutex
	values map[order.Position]decodedValue
	size   int
}

type decodedValue struct {
	value io.Closer
	size  int
}

// keep wraps the callbacks of an inbox entry, so that v is cached from when the entry has a position, unless its write fails.
func (c *decodedCache) keep(v io.Closer, size int, place func() order.Position, synced func(error)) (func() order.Position, func(error)) {
	var position order.Position
	var kept bool
	placeAndPut := func() order.Position {
		position = place()
		kept = c.put(position, v, size)
		return position
	}
	return placeAndPut, func(err error) {
		if err != nil && kept {
			kept = c.take(position) == nil
		}
		if !kept {
			_ = v.Close() // it was only read
		}
		synced(err)
	}
}

func (c *decodedCache) put(position order.Position, v io.Closer, size int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.size+size > c.limit && (c.size > 0 || c.busy()) {
		return false
	}
	if c.values == nil {
		c.values = map[order.Position]decodedValue{}
	}
	c.values[position] = decodedValue{v, size}
	c.size += size
	return true
}

func (c *decodedCache) take(position order.Position) io.Closer {
	c.mu.Lock()
	defer c.mu.Unlock()
	taken := c.values[position]
	delete(c.values, position)
	c.size -= taken.size
	return taken.value
}

// Decoded returns the [Delivery.Decoded] of the entry that is being unpacked, or nil if it was not kept.
func (m *Msg) Decoded() io.Closer { return m.node.rt.decoded.take(m.roots[0].position) }
