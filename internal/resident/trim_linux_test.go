package resident

import (
	"slices"
	"testing"
)

func TestOnlyCleanReadOnlyCopiesOfTheProgramAreChosen(t *testing.T) {
	const smaps = `00400000-00500000 r-xp 00000000 fe:00 12   /opt/my tools/parqflow
Rss:                 900 kB
Anonymous:             0 kB
00500000-00600000 r--p 00100000 fe:00 12   /opt/my tools/parqflow
Anonymous:            64 kB
00600000-00700000 rw-p 00200000 fe:00 12   /opt/my tools/parqflow
Anonymous:             0 kB
00700000-00800000 r--p 00000000 00:00 0
Anonymous:             0 kB
`
	if got := untouchedCopies(smaps, "/opt/my tools/parqflow"); !slices.Equal(got, [][2]uintptr{{0x400000, 0x500000}}) {
		t.Errorf("got %x", got)
	}
}
