// Package stream keeps an OPC UA subscription alive, and hands on each change that the server has.
//
// A lost connection resumes its session, and asks again for what was not acknowledged. A lost session
// subscribes anew. What fell between, or out of a full queue, is read from the server's history.
package stream

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/gopcua/opcua/ua"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/node/internal/plc"
	"github.com/parqflow/parqflow/node/opcua/internal/client"
)

const (
	tickEvery             = 250 * time.Millisecond
	pingEvery             = 3 * time.Second
	firstRetry, lastRetry = 100 * time.Millisecond, time.Second
)

// Config is what stays the same for as long as a stream runs.
type Config struct {
	client.Options
	// Archive makes the stream keep every change: a watch takes in all the variables below its node,
	// gaps are filled from history, and a variable that goes quiet is checked by a read.
	Archive bool
	// Name, if set, is the name under which the stream's state outlives the process.
	Name string
}

// Watch asks for the changes of a node.
type Watch struct {
	// Node is a name that [client.Tree.Find] takes.
	Node string
	Settings
	Deadband *ua.DataChangeFilter
}

// Settings say how closely a node is watched. In an archive, all watches have the same.
type Settings struct {
	// Every is the time between publishes. The first watch decides it.
	Every time.Duration `json:"every"`
	// Sample is how often the server looks at the value. Zero is as often as it can.
	Sample time.Duration `json:"sample"`
	// Queue is how many changes the server keeps between publishes. Zero is as many as is reasonable.
	Queue uint32 `json:"queue"`
}

// Change is one reading of a tag.
type Change struct {
	*ua.DataValue
	// Tag is the browse path, or without [Config.Archive] the watch's node.
	Tag string
	// Time is the source's, in whole microseconds, and distinct from that of the tag's last change.
	Time time.Time
	// Repeat marks a change that may have been handed on before: it is from history, or was sent to a process that
	// was killed. It is the same for all the changes of one [Sink.Store].
	Repeat bool
}

// Sink takes what a stream yields. It is called from one goroutine.
type Sink interface {
	// Store calls synced once the changes are durable, unless it returns an error.
	Store(ctx context.Context, changes []Change, synced func(error)) error
	Show(flow.Status)
	// Lost tells of changes that the server may have dropped.
	Lost(error)
}

// Stream is a session and its one subscription.
type Stream struct {
	// Client may be used for other requests.
	Client *client.Client

	config Config
	sink   Sink
	stop   context.CancelCauseFunc
	done   chan struct{}
	wake   chan struct{}

	mu      sync.Mutex
	watches []Watch
	acks    []*ua.SubscriptionAcknowledgement

	// The rest belongs to the stream's goroutine.
	state
	connection
	stored   chan struct{} // closed once all that was stored so far is durable
	problems []error       // of the last survey
	overflow overflow
	savedAt  time.Time
	unsaved  bool
}

// connection is what lasts until the connection fails. Requests that take long run beside the
// stream's goroutine, one of each kind at a time, and send back a function that applies their result.
type connection struct {
	session  *client.Session
	results  chan func() error
	running  map[string]bool
	requests *sync.WaitGroup
	surveyAt time.Time
	pingAt   time.Time
	surveyed bool
}

// errDetached is the cause with which [Stream.Detach] stops a stream.
var errDetached = errors.New("the stream is detached")

// Start starts a stream, once its predecessor, which may be nil, has stopped.
// It takes over the session of a predecessor with the same config.
func Start(config Config, watches []Watch, sink Sink, predecessor *Stream) *Stream {
	ctx, stop := context.WithCancelCause(context.Background())
	s := &Stream{
		Client: client.New(config.Options), config: config, watches: watches, sink: sink, stop: stop,
		done: make(chan struct{}), wake: make(chan struct{}, 1), stored: make(chan struct{}),
		state: state{Tags: map[string]*tag{}},
	}
	close(s.stored)
	go func() {
		defer close(s.done)
		switch {
		case predecessor == nil:
		case predecessor.config == config:
			predecessor.Detach()
		default:
			predecessor.Close()
		}
		s.load()
		s.run(ctx)
		<-ctx.Done() // a sink that stops first does not say what becomes of the session
		if errors.Is(context.Cause(ctx), errDetached) && s.Subscription.ID != 0 {
			s.Client.Detach()
		} else {
			s.Client.Close()
			s.Ticket = client.Ticket{}
			s.forgetSubscription()
		}
		s.saveAtEnd()
	}()
	return s
}

// Close ends the session, and waits for that.
func (s *Stream) Close() {
	s.stop(nil)
	<-s.done
}

