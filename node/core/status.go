package core

import (
	"slices"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/flow/watch"
	"github.com/parqflow/parqflow/store"
)

const (
	// diskSource stands for the disk in a scope, and in msg.status.source.
	diskSource      = "disk"
	diskCheckEvery  = time.Second
	diskRepeatEvery = time.Hour
)

func init() {
	flow.Register(flow.Spec{
		Type: "status", Category: "common", Outputs: 1,
		Help: "Sends a message each time that a node on its tab sets its status.\n\n" +
			"`msg.status` has `fill`, `shape`, `text` and `source`. There is no payload.\n\n" +
			"It also reports when the disk runs low, every hour while it is, and when it has room again. " +
			"Then `msg.status.source.id` is `disk`, and `msg.status` has `low`, `daysLeft`, `free` and `total` too. " +
			"With `disk` among its **Nodes** it reports on a disk that has room as well, at the start and every hour.",
	}, func(n *flow.Node, c *watchScope) (flow.Handler, error) {
		n.Watch(c.watch(watch.Statuses))
		s := &status{HandlerFunc: passOn(n), node: n, always: slices.Contains(c.Scope, diskSource)}
		if s.always || c.Scope == nil {
			s.store, _ = flow.Service[*store.Store](n)
		}
		return s, nil
	})
}

type status struct {
	flow.HandlerFunc
	node *flow.Node
	// store is nil unless the node reports on the disk. With always, it does so also while there is room.
	store  *store.Store
	always bool
	// reported is the last report on the disk, and reportedAt its time.
	reported   store.Disk
	reportedAt time.Time
}

func (s *status) Start() error {
	if s.store != nil {
		s.node.After(diskCheckEvery, s.checkDisk)
	}
	return nil
}

// SendsByItself is true of a node that is there to report on the disk.
func (s *status) SendsByItself() bool { return s.always }

func (s *status) checkDisk() {
	s.node.After(diskCheckEvery, s.checkDisk)
	disk, err := s.store.Disk()
	if err != nil {
		return
	}
	due := time.Since(s.reportedAt) >= diskRepeatEvery || s.reported.DaysLeft == nil && disk.DaysLeft != nil
	if disk.Low == s.reported.Low && (!due || !disk.Low && !s.always) {
		return
	}
	s.reported, s.reportedAt = disk, time.Now()
	report := value.NewObject("fill", "green", "shape", "dot", "text", disk.String(),
		"source", value.NewObject("id", diskSource, "type", diskSource), "low", disk.Low, "daysLeft", nil, "free", disk.Free, "total", disk.Total)
	if disk.Low {
		report.Set("fill", "red")
	}
	if disk.DaysLeft != nil {
		report.Set("daysLeft", *disk.DaysLeft)
	}
	s.node.Send(flow.NewMsg("status", report))
}
