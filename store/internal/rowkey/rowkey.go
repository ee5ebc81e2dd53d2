// Package rowkey encodes the key of a row as bytes that sort as the key does.
//
// Footers keep encoded keys, so the encoding is part of the storage format. It is the same before and after
// a widening: a number encodes alike as INT64 and as DOUBLE, and an instant alike in every unit.
package rowkey

import (
	"encoding/binary"
	"math"
	"strings"
	"time"

	"github.com/parqflow/parqflow/schema"
)

// Class groups the types whose keys encode alike.
func Class(t schema.Type) schema.Type {
	switch t {
	case schema.Int32, schema.Int64, schema.Uint64, schema.Float:
		return schema.Double
	case schema.TimestampMillis, schema.TimestampNanos:
		return schema.Timestamp
	}
	return t
}

// Append adds the key of a row to dst. No part of it may be null.
func Append(dst []byte, parts []*schema.Column, row int) []byte {
	for _, c := range parts {
		switch c.Type {
		case schema.Float, schema.Double:
			dst = appendNumber(dst, c.Floats[row], 0)
		case schema.Uint64:
			dst = appendInteger(dst, uint64(c.Ints[row]), 1)
		case schema.TimestampMillis:
			dst = appendInstant(dst, time.UnixMilli(c.Ints[row]))
		case schema.Timestamp:
			dst = appendInstant(dst, time.UnixMicro(c.Ints[row]))
		case schema.TimestampNanos:
			dst = appendInstant(dst, time.Unix(0, c.Ints[row]))
		case schema.String:
			if at, ok := Instant(c.Texts[row]); ok {
				dst = appendInstant(append(dst, 1), at)
			} else {
				dst = appendText(append(dst, 2), c.Texts[row])
			}
		case schema.Binary, schema.JSON, schema.Foreign:
			dst = appendText(dst, c.Texts[row])
		default:
			if v := c.Ints[row]; v < 0 {
				dst = appendInteger(dst, -uint64(v), -1)
			} else {
				dst = appendInteger(dst, uint64(v), 1)
			}
		}
	}
	return dst
}

// Instant reads text that is an RFC 3339 time.
func Instant(text string) (time.Time, bool) {
	if len(text) < len("2006-01-02T15:04:05Z") || text[4] != '-' || text[10] != 'T' {
		return time.Time{}, false
	}
	at, err := time.Parse(time.RFC3339Nano, text)
	return at, err == nil
}

// appendInteger splits a magnitude into the 53 bits that a double holds and the rest.
func appendInteger(dst []byte, magnitude uint64, sign int) []byte {
	var rest uint64
	for mask := uint64(1); magnitude>>53 >= mask; mask <<= 1 {
		rest |= magnitude & mask
	}
	return appendNumber(dst, float64(sign)*float64(magnitude-rest), sign*int(rest))
}

func appendNumber(dst []byte, v float64, rest int) []byte {
	bits := math.Float64bits(v)
	if v < 0 {
		bits = ^bits
	} else {
		bits |= 1 << 63 // also makes -0 equal to 0
	}
	return binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint64(dst, bits), uint16(1<<15+rest))
}

func appendInstant(dst []byte, at time.Time) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(dst, uint64(at.Unix())^1<<63), uint32(at.Nanosecond()))
}

// appendText ends the text with a mark that sorts before any content, so that each part compares on its own.
func appendText(dst []byte, text string) []byte {
	for {
		zero := strings.IndexByte(text, 0)
		if zero < 0 {
			return append(append(dst, text...), 0, 1)
		}
		dst, text = append(append(dst, text[:zero]...), 0, 0xff), text[zero+1:]
	}
}
