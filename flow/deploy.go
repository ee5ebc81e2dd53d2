package flow

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/parqflow/parqflow/flow/internal/flowfile"
)

const (
	// How long a stop or a redeploy goes on feeding the inbox's backlog to the old flows.
	stopCatchUp   = 20 * time.Second
	deployCatchUp = 2 * time.Second
	// maxWriteStalls is how many stalls a write that is under way may take.
	maxWriteStalls = 5
	// maxDrainStalls is how many stalls a drain may take in all.
	maxDrainStalls = 20
	drainPoll      = 2 * time.Millisecond
)

// Deploy replaces the running flows, and saves them to [Options.File]. Secrets that [Runtime.Export]
// left out keep their values. If rev is set and is not the revision of both, the error is [ErrConflict].
// Flows with errors are refused with a [*RefusedError], and the old ones keep running.
//
// Meanwhile the inbox goes on taking messages, and sources that wait are held up, not refused.
func (rt *Runtime) Deploy(flows []byte, rev string) (Report, error) {
	rt.deploying.Lock()
	defer rt.deploying.Unlock()
	if rev != "" {
		rt.reload() // it may have been saved a moment ago
	}
	old := rt.graph.Load()
	if rev != "" && rev != old.report.Rev {
		return Report{}, ErrConflict
	}
	if rev != "" && rt.fileRev != "" && rt.fileRev != rev {
		return Report{}, fmt.Errorf("%w: %s was edited by hand, and has errors", ErrConflict, rt.options.File)
	}
	restored, missing := flowfile.RestoreSecrets(flows, old.file, registered)
	if missing != nil {
		report := rt.Check(flows)
		return report, &RefusedError{report}
	}
	return rt.replace(restored, func() error { return rt.saveFile(restored) })
}

// replace runs flows in place of the old ones, if they are sound and save succeeds.
func (rt *Runtime) replace(flows []byte, save func() error) (Report, error) {
	if rt.stopping.Load() {
		return Report{}, ErrStopped
	}
	g := compile(flows, rt.options.File, rt)
	if err := g.refusal(); err != nil {
		return g.report, err
	}
	if err := save(); err != nil {
		return g.report, err
	}
	clean := rt.retire(rt.graph.Load(), deployCatchUp)
	rt.launch(g, !clean)
	rt.log.Info("deployed", "rev", g.report.Rev)
	return g.report, nil
}

// launch starts a graph's nodes and opens the gate. With replay, the inbox is fed from its oldest entry.
func (rt *Runtime) launch(g *graph, replay bool) {
	for _, finding := range g.report.Findings {
		rt.log.Warn(finding.String())
	}
	if old := rt.graph.Load(); old != nil {
		g.generation = old.generation + 1
	}
	rt.loop.call(func() {
		if old := rt.graph.Swap(g); old != nil {
			g.inheritContext(old)
		}
		rt.repeatStaged(g)
		for _, n := range g.startOrder() {
			n.start()
		}
	})
	rt.closeUnclaimed(g)
	if replay {
		rt.feeder = startFeeder(rt)
	}
	rt.admission.pause(pausedForDeploy, false)

	var ctx context.Context
	ctx, g.cancelRunners = context.WithCancel(rt.ctx)
	for _, n := range g.nodes {
		_, failed := n.handler.(*broken)
		if runner, ok := n.impl.(Runner); ok && !failed {
			g.runners.Go(func() { n.attempt(func() error { runner.Run(ctx); return nil }) })
		}
	}
}

func (n *Node) start() {
	n.meter.show(Status{})
	n.meter.setFault(nil)
	starter, ok := n.impl.(Starter)
	if !ok {
		return
	}
	if err := guard(starter.Start); err != nil {
		n.handler = &broken{n, err}
		n.Logf(slog.LevelError, "it cannot start: %v", err)
		n.SetStatus(Status{"red", "ring", err.Error()})
	}
}

// startOrder has the config nodes first, each after those that it uses.
func (g *graph) startOrder() []*Node {
	return slices.Concat(g.configs, slices.DeleteFunc(slices.Clone(g.nodes), (*Node).isConfig))
}

