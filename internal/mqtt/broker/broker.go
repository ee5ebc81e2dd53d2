// Package broker is an MQTT broker, for versions 3.1, 3.1.1 and 5, that leaves acknowledging to its caller.
//
// Each published message goes to a [Handler], which acknowledges it once it is safe, while the connection goes
// on reading. So many messages can wait for one write to disk. Subscribers get their copies from queues
// that never make a publisher wait.
//
// Packets are encoded and decoded by mochi-mqtt. Its server is not used: that acknowledges a message before it
// reads the next, and version 2.7.9 stops sending to an MQTT 5 subscriber whose window has once been full.
package broker

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/mqtt/protocol"
)

// Config says whom a broker lets in, and where messages go.
type Config struct {
	// Password is what each client must give, unless it is blank. So is User.
	User, Password string
	// MaxPacket is the size of the largest packet, with its header.
	MaxPacket int
	// NewHandler returns the handler for one connection's messages. The connection ends with ctx.
	NewHandler func(ctx context.Context) Handler
	// Notify is told what clients do. It must neither block nor call the broker.
	Notify func(Event)
	// RetainedFile keeps the retained messages across restarts.
	RetainedFile string
	FS           disk.FS
}

// Handler takes the messages of one connection, from one goroutine.
type Handler interface {
	// Receive takes a message and sees to it that it is acknowledged. While it blocks, nothing is read.
	// The delivery is overwritten afterwards, but not its payload.
	Receive(*protocol.Delivery)
	// Finish waits, at most until ctx ends, for the acknowledgements that are still to come.
	Finish(ctx context.Context)
}

// Event is something that happened to a client, or to the broker if Kind is Problem.
type Event struct {
	Kind              EventKind
	ClientID, Address string
	// Clients is how many are connected, after Connected and Disconnected.
	Clients int
	// Subscription is set for Subscribed and Unsubscribed.
	Subscription protocol.Subscription
	// Err says why a client was refused or lost, or what the problem is. It is nil after an orderly disconnect.
	Err error
}

// EventKind says what happened.
type EventKind string

// The kinds of event.
const (
	Connected    EventKind = "connected"
	Disconnected EventKind = "disconnected"
	Refused      EventKind = "refused"
	Subscribed   EventKind = "subscribed"
	Unsubscribed EventKind = "unsubscribed"
	Problem      EventKind = "problem"
)

// acceptPause is the wait after a failure to accept, such as a lack of file descriptors.
const acceptPause = 100 * time.Millisecond

// Broker serves MQTT clients. Its methods are safe from any goroutine.
type Broker struct {
	config   Config
	ctx      context.Context // ends at Close
	cancel   context.CancelCauseFunc
	sessions *sessionTable
	retained *retainedStore

	mu      sync.Mutex // orders the start of work against Close
	working sync.WaitGroup
}

// New returns a broker with the retained messages that it had when it last ran.
func New(config Config) *Broker {
	b := &Broker{config: config}
	b.ctx, b.cancel = context.WithCancelCause(context.Background())
	problem := func(err error) { config.Notify(Event{Kind: Problem, Err: err}) }
	b.retained = openRetained(config.FS, config.RetainedFile, problem)
	b.sessions = newSessionTable(b.retained, config.Notify, func(will *message) { b.start(func() { b.publishWill(will) }) })
	b.start(func() { b.retained.saveUntil(b.ctx) })
	return b
}

// start runs work in a goroutine that Close waits for. After Close it reports false.
func (b *Broker) start(work func()) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ctx.Err() != nil {
		return false
	}
	b.working.Go(work)
	return true
}

// Serve takes a listener's connections until it is closed, which [Broker.Close] does too. It does not block.
func (b *Broker) Serve(listener net.Listener) {
	context.AfterFunc(b.ctx, func() { _ = listener.Close() })
	b.start(func() {
		for failing := false; ; {
			socket, err := listener.Accept()
			switch {
			case errors.Is(err, net.ErrClosed):
				return
			case err == nil:
				b.ServeConn(socket)
			case !failing:
				b.config.Notify(Event{Kind: Problem, Err: err})
			default:
				time.Sleep(acceptPause)
			}
			failing = err != nil
		}
	})
}

// ServeConn takes over one connection. It does not block.
func (b *Broker) ServeConn(socket net.Conn) {
	if !b.start(func() { newConn(b, socket).serve() }) {
		_ = socket.Close()
	}
}

// Retained returns the retained messages that match a filter.
func (b *Broker) Retained(filter string) (messages []protocol.Message) {
	for _, m := range b.retained.match(filter) {
		messages = append(messages, m.Message)
	}
	return messages
}

// Close sends the acknowledgements that are due, disconnects all clients without publishing their wills,
// and saves the retained messages.
func (b *Broker) Close() error {
	b.mu.Lock()
	b.cancel(packets.ErrServerShuttingDown)
	b.mu.Unlock()
	b.working.Wait()
	b.sessions.close()
	return b.retained.save()
}

// publishWill publishes a will as if its client had sent it.
func (b *Broker) publishWill(will *message) {
	will.startExpiry()
	b.config.NewHandler(b.ctx).Receive(&protocol.Delivery{Message: will.Message, Publisher: will.publisher})
	b.sessions.publish(will)
}
