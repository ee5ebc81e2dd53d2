package mqtt

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	mqttbroker "github.com/parqflow/parqflow/internal/mqtt/broker"
	"github.com/parqflow/parqflow/internal/mqtt/protocol"
	"github.com/parqflow/parqflow/internal/network"
	"github.com/parqflow/parqflow/node/internal/tlsconfig"
)

// upgradeTimeout bounds the wait for the HTTP request that opens a WebSocket.
const upgradeTimeout = 10 * time.Second

// serverSettings is all that a listener's connections depend on. A redeploy that leaves it the same keeps them.
type serverSettings struct {
	host                         string
	port, webSocketPort          uint16
	user, password, passwordFile string
	certificates                 *tlsconfig.Config // nil without TLS
	clientCertificates           bool
	maxPacket                    int
}

func (s *serverSettings) address(port uint16) string {
	return net.JoinHostPort(s.host, strconv.Itoa(int(port)))
}

func (s *serverSettings) checkPassword() error {
	switch {
	case strings.HasPrefix(s.password, "${") && strings.HasSuffix(s.password, "}"):
		return fmt.Errorf("its password is %s, and that environment variable is not set", s.password)
	case s.password == "" && s.passwordFile != "":
		return fmt.Errorf("its password file %s is empty", s.passwordFile)
	case s.password == "" && !mqttbroker.IsLoopback(s.host):
		return fmt.Errorf("anyone who can reach %s could publish and subscribe; set a password, or listen on 127.0.0.1", s.host)
	}
	return nil
}

// load returns the settings with the password from its file, and the TLS configuration, if there is one.
func (s serverSettings) load() (loaded serverSettings, security *tls.Config, err error) {
	if s.passwordFile != "" {
		s.password, err = readPassword(s.passwordFile)
	}
	if err == nil {
		err = s.checkPassword()
	}
	if err != nil || s.certificates == nil {
		return s, nil, err
	}
	_, err = s.loadCertificates(nil)
	return s, &tls.Config{GetConfigForClient: s.loadCertificates}, err
}

// loadCertificates is called for each connection, so that renewed certificates need no restart.
func (s *serverSettings) loadCertificates(*tls.ClientHelloInfo) (*tls.Config, error) {
	files, err := s.certificates.Load()
	switch {
	case err != nil:
		return nil, err
	case len(files.Certificates) == 0:
		return nil, errors.New("TLS needs the broker's own certificate and key; set cert and key")
	case !s.clientCertificates:
		return &tls.Config{Certificates: files.Certificates}, nil
	case files.RootCAs == nil || s.certificates.Source == "pfx": // either would admit any certificate that the system trusts
		return nil, errors.New("client certificates need the CA certificate that signed them; set ca or caEnv")
	}
	return &tls.Config{Certificates: files.Certificates, ClientCAs: files.RootCAs, ClientAuth: tls.RequireAndVerifyClientCert}, nil
}

// server keeps a listener node's broker and ports open from deploy to deploy.
type server struct {
	listener atomic.Pointer[listener] // of the newest deploy
	routes   atomic.Pointer[[]route]
	bound    atomic.Pointer[boundServer]
	clients  atomic.Int64
}

// boundServer is a broker with its ports, for one set of settings.
type boundServer struct {
	*mqttbroker.Broker
	settings        serverSettings
	plain, upgrades net.Listener // either may be nil
	web             *http.Server
	serving         atomic.Bool

	ctx     context.Context
	cancel  context.CancelFunc
	working sync.WaitGroup
}

func newServer() *server {
	s := &server{}
	s.routes.Store(new([]route))
	return s
}

// bind opens the ports for l's settings, unless they are open. Calls to bind, serve and Close must not overlap.
func (s *server) bind(l *listener) error {
	s.listener.Store(l)
	settings, security, err := l.settings.load()
	if b := s.bound.Load(); b != nil && err == nil && reflect.DeepEqual(b.settings, settings) {
		return nil
	}
	if closeErr := s.Close(); closeErr != nil {
		l.node.Logf(slog.LevelWarn, "%v", closeErr)
	}
	if err != nil {
		return err
	}
	b := &boundServer{settings: settings}
	if err := b.listen(security); err != nil {
		return err
	}
	dir, fsys := l.node.StateDir()
	name := sha256.Sum256([]byte(l.node.ID()))
	b.ctx, b.cancel = context.WithCancel(context.Background())
	b.Broker = mqttbroker.New(mqttbroker.Config{
		User: settings.user, Password: settings.password, MaxPacket: settings.maxPacket,
		FS: fsys, RetainedFile: filepath.Join(dir, "mqtt", fmt.Sprintf("retained-%x.json", name[:8])),
		Notify: func(e mqttbroker.Event) { s.listener.Load().notify(e) },
		NewHandler: func(ctx context.Context) mqttbroker.Handler {
			rc := newReceiver(ctx, s.currentRoutes)
			rc.sharesSyncs = func() bool { return s.listener.Load().shareSyncs }
			return rc
		},
	})
	b.web = &http.Server{Handler: b.Broker, ReadHeaderTimeout: upgradeTimeout, IdleTimeout: upgradeTimeout, ErrorLog: log.New(io.Discard, "", 0)}
	s.bound.Store(b)
	return nil
}

func (s *server) currentRoutes() []route { return *s.routes.Load() }

func (b *boundServer) listen(security *tls.Config) error {
	open := func(port uint16) (net.Listener, error) {
		if port == 0 {
			return nil, nil
		}
		socket, err := network.Listen("tcp", b.settings.address(port))
		if err == nil && security != nil {
			socket = tls.NewListener(socket, security)
		}
		return socket, err
	}
	var plainErr, upgradesErr error
	b.plain, plainErr = open(b.settings.port)
	b.upgrades, upgradesErr = open(b.settings.webSocketPort)
	err := errors.Join(plainErr, upgradesErr)
	if err != nil {
		b.closePorts()
	}
	return err
}

func (b *boundServer) closePorts() {
	for _, socket := range []net.Listener{b.plain, b.upgrades} {
		if socket != nil {
			_ = socket.Close() // it may be closed already
		}
	}
}

// serve starts taking connections, unless that has begun.
func (s *server) serve() {
	b := s.bound.Load()
	if b.serving.Swap(true) {
		return
	}
	node := s.listener.Load().node
	if b.plain != nil {
		b.Serve(b.plain)
		node.Logf(slog.LevelInfo, "listening for MQTT on %s", b.plain.Addr())
	}
	if b.upgrades != nil {
		b.working.Go(func() { _ = b.web.Serve(b.upgrades) }) // it ends with the port
		node.Logf(slog.LevelInfo, "listening for MQTT over WebSockets on %s", b.upgrades.Addr())
	}
}

// replayRetained gives a node the retained messages for one of its filters, as subscribing would. It does not block.
func (s *server) replayRetained(r route) {
	b := s.bound.Load()
	if b == nil {
		return
	}
	messages := b.Retained(r.plain)
	b.working.Go(func() {
		receiver := newReceiver(b.ctx, func() []route { return []route{r} })
		for _, m := range messages {
			receiver.Receive(&protocol.Delivery{Message: m})
		}
	})
}

// Close disconnects the clients and frees the ports.
func (s *server) Close() error {
	b := s.bound.Swap(nil)
	if b == nil {
		return nil
	}
	b.cancel()
	b.closePorts()
	_ = b.web.Close() // its port is closed already
	defer b.working.Wait()
	return b.Close()
}
