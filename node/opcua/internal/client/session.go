package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gopcua/opcua/ua"
	"github.com/gopcua/opcua/uacp"
	"github.com/gopcua/opcua/uasc"
)

const (
	dialTimeout    = 5 * time.Second
	requestTimeout = 10 * time.Second
)

// Session is one connection to a server. It is safe from any goroutine.
type Session struct {
	// Alive ends when the connection fails, with the reason as its cause.
	Alive  context.Context
	Ticket Ticket
	// Resumed means that the server still had the session. The token does not tell: a restarted server may give the same again.
	Resumed bool
	// Endpoints are the ways in which the server can be reached, and Endpoint is the one in use.
	Endpoints []*ua.EndpointDescription
	Endpoint  *ua.EndpointDescription

	conn    *uacp.Conn
	channel *uasc.SecureChannel
	faults  chan error
	token   *ua.NodeID
	end     context.CancelCauseFunc
	closing sync.Once
}

// open opens a secure channel, which has no session yet.
func open(ctx context.Context, url string, config *uasc.Config) (*Session, error) {
	dialing, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := uacp.Dial(dialing, url)
	if err != nil {
		return nil, fmt.Errorf("it cannot be reached: %w", explain(err))
	}
	config.Lifetime, config.RequestTimeout = uint32(time.Hour.Milliseconds()), requestTimeout
	s := &Session{conn: conn, faults: make(chan error, 1)}
	s.Alive, s.end = context.WithCancelCause(context.Background())
	s.channel, err = uasc.NewSecureChannel(url, conn, config, s.faults)
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	go s.watch()
	if err := s.await(ctx, s.channel.Open); err != nil {
		s.Drop(err)
		return nil, err
	}
	return s, nil
}

// watch ends the connection at its first fault. The library also reports faults that leave it sound.
func (s *Session) watch() {
	for {
		select {
		case err := <-s.faults:
			if !IsAny(err, ua.StatusBadSubscriptionIDInvalid) && !isSessionFault(err) {
				s.Drop(explain(err))
			}
		case <-s.Alive.Done():
			return
		}
	}
}

func isSessionFault(err error) bool {
	return IsAny(err, ua.StatusBadSessionIDInvalid, ua.StatusBadSessionClosed, ua.StatusBadSessionNotActivated)
}

// Drop closes the connection. The server keeps the session for a while.
func (s *Session) Drop(cause error) {
	s.end(cause)
	s.closing.Do(func() {
		_ = s.channel.Close() // it always returns an error
		_ = s.conn.Close()
	})
}

// await runs a request until it, ctx or the connection ends.
func (s *Session) await(ctx context.Context, request func(context.Context) error) error {
	if s.Alive.Err() != nil {
		return context.Cause(s.Alive)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.Alive, cancel)()
	err := request(ctx)
	if err == nil {
		return nil
	}
	if s.Alive.Err() != nil {
		return context.Cause(s.Alive)
	}
	return explain(err)
}

// Call sends a request, and returns its response.
func Call[R ua.Response](ctx context.Context, s *Session, request ua.Request) (R, error) {
	return CallWithin[R](ctx, s, request, requestTimeout)
}

// CallWithin is Call with a timeout. Any failure but the server's refusal of this request drops the connection.
func CallWithin[R ua.Response](ctx context.Context, s *Session, request ua.Request, timeout time.Duration) (response R, err error) {
	if ctx.Err() != nil {
		return response, explain(ctx.Err())
	}
	// Ctx ends only the wait. A request that is cancelled as it is sent leaves a gap in the channel's sequence numbers,
	// for which the server closes the connection.
	var answer R
	token, done := s.token, make(chan error, 1)
	go func() {
		done <- s.await(context.WithoutCancel(ctx), func(ctx context.Context) error {
			return s.channel.SendRequestWithTimeout(ctx, request, token, timeout, func(got ua.Response) error {
				var ok bool
				answer, ok = got.(R)
				if !ok {
					return fmt.Errorf("it answers %T with %T", request, got)
				}
				return nil
			})
		})
	}()
	select {
	case err = <-done:
		response = answer
	case <-ctx.Done():
		return response, explain(ctx.Err())
	}
	_, refused := errors.AsType[StatusError](err)
	sessionLost := s.Ticket.Token != "" && isSessionFault(err)
	if err != nil && ctx.Err() == nil && (!refused || sessionLost || IsAny(err, ua.StatusBadTimeout)) {
		s.Drop(err)
	}
	return response, err
}

// InBatches calls a service for some of the items at a time, as many as the server takes, and returns a result for each.
func InBatches[I, R any](items []I, size int, call func([]I) ([]R, error)) ([]R, error) {
	var all []R
	for len(items) > 0 {
		size = min(size, len(items))
		results, err := call(items[:size])
		switch {
		case size > 1 && IsAny(err, ua.StatusBadTooManyOperations, ua.StatusBadRequestTooLarge, ua.StatusBadResponseTooLarge):
			size /= 2
		case err != nil:
			return all, err
		case len(results) != size:
			return all, fmt.Errorf("it answers %d questions with %d results", size, len(results))
		default:
			all, items = append(all, results...), items[size:]
		}
	}
	return slices.Clip(all), nil
}
