package web_test

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/parqflow/parqflow/internal/testing/bench/plant"
	"github.com/parqflow/parqflow/internal/testing/testbed"
)

// startSlowQueries returns a question for each door that works for many seconds within one row group, and finds no row.
func startSlowQueries(t *testing.T, timeout string) (bed *testbed.Bed, influxQL, flat string) {
	bed = start(t, testbed.Config{Args: []string{"--query-timeout", timeout}})
	bed.Expect(200, "POST", "/data/plant/v.parquet", string(plant.Rows{To: 50_000}.CSV()), "Content-Type", "text/csv")
	slow := "abs(TempPV)" + strings.Repeat("*pH", 5000) + " < 0"
	return bed, queryPath("SELECT count(pH) FROM v WHERE " + slow), "/data/plant/v.parquet?where=" + url.QueryEscape(slow)
}

func TestAQueryPastItsTimeIsRefusedAtEachDoor(t *testing.T) {
	bed, influxQL, flat := startSlowQueries(t, "100ms")
	expectMention(t, bed.Expect(200, "GET", unescapeStars(influxQL), ""), `"error":"the query took longer than 100ms`)
	expectMention(t, bed.Expect(413, "GET", unescapeStars(flat), ""), "--query-timeout")
}

// unescapeStars keeps a long product within the limit on headers.
func unescapeStars(path string) string { return strings.ReplaceAll(path, "%2A", "*") }

func TestClientsThatLeaveGiveUpTheirTurns(t *testing.T) {
	bed, influxQL, flat := startSlowQueries(t, "1h")
	get := func(path string, patience time.Duration) error {
		ctx, leave := context.WithTimeout(t.Context(), patience)
		defer leave()
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, bed.URL+unescapeStars(path), nil)
		reply, err := http.DefaultClient.Do(request)
		if err == nil {
			err = reply.Body.Close()
		}
		return err
	}
	for _, path := range []string{influxQL, flat} {
		var clients sync.WaitGroup
		for range 30 { // more than may run at once
			clients.Go(func() {
				if err := get(path, time.Second); !errors.Is(err, context.DeadlineExceeded) {
					t.Errorf("a slow query ended with %v", err)
				}
			})
		}
		clients.Wait()
		if err := get(queryPath("SELECT count(pH) FROM v"), time.Minute); err != nil {
			t.Fatalf("after the others had left: %v", err)
		}
	}
}
