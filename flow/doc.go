// Package flow runs Node-RED flow files. It knows no node type: nodes add themselves with [Register].
//
// # The loop
//
// As in Node-RED, node code runs one piece at a time, on the loop: Input, Unpack, Start, Release,
// Close, and the functions given to [Node.After] and [Node.Post]. Such code needs no lock and must
// not block. Slow work goes to [Node.Offload] or to a goroutine of the node's own. Methods that
// are safe to call from there say so.
//
// Code of the user's may take any time. A node that runs it says so with [Node.MayRunLong], and then
// holds up only the nodes that wires or shared context ([Node.UsesContext]) connect it to.
//
// # Outcomes
//
// Each message from a source has one outcome, which settles when every message derived from it has
// finished. A message finishes when Input returns, unless the node called [Msg.Hold]. A source either
// waits for the outcome ([Node.Emit]) or writes to the inbox ([Node.Accept]), whose entry the outcome retires.
//
// A failure goes to whoever waits. Where nobody does and the message was on the way to a file, it is
// retried at the node that failed if the error is [Temporary], and otherwise set aside with the reason.
package flow
