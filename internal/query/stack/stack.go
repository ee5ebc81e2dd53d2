// Package stack sizes a goroutine's stack for a query.
package stack

// Grow is called while a new goroutine is still few calls deep. Go doubles a stack that is too small, and adjusts
// every call on it. Done three times from deep inside a decoder, that takes a tenth of a short query.
func Grow() { withLargeFrame(0) }

//go:noinline
func withLargeFrame(at int) byte {
	if at == 0 {
		return 0
	}
	var frame [24 << 10]byte
	frame[at] = 1
	return frame[at/2]
}
