package wire

import (
	"encoding/binary"
	"errors"
	"io"
)

// The types of Thrift's compact protocol.
const (
	typeTrue = iota + 1
	typeFalse
	typeI8
	typeI16
	typeI32
	typeI64
	typeDouble
	typeBinary
	typeList
	typeSet
	typeMap
	typeStruct
	typeUUID
)

const maxDepth = 32

var errMalformed = errors.New("malformed metadata")

// scanner walks compact Thrift without allocating. After a failure it is at the end, where everything reads as zero.
type scanner struct {
	data      []byte
	at, depth int
	err       error
}

func (s *scanner) fail(err error) {
	if s.err == nil {
		s.err = err
	}
	s.at = len(s.data)
}

func (s *scanner) octet() byte {
	if s.at >= len(s.data) {
		s.fail(io.ErrUnexpectedEOF)
		return 0
	}
	s.at++
	return s.data[s.at-1]
}

func (s *scanner) varint() uint64 {
	value, n := binary.Uvarint(s.data[s.at:])
	switch {
	case n == 0:
		s.fail(io.ErrUnexpectedEOF)
	case n < 0:
		s.fail(errMalformed)
	default:
		s.at += n
	}
	return value
}

func (s *scanner) integer() int64 {
	zigzag := s.varint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

func (s *scanner) advance(n uint64) {
	if n > uint64(len(s.data)-s.at) {
		s.fail(io.ErrUnexpectedEOF)
		return
	}
	s.at += int(n)
}

// fields yields each field of a struct. The caller reads or skips its value.
func (s *scanner) fields(yield func(id int64, kind byte) bool) {
	for id := int64(0); ; {
		header := s.octet()
		if header == 0 {
			return
		}
		if id += int64(header >> 4); header>>4 == 0 {
			id = s.integer()
		}
		if !yield(id, header&15) {
			return
		}
	}
}

func (s *scanner) list() (length uint64, kind byte) {
	header := s.octet()
	if length = uint64(header >> 4); length == 15 {
		length = s.varint()
	}
	return length, header & 15
}

// structs yields once for each struct of a list. The caller reads it.
func (s *scanner) structs(yield func() bool) {
	length, kind := s.list()
	if length > 0 && kind != typeStruct {
		s.fail(errMalformed)
	}
	for ; length > 0 && s.err == nil && yield(); length-- {
	}
}

// skip passes the value of a field.
func (s *scanner) skip(kind byte) {
	switch kind {
	case typeTrue, typeFalse:
	case typeI8:
		s.advance(1)
	case typeI16, typeI32, typeI64:
		s.varint()
	case typeDouble:
		s.advance(8)
	case typeUUID:
		s.advance(16)
	case typeBinary:
		s.advance(s.varint())
	default:
		if s.depth++; s.depth > maxDepth {
			s.fail(errMalformed)
		} else {
			s.skipContainer(kind)
		}
		s.depth--
	}
}

func (s *scanner) skipContainer(kind byte) {
	switch kind {
	case typeStruct:
		for _, kind := range s.fields {
			s.skip(kind)
		}
	case typeList, typeSet:
		length, item := s.list()
		for ; length > 0 && s.err == nil; length-- {
			s.skipItem(item)
		}
	case typeMap:
		if length := s.varint(); length > 0 {
			for kinds := s.octet(); length > 0 && s.err == nil; length-- {
				s.skipItem(kinds >> 4)
				s.skipItem(kinds & 15)
			}
		}
	default:
		s.fail(errMalformed)
	}
}

// skipItem passes a value in a container, where a boolean takes a byte of its own.
func (s *scanner) skipItem(kind byte) {
	if kind == typeTrue || kind == typeFalse {
		kind = typeI8
	}
	s.skip(kind)
}
