package simulation

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/internal/disk"
	_ "github.com/parqflow/parqflow/node/all" // the flows use the real nodes
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
	"github.com/parqflow/parqflow/web"
)

// This file is the only one that calls the product's Go API. It does what the commands do.

var serveFlags = web.Flags{
	MaxBody: 1 << 20, MaxDepth: 64, MaxColumns: 4096, MaxFiles: 100, BodyMemory: 1 << 20, MaxConnections: 100,
	StallTimeout: 10 * time.Second, AnswerTimeout: 5 * time.Second,
}

// product is a running `parqflow serve`.
type product struct {
	store   *store.Store
	runtime *flow.Runtime
	handler http.Handler
}

func serve(fsys disk.FS, data string, flows []byte, inboxLimit int64, log *slog.Logger) (*product, error) {
	files, err := store.Open(store.Config{Dir: data, StateDir: data + "/.parqflow", FS: fsys})
	if err != nil {
		return nil, err
	}
	runtime, err := flow.Start(flows, flow.Options{
		StateDir: data + "/.parqflow", FS: fsys, Log: log, InboxLimit: inboxLimit, Stall: 500 * time.Millisecond,
		Services: []any{files, serveFlags.Limits()}, Flush: files.Flush, StoreHealth: files.Health, SetAside: web.SetAsideIn(files),
	})
	if err != nil {
		return nil, errors.Join(err, files.Close())
	}
	parts := web.Parts{Runtime: runtime, Store: files, Metrics: prometheus.NewRegistry(), DataDir: data, Log: log}
	return &product{files, runtime, web.Handler(serveFlags, parts)}, nil
}

// sweep is what the server does in the background once it has started.
func (p *product) sweep(ctx context.Context) { p.store.Sweep(ctx) }

// stop is SIGTERM.
func (p *product) stop() error { return errors.Join(p.runtime.Close(), p.store.Close()) }

// abort ends the goroutines of a server that is dead, and so can no longer change the disk.
func (p *product) abort() {
	p.runtime.Abort()
	_ = p.store.Close()
}

// idle reports whether every message is through, and no write waits.
func (p *product) idle() bool {
	backlog := p.runtime.Backlog()
	return backlog.Entries == 0 && backlog.InFlight == 0 && p.store.Stats().QueuedWrites == 0 && p.store.Health() == nil
}

// request sends an HTTP request. Headers come as name, value, name, value.
func (p *product) request(method, target string, body []byte, headers ...string) (status int, reply string) {
	r, _ := http.NewRequest(method, "http://localhost"+target, bytes.NewReader(body)) // the targets are our own
	r.RemoteAddr = "127.0.0.1:1"
	r.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	w := httptest.NewRecorder()
	p.handler.ServeHTTP(w, r)
	return w.Code, w.Body.String()
}

func withStore(config store.Config, use func(*store.Store) error) error {
	s, err := store.Open(config)
	if err != nil {
		return err
	}
	return errors.Join(use(s), s.Close())
}

// appendCommand is `parqflow append FOLDER/NAME`.
func appendCommand(fsys disk.FS, folder, name string, overwrite bool, options map[string]string, body []byte) error {
	w := store.Write{Name: name, Template: true, Options: new(store.Options)}
	if overwrite {
		w.Action = store.Overwrite
	}
	for option, text := range options {
		if err := w.Options.Set(option, text); err != nil {
			return err
		}
	}
	rows, err := schema.Decode(body, schema.Origin{}, &w.Options.Options)
	if err != nil {
		return err
	}
	w.Source = rows.Source()
	return withStore(store.Config{Dir: folder, Unconfined: true, FS: fsys}, func(s *store.Store) error {
		_, err := s.Write(context.Background(), w)
		return err
	})
}

// retryCommand is `parqflow rejected retry --data FOLDER` where it does not hand the work to a server.
func retryCommand(fsys disk.FS, folder string, options map[string]string) error {
	return withStore(store.Config{Dir: folder, FS: fsys}, func(s *store.Store) error {
		_, err := s.Retry(context.Background(), store.Retry{Options: options})
		return err
	})
}

// discardCommand is `parqflow rejected discard --data FOLDER ID`.
func discardCommand(fsys disk.FS, folder, id string) error {
	return withStore(store.Config{Dir: folder, FS: fsys}, func(s *store.Store) error {
		_, err := s.Rejections().Discard(store.Selection{IDs: []string{id}})
		return err
	})
}

// listCommand is `parqflow rejected list --data FOLDER`. It tells each one's target, and its row or payload.
func listCommand(fsys disk.FS, folder string, found func(id, target string, content []byte)) error {
	return withStore(store.Config{Dir: folder, FS: fsys}, func(s *store.Store) error {
		for r, err := range s.Rejected() {
			if err != nil {
				return err
			}
			if len(r.Row) > 0 {
				found(r.ID, r.Target, r.Row)
			} else {
				found(r.ID, r.Target, r.Payload)
			}
		}
		return nil
	})
}

// changer changes the rows that a store has.
type changer struct{ store *store.Store }

func (c changer) delete(name, where string) error {
	_, err := c.store.Delete(context.Background(), store.Delete{Name: name, Where: where})
	return err
}

func (c changer) alter(name string, options map[string]string) error {
	_, err := c.store.Alter(context.Background(), store.Alter{Name: name, Options: options})
	return err
}

func (c changer) expire(name string) (removed []string, err error) {
	return c.store.Expire(context.Background(), name)
}

// changeCommand is `parqflow delete` or `parqflow alter`.
func changeCommand(fsys disk.FS, folder string, apply func(changer) error) error {
	return withStore(store.Config{Dir: folder, Unconfined: true, FS: fsys}, func(s *store.Store) error { return apply(changer{s}) })
}
