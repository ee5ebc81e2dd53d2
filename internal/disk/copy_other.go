//go:build !linux

package disk

import (
	"io"
	"os"
)

func copyInKernel(File, io.ReaderAt, int64, int64) int64 { return 0 }

func startWriteback(*os.File) {}
