package inbox

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"time"

	"github.com/parqflow/parqflow/internal/order"
)

// Offsets in a record. The checksum covers all that follows it.
const (
	atLength     = 4
	atSeq        = 8
	atReceived   = 16
	atFlags      = 24
	atSourceSize = 25
	atNoteSize   = 27
	recordHeader = 29
)

const (
	flagAdopted = 1 << iota
	// flagLeader marks the first record of a commit: all before it had been synced.
	flagLeader
	// flagPosition says that the note is a position. The notes of format 1 are not needed.
	flagPosition
	flagRetried
)

// maxSegmentEntries bounds how far a record's Seq can be from its segment's first.
const maxSegmentEntries = 1 << 26

var le = binary.LittleEndian

// checksum is seeded, so that a payload cannot pose as a record when a reader searches past damage.
func checksum(seed uint64, data []byte) uint32 {
	return crc32.Update(uint32(seed), crc32.MakeTable(crc32.Castagnoli), data)
}

func (e *Entry) check() error {
	if len(e.Data) > maxEntrySize || len(e.Source) > math.MaxUint16 {
		return fmt.Errorf("a message of %d bytes is too large for the inbox", len(e.Data)+len(e.Source))
	}
	return nil
}

// record is an encoded entry.
type record []byte

// appendHead encodes e up to its data, leaving the checksum to seal.
func appendHead(dst []byte, e Entry, flags byte) []byte {
	var space [2 * binary.MaxVarintLen64]byte
	note := e.Position.Append(space[:0])
	dst = le.AppendUint32(dst, 0)
	dst = le.AppendUint32(dst, uint32(recordHeader+len(e.Source)+len(note)+len(e.Head)+len(e.Data)))
	dst = le.AppendUint64(dst, e.Seq)
	dst = le.AppendUint64(dst, uint64(e.Received.UnixNano()))
	if e.Retried {
		flags |= flagRetried
	}
	dst = append(dst, flags|flagPosition)
	dst = le.AppendUint16(dst, uint16(len(e.Source)))
	dst = le.AppendUint16(dst, uint16(len(note)))
	return append(append(append(dst, e.Source...), note...), e.Head...)
}

// seal sets the checksum of a record that goes on in tail.
func (r record) seal(first uint64, tail []byte) {
	le.PutUint32(r, checksum(uint64(checksum(first, r[atLength:])), tail))
}

func (r record) length() int64     { return int64(le.Uint32(r[atLength:])) }
func (r record) seq() uint64       { return le.Uint64(r[atSeq:]) }
func (r record) is(flag byte) bool { return r[atFlags]&flag != 0 }
func (r record) sourceEnd() int    { return recordHeader + int(le.Uint16(r[atSourceSize:])) }
func (r record) noteEnd() int      { return r.sourceEnd() + int(le.Uint16(r[atNoteSize:])) }

func (r record) position() order.Position {
	if !r.is(flagPosition) {
		return order.Position{Count: r.seq()}
	}
	return order.Parse(r[r.sourceEnd():r.noteEnd()])
}

// entry shares r's memory. It reuses source if that is the right text, as it mostly is.
func (r record) entry(source string) Entry {
	if text := r[recordHeader:r.sourceEnd()]; source != string(text) {
		source = string(text)
	}
	return Entry{
		Seq: r.seq(), Received: time.Unix(0, int64(le.Uint64(r[atReceived:]))), Source: source,
		Position: r.position(), Data: r[r.noteEnd():], Retried: r.is(flagRetried),
	}
}

// recordAt returns the record at the start of data, in the segment that begins with first, or nil.
func recordAt(data []byte, first uint64) record {
	r := record(data)
	if len(r) < recordHeader || r.seq()-first >= maxSegmentEntries || r.length() > int64(len(r)) || r.length() < int64(r.noteEnd()) {
		return nil
	}
	r = r[:r.length()]
	if le.Uint32(r) != checksum(first, r[atLength:]) {
		return nil
	}
	return r
}

// nextRecord returns the first record in data and its offset, or nil and the length of data.
func nextRecord(data []byte, first uint64) (record, int) {
	for offset := range data {
		if r := recordAt(data[offset:], first); r != nil {
			return r, offset
		}
	}
	return nil, len(data)
}
