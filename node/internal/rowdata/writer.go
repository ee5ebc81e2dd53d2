package rowdata

import (
	"slices"
	"time"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/schema"
)

// Writer is a node that stores rows, and can work on a request's body before the message is sent.
// Its methods are safe from any goroutine.
type Writer interface {
	// DecodeAhead decodes the payload, and returns what to call once the request is answered.
	DecodeAhead(properties *value.Object, received time.Time) (answered func())
	// Vet returns a fault for which the write is sure to fail, for a sender that will not wait for it.
	Vet(Request) error
	// Appends reports whether the node's own action is append.
	Appends() bool
	// Options returns the node's own options, which must not be changed.
	Options() *schema.Options
}

// Request is a message that its source has not sent yet.
type Request struct {
	Properties *value.Object
	Received   time.Time
	Route
	// HasRows says that the payload must be readable as rows, whatever the route.
	HasRows bool
}

// Route is what the nodes between a source and its writers may do to a message.
type Route struct {
	// Certain says that every message comes to the writers, with at most the Changed properties changed.
	Certain bool
	Changed []string
}

// Keeps reports whether every message comes to the writers with these properties as they were.
func (r Route) Keeps(properties ...string) bool {
	return r.Certain && !slices.ContainsFunc(properties, func(name string) bool { return slices.Contains(r.Changed, name) })
}
