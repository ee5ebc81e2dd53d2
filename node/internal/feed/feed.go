// Package feed runs the goroutine that reads a socket or a port into the inbox. It outlives a redeploy that leaves its
// settings alone, so that nothing is missed meanwhile, and it starts again after a failure.
package feed

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/parqflow/parqflow/flow"
)

const (
	firstPause = 20 * time.Millisecond
	lastPause  = 5 * time.Second
)

// Run opens a connection, reports that with [Feed.SetStatus], and serves it until it ends or ctx does.
// It must set a status or return before it waits for anything.
type Run func(ctx context.Context, f *Feed) error

// ListenError is how a [Run] says that it cannot open its port. That shuts senders out, so the server is
// unhealthy until the next status.
type ListenError struct{ Err error }

func (e ListenError) Error() string { return e.Err.Error() }

// Feed is one such goroutine. Its methods are safe from any goroutine.
type Feed struct {
	stop    context.CancelFunc
	stopped chan struct{}
	// opened is closed at the first status.
	opened   chan struct{}
	openOnce sync.Once
	accepted atomic.Bool // since run was last called

	mu     sync.Mutex
	nodes  []*flow.Node
	status flow.Status
	health error
}

// Start finds or starts the feed with the given key, which must hold every setting that run uses. From then on the
// feed delivers to nodes, of which n is one. Call it in Start.
func Start(n *flow.Node, key string, nodes []*flow.Node, run Run) error {
	f, err := flow.Keep(n, n.Type()+" "+key, func() (*Feed, error) {
		ctx, stop := context.WithCancel(context.Background())
		f := &Feed{stop: stop, stopped: make(chan struct{}), opened: make(chan struct{}), nodes: nodes}
		go f.repeat(ctx, run)
		return f, nil
	})
	if err != nil {
		return err
	}
	<-f.opened
	f.mu.Lock()
	defer f.mu.Unlock()
	f.nodes = nodes
	n.SetHealth(f.health)
	n.SetStatus(f.status)
	return nil
}

// repeat pauses for longer and longer while runs end soon and bring nothing.
func (f *Feed) repeat(ctx context.Context, run Run) {
	defer close(f.stopped)
	defer f.openOnce.Do(func() { close(f.opened) })
	for pause, logged := firstPause, ""; ; pause = min(2*pause, lastPause) {
		began := time.Now()
		err := run(ctx, f)
		if ctx.Err() != nil || errors.Is(err, flow.ErrStopped) {
			return
		}
		if f.accepted.Swap(false) || time.Since(began) > lastPause && err == nil {
			pause, logged = firstPause, ""
		}
		status := flow.Status{Fill: "red", Shape: "ring", Text: "disconnected"}
		if err != nil {
			status.Text = err.Error()
		}
		if err != nil && status.Text != logged {
			logged = status.Text
			f.Warn("%v; trying again", err)
		}
		cause, _ := errors.AsType[ListenError](err)
		f.show(status, cause.Err)
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// Close ends the feed and waits for it.
func (f *Feed) Close() error {
	f.stop()
	<-f.stopped
	return nil
}

// SetStatus shows a status on the feed's nodes.
func (f *Feed) SetStatus(status flow.Status) { f.show(status, nil) }

func (f *Feed) show(status flow.Status, health error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.status, f.health = status, health
	for _, n := range f.nodes {
		n.SetHealth(health)
		n.SetStatus(status)
	}
	f.openOnce.Do(func() { close(f.opened) })
}

func (f *Feed) currentNodes() []*flow.Node {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.nodes
}

// Warn logs a warning of the feed's first node.
func (f *Feed) Warn(format string, args ...any) {
	f.currentNodes()[0].Logf(slog.LevelWarn, format, args...)
}

// Accept writes an entry to the inbox for each node, and waits only while the inbox is full. Data may be reused afterwards.
func (f *Feed) Accept(ctx context.Context, from Origin, data []byte) error {
	const copiedByInbox = 1 << 20
	if len(data) > copiedByInbox/2 {
		data = bytes.Clone(data)
	}
	f.accepted.Store(true)
	for _, n := range f.currentNodes() {
		if err := n.Accept(ctx, flow.Delivery{Head: from, Data: data, RetryWrite: true, Linger: flow.MaxLinger}, func(error) {}); err != nil {
			return err
		}
	}
	return nil
}
