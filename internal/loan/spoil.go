//go:build !race

package loan

func spoil([]uint64) {}
