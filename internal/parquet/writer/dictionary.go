package writer

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"slices"
	"unsafe"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/parqflow/parqflow/internal/parquet/column"
)

// dictionary numbers the distinct values of a chunk in the order in which it meets them.
// It is an open-addressed table because a Go map costs several times as much for each value.
type dictionary struct {
	values              column.Values
	maxBytes, maxValues int
	// keys has, for each value, the value itself if that has 4 or 8 bytes, and otherwise its hash.
	keys []uint64
	// slots hold a value's number plus one. At most a quarter of them are taken.
	slots []int32
	shift int
	// renumbered holds, for each entry of source, its number here plus one, or 0.
	source     *column.Values
	renumbered []int32
	// seen and distinct are the memory of used.
	seen     []bool
	distinct column.Values
}

// Random seeds keep input from choosing its collisions.
var (
	multiplier = rand.Uint64() | 1
	textSeed   = maphash.MakeSeed()
)

// full is the number of a new value that the dictionary has no room for.
const full = -1

// reset empties the dictionary, for values of a width. Its table starts with so many slots, a power of 2 from 4 up.
func (d *dictionary) reset(width, maxBytes, maxValues, slots int) {
	d.values.Reset()
	d.values.Width, d.distinct.Width, d.maxBytes, d.maxValues = width, width, maxBytes, maxValues
	d.keys, d.source = d.keys[:0], nil
	d.resize(slots)
}

func (d *dictionary) resize(slots int) {
	d.slots = slices.Grow(d.slots[:0], slots)[:slots]
	clear(d.slots)
	d.shift = 65 - bits.Len(uint(slots))
	for number, key := range d.keys {
		at := slotOf(key, d.shift)
		for d.slots[at] != 0 {
			at = (at + 1) & (slots - 1)
		}
		d.slots[at] = int32(number + 1)
	}
}

func slotOf(key uint64, shift int) int { return int((key ^ key>>32) * multiplier >> (shift & 63)) }

// number finds or adds a value.
func (d *dictionary) number(value []byte) int32 {
	var key uint64
	exact := d.values.Width == 4 || d.values.Width == 8
	if exact {
		key = column.Uint(value)
	} else {
		key = maphash.Bytes(textSeed, value)
	}
	at := slotOf(key, d.shift)
	for ; d.slots[at] != 0; at = (at + 1) & (len(d.slots) - 1) {
		if n := d.slots[at] - 1; d.keys[n] == key && (exact || bytes.Equal(d.values.At(int(n)), value)) {
			return n
		}
	}
	return d.add(at, key, value)
}

// add puts a new value into a free slot.
func (d *dictionary) add(at int, key uint64, value []byte) int32 {
	size := len(value)
	if d.values.Width == 0 {
		size += 4
	}
	if len(d.keys) == d.maxValues || d.values.Size()+size > d.maxBytes {
		return full
	}
	d.values.Add(value)
	d.keys = append(d.keys, key)
	d.slots[at] = int32(len(d.keys))
	if 4*len(d.keys) > len(d.slots) {
		d.resize(4 * len(d.slots))
	}
	return int32(len(d.keys) - 1)
}

// index sets out to the number of each of v's values, and reports whether the dictionary had room for all.
func (d *dictionary) index(out []int32, v *column.Vector) bool {
	switch {
	case v.Dictionary != nil:
		return d.renumber(out, v)
	case v.Values.Width == 8:
		return d.indexWords(out, v.Values.Data)
	}
	for i := range out {
		out[i] = d.number(v.Values.At(i))
		if out[i] == full {
			return false
		}
	}
	return true
}

// indexWords is index for values of 8 bytes.
func (d *dictionary) indexWords(out []int32, data []byte) bool {
	// One new value is mostly followed by more.
	const stretch = 64
	for i := d.findWords(out, data, 0); i < len(out); i = d.findWords(out, data, i) {
		if end := min(len(out), i+stretch); len(d.keys)+stretch <= min(d.maxValues, d.maxBytes/8, len(d.slots)/4) {
			d.addWords(out[i:end], data[8*i:])
			i = end
			continue
		}
		out[i] = d.number(data[8*i : 8*i+8])
		if out[i] == full {
			return false
		}
		i++
	}
	return true
}

// addWords numbers values that would all have room. No branch asks whether one is new, as that cannot be predicted:
// each is stored as the next key, and kept if its slot was free.
func (d *dictionary) addWords(out []int32, data []byte) {
	known := len(d.keys)
	slots, keys, shift, next := d.slots, slices.Grow(d.keys, len(out))[:known+len(out)], d.shift, known
	for i := range out {
		key := binary.LittleEndian.Uint64(data[8*i : 8*i+8 : 8*i+8])
		keys[next] = key
		for at := slotOf(key, shift); ; at = (at + 1) & (len(slots) - 1) {
			number := int(slots[at]) - 1
			free := number >> 31
			number += (next + 1) & free
			if keys[number] == key {
				slots[at], out[i], next = int32(number+1), int32(number), next-free
				break
			}
		}
	}
	d.keys, d.values.Data = keys[:next], append(d.values.Data, unsafecast.Slice[byte](keys[known:next])...)
}

// findWords numbers values from i on, and returns the first that is new. It calls nothing, so that its variables stay in registers.
func (d *dictionary) findWords(out []int32, data []byte, i int) int {
	slots, keys, shift := d.slots, d.keys, d.shift
	for ; uint(i) < uint(len(out)); i++ {
		key := binary.LittleEndian.Uint64(data[8*i : 8*i+8 : 8*i+8])
		for at := slotOf(key, shift); ; at = (at + 1) & (len(slots) - 1) {
			number := int(slots[at]) - 1
			if uint(number) >= uint(len(keys)) {
				return i
			}
			if keys[number] == key {
				out[i] = int32(number)
				break
			}
		}
	}
	return i
}

// renumber looks up each entry of v's own dictionary once.
func (d *dictionary) renumber(out []int32, v *column.Vector) bool {
	if d.source != v.Dictionary {
		d.source, d.renumbered = v.Dictionary, make([]int32, v.Dictionary.Len())
	}
	for i, index := range v.Indexes {
		if d.renumbered[index] == 0 {
			n := d.number(d.source.At(int(index)))
			if n == full {
				return false
			}
			d.renumbered[index] = n + 1
		}
		out[i] = d.renumbered[index] - 1
	}
	return true
}

// indexTexts is index for strings. Decoders hand out one string for a value that repeats,
// so its address mostly spares the hashing.
func (d *dictionary) indexTexts(out []int32, texts []string) bool {
	var recent [64]struct {
		text   string
		number int32
	}
	for i, text := range texts {
		seen := &recent[uint64(uintptr(unsafe.Pointer(unsafe.StringData(text))))*0x9e3779b97f4a7c15>>58]
		if len(text) == 0 || unsafe.StringData(text) != unsafe.StringData(seen.text) || len(text) != len(seen.text) {
			seen.text, seen.number = text, d.number(bytesOf(text))
			if seen.number == full {
				return false
			}
		}
		out[i] = seen.number
	}
	return true
}

// bytesOf returns a text's own memory, which must not be changed.
func bytesOf(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

// used returns each value that indexes point to, once. The result lasts until the next call.
func (d *dictionary) used(indexes []int32) *column.Values {
	d.seen = append(d.seen[:0], make([]bool, d.values.Len())...)
	d.distinct.Reset()
	for _, index := range indexes {
		if !d.seen[index] {
			d.seen[index] = true
			d.distinct.Add(d.values.At(int(index)))
		}
	}
	return &d.distinct
}
