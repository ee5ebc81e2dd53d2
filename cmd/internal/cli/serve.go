package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/parqflow/parqflow/examples"
	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/internal/cores"
	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/heap"
	"github.com/parqflow/parqflow/internal/node"
	"github.com/parqflow/parqflow/query"
	"github.com/parqflow/parqflow/store"
	"github.com/parqflow/parqflow/web"
)

const (
	// lockTimeout covers a server that has been killed and is not quite gone.
	lockTimeout  = 2 * time.Second
	releaseEvery = 100 * time.Millisecond
	minInbox     = 64 << 10
)

func init() {
	register[serveCommand]("serve", groupFlows, "Run a flow file, or the built-in flow.")
}

type serveCommand struct {
	Flows         string     `arg:"" optional:"" name:"FLOWS.json" help:"The flow file. Saving it deploys it."`
	Data          string     `default:"./data" placeholder:"DIR" help:"Folder for the files and the server's state (default: ${default})."`
	Allow         []string   `placeholder:"DIR" sep:"none" help:"Another folder that flows may touch. Repeat it for more."`
	AllowExec     bool       `help:"Let exec nodes run programs. Whoever can deploy flows can then run any."`
	Bind          string     `default:"127.0.0.1" placeholder:"HOST" help:"Where TCP, UDP and MQTT nodes listen unless the flow names an address; 0.0.0.0 means everywhere (default: ${default})."`
	InboxLimit    web.Size   `default:"512MiB" placeholder:"SIZE" help:"Disk for messages that are acknowledged and not yet stored, up to a quarter of the disk (default: ${default})."`
	RejectedLimit web.Size   `placeholder:"SIZE" help:"Disk for rejected rows; past it the largest cause loses its oldest (default: a fifth of the disk)."`
	FlowMemory    web.Size   `default:"32MiB" placeholder:"SIZE" help:"Memory for messages on their way through the flows (default: ${default})."`
	LogLevel      slog.Level `default:"info" placeholder:"LEVEL" help:"Least level to log: debug, info, warn or error (default: ${default})."`
	mqttFlags     `embed:""`
	web.Flags     `embed:""`
}

func (c *serveCommand) stateDir() string { return filepath.Join(c.Data, ".parqflow") }

func (c *serveCommand) Run(ctx context.Context, console *Console) (err error) {
	if c.InboxLimit < minInbox || c.FlowMemory <= 0 {
		return errors.New("--inbox-limit must be at least 64KiB, and --flow-memory above zero")
	}
	log := slog.New(slog.NewTextHandler(console.Err, &slog.HandlerOptions{Level: c.LogLevel}))
	flows, file, err := c.loadFlows(log)
	if err != nil {
		return err
	}
	lock, err := c.lockData(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	extra, err := c.brokerFlow()
	if err != nil {
		return err
	}

	metrics, onCommit := web.NewMetrics()
	files, err := store.Open(store.Config{Dir: c.Data, StateDir: c.stateDir(), Allow: c.Allow, MaxFiles: c.MaxFiles, RejectedLimit: int64(c.RejectedLimit), OnCommit: onCommit, Log: log})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, files.Close()) }()
	engine := query.New(files, c.QueryLimits())
	runtime, err := flow.Start(flows, flow.Options{
		StateDir: c.stateDir(), File: file, Extra: extra, Log: log, InboxLimit: c.inboxLimit(files), MemoryLimit: int64(c.FlowMemory),
		Services: []any{files, engine, metrics, c.Limits(), node.Policy{AllowExec: c.AllowExec, Bind: c.Bind}},
		Flush:    files.Flush, StoreHealth: files.Health, FreeSpace: files.MakeInboxRoom, SetAside: web.SetAsideIn(files),
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, runtime.Close()) }()
	server, err := web.Listen(c.Flags, web.Parts{Runtime: runtime, Store: files, Query: engine, Metrics: metrics, DataDir: c.Data, Log: log})
	if err != nil {
		return err
	}
	log.Info("serving", "url", server.URL(), "data", files.Dir())
	heap.Manage(ctx)
	cores.AddSpareThread()
	return serveUntilStopped(ctx, server)
}

// inboxLimit keeps a backlog from taking the room that its own rows need.
func (c *serveCommand) inboxLimit(files *store.Store) int64 {
	if space, err := files.Disk(); err == nil && space.Total/4 >= minInbox {
		return min(int64(c.InboxLimit), space.Total/4)
	}
	return int64(c.InboxLimit)
}

// loadFlows returns the flows to run and the file that a deploy saves to. Changes to the built-in flow
// are kept in the state folder.
func (c *serveCommand) loadFlows(log *slog.Logger) (flows []byte, file string, err error) {
	if c.Flows != "" {
		flows, err = os.ReadFile(c.Flows)
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%s does not exist; make one with: parqflow init --output %[1]s", c.Flows)
		}
		return flows, c.Flows, err
	}
	file = filepath.Join(c.stateDir(), "flows.json")
	flows, err = os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		flows, err = examples.Read(examples.Builtin)
	} else if err == nil {
		log.Info("running the flows that were deployed last; delete their file to go back to the built-in flow", "file", file)
	}
	return flows, file, err
}

// lockData keeps a second server from replaying and retiring this one's inbox.
func (c *serveCommand) lockData(ctx context.Context) (*flock.Flock, error) {
	if err := disk.MkdirAll(disk.OS, c.stateDir()); err != nil {
		return nil, fmt.Errorf("the data folder cannot be used: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	lock := flock.New(serveLock(c.stateDir()))
	_, err := lock.TryLockContext(ctx, 20*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("another parqflow server is using %s; stop it, or give this one its own --data", c.Data)
	}
	return lock, err
}

func serveUntilStopped(ctx context.Context, server *web.Server) error {
	var background sync.WaitGroup
	defer background.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	served := make(chan error, 1)
	background.Go(func() { server.Runtime.Follow(ctx) })
	background.Go(func() { server.Store.Sweep(ctx) })
	background.Go(func() { answerRequests(ctx, server) })
	background.Go(func() { served <- server.Serve(ctx) })
	select {
	case err := <-served:
		return err
	case <-ctx.Done():
	}
	// The server waits for the requests in progress, and some of those may wait in a join.
	for {
		select {
		case err := <-served:
			return err
		case <-time.After(releaseEvery):
			server.Runtime.Release()
		}
	}
}
