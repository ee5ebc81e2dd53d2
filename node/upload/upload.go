package upload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/node"
	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/node/upload/internal/ship"
	"github.com/parqflow/parqflow/store"
)

const nodeType = "parquet upload"

func init() {
	flow.Register(flow.Spec{
		Type: nodeType, Category: "storage", Inputs: 1, Outputs: 1, Strict: true,
		Help: "Ships finished Parquet files to S3, Google Cloud Storage, Azure or a mounted folder.\n\n" +
			"Wire it after a `parquet file` node. It ships each file of that dataset once the file has gone quiet, and again " +
			"when it changes, under its path in the data folder. Late rows are merged with the shipped copy. " +
			"Credentials come from the environment, as for each cloud's own tools. " +
			"The message passes on at once; it does not wait for the upload.",
	}, newUpload)
}

type upload struct {
	node *flow.Node
	plan ship.Config
	// shipper is set from Start on. Other upload nodes read it.
	shipper atomic.Pointer[ship.Shipper]
	metrics prometheus.Collector
}

func newUpload(n *flow.Node, c *config) (*upload, error) {
	plan, err := c.parse()
	if err != nil {
		return nil, err
	}
	plan.Store, _ = flow.Service[*store.Store](n)
	if plan.Store != nil && plan.To.IsLocal() {
		if err := checkApart(plan.To.Path, plan.Store.Dir()); err != nil {
			return nil, err
		}
	}
	return &upload{node: n, plan: plan}, nil
}

// Check reports a node that can never hear of a file.
func (u *upload) Check() {
	if !slices.ContainsFunc(u.node.Peers("parquet file"), func(n *flow.Node) bool { return len(n.Wired(0)) > 0 }) {
		u.node.Warn("no parquet file node has its output wired, so nothing will be shipped")
	}
}

func (u *upload) Start() error {
	if u.plan.Store == nil {
		return errors.New("there is no data folder to ship from")
	}
	state, fsys := u.node.StateDir()
	u.plan.StateDir, u.plan.FS = filepath.Join(state, "upload", paths.Escape(u.node.ID())), fsys
	u.plan.Logf, u.plan.OnStats, u.plan.Others = u.node.Logf, u.show, u.others(u.node.Peers(nodeType))
	u.plan.Store.KeepFiles(u.node.ID(), func(string) bool { return true }) // until the ledger says which are shipped
	shipper, err := ship.Open(u.plan)
	if err != nil {
		return err
	}
	for _, dataset := range u.wiredDatasets() {
		if err := shipper.Track(dataset, nil); err != nil {
			u.node.Logf(slog.LevelError, "%v", err) // the shipper keeps trying to save its list
		}
	}
	u.plan.Store.KeepFiles(u.node.ID(), shipper.Awaits)
	u.shipper.Store(shipper)
	if registry, ok := flow.Service[prometheus.Registerer](u.node); ok {
		u.metrics = newMetrics(u.node.ID(), shipper.Stats)
		if err := registry.Register(u.metrics); err != nil {
			u.node.Logf(slog.LevelWarn, "its metrics are missing: %v", err)
		}
	}
	return nil
}

// wiredDatasets returns the stored datasets that are named in the parquet file nodes which are wired straight to this one.
// Their files are shipped, and kept from retention, even if no write comes to tell of them.
func (u *upload) wiredDatasets() (datasets []string) {
	for _, file := range u.node.Peers("parquet file") {
		properties := file.Properties()
		name := properties.Text("filename")
		isTyped := cmp.Or(properties.Text("filenameType"), "str") == "str" && !strings.ContainsAny(name, "{=")
		if !isTyped || properties.Text("mode") == "read" || !slices.Contains(file.Wired(0), u.node) {
			continue
		}
		if files, _ := u.plan.Store.Files(name); len(files) > 0 && paths.Belongs(name, files[0]) {
			datasets = append(datasets, name)
		}
	}
	return datasets
}

