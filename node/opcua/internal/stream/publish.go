package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gopcua/opcua/ua"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/node/opcua/internal/client"
)

const (
	// publishMargin is how late a keep-alive may be before the subscription counts as dead.
	publishMargin    = 5 * time.Second
	overflowShownFor = time.Minute
)

// overflow is the last time that a queue on the server was full.
type overflow struct {
	at, reportedAt time.Time
	text           string
}

func (s *Stream) takeAcks() (acks []*ua.SubscriptionAcknowledgement) {
	s.mu.Lock()
	defer s.mu.Unlock()
	acks, s.acks = s.acks, nil
	return acks
}

// publish asks for the next notifications.
func (s *Stream) publish(ctx context.Context) work {
	session, id := s.session, s.Subscription.ID
	request := &ua.PublishRequest{SubscriptionAcknowledgements: s.takeAcks()}
	timeout := s.Subscription.Interval*time.Duration(min(s.Subscription.KeepAlive, 1000)+1) + publishMargin
	return func() func() error {
		response, err := client.CallWithin[*ua.PublishResponse](ctx, session, request, timeout)
		return func() error {
			switch {
			case client.IsAny(err, ua.StatusBadNoSubscription, ua.StatusBadSubscriptionIDInvalid):
				if id == s.Subscription.ID {
					s.loseSubscription()
				}
				return nil
			case err != nil:
				return err
			case response.SubscriptionID != s.Subscription.ID:
				return nil
			}
			err := s.receive(ctx, response)
			if err == nil && s.Subscription.outdated && !response.MoreNotifications {
				s.abandon(ctx)
			}
			return err
		}
	}
}

// receive takes a response, after the messages before it that never came.
func (s *Stream) receive(ctx context.Context, response *ua.PublishResponse) error {
	message, sub := response.NotificationMessage, &s.Subscription
	sub.silences = 0
	if sub.next == 0 {
		s.resume(response)
	}
	for sub.ID != 0 && sub.next < message.SequenceNumber {
		again, err := client.Call[*ua.RepublishResponse](ctx, s.session, &ua.RepublishRequest{SubscriptionID: sub.ID, RetransmitSequenceNumber: sub.next})
		if err != nil || again.NotificationMessage.SequenceNumber != sub.next || len(again.NotificationMessage.NotificationData) == 0 {
			return s.skipLost(ctx, message)
		}
		if err := s.take(ctx, again.NotificationMessage); err != nil {
			return err
		}
	}
	if len(message.NotificationData) == 0 || sub.ID == 0 { // a keep-alive has the number that is due
		return nil
	}
	return s.take(ctx, message)
}

// resume finds the first message that the last stream did not store. All that it acknowledged is stored,
// and so is all up to the saved number, which is acknowledged now.
func (s *Stream) resume(first *ua.PublishResponse) {
	sub := &s.Subscription
	sub.firstNew = first.NotificationMessage.SequenceNumber
	sub.next = sub.firstNew
	for _, number := range first.AvailableSequenceNumbers {
		if number <= sub.Stored && sub.Stored < sub.firstNew { // the numbers may have wrapped
			s.acknowledge(&ua.SubscriptionAcknowledgement{SubscriptionID: sub.ID, SequenceNumber: number})
		} else {
			sub.next = min(sub.next, number)
		}
	}
}

// skipLost goes on after a message that the server cannot send again. A new subscription gives each tag's present value.
func (s *Stream) skipLost(ctx context.Context, next *ua.NotificationMessage) error {
	s.sink.Lost(errors.New("the server cannot send some changes again; they are missing unless its history has them"))
	for _, t := range s.Tags {
		t.interrupted = true
	}
	err := s.take(ctx, next)
	s.abandon(ctx)
	return err
}

