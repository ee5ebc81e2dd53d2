package loan

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestEveryLengthHasAShelfThatWastesAtMostAQuarter(t *testing.T) {
	lengths := map[int]int{}
	for n := shortest; n <= longest; n++ {
		shelf, length := shelfOf(n)
		if known, ok := lengths[shelf]; length < n || length > n+n/4 || ok && known != length || shelf >= len(wordShelves) {
			t.Fatalf("%d is on shelf %d, of length %d", n, shelf, length)
		}
		lengths[shelf] = length
	}
}

func TestLoansShareNothingAndTextsComeEmpty(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		var borrower Loan
		var numbers [][]int32
		for i := range int32(20) {
			n := random.IntN(3000)
			slice, texts := Numbers[int32](&borrower, n), Texts(&borrower, n)
			if len(slice) != n || cap(slice) != n || !slices.Equal(texts, make([]string, n)) {
				t.Fatalf("asked for %d, got %d of %d numbers, or texts that are not empty", n, len(slice), cap(slice))
			}
			for row := range n {
				slice[row], texts[row] = i, "used"
			}
			numbers = append(numbers, slice)
		}
		for i, slice := range numbers {
			if slices.ContainsFunc(slice, func(v int32) bool { return v != int32(i) }) {
				t.Fatalf("slice %d was overwritten", i)
			}
		}
		borrower.Return()
	}
}
