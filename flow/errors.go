package flow

import (
	"errors"

	"github.com/parqflow/parqflow/flow/internal/admission"
	"github.com/parqflow/parqflow/internal/errkind"
)

var (
	// ErrStopped means that the flows stopped, or the node was removed, before a message was through.
	ErrStopped = admission.ErrClosed
	// ErrBusy means that the caller's time ran out while it waited for room in the flows or the inbox.
	ErrBusy = admission.ErrTimeout
	// ErrConflict means that the flows have changed since the revision that a deploy was based on.
	ErrConflict = errkind.ErrConflict
)

type (
	kept        struct{ error }
	unsupported struct{ error }
)

func (e kept) Unwrap() error        { return e.error }
func (e unsupported) Unwrap() error { return e.error }

// Temporary marks a failure that is no fault of the message, such as a full disk. The node may be given
// the same message again, so it must not have changed it. An error without this mark is permanent.
func Temporary(err error) error { return errkind.Temporary(err) }

// IsTemporary reports whether err has the mark of [Temporary].
func IsTemporary(err error) bool { return errors.Is(err, errkind.ErrTemporary) }

// Kept marks a permanent failure whose data the node has already set aside, so that it is not kept twice.
func Kept(err error) error { return kept{err} }

// IsKept reports whether err has the mark of [Kept].
func IsKept(err error) bool { return has[kept](err) }

// Unsupported marks a build error for a feature that Node-RED has and parqflow lacks. The rest of the
// flow runs, and the node fails each message like a node of unknown type.
func Unsupported(err error) error { return unsupported{err} }

func has[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// NodeError is a failure with the node where it happened. Outcomes carry it.
type NodeError struct {
	ID, Type, Name string
	Err            error
}

func (e *NodeError) Error() string { return label(e.Type, e.Name, e.ID) + ": " + e.Err.Error() }
func (e *NodeError) Unwrap() error { return e.Err }

// Is lets the server tell that a node failed.
func (e *NodeError) Is(kind error) bool { return kind == errkind.ErrAtNode }
