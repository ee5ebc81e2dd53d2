//go:build !linux

package inbox

import "github.com/parqflow/parqflow/internal/disk"

func syncData(file disk.File) error { return file.Sync() }
