package flow

import (
	"context"
	"maps"
	"slices"
	"time"
)

// slowCodeWait is how long [Runtime.CatchUp] waits for messages that users' slow code holds up.
const slowCodeWait = 200 * time.Millisecond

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
	var queues []*workQueue
	for until := time.Now().Add(slowCodeWait); ; time.Sleep(time.Millisecond) {
		busy := false
		rt.loop.call(func() {
			queues, busy = slices.Collect(maps.Values(rt.workQueues)), slices.ContainsFunc(rt.graph.Load().runGroups, (*runGroup).isBusy)
		})
		if !busy || time.Now().After(until) {
			break
		}
	}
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
