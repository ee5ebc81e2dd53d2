//go:build !linux && !windows

package watch

// isOpenForWriting is false where the system does not tell. Quiet time alone decides there.
func isOpenForWriting(string) bool { return false }
