//go:build race

package loan

// spoil makes the use of returned memory show in the tests that run under the race detector.
func spoil(words []uint64) {
	for i := range words {
		words[i] = 0xa5a5a5a5a5a5a5a5
	}
}
