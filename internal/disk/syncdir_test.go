package disk

import (
	"errors"
	"sync"
	"testing"
	"testing/synctest"
)

func TestCallersShareOnlyASyncThatStartsAfterThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		results := make(chan error)
		f := folderSyncs{sync: func(string) error { return <-results }, last: map[string]*folderSync{}}
		got := make([]error, 5)
		var callers sync.WaitGroup
		for i := range got {
			callers.Go(func() { got[i] = f.do("data") })
			synctest.Wait()
		}
		failure := errors.New("the second sync failed")
		results <- nil
		results <- failure
		callers.Wait()
		for i, err := range got {
			if errors.Is(err, failure) != (i > 0) {
				t.Errorf("caller %d got %v", i, err)
			}
		}
		if len(f.last) > 0 {
			t.Errorf("%d folders are remembered", len(f.last))
		}
	})
}
