package flow

import (
	"io"
	"sync"

	"github.com/parqflow/parqflow/internal/disk"
)

// Service returns the first of [Options.Services] that is a T. There are none in check, so a build
// function must accept their absence.
func Service[T any](n *Node) (service T, ok bool) {
	if n.rt != nil {
		for _, candidate := range n.rt.options.Services {
			service, ok = candidate.(T)
			if ok {
				break
			}
		}
	}
	return service, ok
}

// StateDir returns the folder for what nodes remember across restarts, and its file system.
// Call it from Start on.
func (n *Node) StateDir() (string, disk.FS) { return n.rt.options.StateDir, n.rt.options.FS }

// InstanceID returns a random name for this installation. It lasts as long as the state folder.
// Call it from Start on.
func (n *Node) InstanceID() string { return n.rt.inbox.ID() }

// MemoryLow reports whether unsettled messages take half the memory that they may. It is safe from any goroutine.
func (n *Node) MemoryLow() bool { return n.rt.memoryLow() }

func (rt *Runtime) memoryLow() bool {
	_, used := rt.admission.Load()
	return used >= rt.options.MemoryLimit/2
}

// Keep returns something that outlives a redeploy, such as a connection. Call it in Start. It calls open
// unless this deploy or the one before asked for the same key, so put all that matters into the key.
// What a new deploy does not ask for is closed once it has started; at shutdown, after the nodes.
func Keep[T io.Closer](n *Node, key string, open func() (T, error)) (T, error) {
	s := &n.rt.deployer.kept
	s.mu.Lock()
	defer s.mu.Unlock()
	resource, ok := s.byKey[key].Closer.(T)
	if !ok {
		var err error
		resource, err = open()
		if err != nil {
			return resource, err
		}
	}
	s.byKey[key] = keptResource{resource, n.graph}
	return resource, nil
}

// keptResources holds what [Keep] has returned.
type keptResources struct {
	mu    sync.Mutex
	byKey map[string]keptResource
}

type keptResource struct {
	io.Closer
	usedBy *graph
}

// unclaimed removes and returns the resources that g has not asked for.
func (s *keptResources) unclaimed(g *graph) []io.Closer {
	s.mu.Lock()
	defer s.mu.Unlock()
	var rest []io.Closer
	for key, resource := range s.byKey {
		if resource.usedBy != g {
			rest = append(rest, resource.Closer)
			delete(s.byKey, key)
		}
	}
	return rest
}
