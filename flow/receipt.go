package flow

import (
	"encoding/json"
	"slices"

	"github.com/parqflow/parqflow/flow/value"
)

// Receipt names the inbox entries that a write comes from. A file that records it can tell a replay
// of that write from a new one.
type Receipt struct {
	// Log names the inbox and the node. It is empty, like Entries, if the message is not in the inbox.
	Log string
	// Floor is the first entry that may still be replayed.
	Floor   uint64
	Entries []Entry
	// Late is set in a replay or a retry: writes that arrived later may already be stored.
	Late bool
}

// Entry is one of the messages that an inbox entry caused at a node.
type Entry struct {
	Seq uint64
	// Part counts those messages from 0. Where the rows may come from context, it also depends on their
	// number: a replay that has gathered other rows by then must not pass for the same write.
	Part uint32
}

// tally counts the receipts that a node has taken for one outcome, and the writes that have succeeded.
type tally struct {
	node           string
	taken, written uint32
}

// Receipt returns the receipt for writing m. Call it in Input, once for each message.
func (m *Msg) Receipt() Receipt {
	n := m.node
	if o := m.roots[0]; o.staged != 0 && len(m.roots) == 1 {
		if m.entries == nil {
			m.entries = []Entry{{Seq: o.staged, Part: o.nextEntry(n.id).Part}}
		}
		return Receipt{n.receiptLog + "/staged", n.rt.keeper.savedFloor, m.entries, m.retried || o.replay}
	}
	var receipt Receipt
	if m.entries == nil {
		m.entries = make([]Entry, 0, len(m.roots))
		// A join must make the same group in a replay, so all of it goes into the inbox if any is there.
		logged := slices.ContainsFunc(m.roots, func(o *outcome) bool { return o.seq != 0 })
		for _, o := range m.roots {
			if logged {
				o.adopt()
			}
			if entry := o.nextEntry(n.id); entry.Seq != 0 {
				if o.epoch != 0 && len(m.roots) == 1 {
					entry.Part += m.extraRows() << 12
				}
				m.entries = append(m.entries, entry)
			}
		}
	}
	receipt.Late = m.retried || slices.ContainsFunc(m.roots, func(o *outcome) bool { return o.replay })
	if len(m.entries) > 0 {
		receipt.Log, receipt.Floor, receipt.Entries = n.receiptLog, n.rt.inbox.Floor(), m.entries
	}
	return receipt
}

// extraRows returns how many items an array payload has beyond its first.
func (m *Msg) extraRows() uint32 {
	count := 0
	switch payload := m.Payload().(type) {
	case []any:
		count = len(payload)
	case value.Raw:
		if value.Kind(payload) == "array" {
			for range payload.Members() {
				count++
			}
		}
	}
	return uint32(max(0, count-1))
}

func (o *outcome) tallyAt(node string) *tally {
	for i := range o.tallies {
		if o.tallies[i].node == node {
			return &o.tallies[i]
		}
	}
	if o.tallies == nil {
		o.tallies = o.firstTally[:0]
	}
	o.tallies = append(o.tallies, tally{node: node})
	return &o.tallies[len(o.tallies)-1]
}

func (o *outcome) nextEntry(node string) Entry {
	t := o.tallyAt(node)
	entry := Entry{Seq: o.seq, Part: t.taken}
	t.taken++
	return entry
}

// note records the writes that have succeeded. An entry that is carried forward gets a new Seq,
// which no file knows, so its replay must leave those writes out.
func (o *outcome) note() []byte {
	written := map[string]uint32{}
	for _, t := range o.tallies {
		written[t.node] = t.written
	}
	note, _ := json.Marshal(written)
	return note
}

func (o *outcome) readNote(note []byte) {
	var written map[string]uint32
	if len(note) > 0 && json.Unmarshal(note, &written) == nil {
		for node, count := range written {
			o.tallyAt(node).written = count
		}
	}
}

// alreadyWritten reports whether m repeats a write that its entry's note records, and counts it if so.
func (m *Msg) alreadyWritten() bool {
	if !m.node.stores || len(m.roots) != 1 || !m.roots[0].replay || m.retried {
		return false
	}
	t := m.roots[0].tallyAt(m.node.id)
	if t.taken >= t.written {
		return false
	}
	t.taken++
	return true
}
