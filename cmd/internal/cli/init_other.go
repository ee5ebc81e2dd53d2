//go:build !unix

package cli

import "os"

// isAppendedTo is false where the system does not tell.
func isAppendedTo(*os.File) bool { return false }
