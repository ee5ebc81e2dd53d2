// Package function holds the function node, which runs JavaScript on goja.
//
// The function nodes of a run group, which wires or shared context connect, share one engine.
// So context holds live objects, as it does in Node-RED, and adding a row to
// ten thousand costs no more than adding the first. Each node has its own
// global object. The engine is given nothing that reaches a file, a process or the network.
package function
