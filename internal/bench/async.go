package main

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/parqflow/parqflow/internal/bench/plant"
	"github.com/parqflow/parqflow/internal/testbed"
)

func init() {
	register("async", "post single rows with respond-async, into an empty file and into one of 2,000,000", asyncPosts)
}

const asyncClients = 128

func asyncPosts(b *bench) error {
	server, err := b.serve(testbed.Config{})
	if err != nil {
		return err
	}
	for _, stored := range []int{0, b.size(2_000_000)} {
		name, posts := fmt.Sprintf("%d.parquet", stored), b.size(200_000)
		target := name + "?key=" + plant.Key
		if err := loadPlant(b, server, target, stored); err != nil {
			return err
		}
		rows := slices.Collect(bytes.Lines(plant.Rows{From: stored, To: stored + posts}.JSONLines()))
		start := time.Now()
		latencies, err := postEach(server, target, rows)
		if err != nil {
			return err
		}
		// A read waits for all that was acknowledged, so the time includes storing it.
		last, err := server.Do("GET", fmt.Sprintf("/data/%s?format=jsonl&offset=%d", name, stored+posts-1), nil)
		if err != nil || bytes.Count(last.Body, []byte("\n")) != 1 {
			return fmt.Errorf("the file does not have %d rows: %.200s, %v", stored+posts, last, err) //nolint:errorlint // err may be nil
		}
		rate := float64(posts) / time.Since(start).Seconds()
		slices.Sort(latencies)
		b.report(figure{
			label: fmt.Sprintf("%d rows stored", stored), value: rate, unit: "posts/s", atLeast: 20_000,
			detail: fmt.Sprintf("%d clients; latency median %v, 99%% %v; peak %.0f MB", asyncClients,
				latencies[posts/2].Round(10*time.Microsecond), latencies[posts*99/100].Round(10*time.Microsecond), server.PeakMB()),
		})
	}
	return nil
}

// postEach sends each row in a request of its own. It speaks HTTP itself, since net/http's client would
// take as much of the shared processor as the server does.
func postEach(server *testbed.Server, target string, rows [][]byte) ([]time.Duration, error) {
	head := "POST /data/" + target + " HTTP/1.1\r\nHost: localhost\r\nPrefer: respond-async\r\nContent-Type: application/json\r\nContent-Length: "
	latencies := make([]time.Duration, len(rows))
	var clients errgroup.Group
	for client := range asyncClients {
		clients.Go(func() error {
			conn, err := net.Dial("tcp", strings.TrimPrefix(server.URL, "http://"))
			if err != nil {
				return err
			}
			defer conn.Close()
			replies, request := bufio.NewReader(conn), []byte(head)
			for i := client; err == nil && i < len(rows); i += asyncClients {
				request = append(append(strconv.AppendInt(request[:len(head)], int64(len(rows[i])), 10), "\r\n\r\n"...), rows[i]...)
				start := time.Now()
				if _, err = conn.Write(request); err == nil {
					err = readAccepted(replies)
				}
				latencies[i] = time.Since(start)
			}
			return err
		})
	}
	return latencies, clients.Wait()
}

func readAccepted(replies *bufio.Reader) error {
	line, err := replies.ReadSlice('\n')
	if err == nil && !bytes.HasPrefix(line, []byte("HTTP/1.1 202")) {
		return fmt.Errorf("the server answered %q", line)
	}
	length := 0
	for err == nil && len(line) > len("\r\n") {
		if text, found := bytes.CutPrefix(line, []byte("Content-Length: ")); found {
			length, _ = strconv.Atoi(string(bytes.TrimSpace(text)))
		}
		line, err = replies.ReadSlice('\n')
	}
	if err == nil {
		_, err = replies.Discard(length)
	}
	return err
}