// take stores a message's changes, and acknowledges it once they are durable.
func (s *Stream) take(ctx context.Context, message *ua.NotificationMessage) error {
	b := batch{repeats: message.SequenceNumber < s.Subscription.firstNew}
	ended := false
	for _, data := range message.NotificationData {
		switch notification := data.Value.(type) {
		case *ua.DataChangeNotification:
			s.collect(&b, notification.MonitoredItems)
		case *ua.StatusChangeNotification:
			ended = true
		}
	}
	ack := &ua.SubscriptionAcknowledgement{SubscriptionID: s.Subscription.ID, SequenceNumber: message.SequenceNumber}
	if err := s.commit(ctx, &b, ack); err != nil {
		return err
	}
	s.Subscription.Stored, s.Subscription.next = message.SequenceNumber, max(message.SequenceNumber+1, 1)
	if b.overflowed != nil {
		s.noteOverflow(ctx, b.overflowed)
	}
	if ended {
		s.abandon(ctx)
	}
	return nil
}

// batch is changes on their way to the sink. The tags move on only once that has taken them.
type batch struct {
	changes    []Change
	positions  map[*tag]*position
	gaps       []*gap
	overflowed *tag
	repeats    bool // see [Change.Repeat]
}

func (b *batch) positionOf(t *tag) *position {
	if b.positions == nil {
		b.positions = map[*tag]*position{}
	}
	p := b.positions[t]
	if p == nil {
		p = new(t.position)
		b.positions[t] = p
	}
	return p
}

func (s *Stream) collect(b *batch, items []*ua.MonitoredItemNotification) {
	counts := map[uint32]uint32{}
	for _, item := range items {
		counts[item.ClientHandle]++
	}
	b.changes = slices.Grow(b.changes, len(items))
	for _, item := range items {
		t := s.Subscription.byHandle[item.ClientHandle]
		if t == nil {
			continue
		}
		t.heard, t.suspect = true, false
		p := b.positionOf(t)
		// Not every server flags an overflow, so a queue that comes back full counts as one.
		if client.Overflowed(item.Value.Status) || t.Queue > 1 && counts[t.Handle] >= t.Queue {
			p.interrupted, b.overflowed, counts[t.Handle] = true, t, 0
		}
		if p.interrupted && s.config.Archive && !t.noHistory {
			b.addGap(t, p.Source, sourceTime(item.Value))
		}
		if stamp, isNew := p.advance(item.Value); isNew {
			b.changes = t.appendChange(b.changes, item.Value, stamp)
		}
	}
}

// commit hands a batch to the sink. Ack, if it is not nil, is sent once the batch is durable.
func (s *Stream) commit(ctx context.Context, b *batch, ack *ua.SubscriptionAcknowledgement) error {
	for i := range b.changes {
		b.changes[i].Repeat = b.repeats
	}
	if len(b.changes) == 0 {
		s.acknowledge(ack)
	} else if err := s.store(ctx, b.changes, ack); err != nil {
		return err
	}
	for t, p := range b.positions {
		if t.Source.IsZero() && !p.Source.IsZero() { // without a saved time, a crash leaves nowhere to read history from
			s.saveSoon()
		}
		t.position = *p
	}
	s.Gaps = append(s.Gaps, b.gaps...)
	s.Gaps = s.Gaps[max(len(s.Gaps)-maxGaps, 0):]
	s.unsaved = s.unsaved || len(b.changes) > 0
	return nil
}

// store fails only when the stream must stop. Changes that can never be stored are the sink's to report.
func (s *Stream) store(ctx context.Context, changes []Change, ack *ua.SubscriptionAcknowledgement) error {
	stored := make(chan struct{})
	err := s.sink.Store(ctx, changes, func(err error) {
		if err == nil {
			s.acknowledge(ack)
			close(stored)
		}
	})
	switch {
	case err == nil:
		s.stored = stored
	case ctx.Err() != nil || errors.Is(err, flow.ErrStopped):
		return err
	}
	return nil
}

func (s *Stream) acknowledge(ack *ua.SubscriptionAcknowledgement) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ack != nil {
		s.acks = append(s.acks, ack)
	}
}

func (s *Stream) noteOverflow(ctx context.Context, t *tag) {
	s.overflow.at = time.Now()
	if time.Since(s.overflow.reportedAt) > overflowShownFor {
		s.overflow.reportedAt = s.overflow.at
		s.overflow.text = fmt.Sprintf("overflow: the server's queue of %d for %s was full, so changes are missing unless its history has them", t.Queue, t.Path)
		s.sink.Lost(errors.New(s.overflow.text))
	}
	if s.config.Archive {
		s.shortenInterval(ctx, s.Subscription.Interval/2)
	}
}