func (u *upload) others(peers []*flow.Node) func() []*ship.Shipper {
	return func() (shippers []*ship.Shipper) {
		for _, peer := range peers {
			if other, ok := peer.Impl().(*upload); ok && other != u && other.shipper.Load() != nil {
				shippers = append(shippers, other.shipper.Load())
			}
		}
		return shippers
	}
}

func (u *upload) Run(ctx context.Context) {
	if shipper := u.shipper.Load(); shipper != nil {
		shipper.Run(ctx)
	}
}

// deployGrace is how long a closed node still holds back retention. A deploy starts its successor within that.
const deployGrace = time.Minute

func (u *upload) Close() error {
	if u.plan.StateDir != "" {
		shipper, closed := u.shipper.Load(), time.Now()
		u.plan.Store.KeepFiles(u.node.ID(), func(name string) bool {
			return time.Since(closed) < deployGrace && (shipper == nil || shipper.Awaits(name))
		})
	}
	if registry, ok := flow.Service[prometheus.Registerer](u.node); ok && u.metrics != nil {
		registry.Unregister(u.metrics)
	}
	return nil
}

func (u *upload) Input(m *flow.Msg) error {
	dataset, names, err := written(m)
	if err != nil {
		return err
	}
	shipper := u.shipper.Load()
	if shipper.Touch(names) {
		u.node.Send(m)
		return nil
	}
	u.node.Offload(m, func() {
		// The rows are stored. Failing the message would only have them sent again, and the shipper keeps trying to save its list.
		if err := shipper.Track(dataset, names); err != nil {
			u.node.Logf(slog.LevelError, "%v", err)
			u.node.SetStatus(flow.Status{Fill: "red", Shape: "ring", Text: err.Error()})
		}
		u.node.Send(m)
		m.Done(nil)
	})
	return nil
}

// written finds the files that a message reports, and their dataset where that is known.
func written(m *flow.Msg) (dataset string, names []string, err error) {
	result, _ := m.Peek("result")
	if typed, ok := result.(*node.WriteResult); ok {
		return typed.Dataset, typed.Files, nil
	}
	// A node in between has looked inside msg.result, or the file comes from another kind of node.
	result, _ = m.Get("result")
	if object, ok := result.(*value.Object); ok && object.Has("files") {
		files, _ := object.Get("files")
		list, _ := files.([]any)
		for _, name := range list {
			names = append(names, value.Text(name))
		}
	} else if name := m.Text("filename"); name != "" {
		names = []string{name}
	} else {
		return "", nil, errors.New("the message names no file in msg.result.files or msg.filename; wire this node after a parquet file node")
	}
	if name := m.Text("filename"); len(names) > 0 && paths.Belongs(name, names[0]) && strings.HasSuffix(name, ".parquet") {
		dataset = name
	}
	return dataset, names, nil
}

func (u *upload) show(stats ship.Stats) {
	waiting := fmt.Sprintf("%d waiting (%s)", stats.Waiting, humanize.Bytes(uint64(stats.WaitingBytes)))
	switch {
	case stats.Problem != "":
		u.node.SetStatus(flow.Status{Fill: "red", Shape: "ring", Text: waiting + ": " + stats.Problem})
	case stats.Waiting > 0:
		u.node.SetStatus(flow.Status{Fill: "blue", Shape: "dot", Text: waiting})
	case stats.Conflicts > 0:
		u.node.SetStatus(flow.Status{Fill: "yellow", Shape: "dot", Text: fmt.Sprintf("%d shipped, %d merged with another writer's", stats.Shipped, stats.Conflicts)})
	case stats.Shipped > 0:
		u.node.SetStatus(flow.Status{Fill: "green", Shape: "dot", Text: fmt.Sprintf("%d shipped, last at %s", stats.Shipped, stats.LastShipped.Format(time.TimeOnly))})
	default:
		u.node.SetStatus(flow.Status{Fill: "grey", Shape: "ring", Text: "nothing waiting"})
	}
}
