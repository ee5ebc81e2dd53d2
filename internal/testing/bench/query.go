package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/parqflow/parqflow/internal/testing/testbed"
)

func init() {
	register("query-limits", "under a memory cap: the time to refuse a query past each limit, and many such queries at once", queryLimits)
	register("query-acks", "the time to acknowledge a reading, alone and beside heavy queries", queryAcks)
}

// costlyQuery is a statement with words of the error that it gets. One that has none is answered.
type costlyQuery struct{ name, statement, refusal string }

const queryTimeout = time.Second

var costlyQueries = []costlyQuery{
	{"buckets", "SELECT mean(pH) FROM vat WHERE time > '2000-01-01' GROUP BY time(1s)", "--query-buckets"},
	{"series", "SELECT count(volts) FROM devices GROUP BY device", "--query-series"},
	{"memory of buckets", "SELECT mean(*) FROM vat GROUP BY time(1s), * fill(none)", "--query-memory"},
	{"memory of rows", "SELECT * FROM vat GROUP BY section", "--query-memory"},
	{"memory of a transform", "SELECT difference(pH) FROM vat GROUP BY section", "--query-memory"},
	{"memory of many functions", "SELECT " + strings.Repeat("max(pH), ", 900) + "min(pH) FROM vat GROUP BY time(1s), * fill(none)", "--query-memory"},
	{"memory of a wide dataset", "SELECT max(*) FROM wide GROUP BY n", "--query-memory"},
	{"time of a condition", "SELECT count(pH) FROM vat WHERE " + strings.Repeat("pH + ", 20_000) + "abs(TempPV) < 0", "--query-timeout"},
	{"time of many conditions", "SELECT count(pH) FROM vat WHERE " + strings.Repeat("pH = 6.5 OR ", 20_000) + "pH > 99", "--query-timeout"},
	{"time of a subquery", "SELECT max(x) FROM (SELECT " + strings.Repeat("pH + ", 20_000) + "abs(TempPV) AS x FROM vat)", "--query-timeout"},
	{"rows of many expressions", "SELECT " + strings.Repeat("pH * 2, ", 2000) + "pH FROM vat LIMIT 10000", ""},
	{"rows of a wide dataset", "SELECT * FROM wide", ""},
}

// ask returns the end of the reply, where any error stands.
func (q costlyQuery) ask(server *testbed.Server) (string, error) {
	form := strings.NewReader(url.Values{"q": {q.statement}}.Encode())
	reply, err := server.Request(http.MethodPost, "/query", form, "Content-Type", "application/x-www-form-urlencoded")
	if err != nil {
		return "", fmt.Errorf("%s: %w", q.name, err)
	}
	defer reply.Body.Close()
	var end replyEnd
	_, err = io.Copy(&end, reply.Body)
	return string(end), err
}

// replyEnd keeps the last bytes that it is given.
type replyEnd []byte

func (e *replyEnd) Write(p []byte) (int, error) {
	const kept = 400
	*e = append(*e, p[max(0, len(p)-kept):]...)
	*e = (*e)[max(0, len(*e)-kept):]
	return len(p), nil
}

func seedQueries(b *bench) error {
	if err := b.seed("vat.parquet", b.size(2_000_000), 100_000); err != nil {
		return err
	}
	wide := strings.ReplaceAll(string(wideRows(2000)(0, b.size(4000))), `{"n"`, `{"t":"2026-07-13T00:00:00Z","n"`)
	for _, d := range []struct{ name, key, rows string }{
		{"devices", "device,n", string(deviceRows(b.size(300_000))(0, b.size(600_000)))}, {"wide", "t,n", wide},
	} {
		source, err := b.write(d.name+".json", []byte(d.rows))
		if err == nil {
			err = b.run(nil, "append", b.path("data", d.name+".parquet"), source, "--key", d.key)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func queryLimits(b *bench) error {
	if err := seedQueries(b); err != nil {
		return err
	}
	return underCap(b, func(config testbed.Config) (*testbed.Server, string, error) {
		config.Args = []string{"--query-timeout", queryTimeout.String()}
		server, err := b.serve(config)
		for i := 0; i < len(costlyQueries) && err == nil; i++ {
			err = costlyQueries[i].run(b, server)
		}
		return server, "the most memory", err
	})
}

// run asks once alone, and then from several clients at once, who may also be told that the server is busy.
func (q costlyQuery) run(b *bench, server *testbed.Server) error {
	const clients = 8
	start := time.Now()
	end, err := q.ask(server)
	took, refused := time.Since(start), strings.Contains(end, `"error"`)
	if err == nil && b.shrink == 1 && (refused != (q.refusal != "") || !strings.Contains(end, q.refusal)) {
		err = fmt.Errorf("%s: the reply ends with %s", q.name, end)
	}
	if err == nil {
		err = inParallel(clients, clients, func(int) error {
			_, err := q.ask(server)
			return err
		})
	}
	if err != nil {
		return err
	}
	f := figure{label: q.name, value: milliseconds(took), unit: "ms", detail: fmt.Sprintf("%.0f MB at most, after %d at once", server.PeakMB(), clients)}
	if q.refusal == "--query-timeout" {
		f.atMost = milliseconds(queryTimeout) + 250
	} else if refused {
		f.atMost = 1000
	}
	b.report(f)
	return nil
}

func queryAcks(b *bench) error {
	stored := b.size(2_000_000)
	if err := b.seed("vat.parquet", stored, 100_000); err != nil {
		return err
	}
	server, err := b.serve(testbed.Config{})
	if err != nil {
		return err
	}
	heavy := costlyQuery{name: "heavy", statement: "SELECT median(*) FROM vat GROUP BY time(1h), * fill(none)"}
	for name, door := range map[string]crowd{
		"synced to the inbox": writers(1, "vat"+keyed, nil).async(), "published": writers(1, "other"+keyed, nil),
	} {
		var alone time.Duration
		for _, askers := range []int{0, 1, 8} {
			times, err := whileAsking(server, heavy, askers, func() error {
				stored++
				door.body = plantRows(stored, stored+1)
				return door.send(server, 0, newTally())
			}, b.size(200))
			if err != nil {
				return err
			}
			median, slow := times[len(times)/2], times[len(times)*99/100]
			if askers == 0 {
				alone = median
			}
			b.report(figure{
				label: fmt.Sprintf("%s, %d asking", name, askers), value: milliseconds(median), unit: "ms", atMost: milliseconds(alone) + 2,
				detail: "the median; one in a hundred took " + number(milliseconds(slow)) + " ms",
			})
		}
	}
	return nil
}

// whileAsking times a write again and again, while clients repeat a query. It returns the times in order.
func whileAsking(server *testbed.Server, q costlyQuery, clients int, write func() error, count int) (times []time.Duration, err error) {
	const pause = 5 * time.Millisecond
	ctx, stop := context.WithCancel(context.Background())
	var askers errgroup.Group
	for range clients {
		askers.Go(func() (err error) {
			for err == nil && ctx.Err() == nil {
				_, err = q.ask(server)
			}
			return err
		})
	}
	for len(times) < count && err == nil {
		time.Sleep(pause)
		start := time.Now()
		err = write()
		times = append(times, time.Since(start))
	}
	stop()
	slices.Sort(times)
	return times, errors.Join(err, askers.Wait())
}
