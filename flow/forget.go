package flow

// ForgetError clears the node's [LastError], unless it has had another since last. It is safe from any goroutine.
func (n *Node) ForgetError(last *LastError) {
	for ; n != nil; n = n.scope.instance {
		if own := n.meter.lastError.Load(); own != nil && own.Time.Equal(last.Time) {
			n.meter.lastError.CompareAndSwap(own, nil)
		}
	}
}