func (g *graph) stopRunners() {
	g.cancelRunners()
	g.runners.Wait()
}

// retire drains and closes a graph, and leaves the gate paused. It reports whether all messages got through.
// If not, the feeder is stopped and the state is as after a crash, so that a replay puts it right.
func (rt *Runtime) retire(g *graph, catchUp time.Duration) (clean bool) {
	g.stopRunners()
	rt.catchUp(catchUp)
	rt.admission.pause(pausedForDeploy, true)
	g.draining.Store(true)
	left, tied := rt.drain(g)
	if left > 0 {
		rt.feeder.stop()
		rt.log.Warn("some messages did not get through in time; those in the inbox will be replayed", "messages", left)
	}
	if !tied {
		rt.saveContext(true)
	}
	if waiting, _ := rt.contexts.waiting(); left > 0 && (tied || waiting > 0) {
		rt.saving.Lock()
		defer rt.saving.Unlock()
		rt.loop.call(rt.restoreContext)
	}
	return left == 0
}

// catchUp waits until the entries that have been acknowledged are in the flows.
func (rt *Runtime) catchUp(limit time.Duration) {
	start := time.Now()
	rt.inbox.Settle(rt.options.Stall)
	target := rt.inbox.Acknowledged()
	var stuck stall
	for last := uint64(0); time.Since(start) < limit; time.Sleep(drainPoll) {
		position := rt.admission.position()
		if position >= target || stuck.observe(position == last, rt.options.Stall) > 0 {
			return
		}
		last = position
		rt.admission.wantFlush()
	}
}

// drain releases and flushes until all outcomes have settled or that has stalled, and then closes
// the nodes. It returns how many were left, and whether any of those was tied to context.
func (rt *Runtime) drain(g *graph) (left int64, tied bool) {
	began := time.Now()
	var stuck stall
	settled := rt.settled.Load()
	rt.loop.call(g.retryNow)
	for closed := false; ; time.Sleep(drainPoll) {
		rt.loop.call(func() { g.release() })
		rt.loop.call(func() {
			before := settled
			settled = rt.settled.Load()
			stuck.observe(settled == before, rt.options.Stall)
			if rt.worthWaiting(g, stuck.count, time.Since(began)) {
				return
			}
			g.halt()
			left, _ = rt.admission.load()
			_, open := rt.contexts.waiting()
			closed, tied = true, left > 0 && open > 0
			rt.contexts.spoiled = tied
			rt.closeNodes(g)
		})
		if closed {
			return left, tied
		}
		rt.admission.wantFlush()
	}
}

// worthWaiting reports whether a drain that has made no progress for so many stalls should go on.
func (rt *Runtime) worthWaiting(g *graph, stalls int, spent time.Duration) bool {
	switch left, _ := rt.admission.load(); {
	case g.anyAway() && spent < maxWriteStalls*rt.options.Stall:
		return true
	case left == 0 || spent > maxDrainStalls*rt.options.Stall:
		return false
	}
	return stalls == 0 || stalls < maxWriteStalls && g.writing() && !rt.storeFails()
}

func (rt *Runtime) storeFails() bool {
	return rt.options.StoreHealth != nil && rt.options.StoreHealth() != nil
}

func (g *graph) retryNow() {
	for _, n := range g.nodes {
		if !n.runGroup.isAway() {
			n.retries.try()
		}
	}
}

func (rt *Runtime) closeNodes(g *graph) {
	for _, n := range g.nodes {
		n.closed.Store(true)
		rt.faults.set(n.id, nil)
	}
	for _, n := range slices.Backward(g.startOrder()) {
		_, failed := n.handler.(*broken)
		if closer, ok := n.impl.(Closer); ok && !failed {
			n.attempt(closer.Close)
		}
	}
	for _, i := range g.runGroups {
		rt.dismiss(i)
	}
	for o := range rt.open.all() {
		o.abandon()
	}
}

func (rt *Runtime) closeUnclaimed(g *graph) {
	for _, thing := range rt.survivors.unclaimed(g) {
		if err := thing.Close(); err != nil {
			rt.log.Warn(err.Error())
		}
	}
}
