package heap

import "testing"

func TestClaimsShareOneBudget(t *testing.T) {
	common.Store(newClaims(unclaimed + 100))
	defer common.Store(nil)
	claim := func(size int64, want bool) func() {
		t.Helper()
		release, ok := TryClaim(size)
		if ok != want {
			t.Fatalf("a claim of %d: got %v, want %v", size, ok, want)
		}
		return release
	}
	first, second := claim(60, true), claim(40, true)
	claim(1, false)()
	first()
	claim(1000, false)()
	second()
	claim(1000, true)() // work that is too large for the machine runs alone
}
