package flow

import "time"

// LastError is the latest error of a node since the flows were deployed.
type LastError struct {
	Err  error
	Time time.Time
	// Node is the id in the flow file, which all instances of a subflow share.
	Node string
	// Received is the node's count of messages at that time.
	Received uint64
}

// noteError keeps an error for the node and for the subflow instances around it.
func (n *Node) noteError(err error) {
	if _, isBroken := n.handler.(*broken); isBroken {
		return // its messages only repeat why it does not run
	}
	now := time.Now()
	for ; n != nil; n = n.scope.instance {
		n.meter.lastError.Store(&LastError{err, now, n.fileID, n.meter.received.Load()})
	}
}

// ForgetError clears the node's [LastError], unless it has had another since last. It is safe from any goroutine.
func (n *Node) ForgetError(last *LastError) {
	for ; n != nil; n = n.scope.instance {
		if own := n.meter.lastError.Load(); own != nil && own.Time.Equal(last.Time) {
			n.meter.lastError.CompareAndSwap(own, nil)
		}
	}
}
