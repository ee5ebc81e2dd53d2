package flow

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/parqflow/parqflow/flow/internal/admission"
	"github.com/parqflow/parqflow/flow/internal/flowfile"
)

const (
	// How long a stop or a redeploy goes on feeding the inbox's backlog to the old flows.
	stopCatchUp   = 20 * time.Second
	deployCatchUp = 2 * time.Second
	// maxWriteStalls is how many periods of [Options.Stall] a write that is under way may take.
	maxWriteStalls = 5
	// maxDrainStalls is how many of those periods a drain may take in all.
	maxDrainStalls = 20
	drainPoll      = 2 * time.Millisecond
)

// deployer starts, drains and replaces the graph, and keeps the flow file in step with it.
type deployer struct {
	rt   *Runtime
	kept keptResources

	mu      sync.Mutex // held through a deploy or stop
	fileRev string     // of the flow file when it was last read or saved
	feeder  *feeder
}

// Deploy replaces the running flows, and saves them to [Options.File]. Secrets that [Runtime.Export]
// left out keep their values. If rev is set and is not the revision of both, the error is [ErrConflict].
// Flows with errors are refused with a [*RefusedError], and the old ones keep running.
//
// Meanwhile the inbox goes on taking messages, and sources that wait are held up, not refused.
func (rt *Runtime) Deploy(flows []byte, rev string) (Report, error) {
	return rt.deployer.deploy(flows, rev)
}

func (d *deployer) deploy(flows []byte, rev string) (Report, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if rev != "" {
		d.reload() // it may have been saved a moment ago
	}
	old := d.rt.graph.Load()
	if rev != "" && rev != old.report.Rev {
		return Report{}, ErrConflict
	}
	if rev != "" && d.fileRev != "" && d.fileRev != rev {
		return Report{}, fmt.Errorf("%w: %s was edited by hand, and has errors", ErrConflict, d.rt.options.File)
	}
	restored, missing := flowfile.RestoreSecrets(flows, old.file, registered)
	if missing != nil {
		report := d.rt.Check(flows)
		return report, &RefusedError{report}
	}
	return d.replace(restored, func() error { return d.saveFile(restored) })
}

// replace runs flows in place of the old ones, if they are sound and save succeeds.
func (d *deployer) replace(flows []byte, save func() error) (Report, error) {
	if d.rt.stopping.Load() {
		return Report{}, ErrStopped
	}
	g := compile(flows, d.rt.options.File, d.rt)
	if err := g.refusal(); err != nil {
		return g.report, err
	}
	if err := save(); err != nil {
		return g.report, err
	}
	clean := d.retire(d.rt.graph.Load(), deployCatchUp)
	d.launch(g, !clean)
	d.rt.log.Info("deployed", "rev", g.report.Rev)
	return g.report, nil
}

// launch starts a graph's nodes and admits messages. With replay, the inbox is fed from its oldest entry.
func (d *deployer) launch(g *graph, replay bool) {
	for _, finding := range g.report.Findings {
		d.rt.log.Warn(finding.String())
	}
	if old := d.rt.graph.Load(); old != nil {
		g.generation = old.generation + 1
	}
	if replay {
		d.rt.replays.Add(1)
	}
	d.rt.loop.call(func() {
		if old := d.rt.graph.Swap(g); old != nil {
			// Live objects belong to the engine of one run group.
			d.rt.contexts.Resolve(func(key string) bool { return g.owner(key) != old.owner(key) })
		}
		d.rt.stager.repeat(g)
		d.rt.saver.setAsideOrphans(g)
		for _, n := range g.startOrder() {
			start(n)
		}
	})
	d.closeUnclaimed(g)
	if replay {
		d.feeder = startFeeder(d.rt)
	}
	d.rt.admission.Pause(admission.Deploy, false)

	var ctx context.Context
	ctx, g.cancelRunners = context.WithCancel(d.rt.ctx)
	for _, n := range g.nodes {
		_, failed := n.handler.(*broken)
		if runner, ok := n.impl.(Runner); ok && !failed {
			g.runners.Go(func() { n.attempt(func() error { runner.Run(ctx); return nil }) })
		}
	}
}

