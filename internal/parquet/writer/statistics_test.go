package writer

import (
	"bytes"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestShortenedBoundsStillEncloseTheirValue(t *testing.T) {
	edges := rapid.StringOf(rapid.RuneFrom([]rune{'a', 0x7f, 0x7ff, 0xd7ff, 0xffff, utf8.MaxRune}))
	rapid.Check(t, func(t *rapid.T) {
		isText, length := rapid.Bool().Draw(t, "isText"), rapid.IntRange(1, 8).Draw(t, "length")
		value := rapid.SliceOf(rapid.ByteMin(0xfe)).Draw(t, "bytes")
		if isText {
			value = []byte(edges.Draw(t, "text"))
		}
		original := bytes.Clone(value)
		low, high := shortenDown(value, length, isText), shortenUp(value, length, isText)
		enclosed := bytes.Compare(low, value) <= 0 && bytes.Compare(value, high) <= 0
		short := len(low) <= length && (len(high) <= length || bytes.Equal(high, value))
		if !enclosed || !short || !bytes.Equal(value, original) || isText && (!utf8.Valid(low) || !utf8.Valid(high)) {
			t.Fatalf("%q became %q and %q", original, low, high)
		}
	})
}
