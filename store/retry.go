package store

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/errkind"
	"github.com/parqflow/parqflow/internal/order"
	"github.com/parqflow/parqflow/store/internal/operation"
	"github.com/parqflow/parqflow/store/internal/rejected"
)

// Retry chooses rejections to send again.
type Retry struct {
	// IDs, Target and Cause are as in a [Selection]. With none of them, all are sent.
	IDs           []string
	Target, Cause string
	// Options are laid over those of the first try, such as onInvalid=null.
	Options map[string]string
	// Flows take the messages that have to pass through them again. Without them those stay.
	Flows Flows
}

// Flows are the running flows, as a retry uses them.
type Flows interface {
	Revision() string
	// Rerun sends a rejection's source messages again, or with no origin gives its payload to its node.
	// Wait returns nil once nothing of them can be lost, and [errkind.ErrFilteredOut] if they did not come to that node.
	Rerun(ctx context.Context, r *Rejection, origin []byte, run order.Position, options map[string]string) (wait func() error)
}

// Retried counts the rejections that went through and are gone, and those that stay.
type Retried struct {
	Stored int `json:"stored"`
	Kept   int `json:"kept"`
	// Reasons are the first few why some stay.
	Reasons []string `json:"reasons"`
}

var (
	errNewerRow = errors.New("a newer row has its key")
	errNoFlows  = errors.New("it never reached a file, so only the flows can take it again: start the server, and retry it then")
)

// retryWindow is how many reruns may be under way at once.
const retryWindow = 256

// retryBatch bounds the writes of a retry that wait in memory for their commit.
const retryBatch = 5000

// retrying is one call of Retry.
type retrying struct {
	Retry
	store    *Store
	ctx      context.Context
	isChosen func(*Rejection) bool
	// run is the position that marks the writes of its reruns.
	run order.Position

	mu      sync.Mutex
	result  Retried
	removal rejected.Removal
	reasons map[string]string // of the rejections that are rerun
}

// Retry sends rejections again, each in its old place in the order of writes: it replaces the rows that were
// written before it, and none that were written after. One retry runs at a time, among all processes.
func (s *Store) Retry(ctx context.Context, retry Retry) (Retried, error) {
	r := &retrying{Retry: retry, store: s, ctx: ctx, result: Retried{Reasons: []string{}}, reasons: map[string]string{}}
	r.isChosen = s.rejected.Resolve(Selection{IDs: retry.IDs, Target: retry.Target, Cause: retry.Cause}).Matcher()
	if s.rejected.IsEmpty() {
		return r.result, nil
	}
	unlock, err := disk.Lock(ctx, s.fsys, disk.LockOf(filepath.Join(s.rejected.Dir, "retry")))
	if err != nil {
		return r.result, err
	}
	defer unlock()
	r.run, r.removal = s.counter.Next(), rejected.Removal{Done: map[string]bool{}, Rerun: map[string]order.Position{}}
	direct, byOrigin, err := r.choose()
	if err != nil {
		return r.result, err
	}
	direct = append(direct, r.rerunFromOrigins(byOrigin)...)
	slices.SortStableFunc(direct, func(a, b *Rejection) int { return a.Position.Compare(b.Position) })
	r.sendAgain(direct)
	stay, err := s.rejected.Remove(r.removal)
	for _, id := range stay {
		r.result.Stored--
		r.keep(1, r.reasons[id])
	}
	return r.result, cmp.Or(err, ctx.Err())
}

// choose divides the chosen rejections into those to send as they are, and those to run again from their source.
// A write's rows would come out the same from the same flows, so they are written directly unless the flows have changed.
// They also are if the retry brings options: those are then the remedy, and a rerun would bring the messages' other rows too.
func (r *retrying) choose() (direct []*Rejection, byOrigin map[string][]*Rejection, err error) {
	wanted := map[string]bool{}
	byOrigin = map[string][]*Rejection{}
	for rejection, err := range r.store.Rejected() {
		if err != nil {
			return nil, nil, err
		}
		chosen := r.isChosen(&rejection)
		switch {
		case r.Flows != nil && rejection.Origin != "" && (rejection.Target == "" || len(r.Options) == 0 && rejection.Revision != r.Flows.Revision()):
			// A rerun brings all the rows of its messages, chosen or not.
			byOrigin[rejection.Origin] = append(byOrigin[rejection.Origin], &rejection)
			wanted[rejection.Origin] = wanted[rejection.Origin] || chosen
		case chosen:
			direct = append(direct, &rejection)
		}
	}
	maps.DeleteFunc(byOrigin, func(id string, _ []*Rejection) bool { return !wanted[id] })
	return direct, byOrigin, nil
}

