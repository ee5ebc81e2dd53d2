// Package history remembers what recent operations wrote to a file, so that one which comes late takes its
// own place in the order: a replay of the inbox, a retry, or a write that another process has overtaken.
//
// With a key, a late row gives way to the later operations that wrote its key. Without one, a row is skipped
// only where the history proves that the same messages have already stored that very row.
package history

import (
	"encoding/binary"
	"errors"
	"strings"

	"github.com/parqflow/parqflow/internal/order"
)

// record is what one operation wrote to one file.
type record struct {
	// receipt has only what later operations ask for. Its Writer is in writer.
	receipt order.Receipt
	writer  uint64
	// key is the file's key at the time. The digests are of keys, or of whole rows where it is empty.
	key []string
	// columns are those that the operation set. Nil means the whole row.
	columns []string
	digests []uint64
	flags   byte
}

const (
	// flagOverwrite marks an operation that removed the rows of all that it does not yield to.
	flagOverwrite = 1 << iota
	// flagIncomplete says that the operation wrote rows that no record lists.
	flagIncomplete
	flagLeftover
	flagKeepsPlace
	// flagRows marks a second record of a keyed write, whose digests are of whole rows.
	flagRows
	// flagWiped marks, in memory only, the latest of the operations whose rows an overwrite with an earlier position removed.
	flagWiped
)

func (r *record) is(flag byte) bool { return r.flags&flag != 0 }

// namesRows reports whether the digests are of whole rows. Such a record also names the messages that they came from.
func (r *record) namesRows() bool { return len(r.key) == 0 || r.is(flagRows) }

// encoder writes the records of one commit. Epochs and lists of names mostly repeat, and then take a byte.
type encoder struct {
	data  []byte
	epoch uint64
	lists map[string]uint64
}

func (e *encoder) number(n uint64) { e.data = binary.AppendUvarint(e.data, n) }
func (e *encoder) word(n uint64)   { e.data = binary.LittleEndian.AppendUint64(e.data, n) }

func (e *encoder) position(p order.Position) {
	e.number(p.Count)
	if p.Count != 0 {
		e.number(p.Epoch ^ e.epoch)
		e.epoch = p.Epoch
	}
}

// names writes 0 for none, the number of a list that came before, or the next number and the list.
func (e *encoder) names(names []string) {
	if len(names) == 0 {
		e.number(0)
		return
	}
	joined := strings.Join(names, "\x00")
	if number, known := e.lists[joined]; known {
		e.number(number)
		return
	}
	if e.lists == nil {
		e.lists = map[string]uint64{}
	}
	e.lists[joined] = uint64(len(e.lists) + 1)
	e.number(e.lists[joined])
	e.number(uint64(len(names)))
	for _, name := range names {
		e.number(uint64(len(name)))
		e.data = append(e.data, name...)
	}
}

func (e *encoder) record(r *record) {
	e.data = append(e.data, r.flags)
	e.position(r.receipt.Position)
	e.names(r.key)
	e.names(r.columns)
	if r.is(flagOverwrite) {
		e.position(r.receipt.HeldFrom)
		e.position(r.receipt.HeldUntil)
	}
	if r.namesRows() {
		e.word(r.writer)
		e.word(r.receipt.Serial)
		e.position(r.receipt.Run)
		e.number(uint64(len(r.receipt.Messages)))
		for _, message := range r.receipt.Messages {
			e.position(message)
		}
	}
	e.number(uint64(len(r.digests)))
	for _, digest := range r.digests {
		e.word(digest)
	}
}

var errDamaged = errors.New("the history is damaged")

// decoder reads what an encoder wrote. After an error it returns zeros.
type decoder struct {
	data  []byte
	epoch uint64
	lists [][]string
	err   error
}

func (d *decoder) bytes(n uint64) []byte {
	if n > uint64(len(d.data)) {
		d.data, d.err = nil, errDamaged
		return make([]byte, min(n, 8))
	}
	taken := d.data[:n]
	d.data = d.data[n:]
	return taken
}

func (d *decoder) number() uint64 {
	n, size := binary.Uvarint(d.data)
	if size <= 0 {
		d.data, d.err = nil, errDamaged
		return 0
	}
	d.data = d.data[size:]
	return n
}

// count reads the length of a list whose items take at least a byte each.
func (d *decoder) count() uint64 { return min(d.number(), uint64(len(d.data))+1) }

func (d *decoder) word() uint64 { return binary.LittleEndian.Uint64(d.bytes(8)) }

func (d *decoder) position() order.Position {
	count := d.number()
	if count == 0 {
		return order.Position{}
	}
	d.epoch ^= d.number()
	return order.Position{Epoch: d.epoch, Count: count}
}

func (d *decoder) names() []string {
	number := d.number()
	if number == 0 {
		return nil
	}
	if number <= uint64(len(d.lists)) {
		return d.lists[number-1]
	}
	names := make([]string, d.count())
	for i := range names {
		names[i] = string(d.bytes(d.number()))
	}
	d.lists = append(d.lists, names)
	return names
}

func (d *decoder) record() *record {
	r := &record{flags: d.bytes(1)[0]}
	r.receipt.Position, r.receipt.KeepsPlace = d.position(), r.is(flagKeepsPlace)
	r.key, r.columns = d.names(), d.names()
	if r.is(flagOverwrite) {
		r.receipt.HeldFrom, r.receipt.HeldUntil = d.position(), d.position()
	}
	if r.namesRows() {
		r.writer, r.receipt.Serial, r.receipt.Run = d.word(), d.word(), d.position()
		r.receipt.Messages = make([]order.Position, d.count())
		for i := range r.receipt.Messages {
			r.receipt.Messages[i] = d.position()
		}
	}
	r.digests = make([]uint64, d.count())
	for i := range r.digests {
		r.digests[i] = d.word()
	}
	return r
}
