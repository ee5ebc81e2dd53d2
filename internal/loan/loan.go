// Package loan lends large slices that are all given back at once. Memory that is reused this way is
// neither cleared nor collected, which otherwise costs a fifth of a commit.
package loan

import (
	"math/bits"
	"sync"
	"unsafe"

	"github.com/parquet-go/bitpack/unsafecast"
)

// Loan is the slices that one piece of work has borrowed. It is safe for concurrent use, and its zero value is ready.
// A nil Loan allocates as make does, for work whose results are kept.
type Loan struct {
	mu    sync.Mutex
	words []*[]uint64
	texts []*[]string
}

// Slices of other lengths, counted in words or texts, are left to the allocator.
const shortest, longest = 64, 1 << 20

// shelves has a pool for each of four lengths between one power of two and the next.
type shelves[T any] [4 * 21]sync.Pool

var (
	wordShelves shelves[uint64]
	textShelves shelves[string]
)

// shelfOf returns the shortest length on offer that is at least n.
func shelfOf(n int) (shelf, length int) {
	shift := bits.Len(uint(n-1)) - 3
	steps := (n-1)>>shift + 1
	return 4*shift + steps, steps << shift
}

func (s *shelves[T]) take(n int, l *Loan, taken *[]*[]T) []T {
	if n < shortest || n > longest {
		return make([]T, n)
	}
	shelf, length := shelfOf(n)
	slice, ok := s[shelf].Get().(*[]T)
	if !ok {
		slice = new(make([]T, length))
	}
	*slice = (*slice)[:n]
	l.mu.Lock()
	defer l.mu.Unlock()
	*taken = append(*taken, slice)
	return (*slice)[:n:n]
}

func (s *shelves[T]) put(slice *[]T) {
	shelf, _ := shelfOf(cap(*slice))
	s[shelf].Put(slice)
}

// Numbers returns n numbers of any value.
func Numbers[T ~byte | int32 | uint32 | int64 | float64](l *Loan, n int) []T {
	if l == nil {
		return make([]T, n)
	}
	perWord := 8 / int(unsafe.Sizeof(T(0)))
	return unsafecast.Slice[T](wordShelves.take((n+perWord-1)/perWord, l, &l.words))[:n:n]
}

// Texts returns n empty texts.
func Texts(l *Loan, n int) []string {
	if l == nil {
		return make([]string, n)
	}
	return textShelves.take(n, l, &l.texts)
}

// Return gives everything back. Nothing may use those slices again.
func (l *Loan) Return() {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, words := range l.words {
		spoil(*words)
		wordShelves.put(words)
	}
	for _, texts := range l.texts {
		clear(*texts)
		textShelves.put(texts)
	}
	l.words, l.texts = nil, nil
}
