// Package client keeps a session with an OPC UA server, on gopcua's secure channel.
//
// It does not use gopcua's own client, whose reconnection hides what was lost, and whose sessions end with the process.
package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gopcua/opcua/ua"
	"github.com/gopcua/opcua/uacp"

	"github.com/parqflow/parqflow/node/internal/plc"
)

// SessionTimeout is how long a server is asked to keep a session, and its subscriptions, without a connection.
const SessionTimeout = 5 * time.Minute

// refusalPause is how long a user whom the server has refused does not try again. Servers lock out one who keeps failing.
const refusalPause = 30 * time.Second

func init() {
	// One longer array would fail the whole message that it comes in. A message's size is limited as well.
	ua.MaxVariantArrayLength = 1 << 18
}

// Options say how to reach a server.
type Options struct {
	URL string
	// Policy is a security policy's URI. If it is blank, the server's strongest is taken,
	// or none for an anonymous user where the server allows that.
	Policy string
	Mode   ua.MessageSecurityMode
	// Fingerprint, if set, is the SHA-256 in hex that the server's certificate must have, in place of the pinned one.
	Fingerprint string
	// Application is parqflow's own certificate. By default, one is made.
	Application KeyFiles
	// User and Password, or else UserKey, identify the user.
	User, Password string
	UserKey        KeyFiles
	// PlainPassword lets the password go unencrypted to another machine.
	PlainPassword bool
	// StateDir is where certificates are kept.
	StateDir string
}

// Ticket is what it takes to resume a session over a new connection.
type Ticket struct {
	Token string `json:"token"`
	Nonce []byte `json:"nonce"`
}

// Client connects when it is used, and again after a failure. It is safe from any goroutine.
type Client struct {
	options Options
	turn    chan struct{} // holds a token while the rest is in use

	session   *Session
	ticket    Ticket
	closed    bool
	refusal   error
	refusedAt time.Time
}

// New returns a client, without connecting.
func New(options Options) *Client { return &Client{options: options, turn: make(chan struct{}, 1)} }

// Resume has the next connection take up an earlier process's session, if the server still has it.
func (c *Client) Resume(ticket Ticket) {
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	c.ticket = ticket
}

// Session returns a session that has not failed. After a lost connection it is the same one, where the server allows.
func (c *Client) Session(ctx context.Context) (*Session, error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	switch {
	case c.closed:
		return nil, context.Canceled
	case c.session != nil && c.session.Alive.Err() == nil:
		return c.session, nil
	case time.Since(c.refusedAt) < refusalPause:
		return nil, c.refusal
	}
	session, err := connect(ctx, c.options, c.ticket)
	if err != nil {
		err = fmt.Errorf("%s: %w", c.options.URL, err)
		if refusesUser(err) {
			c.refusal, c.refusedAt = err, time.Now()
		}
		return nil, err
	}
	c.session, c.ticket = session, session.Ticket
	return session, nil
}

// Close ends the session, since a PLC has room for few.
func (c *Client) Close() {
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	c.closed = true
	if c.session != nil {
		ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
		defer cancel()
		_, _ = Call[*ua.CloseSessionResponse](ctx, c.session, &ua.CloseSessionRequest{DeleteSubscriptions: true}) // else it times out
		c.session.Drop(context.Canceled)
	}
}

// Detach closes the connection and leaves the session on the server, for [Client.Resume].
func (c *Client) Detach() {
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	c.closed = true
	if c.session != nil {
		c.session.Drop(context.Canceled)
	}
}

// StatusError is a status code as an error, in fewer words than the library's.
type StatusError ua.StatusCode

func (e StatusError) Error() string { return StatusName(ua.StatusCode(e)) }
func (e StatusError) Unwrap() error { return ua.StatusCode(e) }

// explain returns the root of the library's error.
func explain(err error) error {
	if refusal, ok := errors.AsType[*uacp.Error](err); ok {
		return StatusError(refusal.ErrorCode)
	}
	if code, ok := errors.AsType[ua.StatusCode](err); ok {
		return StatusError(code)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return StatusError(ua.StatusBadTimeout)
	}
	return plc.Cause(err)
}

// IsAny reports whether err is one of the codes.
func IsAny(err error, codes ...ua.StatusCode) bool {
	code, ok := errors.AsType[ua.StatusCode](err)
	return ok && slices.Contains(codes, code&codeBits)
}
