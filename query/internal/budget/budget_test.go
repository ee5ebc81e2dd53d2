package budget

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parqflow/parqflow/store"
)

func TestWideBlocksTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := NewPool(Limits{Time: time.Second}, func() bool { return false })
		hold := func(cells int64, makeRoom func()) (func(), error) {
			b, _ := pool.Start(t.Context())
			defer b.End()
			return b.HoldCells(cells, func() error {
				makeRoom()
				return nil
			})
		}
		free, err := hold(2*mostCells, func() { t.Error("the first block had to wait") })
		if err != nil {
			t.Fatal(err)
		}
		if _, err := hold(freeCells, func() { t.Error("a small block had to wait") }); err != nil {
			t.Error(err)
		}
		if _, err := hold(freeCells+1, func() {}); !errors.Is(err, store.ErrBusy) {
			t.Errorf("beside the widest block: %v", err)
		}
		if _, err := hold(mostCells, free); err != nil {
			t.Errorf("after room was made: %v", err)
		}
	})
}
