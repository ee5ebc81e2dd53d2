package flow

import (
	"sync"

	"github.com/parqflow/parqflow/internal/order"
)

// decodedCache hands what a source has already decoded of a delivery to its Unpack, so that it is decoded once.
// A backlog does not fit, and is decoded again.
type decodedCache struct {
	limit int

	mu     sync.Mutex
	values map[order.Position]decodedValue
	size   int
}

type decodedValue struct {
	value any
	size  int
}

// keep wraps the callbacks of an inbox entry, so that v is cached from when the entry has a position, unless its write fails.
func (c *decodedCache) keep(v any, size int, place func() order.Position, synced func(error)) (func() order.Position, func(error)) {
	var position order.Position
	placeAndPut := func() order.Position {
		position = place()
		c.put(position, v, size)
		return position
	}
	return placeAndPut, func(err error) {
		if err != nil {
			c.take(position)
		}
		synced(err)
	}
}

func (c *decodedCache) put(position order.Position, v any, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.size+size > c.limit {
		return
	}
	if c.values == nil {
		c.values = map[order.Position]decodedValue{}
	}
	c.values[position] = decodedValue{v, size}
	c.size += size
}

func (c *decodedCache) take(position order.Position) any {
	c.mu.Lock()
	defer c.mu.Unlock()
	taken := c.values[position]
	delete(c.values, position)
	c.size -= taken.size
	return taken.value
}

// Decoded returns the [Delivery.Decoded] of the entry that is being unpacked, or nil if it was not kept.
func (m *Msg) Decoded() any { return m.node.rt.decoded.take(m.roots[0].position) }
