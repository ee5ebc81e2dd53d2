package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/parqflow/parqflow/internal/testing/device"
	"github.com/parqflow/parqflow/internal/testing/testbed"
)

var memoryCap = flag.Int("cap", 256, "the memory cap of the overload-*, limits and stalls scenarios, in MiB")

// crowd is clients that each repeat one request. In its path, # stands for the client's number.
type crowd struct {
	clients      int
	method, path string
	body         []byte
	headers      []string
	// status is the answer, besides 503, that is right. Zero means 200.
	status int
	// pause follows each request.
	pause time.Duration
}

func writers(clients int, target string, body []byte) crowd {
	return crowd{clients: clients, method: http.MethodPost, path: "/data/" + target, body: body}
}

func readers(clients int, path string) crowd {
	return crowd{clients: clients, method: http.MethodGet, path: path}
}

func (c crowd) async() crowd {
	c.headers, c.status = []string{"Prefer", "respond-async"}, http.StatusAccepted
	return c
}

func (c crowd) refused(status int) crowd {
	c.status = status
	return c
}

// underCap runs a scenario's server in a cgroup, and reports its peak memory. Where no cgroup can be made, it runs free.
func underCap(b *bench, run func(testbed.Config) (server *testbed.Server, outcome string, err error)) error {
	cgroup, uncapped := testbed.NewCgroup(int64(*memoryCap) << 20)
	if uncapped == nil {
		b.cleanup(func() { _ = cgroup.Remove() })
	}
	server, outcome, err := run(testbed.Config{Cgroup: cgroup})
	if uncapped != nil {
		outcome += "; not capped: " + uncapped.Error()
	} else {
		err = cmp.Or(cgroup.Killed(), err)
	}
	if err == nil && uncapped == nil && !strings.Contains(server.Log(), "memory limit") {
		err = errors.New("the server did not notice its cap")
	}
	if err == nil {
		b.report(figure{value: server.PeakMB(), unit: "MB", atMost: float64(*memoryCap), detail: outcome})
	}
	return err
}

func (b *bench) overloadTime() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), 10*time.Second/time.Duration(b.shrink))
}

// overload runs crowds beside a gateway's ordinary work: devices at the built-in broker, a dashboard, and retention.
func overload(b *bench, crowds []crowd) error {
	return underCap(b, func(config testbed.Config) (*testbed.Server, string, error) {
		broker, err := testbed.FreeAddress()
		if err != nil {
			return nil, "", err
		}
		config.Args = []string{"--mqtt", broker}
		server, err := b.serve(config)
		if err != nil {
			return nil, "", err
		}
		ctx, cancel := b.overloadTime()
		defer cancel()
		clients, ctx := errgroup.WithContext(ctx)
		answers := newTally()
		var acknowledged int
		clients.Go(func() (err error) {
			acknowledged, err = publishSteadily(ctx, broker)
			return err
		})
		for _, c := range append(ordinaryCrowds(), crowds...) {
			for client := range c.clients {
				clients.Go(func() (err error) {
					for sent := false; err == nil && (!sent || ctx.Err() == nil); sent = true {
						err = c.send(server, client, answers)
						time.Sleep(c.pause)
					}
					return err
				})
			}
		}
		err = clients.Wait()
		if err == nil {
			err = awaitMessages(server, acknowledged)
		}
		return server, fmt.Sprintf("%s; %d messages stored", answers, acknowledged), err
	})
}

const countMessages = "/query?db=mqtt&q=SELECT+count(value)+FROM+messages"

// ordinaryCrowds are a dashboard, and a writer whose rows make retention remove files.
func ordinaryCrowds() []crowd {
	hours := jsonArray(0, 12, func(dst []byte, hour int) []byte {
		return fmt.Appendf(dst, `{"time":"2020-01-01T%02d:00:00Z","value":1.5}`, hour)
	})
	dashboard, expiring := readers(1, countMessages), writers(1, "expiring/rows.parquet?key=time&partition=hour&retainSize=4kB", hours)
	dashboard.pause, expiring.pause = time.Second/2, time.Second/2
	return []crowd{dashboard, expiring}
}

// publishSteadily sends up to 1,000 messages a second until ctx ends.
func publishSteadily(ctx context.Context, broker string) (acknowledged int, err error) {
	d, err := device.Connect(broker, "steady")
	if err != nil {
		return 0, err
	}
	defer d.Close()
	readings := &readingClock{start: time.Now(), perSecond: 1000}
	_, acknowledged, err = d.Publish(ctx, device.Stream{Topic: "plant", Count: math.MaxInt32, Window: 100, Payload: readings.append})
	return acknowledged, err
}

func awaitMessages(server *testbed.Server, count int) error {
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(time.Second) {
		reply, err := server.Do(http.MethodGet, countMessages, nil)
		if err != nil || count == 0 || bytes.Contains(reply.Body, fmt.Appendf(nil, ",%d]", count)) {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%d messages were acknowledged, and a count of them gives %v", count, reply)
		}
	}
}

func (c crowd) send(server *testbed.Server, client int, answers *tally) error {
	path := strings.ReplaceAll(c.path, "#", fmt.Sprint(client))
	reply, err := server.Request(c.method, path, bytes.NewReader(c.body), append([]string{"Content-Type", ""}, c.headers...)...)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	answers.add(reply.StatusCode)
	if reply.StatusCode != cmp.Or(c.status, http.StatusOK) && reply.Header.Get("Retry-After") == "" {
		text, _ := io.ReadAll(reply.Body)
		return fmt.Errorf("%s %s: %s %.300s", c.method, path, reply.Status, text)
	}
	_, err = io.Copy(io.Discard, reply.Body)
	return err
}

// tally counts answers by their status.
type tally struct {
	sync.Mutex
	counts map[int]int
}

func newTally() *tally { return &tally{counts: map[int]int{}} }

func (t *tally) add(status int) {
	t.Lock()
	defer t.Unlock()
	t.counts[status]++
}

func (t *tally) String() string {
	var parts []string
	for _, status := range slices.Sorted(maps.Keys(t.counts)) {
		parts = append(parts, fmt.Sprintf("%d got %d", t.counts[status], status))
	}
	return strings.Join(parts, ", ")
}
