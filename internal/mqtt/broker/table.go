package broker

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/parqflow/parqflow/internal/mqtt/protocol"
)

const (
	// maxSessions bounds the sessions. At the limit, one whose client is away gives way to a new one.
	maxSessions = 50_000
	// maxSubscriptions bounds those of one session, and maxLevels the levels of a filter.
	maxSubscriptions, maxLevels = 10_000, 64
	// takeoverTimeout bounds the wait for a client's earlier connection to end.
	takeoverTimeout = 5 * time.Second
)

var errOverflow = errors.New("it does not keep up with its subscriptions, so messages for it are dropped")

// sessionTable holds the sessions and their subscriptions, and hands each message to those that want it.
type sessionTable struct {
	retained    *retainedStore
	notify      func(Event)
	publishWill func(*message) // must not block
	queued      atomic.Int64

	mu        sync.RWMutex
	byID      map[string]*session
	filters   filterTree
	connected int
}

func newSessionTable(retained *retainedStore, notify func(Event), publishWill func(*message)) *sessionTable {
	return &sessionTable{retained: retained, notify: notify, publishWill: publishWill, byID: map[string]*session{}}
}

// attach gives c its session, after ending the connection that has it. It calls accept before any message can be sent.
func (t *sessionTable) attach(c *conn, accept func(resumed bool)) error {
	giveUp := time.After(takeoverTimeout)
	for {
		holder, err := t.tryAttach(c, accept)
		if holder == nil {
			return err
		}
		holder.stop(packets.ErrSessionTakenOver)
		select {
		case <-holder.left:
		case <-giveUp:
			return packets.ErrServerUnavailable
		}
	}
}

func (t *sessionTable) tryAttach(c *conn, accept func(resumed bool)) (holder *conn, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.byID[c.clientID]
	if s != nil && s.conn != nil {
		return s.conn, nil
	}
	resumed := s != nil && !c.clean
	if resumed {
		s.stopTimers()
	} else {
		if !t.makeRoom(s) {
			return nil, packets.ErrServerUnavailable
		}
		s = &session{id: c.clientID, allQueued: &t.queued}
		t.byID[s.id] = s
	}
	c.session = s
	accept(resumed)
	s.setConn(c)
	if resumed {
		c.out.wake()
	}
	t.connected++
	c.notify(Event{Kind: Connected, Clients: t.connected})
	return nil, nil
}

// makeRoom ends the session that a new one replaces, or at the limit one whose client is away.
func (t *sessionTable) makeRoom(replaced *session) bool {
	if replaced != nil {
		t.end(replaced)
	}
	if len(t.byID) >= maxSessions && t.connected < len(t.byID) {
		for _, s := range t.byID {
			if s.conn == nil {
				t.end(s)
				break
			}
		}
	}
	return len(t.byID) < maxSessions
}

// detach leaves c's session to expire, and its will, if it still has one, to be published after its delay.
func (t *sessionTable) detach(c *conn, reason error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := c.session
	s.setConn(nil)
	t.connected--
	c.notify(Event{Kind: Disconnected, Clients: t.connected, Err: reason})
	if c.will != nil {
		s.will = c.will
		t.after(c.willDelay, &s.willDelay, func() { t.flushWill(s) })
	}
	if c.expiry == 0 {
		t.end(s)
	} else if c.expiry < math.MaxUint32 {
		t.after(c.expiry, &s.expiry, func() { t.end(s) })
	}
}

// after sets a timer that calls fn with the lock held, unless it has been taken out of its place by then.
func (t *sessionTable) after(seconds uint32, place **time.Timer, fn func()) {
	var timer *time.Timer
	timer = time.AfterFunc(time.Duration(seconds)*time.Second, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if *place == timer {
			fn()
		}
	})
	*place = timer
}

func (t *sessionTable) flushWill(s *session) {
	if s.will != nil {
		t.publishWill(s.will)
		s.will = nil
	}
}

func (s *session) stopTimers() {
	for _, timer := range []*time.Timer{s.expiry, s.willDelay} {
		if timer != nil {
			timer.Stop()
		}
	}
	s.expiry, s.willDelay, s.will = nil, nil, nil
}

// end removes a session whose client is away.
func (t *sessionTable) end(s *session) {
	t.flushWill(s)
	s.stopTimers()
	for filter := range s.subscriptions {
		t.filters.remove(filter, s)
	}
	s.discard()
	delete(t.byID, s.id)
}

func (t *sessionTable) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.byID {
		s.stopTimers()
	}
}

// subscribe adds or replaces a subscription, and queues the retained messages that it asks for.
func (t *sessionTable) subscribe(s *session, sub protocol.Subscription) error {
	if err := protocol.CheckFilter(sub.Filter); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	_, existed := s.subscriptions[sub.Filter]
	switch {
	case strings.Count(sub.Filter, "/") >= maxLevels:
		return fmt.Errorf("its filter has more than %d levels", maxLevels)
	case existed:
		t.filters.remove(sub.Filter, s)
	case len(s.subscriptions) >= maxSubscriptions:
		return fmt.Errorf("the client has %d already", maxSubscriptions)
	case s.subscriptions == nil:
		s.subscriptions = map[string]protocol.Subscription{}
	}
	s.subscriptions[sub.Filter] = sub
	t.filters.add(subscriber{s, sub})
	if _, shared := protocol.SplitShare(sub.Filter); shared || sub.RetainHandling == 2 || sub.RetainHandling == 1 && existed {
		return nil
	}
	for _, m := range t.retained.match(sub.Filter) {
		copied := outbound{message: m, retain: true}
		copied.match(sub)
		t.enqueue(s, copied)
	}
	return nil
}

func (t *sessionTable) unsubscribe(s *session, filter string) (sub protocol.Subscription, existed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	sub, existed = s.subscriptions[filter]
	if existed {
		delete(s.subscriptions, filter)
		t.filters.remove(filter, s)
	}
	return sub, existed
}

// publish retains m if it asks for that, and queues one copy for each session that wants it.
func (t *sessionTable) publish(m *message) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	subscribers := t.filters.match(m.Topic)
	if !m.Retain && len(subscribers) == 0 {
		return
	}
	kept := new(*m) // only now does it need the heap
	if m.Retain {
		t.retained.put(kept)
	}
	t.distribute(kept, subscribers)
}

func (t *sessionTable) distribute(m *message, subscribers []subscriber) {
	copies := make(map[*session]outbound, len(subscribers))
	for _, sub := range subscribers {
		if !sub.NoLocal || sub.session.id != m.publisher {
			copied := copies[sub.session]
			copied.message = m
			copied.match(sub.Subscription)
			copies[sub.session] = copied
		}
	}
	for s, copied := range copies {
		if c := t.enqueue(s, copied); c != nil {
			c.out.wake()
		}
	}
}

// match adds to a copy what one more matching subscription asks for.
func (o *outbound) match(sub protocol.Subscription) {
	o.qos = max(o.qos, min(o.QoS, sub.QoS))
	o.retain = o.retain || o.Retain && sub.RetainAsPublished
	if sub.ID != 0 {
		o.subscriptionIDs = append(o.subscriptionIDs, sub.ID)
	}
}

func (t *sessionTable) enqueue(s *session, m outbound) *conn {
	c, overflowed := s.enqueue(m)
	if overflowed {
		t.notify(Event{Kind: Problem, ClientID: s.id, Err: errOverflow})
	}
	return c
}
