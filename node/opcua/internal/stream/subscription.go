package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/gopcua/opcua/ua"

	"github.com/parqflow/parqflow/node/opcua/internal/client"
)

const (
	keepAliveEvery = 2 * time.Second
	// minInterval is the shortest time between publishes that the stream chooses by itself.
	minInterval      = 50 * time.Millisecond
	maxNotifications = 10_000
	// A server sets memory aside for each queue, so many tags get shorter ones.
	queuedInAll, minQueue, maxQueue = 1_000_000, 100, 10_000
)

// subscription is the stream's subscription on the server. Its ID is 0 while there is none.
type subscription struct {
	ID        uint32        `json:"id"`
	Interval  time.Duration `json:"interval"`
	KeepAlive uint32        `json:"keepAlive"`
	Handles   uint32        `json:"handles"` // the last one given out
	Stored    uint32        `json:"stored"`  // the sequence number of the last message that was handed on
	Settings  Settings      `json:"settings"`

	next     uint32 // the sequence number that is due, or 0 if that is not known
	firstNew uint32 // the last process may have stored the messages before it
	byHandle map[uint32]*tag
	silences int  // connections in a row that ended in a timeout, with nothing published
	outdated bool // it cannot take new settings, and is made anew once its queues are empty
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func fromMilliseconds(count float64) time.Duration {
	if !(count > 0) {
		return 0
	}
	return time.Duration(min(count, milliseconds(24*time.Hour)) * float64(time.Millisecond))
}

// counts returns the publishes after which the server sends a keep-alive, and after which it gives up on the client.
func counts(interval time.Duration) (keepAlive, lifetime uint32) {
	keepAlive = uint32(max(keepAliveEvery/interval, 1))
	return keepAlive, max(uint32(client.SessionTimeout/interval), 3*keepAlive)
}

func (s *Stream) subscribe(ctx context.Context, settings Settings) error {
	keepAlive, lifetime := counts(settings.Every)
	response, err := client.Call[*ua.CreateSubscriptionResponse](ctx, s.session, &ua.CreateSubscriptionRequest{
		RequestedPublishingInterval: milliseconds(settings.Every), RequestedMaxKeepAliveCount: keepAlive, RequestedLifetimeCount: lifetime,
		MaxNotificationsPerPublish: maxNotifications, PublishingEnabled: true,
	})
	if err != nil {
		return fmt.Errorf("it gives no subscription: %w", err)
	}
	s.Subscription = subscription{
		ID: response.SubscriptionID, Interval: fromMilliseconds(response.RevisedPublishingInterval), KeepAlive: response.RevisedMaxKeepAliveCount,
		Settings: settings, next: 1, byHandle: map[uint32]*tag{},
	}
	return nil
}

// shortenInterval asks the server to publish more often, so that a short queue does not fill.
func (s *Stream) shortenInterval(ctx context.Context, interval time.Duration) {
	interval = max(interval, minInterval)
	if interval < s.Subscription.Interval {
		s.askInterval(ctx, interval)
	}
}

func (s *Stream) askInterval(ctx context.Context, interval time.Duration) {
	keepAlive, lifetime := counts(interval)
	response, err := client.Call[*ua.ModifySubscriptionResponse](ctx, s.session, &ua.ModifySubscriptionRequest{
		SubscriptionID: s.Subscription.ID, RequestedPublishingInterval: milliseconds(interval),
		RequestedMaxKeepAliveCount: keepAlive, RequestedLifetimeCount: lifetime, MaxNotificationsPerPublish: maxNotifications,
	})
	if err == nil { // else it goes on as it was
		s.Subscription.Interval, s.Subscription.KeepAlive = fromMilliseconds(response.RevisedPublishingInterval), response.RevisedMaxKeepAliveCount
	}
}

// applySettings gives a resumed subscription the settings of the watches. It changes that in place,
// since the changes in its queues would end with it.
func (s *Stream) applySettings(ctx context.Context) error {
	sub, watches := &s.Subscription, s.watched()
	if !s.config.Archive || sub.ID == 0 || len(watches) == 0 || watches[0].Settings == sub.Settings {
		return nil
	}
	settings, before := watches[0].Settings, sub.Interval
	s.askInterval(ctx, settings.Every)
	ignored := settings.Every != sub.Settings.Every && settings.Every != before && sub.Interval == before
	sub.Settings = Settings{} // until all are applied
	err := s.modifyItems(ctx, watches[0])
	if ctx.Err() != nil || s.session.Alive.Err() != nil {
		return cmp.Or(ctx.Err(), context.Cause(s.session.Alive))
	}
	sub.outdated = ignored || err != nil
	if !sub.outdated {
		sub.Settings = settings
	}
	return nil
}

// modifyItems gives each monitored tag the sampling interval and queue of w.
func (s *Stream) modifyItems(ctx context.Context, w Watch) error {
	tags := slices.Collect(maps.Values(s.Subscription.byHandle))
	results, err := client.InBatches(tags, 500, func(batch []*tag) ([]*ua.MonitoredItemModifyResult, error) {
		request := &ua.ModifyMonitoredItemsRequest{SubscriptionID: s.Subscription.ID, TimestampsToReturn: ua.TimestampsToReturnBoth}
		for _, t := range batch {
			request.ItemsToModify = append(request.ItemsToModify, &ua.MonitoredItemModifyRequest{MonitoredItemID: t.Item, RequestedParameters: s.parameters(w, t.Handle)})
		}
		response, err := client.Call[*ua.ModifyMonitoredItemsResponse](ctx, s.session, request)
		if err != nil {
			return nil, err
		}
		return response.Results, nil
	})
	safe := time.Duration(math.MaxInt64)
	for i, result := range results {
		if client.IsBad(result.StatusCode) {
			err = client.StatusError(result.StatusCode)
			continue
		}
		tags[i].Queue = result.RevisedQueueSize
		safe = min(safe, safeInterval(result.RevisedSamplingInterval, result.RevisedQueueSize))
	}
	s.shortenInterval(ctx, safe)
	return err
}

// safeInterval returns the time in which a tag that is sampled every so many milliseconds may fill half its queue.
func safeInterval(sampling float64, queue uint32) time.Duration {
	if sampling > 0 {
		return fromMilliseconds(sampling * float64(queue) / 2)
	}
	return math.MaxInt64
}

// forgetSubscription has the next survey subscribe anew.
func (s *Stream) forgetSubscription() {
	s.Subscription, s.surveyAt = subscription{}, time.Time{}
	for _, t := range s.Tags {
		t.Handle, t.interrupted, t.noHistory = 0, true, false
	}
	s.takeAcks()
}

// loseSubscription is forgetSubscription for one that the server no longer has.
func (s *Stream) loseSubscription() {
	if s.config.Archive && len(s.Tags) > 0 {
		s.sink.Lost(errors.New("the last subscription has ended, so the changes since are missing unless the server's history has them"))
	}
	s.forgetSubscription()
}

// abandon deletes a subscription that cannot be trusted.
func (s *Stream) abandon(ctx context.Context) {
	// If this fails, it has gone already.
	_, _ = client.Call[*ua.DeleteSubscriptionsResponse](ctx, s.session, &ua.DeleteSubscriptionsRequest{SubscriptionIDs: []uint32{s.Subscription.ID}})
	s.forgetSubscription()
}

// monitor has the server report the changes of variables. One that it refuses costs only itself.
func (s *Stream) monitor(ctx context.Context, variables []variable) error {
	safe := time.Duration(math.MaxInt64)
	_, err := client.InBatches(variables, 500, func(batch []variable) ([]*ua.MonitoredItemCreateResult, error) {
		first := s.Subscription.Handles + 1
		s.Subscription.Handles += uint32(len(batch))
		request := &ua.CreateMonitoredItemsRequest{SubscriptionID: s.Subscription.ID, TimestampsToReturn: ua.TimestampsToReturnBoth}
		for i, v := range batch {
			request.ItemsToCreate = append(request.ItemsToCreate, &ua.MonitoredItemCreateRequest{
				ItemToMonitor: client.Attribute(v.ID, ua.AttributeIDValue), MonitoringMode: ua.MonitoringModeReporting,
				RequestedParameters: s.parameters(v.watch, first+uint32(i)),
			})
		}
		response, err := client.Call[*ua.CreateMonitoredItemsResponse](ctx, s.session, request)
		if err != nil {
			return nil, err
		}
		for i, result := range response.Results[:min(len(response.Results), len(batch))] {
			t := s.Tags[batch[i].Path]
			if client.IsBad(result.StatusCode) {
				s.problems = append(s.problems, fmt.Errorf("%s cannot be read: %w", t.Path, client.StatusError(result.StatusCode)))
				continue
			}
			t.Handle, t.Item, t.Queue, t.heard = first+uint32(i), result.MonitoredItemID, result.RevisedQueueSize, true
			s.Subscription.byHandle[t.Handle] = t
			s.saveSoon()
			if s.config.Archive {
				safe = min(safe, safeInterval(result.RevisedSamplingInterval, t.Queue))
			}
		}
		return response.Results, nil
	})
	s.shortenInterval(ctx, safe)
	return err
}

func (s *Stream) parameters(w Watch, handle uint32) *ua.MonitoringParameters {
	depth := uint32(min(max(queuedInAll/max(len(s.Tags), 1), minQueue), maxQueue))
	parameters := &ua.MonitoringParameters{
		ClientHandle: handle, SamplingInterval: milliseconds(w.Sample), QueueSize: cmp.Or(w.Queue, depth), DiscardOldest: true,
	}
	if w.Deadband != nil {
		parameters.Filter = ua.NewExtensionObject(w.Deadband)
	}
	return parameters
}

// unmonitor ends the reports for tags. Any that the server still sends have a handle that is not known.
func (s *Stream) unmonitor(ctx context.Context, tags []*tag) {
	var items []uint32
	for _, t := range tags {
		if t.Handle != 0 {
			items = append(items, t.Item)
			delete(s.Subscription.byHandle, t.Handle)
			s.saveSoon()
		}
		t.Handle, t.interrupted, t.suspect = 0, true, false
	}
	_, _ = client.InBatches(items, 500, func(batch []uint32) ([]ua.StatusCode, error) {
		_, err := client.Call[*ua.DeleteMonitoredItemsResponse](ctx, s.session, &ua.DeleteMonitoredItemsRequest{SubscriptionID: s.Subscription.ID, MonitoredItemIDs: batch})
		return make([]ua.StatusCode, len(batch)), err
	})
}
