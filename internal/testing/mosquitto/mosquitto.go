// Package mosquitto runs a real broker on loopback, for tests, benchmarks and stress runs.
package mosquitto

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/parqflow/parqflow/internal/mqtt/client"
	"github.com/parqflow/parqflow/internal/mqtt/protocol"
	"github.com/parqflow/parqflow/internal/testing/testbed"
	"github.com/parqflow/parqflow/internal/testing/testenv"
)

// Broker is a Mosquitto process with default settings, except for those that it was given.
type Broker struct {
	Port int
	Dir  string // holds its settings, log and saved sessions

	process *exec.Cmd
	exited  chan struct{}
}

// New prepares a broker on a free port without starting it. Each setting is a line of mosquitto.conf.
func New(dir string, settings ...string) (*Broker, error) {
	port, err := FreePort()
	if err != nil {
		return nil, err
	}
	b := &Broker{Port: port, Dir: dir}
	return b, b.Configure(settings...)
}

// ForTest starts a broker that stops with the test.
func ForTest(t testing.TB, settings ...string) *Broker {
	t.Helper()
	testenv.Program(t, "mosquitto")
	b, err := New(t.TempDir(), settings...)
	if err == nil {
		err = b.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Stop)
	return b
}

// FreePort returns a loopback port that nothing listens on.
func FreePort() (int, error) {
	address, err := testbed.FreeAddress()
	if err != nil {
		return 0, err
	}
	return int(netip.MustParseAddrPort(address).Port()), nil
}

// Configure replaces the settings, for the next Start.
func (b *Broker) Configure(settings ...string) error {
	me, err := user.Current()
	if err != nil {
		return err
	}
	lines := []string{
		"user " + me.Username, // as root it would change to a user who cannot read our files
		"persistence_location " + b.Dir + string(filepath.Separator),
		fmt.Sprintf("listener %d 127.0.0.1", b.Port),
	}
	if !slices.Contains(settings, "allow_anonymous false") {
		lines = append(lines, "allow_anonymous true")
	}
	return os.WriteFile(b.path("conf"), []byte(strings.Join(append(lines, settings...), "\n")+"\n"), 0o600)
}

func (b *Broker) path(extension string) string { return filepath.Join(b.Dir, "mosquitto."+extension) }

// Start runs the broker and waits until it listens. It may be called again after Stop.
func (b *Broker) Start() error {
	log, err := os.Create(b.path("log"))
	if err != nil {
		return err
	}
	defer log.Close()
	process, exited := exec.Command("mosquitto", "-c", b.path("conf")), make(chan struct{})
	process.Stderr = log
	if err := process.Start(); err != nil {
		return err
	}
	b.process, b.exited = process, exited
	go func() {
		_ = process.Wait()
		close(exited)
	}()
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); {
		if conn, err := net.Dial("tcp", b.URL().Host); err == nil {
			return conn.Close()
		}
		select {
		case <-exited:
			return errors.New("mosquitto stopped: " + b.Log())
		case <-time.After(5 * time.Millisecond):
		}
	}
	b.Stop()
	return errors.New("mosquitto does not listen: " + b.Log())
}

// Stop ends the broker in good order, so that one with persistence saves its sessions.
func (b *Broker) Stop() {
	// A broker that has only just begun to listen may miss the signal.
	for b.process != nil {
		if b.process.Process.Signal(syscall.SIGTERM) != nil {
			_ = b.process.Process.Kill()
		}
		select {
		case <-b.exited:
			b.process = nil
		case <-time.After(time.Second):
		}
	}
}

// Log returns what the broker has logged since it last started.
func (b *Broker) Log() string {
	text, _ := os.ReadFile(b.path("log"))
	return string(text)
}

// URL is the broker's address.
func (b *Broker) URL() *url.URL {
	return &url.URL{Scheme: "mqtt", Host: fmt.Sprintf("127.0.0.1:%d", b.Port)}
}

// Publish sends messages in order, and returns once the broker has accepted them all.
func (b *Broker) Publish(messages ...protocol.Message) error {
	conn, err := client.Dial(context.Background(), client.Config{URL: b.URL(), CleanSession: true}, func(*protocol.Delivery) {})
	if err != nil {
		return err
	}
	defer conn.Close()
	waits := make([]func() error, len(messages))
	for i := range messages {
		waits[i] = conn.Publish(context.Background(), &messages[i])
	}
	for _, wait := range waits {
		if err := wait(); err != nil {
			return err
		}
	}
	return nil
}

// Text is a QoS 1 message.
func Text(topic, payload string) protocol.Message {
	return protocol.Message{Topic: topic, Payload: []byte(payload), QoS: 1}
}

// PID is the id of the running process.
func (b *Broker) PID() int { return b.process.Process.Pid }