func start(n *Node) {
	n.meter.show(Status{})
	n.meter.lastError.Store(nil)
	n.meter.setFault(nil)
	starter, ok := n.impl.(Starter)
	if !ok {
		return
	}
	if err := guard(starter.Start); err != nil {
		n.noteError(err)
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

// retire drains and closes a graph, and leaves admission paused. It reports whether all messages got through.
// If not, the feeder is stopped and the state is as after a crash, so that a replay puts it right.
func (d *deployer) retire(g *graph, catchUp time.Duration) (clean bool) {
	g.stopRunners()
	d.catchUp(catchUp)
	d.rt.admission.Pause(admission.Deploy, true)
	g.draining.Store(true)
	left, tracked := d.drain(g)
	if left > 0 {
		d.feeder.stop()
		d.rt.log.Warn("some messages did not get through in time; those in the inbox will be replayed", "messages", left)
	}
	if !tracked {
		d.rt.saver.save(true)
	}
	if waiting, _ := d.rt.contexts.Waiting(); left > 0 && (tracked || waiting > 0) {
		d.rt.saver.restore()
	}
	return left == 0
}

// catchUp waits until the entries that have been acknowledged are in the flows.
func (d *deployer) catchUp(limit time.Duration) {
	began := time.Now()
	d.rt.inbox.Settle(d.rt.options.Stall)
	target := d.rt.inbox.Acknowledged()
	var stuck stall
	for last := uint64(0); time.Since(began) < limit; time.Sleep(drainPoll) {
		position := d.rt.admission.Fed()
		if position >= target || stuck.observe(position == last, d.rt.options.Stall) > 0 {
			return
		}
		last = position
		d.rt.admission.RequestFlush()
	}
}

// drain releases and flushes until all outcomes have settled or that has stalled, and then closes
// the nodes. It returns how many were left, and whether any of those had changed context.
func (d *deployer) drain(g *graph) (left int64, tracked bool) {
	began := time.Now()
	var stuck stall
	settled := d.rt.settled.Load()
	d.rt.loop.call(g.retryNow)
	for closed := false; ; time.Sleep(drainPoll) {
		d.rt.loop.call(func() { g.release() })
		d.rt.loop.call(func() {
			before := settled
			settled = d.rt.settled.Load()
			stuck.observe(settled == before, d.rt.options.Stall)
			if d.worthWaiting(g, stuck.count, time.Since(began)) {
				return
			}
			g.awaitBackground()
			left, _ = d.rt.admission.Load()
			_, open := d.rt.contexts.Waiting()
			closed, tracked = true, left > 0 && open > 0
			if tracked {
				d.rt.contexts.Invalidate()
			}
			d.closeNodes(g)
		})
		if closed {
			return left, tracked
		}
		d.rt.admission.RequestFlush()
	}
}

// worthWaiting reports whether a drain should go on. Stalls counts the periods of [Options.Stall] without progress.
func (d *deployer) worthWaiting(g *graph, stalls int, spent time.Duration) bool {
	switch left, _ := d.rt.admission.Load(); {
	case g.anyInBackground() && spent < maxWriteStalls*d.rt.options.Stall:
		return true
	case left == 0 || spent > maxDrainStalls*d.rt.options.Stall:
		return false
	}
	return stalls == 0 || stalls < maxWriteStalls && g.writing() && !d.rt.options.storeFails()
}

func (g *graph) retryNow() {
	for _, n := range g.nodes {
		if !n.runGroup.inBackground() {
			n.retries.try()
		}
	}
}

func (d *deployer) closeNodes(g *graph) {
	for _, n := range g.nodes {
		n.closed.Store(true)
		d.rt.faults.set(n.id, nil)
	}
	for _, n := range slices.Backward(g.startOrder()) {
		_, failed := n.handler.(*broken)
		if closer, ok := n.impl.(Closer); ok && !failed {
			n.attempt(closer.Close)
		}
	}
	for _, group := range g.runGroups {
		group.close()
	}
	for o := range d.rt.dispatcher.open.all() {
		o.abandon()
	}
}

func (d *deployer) closeUnclaimed(g *graph) {
	for _, resource := range d.kept.unclaimed(g) {
		if err := resource.Close(); err != nil {
			d.rt.log.Warn(err.Error())
		}
	}
}
