//go:build !linux

package testbed

import "errors"

func shutDownFileSystem(string) error {
	return errors.New("a power cut can be simulated only on Linux")
}
