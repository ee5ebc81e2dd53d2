// Package testbed runs the real program as a user would, for tests, benchmarks and stress runs.
package testbed

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// waitLimit is how long anything may take on a loaded machine.
const waitLimit = time.Minute

// Config says how to run `parqflow serve`.
type Config struct {
	// Home is the working folder. It holds flows.json, serve.log and, by default, data.
	Home string
	// Data is the data folder, when it is not Home/data.
	Data string
	// Flow is the text of the flow file. Empty means the built-in flow.
	Flow string
	// Host is the address to bind, when it is not 127.0.0.1. Requests go to 127.0.0.1 all the same.
	Host string
	// Args are further flags, and Env further NAME=value settings.
	Args, Env []string
	// Cgroup, if set, limits the memory.
	Cgroup *Cgroup
}

// Server is a `parqflow serve` process on a loopback port. It keeps the port across restarts.
type Server struct {
	Config
	// URL has no trailing slash.
	URL string
	// Client keeps enough idle connections for a load run.
	Client  *http.Client
	process *exec.Cmd
	exited  chan struct{}
}

// Launch starts a server and waits until it answers.
func Launch(config Config) (*Server, error) {
	address, err := FreeAddress()
	if err != nil {
		return nil, err
	}
	config.Data = cmp.Or(config.Data, filepath.Join(config.Home, "data"))
	s := &Server{
		Config: config,
		URL:    "http://" + address,
		Client: &http.Client{Timeout: waitLimit, Transport: &http.Transport{MaxIdleConnsPerHost: 1024}},
	}
	if s.Flow != "" {
		if err := os.WriteFile(s.FlowFile(), []byte(s.Flow), 0o666); err != nil {
			return nil, err
		}
	}
	return s, s.Restart()
}

// Address is the host and port of the URL.
func (s *Server) Address() string { return strings.TrimPrefix(s.URL, "http://") }

// FlowFile is the path of the flow file.
func (s *Server) FlowFile() string { return filepath.Join(s.Home, "flows.json") }

func (s *Server) logFile() string { return filepath.Join(s.Home, "serve.log") }

// Log returns all that the server has printed, over all its runs.
func (s *Server) Log() string {
	text, _ := os.ReadFile(s.logFile())
	return string(text)
}

// Restart starts the server again, after killing it if it still runs.
func (s *Server) Restart() error {
	s.Kill()
	program, err := Binary()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(s.logFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	defer log.Close()
	address := cmp.Or(s.Host, "127.0.0.1") + s.URL[strings.LastIndex(s.URL, ":"):]
	args := append([]string{"serve", "--data", s.Data, "--listen", address}, s.Args...)
	if s.Flow != "" {
		args = append(args, s.FlowFile())
	}
	process, exited := s.Cgroup.command(program, args...), make(chan struct{})
	process.Dir, process.Stdout, process.Stderr = s.Home, log, log
	process.Env = append(append(os.Environ(), "TZ=UTC", "PARQFLOW_TOKEN="), s.Env...)
	if err := process.Start(); err != nil {
		return err
	}
	s.process, s.exited = process, exited
	go func() {
		_ = process.Wait() // Stop reports the exit status
		close(exited)
	}()
	return s.awaitAnswer()
}

// awaitAnswer takes any status, since a server whose disk is full is up but not healthy.
func (s *Server) awaitAnswer() error {
	for deadline := time.Now().Add(waitLimit); time.Now().Before(deadline); {
		if _, err := s.Do(http.MethodGet, "/healthz", nil); err == nil {
			return nil
		}
		select {
		case <-s.exited:
			return fmt.Errorf("the server ended at once:\n%s", s.Log())
		case <-time.After(2 * time.Millisecond):
		}
	}
	s.Kill()
	return fmt.Errorf("the server did not answer:\n%s", s.Log())
}

// Kill ends the process as kill -9 does, and waits until it is gone.
func (s *Server) Kill() {
	if s.process != nil {
		_ = s.process.Process.Kill() // it may have ended already
		<-s.exited
		s.Client.CloseIdleConnections()
	}
}

// Stop asks for a graceful shutdown and fails unless the process ends cleanly.
func (s *Server) Stop() error {
	defer s.Kill()
	s.Client.CloseIdleConnections()
	if err := s.process.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	select {
	case <-s.exited:
	case <-time.After(waitLimit):
		return errors.New("the server did not stop")
	}
	if !s.process.ProcessState.Success() {
		return fmt.Errorf("the server ended with %v:\n%s", s.process.ProcessState, s.Log())
	}
	return nil
}

// PID is the id of the current process.
func (s *Server) PID() int { return s.process.Process.Pid }

// PeakMB is the most resident memory that the running process has had. It is 0 outside Linux.
func (s *Server) PeakMB() float64 { return s.Proc("status", "VmHWM") / 1024 }

// ResidentMB is the running process's resident memory. It is 0 outside Linux.
func (s *Server) ResidentMB() float64 { return s.Proc("status", "VmRSS") / 1024 }

// AnonymousMB is the part of the resident memory that no file backs. It is 0 outside Linux.
func (s *Server) AnonymousMB() float64 { return s.Proc("status", "RssAnon") / 1024 }

// Proc reads one figure from a file of /proc/PID, such as write_bytes from io. It is 0 where there is none.
func (s *Server) Proc(file, name string) float64 { return Proc(s.PID(), file, name) }

// Proc is [Server.Proc] for any process.
func Proc(pid int, file, name string) float64 {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	return figureAfter(text, name+":")
}
