package flow

import (
	"context"
	"slices"
	"time"
)

// How long [Runtime.CatchUp] waits for users' code, so that one slow flow does not stop all queries.
const (
	// slowCodeWait bounds the wait for code that outlasts its time slice.
	slowCodeWait = 200 * time.Millisecond
	// backlogWait bounds the wait for many runs of brief code.
	backlogWait = 2 * time.Second
)

// CatchUp waits until the messages that the inbox has acknowledged have gone as far as they can by themselves: to the
// store, or into a node that holds them. A read that follows it finds their rows. Its errors are [ErrBusy] and [ErrStopped].
func (rt *Runtime) CatchUp(ctx context.Context) error {
	if err := rt.admission.Enter(ctx, 0, rt.inbox.Acknowledged(), true); err != nil {
		return err
	}
	rt.admission.Leave(0)
	if unsettled, _ := rt.admission.Load(); unsettled == 0 {
		return nil
	}
	groups, kinds := rt.graph.Load().waysToFiles()
	rt.awaitRunGroups(groups)
	var queues []*workQueue
	rt.loop.call(func() {
		for kind, queue := range rt.workQueues {
			if kinds[kind] {
				queues = append(queues, queue)
			}
		}
	})
	for _, l := range queues {
		passed := make(chan struct{})
		l.add(job{&Msg{node: &Node{}}, func() { close(passed) }})
		select {
		case <-passed:
		case <-ctx.Done():
			return ErrBusy
		}
	}
	return nil
}

// CatchUp is [Runtime.CatchUp], for a source whose context is complete only once its earlier entries are unpacked.
// It must not be called on the loop.
func (n *Node) CatchUp(ctx context.Context) error { return n.rt.CatchUp(ctx) }

// waysToFiles returns the run groups and the types of the nodes that lead to a file. A read waits for no others.
func (g *graph) waysToFiles() (groups map[*runGroup]bool, kinds map[string]bool) {
	groups, kinds = map[*runGroup]bool{}, map[string]bool{}
	for _, n := range g.nodes {
		if !n.leadsToFile {
			continue
		}
		kinds[n.kind] = true
		if n.runGroup != nil {
			groups[n.runGroup] = true
		}
	}
	return groups, kinds
}

// awaitRunGroups waits until the groups have handled what has arrived so far, or their code proves too slow.
func (rt *Runtime) awaitRunGroups(groups map[*runGroup]bool) {
	const pause = time.Millisecond
	var behind []*runGroup // on the loop
	waiting, slow := false, false
	look := func() { waiting, slow = len(behind) > 0, slices.ContainsFunc(behind, (*runGroup).inBackground) }
	rt.loop.call(func() {
		for g := range groups {
			if g.afterBacklog(func() { behind = slices.DeleteFunc(behind, func(other *runGroup) bool { return other == g }) }) {
				behind = append(behind, g)
			}
		}
		look()
	})
	var inSlowCode time.Duration
	for began := time.Now(); waiting && inSlowCode < slowCodeWait && time.Since(began) < backlogWait; {
		paused := time.Now()
		time.Sleep(pause)
		rt.loop.call(look)
		if slow {
			inSlowCode += time.Since(paused)
		}
	}
}
