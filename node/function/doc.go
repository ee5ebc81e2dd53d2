// Package function holds the function node, which runs JavaScript on goja.
//
// All the function nodes of a runtime share one engine, on the runtime's loop.
// So context holds live objects, as it does in Node-RED, and adding a row to
// ten thousand costs no more than adding the first. Each node has its own
// global object. The engine is given nothing that reaches a file, a process or the network.
package function
