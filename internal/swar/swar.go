// Package swar looks at eight bytes of text at once, in one word ("SIMD within a register").
//
// A search returns marks: a word with the top bit set in each byte that matches. Only the first mark is exact.
package swar

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

const (
	// Ones spreads a byte that it is multiplied by over a word.
	Ones = 0x0101010101010101
	// Tops has the top bit of each byte.
	Tops = 0x80 * Ones
)

// Load returns the eight bytes at s[at:], the first lowest.
func Load(s string, at int) uint64 {
	_, _ = s[at], s[at+7] // two bounds checks cost less than slicing does
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(s)), at))[:])
}

// Short returns a text of under eight bytes as a word, with zeros after it.
func Short(s string) uint64 {
	n := len(s)
	switch {
	case n >= 4:
		return uint64(load4(s)) | uint64(load4(s[n-4:]))<<(8*(n-4)&63)
	case n > 0:
		return uint64(s[0]) | uint64(s[n/2])<<(8*(n/2)&63) | uint64(s[n-1])<<(8*(n-1)&63)
	}
	return 0
}

func load4(s string) uint32 {
	return uint32(s[3])<<24 | uint32(s[2])<<16 | uint32(s[1])<<8 | uint32(s[0])
}

// Load2 returns the two words at s[at:].
func Load2(s string, at int) (first, second uint64) {
	_, _ = s[at], s[at+15]
	words := (*[16]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(s)), at))
	return binary.LittleEndian.Uint64(words[:]), binary.LittleEndian.Uint64(words[8:])
}

// Load3 returns the three words at s[at:].
func Load3(s string, at int) (first, second, third uint64) {
	_, _ = s[at], s[at+23]
	words := (*[24]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(s)), at))
	return binary.LittleEndian.Uint64(words[:]), binary.LittleEndian.Uint64(words[8:]), binary.LittleEndian.Uint64(words[16:])
}

// Is returns 1 if two bytes are equal, and else 0. A comparison would set part of a register on amd64,
// and so make each turn of a loop wait for whatever the turn before had left in the rest.
func Is(a, b byte) int { return int((uint(a^b) - 1) >> (bits.UintSize - 1)) }

// Below marks the bytes that are less than limit, which is at most 0x80.
func Below(word uint64, limit byte) uint64 { return (word - uint64(limit)*Ones) &^ word & Tops }

// Equal marks the bytes that are c.
func Equal(word uint64, c byte) uint64 { return Below(word^uint64(c)*Ones, 1) }

// Within marks the bytes from low to high, which are ASCII. All of its marks are exact.
func Within(word uint64, low, high byte) uint64 {
	ascii := word &^ Tops
	return (ascii + uint64(0x80-low)*Ones) &^ (ascii + uint64(0x7f-high)*Ones) &^ word & Tops
}

// First returns the place of the first mark, or 8 if there is none.
func First(marks uint64) int { return bits.TrailingZeros64(marks) >> 3 }

// Before returns a mask of the bytes before the first mark, or of all if there is none.
func Before(marks uint64) uint64 { return (marks&-marks)>>7 - 1 }

// Pack gives each byte's mark one bit, the first lowest.
func Pack(marks uint64) uint8 { return uint8(marks * 0x02040810204081 >> 56) }
