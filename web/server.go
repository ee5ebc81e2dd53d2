// Package web is the HTTP server: the flows' routes, health and metrics, and the page with its API.
// It serves the commands, and its names may change. Other programs start a server through package app.
package web

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"
	"github.com/go-chi/chi/v5"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/internal/httpio"
	"github.com/parqflow/parqflow/query"
	"github.com/parqflow/parqflow/store"
)

const (
	// idleTimeout outlasts the reporting interval of most senders, and the 90 s after which Go's clients hang up themselves.
	idleTimeout = 2 * time.Minute
	// maxHeaderBytes is Node-RED's. Every open connection may hold this much.
	maxHeaderBytes = 16 << 10
	// shutdownGrace is how long requests in progress get to finish.
	shutdownGrace = 10 * time.Second
	// baseMemory is what a busy server takes besides request bodies.
	baseMemory = 112 << 20
)

// Parts are what a server serves.
type Parts struct {
	Runtime *flow.Runtime
	Store   *store.Store
	// Query answers /query and the page. It defaults to an engine of its own for Store.
	Query *query.Engine
	// Metrics gains the server's own figures, and is served at /metrics.
	Metrics *prometheus.Registry
	// DataDir is the data folder. A token that the server makes is kept in its .parqflow.
	DataDir string
	Log     *slog.Logger
}

// Server is an HTTP server that is bound to its address.
type Server struct {
	Parts
	flags    Flags
	listener *listener
	tls      *tls.Config
	// token opens everything, and readToken only queries.
	token, readToken token
	// signedOut has the ids of the sessions that this process has ended, which a full disk may not have.
	signedOut sync.Map
	started   time.Time
	routes    routeTable
}

// Listen binds the address. Connections wait until [Server.Serve] is called.
func Listen(flags Flags, parts Parts) (*Server, error) {
	s := &Server{Parts: parts, flags: flags, started: time.Now()}
	err := flags.check()
	if err != nil {
		return nil, err
	}
	s.tls, err = tlsConfig(&flags)
	if err != nil {
		return nil, err
	}
	s.listener, err = listen(&flags)
	if err != nil {
		return nil, err
	}
	if err := s.findTokens(); err != nil {
		return nil, errors.Join(err, s.listener.Close())
	}
	s.Metrics.MustRegister(s.collectors()...)
	return s, nil
}

// URL is the address of the page.
func (s *Server) URL() string {
	if s.tls != nil {
		return "https://" + s.listener.Addr().String()
	}
	return "http://" + s.listener.Addr().String()
}

// Serve answers requests until ctx ends, and then lets those in progress finish.
func (s *Server) Serve(ctx context.Context) error {
	s.noteMemoryLimit()
	server := &http.Server{
		Handler:        s.handler(),
		ReadTimeout:    s.flags.StallTimeout, // reading a body moves it on
		IdleTimeout:    idleTimeout,
		MaxHeaderBytes: maxHeaderBytes,
		ConnState:      s.listener.track,
		ErrorLog:       slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
	}
	var socket net.Listener = s.listener
	if s.tls != nil {
		socket = tls.NewListener(socket, s.tls)
	}
	var background sync.WaitGroup
	defer background.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	background.Go(func() { s.readAhead(ctx) })
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(socket) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.Background(), shutdownGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}

// Handler answers requests as a server on loopback does, without a socket.
func Handler(flags Flags, parts Parts) http.Handler {
	return (&Server{Parts: parts, flags: flags, started: time.Now()}).handler()
}

func (s *Server) handler() http.Handler {
	if s.Query == nil {
		s.Query = query.New(s.Store, s.flags.QueryLimits())
	}
	return httpio.NewIntake(s.flags.requestLimits()).Limit(s.guard(s.router()))
}

// noteMemoryLimit logs the limit of a container or service, and warns if the budget for bodies does not suit it.
func (s *Server) noteMemoryLimit() {
	limit, err := memlimit.FromCgroup()
	if err != nil {
		return
	}
	// Two bodies' worth: one that is being stored, and a copy in a form or the inbox.
	if needed := baseMemory + 2*uint64(max(s.flags.MaxBody, s.flags.BodyMemory)); limit < needed {
		s.Log.Warn("under load the server may be killed; raise its memory limit, or lower --max-body and --body-memory",
			"limit", humanize.IBytes(limit), "needed", humanize.IBytes(needed))
		return
	}
	s.Log.Info("keeping within the memory limit", "limit", humanize.IBytes(limit))
}

// router sends what the server does not answer itself straight to the flows, past chi's own work.
func (s *Server) router() http.Handler {
	own := chi.NewRouter()
	own.Use(pageHeaders)
	own.NotFound(handle(s.notFound))
	own.MethodNotAllowed(handle(s.notFound))
	for _, method := range []string{http.MethodGet, http.MethodHead} {
		own.Method(method, "/", http.HandlerFunc(servePage))
		own.Method(method, "/healthz", http.HandlerFunc(s.healthz))
		own.Method(method, "/metrics", s.metrics())
	}
	own.Get(httpio.PagePrefix+"*", handle(serveAsset))
	own.Get("/flows", handle(s.getFlows))
	own.Post("/flows", handle(s.postFlows))
	own.Route(httpio.APIPrefix, s.api)
	flows := handle(s.serveFlows)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if httpio.Reserved(r.Method, r.URL.Path) {
			own.ServeHTTP(w, r)
		} else {
			flows(w, r)
		}
	})
}

// handle answers a handler's error.
func handle(handler func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := handler(w, r); err != nil {
			httpio.Fail(w, r, err)
		}
	}
}

// answer turns a function from a request to a value into a handler that replies with JSON.
func answer[T any](compute func(*http.Request) (T, error)) http.HandlerFunc {
	return handle(func(w http.ResponseWriter, r *http.Request) error {
		body, err := compute(r)
		if err == nil {
			httpio.WriteJSON(w, http.StatusOK, body)
		}
		return err
	})
}