// rerunFromOrigins returns the chosen rejections for which that was not possible.
func (r *retrying) rerunFromOrigins(byOrigin map[string][]*Rejection) (left []*Rejection) {
	var waits window
	for id, origin := range r.store.rejected.Origins(func(id string) bool { return byOrigin[id] != nil }) {
		byNode := map[string][]*Rejection{}
		for _, rejection := range byOrigin[id] {
			byNode[rejection.Node] = append(byNode[rejection.Node], rejection)
		}
		delete(byOrigin, id)
		for _, node := range slices.Sorted(maps.Keys(byNode)) {
			group := byNode[node]
			if err := r.store.checkTypes(group[0], r.Options); err != nil {
				r.keep(len(group), err.Error())
				continue
			}
			wait := r.Flows.Rerun(r.ctx, group[0], origin, r.run, r.Options)
			waits.add(func() {
				// What was kept of a write serves where its message, or the file that it names, no longer gets there.
				if err := wait(); errors.Is(err, errkind.ErrFilteredOut) || errors.Is(err, errkind.ErrFileGone) && group[0].Target != "" {
					left = append(left, group...)
				} else {
					r.noteRerun(err, group...)
				}
			})
		}
	}
	waits.finish()
	left = append(left, slices.Concat(slices.Collect(maps.Values(byOrigin))...)...)
	return slices.DeleteFunc(left, func(rejection *Rejection) bool { return !r.isChosen(rejection) })
}

// sendAgain writes rejections that have a target, and gives the others to the nodes where they failed.
func (r *retrying) sendAgain(rejections []*Rejection) {
	var writing sync.WaitGroup
	var waits window
	for i, rejection := range rejections {
		if i > 0 && i%retryBatch == 0 {
			r.store.Flush()
			writing.Wait()
		}
		switch {
		case r.ctx.Err() != nil:
			r.keep(1, r.ctx.Err().Error())
		case rejection.Target != "":
			writing.Add(1)
			r.store.writeAgain(r.ctx, rejection, r.Options, func(result Result, err error) {
				defer writing.Done()
				if err == nil && result.RowsWritten == 0 && result.RowsSkipped > 0 {
					err = errNewerRow
				}
				r.noteWrite(err, rejection)
			})
		case r.Flows == nil:
			r.keep(1, errNoFlows.Error())
		default:
			wait := r.Flows.Rerun(r.ctx, rejection, nil, r.store.counter.Next(), r.Options)
			waits.add(func() { r.noteWrite(wait(), rejection) })
		}
	}
	r.store.Flush()
	waits.finish()
	writing.Wait()
}

func (r *retrying) noteWrite(err error, rejection *Rejection) {
	// A message whose rows are now set aside one by one has gone through.
	if err != nil && (rejection.Target != "" || !isSetAside(err)) {
		r.keep(1, err.Error())
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.result.Stored++
	r.removal.Done[rejection.ID] = true
}

func (r *retrying) noteRerun(err error, group ...*Rejection) {
	if err != nil && !isSetAside(err) {
		r.keep(len(group), err.Error())
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, rejection := range group {
		r.result.Stored++
		r.removal.Rerun[rejection.ID], r.reasons[rejection.ID] = r.run, rejection.Reason
	}
}

func (r *retrying) keep(count int, reason string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.result.Kept += count
	if len(r.result.Reasons) < operation.MaxWarnings && !slices.Contains(r.result.Reasons, reason) {
		r.result.Reasons = append(r.result.Reasons, reason)
	}
}

func isSetAside(err error) bool { return errors.Is(err, ErrSetAside) }

// window runs waits in order, and lets only so many be outstanding.
type window struct{ waits []func() }

func (w *window) add(wait func()) {
	w.waits = append(w.waits, wait)
	if len(w.waits) >= retryWindow {
		w.finish()
	}
}

func (w *window) finish() {
	for _, wait := range w.waits {
		wait()
	}
	w.waits = nil
}
