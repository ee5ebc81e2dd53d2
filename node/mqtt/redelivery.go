package mqtt

import (
	"errors"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/internal/mqtt/protocol"
)

// packetsKept is how many QoS 2 messages are remembered, at least. Twice as many are too few for a sender's ids to come round.
const packetsKept = 1 << 14

// errRedelivered sets a message aside. It is not dropped, since a sender may use an id again for an equal message.
var errRedelivered = errors.New("this QoS 2 message was sent again, with the packet id and the content of one that was taken; " +
	"discard it, or retry it if the sender has sent two alike")

// packets has the latest QoS 2 messages of the nodes that lead to a file. A sender repeats one whose acknowledgement
// it has missed. Nothing is saved: after a crash, the inbox replays the messages that it took last.
type packets struct{ newer, older map[packetID]packet }

type packetID struct {
	node, publisher string
	id              uint16
}

type packet struct {
	digest uint64
	// received tells a second delivery from a second pass of the same one through the flows.
	received int64
	replayed bool
}

// checkRedelivery notes a message that n unpacks, and fails if it is the second delivery of a QoS 2 message.
func (r *repeats) checkRedelivery(n *flow.Node, m *flow.Msg, got *protocol.Delivery) error {
	if got.PacketID == 0 || !n.LeadsToFile() || m.Retried() {
		return nil
	}
	id := packetID{n.ID(), got.Publisher, got.PacketID}
	now := packet{r.hash(&got.Message), m.Received().UnixNano(), m.Late()}
	r.mu.Lock()
	defer r.mu.Unlock()
	earlier, found := r.packets.find(id)
	// Our own broker knows which ids are still in use, unless it has been restarted since.
	mayRepeat := got.Duplicate && found && (got.Publisher == "" || earlier.replayed)
	if mayRepeat && earlier.digest == now.digest && earlier.received != now.received {
		return errRedelivered
	}
	r.packets.add(id, now)
	return nil
}

func (p *packets) find(id packetID) (packet, bool) {
	if found, ok := p.newer[id]; ok {
		return found, true
	}
	found, ok := p.older[id]
	return found, ok
}

func (p *packets) add(id packetID, latest packet) {
	if p.newer == nil || len(p.newer) == packetsKept {
		p.newer, p.older = map[packetID]packet{}, p.newer
	}
	p.newer[id] = latest
}
