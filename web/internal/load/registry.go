package load

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"

	"github.com/parqflow/parqflow/internal/httpio"
)

// remembered is how many loads that have ended are kept for a page that lost the reply.
const remembered = 64

// Outcome is how a load ended. With neither Loaded nor Error, it was stopped before it stored anything.
type Outcome struct {
	Loaded *Loaded `json:"loaded,omitempty"`
	Error  string  `json:"error,omitempty"`
	// Unseen says that this run of the server never had the load. An earlier run may have.
	Unseen bool `json:"unseen,omitempty"`
}

// registry knows the latest loads by the ids that pages gave them.
type registry struct {
	mu    sync.Mutex
	loads []*entry
}

type entry struct {
	id   string
	stop func()
	// outcome is set once done is closed.
	done    chan struct{}
	outcome Outcome
}

// find returns the entry that has the id of fresh, and adds fresh if there is none.
func (r *registry) find(fresh *entry) *entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	if at := slices.IndexFunc(r.loads, func(e *entry) bool { return e.id == fresh.id }); at >= 0 {
		return r.loads[at]
	}
	if at := slices.IndexFunc(r.loads, (*entry).isDone); at >= 0 && len(r.loads) >= remembered {
		r.loads = slices.Delete(r.loads, at, at+1)
	}
	r.loads = append(r.loads, fresh)
	return fresh
}

func (e *entry) isDone() bool {
	select {
	case <-e.done:
		return true
	default:
		return false
	}
}

// begin refuses an id that it has seen: that of a load which was stopped on its way here, or which a browser sends again.
func (r *registry) begin(id string, stop func()) (finish func(*Loaded, error), err error) {
	e := &entry{id: id, stop: stop, done: make(chan struct{})}
	if id != "" && r.find(e) != e {
		return nil, httpio.Errorf(http.StatusConflict, "this load has been sent or stopped before")
	}
	return func(loaded *Loaded, err error) {
		e.outcome.Loaded = loaded
		if err != nil && !errors.Is(err, errStopped) {
			e.outcome.Error = err.Error()
		}
		close(e.done)
	}, nil
}

func (r *registry) stop(ctx context.Context, id string) (Outcome, error) {
	unseen := &entry{id: id, stop: func() {}, done: make(chan struct{}), outcome: Outcome{Unseen: true}}
	close(unseen.done)
	e := r.find(unseen)
	e.stop()
	select {
	case <-e.done:
		return e.outcome, nil
	case <-ctx.Done():
		return Outcome{}, ctx.Err()
	}
}
