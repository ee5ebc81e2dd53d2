// Package errkind lists the kinds of failure that cross the layers, so that HTTP can choose a status without importing them.
// An error matches its kind with [errors.Is]. The public packages export those that their callers need.
package errkind

import "errors"

// The kinds of fault in an input.
var (
	ErrMalformed = errors.New("malformed input")
	ErrTooLarge  = errors.New("input too large")
	ErrUnusable  = errors.New("unusable input")
)

// The kinds of failure in the store.
var (
	ErrForbidden = errors.New("forbidden path")
	ErrDamaged   = errors.New("unreadable file")
	ErrBusy      = errors.New("busy")
)

// The kinds of failure in the flows.
var (
	ErrConflict  = errors.New("the flows on the server have changed since you loaded them")
	ErrTemporary = errors.New("temporary failure")
	ErrAtNode    = errors.New("a node failed")
	// ErrFilteredOut is a retry that came to an end before the node where it had failed.
	ErrFilteredOut = errors.New("the flows no longer pass this message on to the node where it failed")
	// ErrFileGone is a message for a file that no longer has the content that the message stands for.
	ErrFileGone = errors.New("it has been changed or removed since it was reported")
	ErrBadJSON  = errors.New("invalid JSON")
	ErrDeepJSON = errors.New("JSON nested too deeply")
)

// Temporary returns an error with the text of err that also matches [ErrTemporary].
func Temporary(err error) error { return temporary{err} }

type temporary struct{ error }

func (e temporary) Unwrap() error    { return e.error }
func (temporary) Is(kind error) bool { return kind == ErrTemporary }
