package remote

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/parqflow/parqflow/internal/testing/remotetest"
)

func TestHDFS(t *testing.T) {
	server := remotetest.Start(t, remotetest.HDFS)
	contract(t, server)
	t.Run("race", func(t *testing.T) { oneOfManyWritersWins(t, server) })
}

func oneOfManyWritersWins(t *testing.T, server *remotetest.Server) {
	for round := range 5 {
		at := must(Parse(fmt.Sprint(server.URL, "/race/", round)))
		var writers sync.WaitGroup
		var won atomic.Int32
		for range 8 {
			writers.Go(func() {
				client := must(Dial(t.Context(), at, Options{}))
				defer client.Close()
				if err := client.Put(t.Context(), at, strings.NewReader(""), Condition{Absent: true}); err == nil {
					won.Add(1)
				} else if !errors.Is(err, ErrChanged) {
					t.Error(err)
				}
			})
		}
		writers.Wait()
		if won.Load() != 1 {
			t.Fatalf("%d writers made the same new file", won.Load())
		}
	}
}
