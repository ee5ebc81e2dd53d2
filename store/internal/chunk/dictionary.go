package chunk

import (
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"slices"
	"unsafe"
)

// dictionary numbers the distinct values of a chunk in the order in which they appear.
// It is an open-addressed table because a Go map costs several times as much for each value.
type dictionary struct {
	// slots hold a value's number plus one.
	slots         []int32
	indexes       []int32
	distinctWords []uint64
	distinctTexts []string
}

// Random seeds keep input from choosing its collisions.
var (
	multiplier = rand.Uint64() | 1
	textSeed   = maphash.MakeSeed()
)

// allDistinct is how many texts without a repeat show that a column holds ids.
const allDistinct = 16 << 10

// reset makes room for that many values, most of them distinct, and returns the shift that turns a hash into a slot.
func (d *dictionary) reset(values, most int) (shift int) {
	width := min(bits.Len(uint(most))+2, max(bits.Len(uint(most))+1, 13))
	d.slots = slices.Grow(d.slots[:0], 1<<width)[:1<<width]
	clear(d.slots)
	d.indexes = slices.Grow(d.indexes[:0], values)[:values]
	return 64 - width
}

// indexWords reports whether there are values, and at most that many distinct ones.
func (d *dictionary) indexWords(words []uint64, most int) bool {
	shift := d.reset(len(words), most) & 63
	slots, indexes, distinct := d.slots, d.indexes, d.distinctWords[:0]
	defer func() { d.distinctWords = distinct }()
	for i, word := range words {
		at := int((word ^ word>>32) * multiplier >> shift)
		for slots[at] != 0 && distinct[slots[at]-1] != word {
			at = (at + 1) & (len(slots) - 1)
		}
		if slots[at] == 0 {
			if len(distinct) == most {
				return false
			}
			distinct = append(distinct, word)
			slots[at] = int32(len(distinct))
		}
		indexes[i] = slots[at] - 1
	}
	return len(words) > 0
}

// indexTexts reports whether there are values, and at most that many distinct ones of that many bytes in all.
func (d *dictionary) indexTexts(texts []string, most, bytes int) bool {
	shift := d.reset(len(texts), most) & 63
	d.distinctTexts = d.distinctTexts[:0]
	// Decoders hand out one string for a value that repeats, so its address mostly spares the hashing.
	var recent [64]struct {
		text  string
		index int32
	}
	for i, text := range texts {
		seen := &recent[uint64(uintptr(unsafe.Pointer(unsafe.StringData(text))))*0x9e3779b97f4a7c15>>58]
		if len(text) > 0 && unsafe.StringData(text) == unsafe.StringData(seen.text) && len(text) == len(seen.text) {
			d.indexes[i] = seen.index
			continue
		}
		at := int(maphash.String(textSeed, text) >> shift)
		for d.slots[at] != 0 && d.distinctTexts[d.slots[at]-1] != text {
			at = (at + 1) & (len(d.slots) - 1)
		}
		if d.slots[at] == 0 {
			if bytes -= 4 + len(text); len(d.distinctTexts) == most || bytes < 0 || i == allDistinct && len(d.distinctTexts) == i {
				return false
			}
			d.distinctTexts = append(d.distinctTexts, text)
			d.slots[at] = int32(len(d.distinctTexts))
		}
		d.indexes[i], seen.text, seen.index = d.slots[at]-1, text, d.slots[at]-1
	}
	return len(texts) > 0
}
