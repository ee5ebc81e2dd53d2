package flow

import "github.com/parqflow/parqflow/flow/value"

// Scope says who shares a context.
type Scope int

// The scopes of Node-RED's context, flow and global.
const (
	ScopeNode Scope = iota
	ScopeFlow
	ScopeGlobal
)

// Context is a node's view of a set of values that survives redeploys and restarts. Use it on the loop only.
//
// It is saved together with the retirement of the inbox entries that changed it, and only once those
// messages are through. So rows that wait in it are not lost, and it never filters out a replay.
type Context struct {
	node  *Node
	scope *scope // for a flow context
	key   string
	owner *runGroup // whose code may be using it off the loop
}

const globalContextKey = "global"

func (n *Node) contextKey() string  { return "node:" + n.id }
func (s *scope) contextKey() string { return "flow:" + s.id }

func (n *Node) context(key string, s *scope) *Context {
	return &Context{node: n, scope: s, key: key, owner: n.graph.owners[key]}
}

// Context returns one of the node's contexts. It may be used from Start on.
func (n *Node) Context(s Scope) *Context {
	if n.contexts[s] == nil {
		switch s {
		case ScopeNode:
			n.contexts[s] = n.context(n.contextKey(), nil)
		case ScopeFlow:
			n.contexts[s] = n.context(n.scope.contextKey(), n.scope)
		case ScopeGlobal:
			n.contexts[s] = n.context(globalContextKey, n.graph.global)
		}
	}
	return n.contexts[s]
}

// parent returns what "$parent." names in a subflow's flow context: that of the flow around it.
// Anywhere else it returns c.
func (c *Context) parent() *Context {
	outer := c.scope.parent()
	if outer == nil {
		return c
	}
	return c.node.context(outer.contextKey(), outer)
}

// Read returns the values. Neither they nor the object may be changed or sent on without a clone.
// Ask again in each turn of the loop.
func (c *Context) Read() *value.Object {
	switch {
	case c.owner == c.node.runGroup:
	case c.node.slow:
		panic("to use flow or global context, the node must declare it with UsesContext")
	case c.owner != nil:
		c.owner.running.Wait()
	}
	return c.node.rt.contexts.Values(c.key)
}

// Write returns the values for changing, at any depth, during this turn of the loop.
// A value.Lazy in them is asked for its Value, on the loop, when they are saved.
func (c *Context) Write() *value.Object {
	n, values := c.node, c.Read()
	affectsFile := n.leadsToFile || c.scope != nil && c.scope.leadsToFile
	if n.slow {
		n.runGroup.contextChanged(n, affectsFile)
	} else {
		n.rt.saver.changed(n, n.rt.dispatcher.current, affectsFile)
	}
	return values
}

// ContextValues is Read or Write of the context named "node", "flow" or "global", after up steps out of a subflow.
func (n *Node) ContextValues(scope string, up int, write bool) *value.Object {
	c := n.Context(ScopeNode)
	switch scope {
	case "flow":
		c = n.Context(ScopeFlow)
	case "global":
		c = n.Context(ScopeGlobal)
	}
	for range up {
		c = c.parent()
	}
	if write {
		return c.Write()
	}
	return c.Read()
}