// Detach stops the stream, and waits for that. The server goes on queueing changes for the next stream of the same name.
func (s *Stream) Detach() {
	s.stop(errDetached)
	<-s.done
}

// Watch replaces what is watched. It never blocks.
func (s *Stream) Watch(watches []Watch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watches = watches
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *Stream) watched() []Watch {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.watches
}

func (s *Stream) run(ctx context.Context) {
	s.sink.Show(plc.Connecting)
	for pause := firstRetry; ; pause = min(2*pause, lastRetry) {
		began := time.Now()
		session, err := s.Client.Session(ctx)
		if err == nil {
			err = s.serve(ctx, session)
			if ctx.Err() != nil || errors.Is(err, flow.ErrStopped) {
				return
			}
			session.Drop(err)
			if client.IsAny(err, ua.StatusBadTimeout) {
				s.Subscription.silences++
			}
			err = fmt.Errorf("%s is lost: %w", s.config.URL, err)
			if time.Since(began) > lastRetry {
				pause = firstRetry
			}
		}
		if !s.rest(ctx, err, pause) {
			return
		}
	}
}

// rest shows why the stream is down, and waits. A deploy ends the wait.
func (s *Stream) rest(ctx context.Context, why error, pause time.Duration) bool {
	if ctx.Err() != nil {
		return false
	}
	s.sink.Show(plc.Failed(why))
	select {
	case <-time.After(pause):
	case <-s.wake:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// serve works with one connection until that fails.
func (s *Stream) serve(ctx context.Context, session *client.Session) (err error) {
	s.connection = connection{session: session, results: make(chan func() error), running: map[string]bool{}, requests: new(sync.WaitGroup)}
	defer s.requests.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	switch {
	case !session.Resumed || session.Ticket.Token != s.Ticket.Token:
		s.loseSubscription()
	case s.Subscription.silences > 1: // the session lives, and the subscription does not
		s.abandon(ctx)
	}
	s.Ticket = session.Ticket
	s.saveSoon()
	err = s.applySettings(ctx)

	ticker := time.NewTicker(tickEvery)
	defer ticker.Stop()
	for err == nil {
		s.startRequests(ctx)
		select {
		case apply := <-s.results:
			err = apply()
		case <-s.wake:
			s.surveyAt = time.Time{}
		case <-ticker.C:
		case <-session.Alive.Done():
			return context.Cause(session.Alive)
		case <-ctx.Done():
			return ctx.Err()
		}
		if err == nil && s.surveyed {
			s.sink.Show(s.status())
		}
	}
	return err
}

// startRequests starts each kind of request that is due and not under way.
func (s *Stream) startRequests(ctx context.Context) {
	now := time.Now()
	for _, request := range []struct {
		kind    string
		due     bool
		prepare func(context.Context) work
	}{
		{"publish", s.Subscription.ID != 0, s.publish},
		{"survey", now.After(s.surveyAt), s.survey},
		{"history", len(s.Gaps) > 0 && s.surveyed && now.After(s.Gaps[0].due), s.fill},
		{"ping", now.After(s.pingAt), s.ping},
		{"save", s.saveIsDue(), s.save},
	} {
		if request.due && !s.running[request.kind] {
			s.running[request.kind] = true
			s.start(ctx, request.kind, request.prepare(ctx))
		}
	}
}

// work runs beside the stream's goroutine, and so may use none of its state. What it returns runs on it.
type work func() (apply func() error)

func (s *Stream) start(ctx context.Context, kind string, w work) {
	results := s.results
	s.requests.Go(func() {
		apply := w()
		select {
		case results <- func() error { s.running[kind] = false; return apply() }:
		case <-ctx.Done():
		}
	})
}

func nothing() error { return nil }

func (s *Stream) ping(ctx context.Context) work {
	session := s.session
	s.pingAt = time.Now().Add(pingEvery)
	return func() func() error {
		session.Ping(ctx)
		return nothing
	}
}

func (s *Stream) status() flow.Status {
	switch working := len(s.Subscription.byHandle); {
	case len(s.problems) > 0 && working == 0:
		return plc.Failed(s.problems[0])
	case time.Since(s.overflow.at) < overflowShownFor:
		return plc.Impaired(s.overflow.text)
	case len(s.problems) == 1:
		return plc.Impaired(s.problems[0].Error())
	case len(s.problems) > 1:
		return plc.Impaired(fmt.Sprintf("%v, and %d more", s.problems[0], len(s.problems)-1))
	}
	return plc.Well("connected")
}
