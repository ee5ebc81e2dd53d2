package main

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/parqflow/parqflow/internal/bench/plant"
	"github.com/parqflow/parqflow/internal/testbed"
)

func init() {
	register("overload", "peak memory while 100 clients post and read more than the server can take", overload)
}

func overload(b *bench) error {
	server, err := b.serve(testbed.Config{})
	if err != nil {
		return err
	}
	if err := server.Append("read.parquet", plant.Rows{To: b.size(100_000)}.JSON()); err != nil {
		return err
	}
	var served, refused atomic.Int64
	var clients errgroup.Group
	end := time.Now().Add(time.Duration(b.size(12)) * time.Second)
	keepSending := func(method, path string, body []byte) {
		clients.Go(func() error {
			for time.Now().Before(end) {
				switch reply, err := server.Do(method, path, body); {
				case err != nil:
					return err
				case reply.Status == http.StatusOK:
					served.Add(1)
				case reply.Status == http.StatusServiceUnavailable && reply.Header.Get("Retry-After") != "":
					refused.Add(1)
				default:
					return fmt.Errorf("%s %s: %s", method, path, reply)
				}
			}
			return nil
		})
	}
	// These bodies have about 60 MB, 10 MB and 1 MB.
	for rows, count := range map[int]int{250_000: 8, 40_000: 24, 4_000: 60} {
		body := plant.Rows{To: b.size(rows)}.JSON()
		for client := range count {
			keepSending(http.MethodPut, fmt.Sprintf("/data/%d-%d.parquet?key=%s", rows, client, plant.Key), body)
		}
	}
	for range 8 {
		keepSending(http.MethodGet, "/data/read.parquet", nil)
	}
	if err := clients.Wait(); err != nil {
		return err
	}
	b.report(figure{value: server.PeakMB(), unit: "MB", atMost: 256, detail: fmt.Sprintf("%d requests served, %d told to come back", served.Load(), refused.Load())})
	return nil
}
