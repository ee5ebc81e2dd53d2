package exec

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	osexec "os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/node/internal/timeutil"
)

const (
	// maxOutput bounds each of the two outputs of a program that does not stream.
	maxOutput = 10_000_000
	// maxHeldOutput is how much of a stream belongs to the message that started it. The rest waits for room in the flows.
	maxHeldOutput = 1 << 20
	// killAfter is how long a program has to end after SIGTERM, and its children to close its output after that.
	killAfter = 2 * time.Second
)

// The node's outputs.
const (
	portOut = iota
	portErr
	portStatus
)

// run is one run of a program.
type run struct {
	*execNode
	template  *value.Object // the message's properties; nothing changes them
	arguments []string
	line      string // the command line, for people
	process   atomic.Pointer[os.Process]

	mu       sync.Mutex
	msg      *flow.Msg // nil once it has finished
	streamed int
}

// exit is how a program ended. Code is nil if a signal ended it.
type exit struct {
	code   any
	signal string
}

func (r *run) finish(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.msg != nil {
		r.msg.Done(err)
		r.msg = nil
	} else if err != nil {
		r.node.Report(r.template, err)
	}
}

// send sends a copy of the message with another payload, and further properties as key, value.
func (r *run) send(port int, payload any, pairs ...any) {
	properties := r.template.Clone()
	properties.Set("payload", payload)
	for key, v := range value.NewObject(pairs...).All() {
		properties.Set(key, value.Clone(v))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.msg != nil {
		r.node.SendTo(port, r.msg.Derive(properties))
	} else {
		r.node.SendTo(port, &flow.Msg{Object: properties})
	}
}

func (r *run) execute() error {
	select {
	case r.slots <- struct{}{}:
		defer func() { <-r.slots }()
	case <-r.running.Done():
		return flow.ErrStopped
	}
	if r.Stream {
		return r.stream()
	}
	return r.collect()
}

// wait starts the program and waits for its end.
func (r *run) wait(ctx context.Context, stdout, stderr io.Writer) (exit, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if r.Timeout > 0 {
		defer time.AfterFunc(timeutil.Scale(r.Timeout, time.Second), cancel).Stop()
	}
	program := osexec.CommandContext(ctx, r.arguments[0], r.arguments[1:]...)
	program.Stdout, program.Stderr, program.WaitDelay, program.SysProcAttr = stdout, stderr, killAfter, processAttributes()
	program.Cancel = func() error { return signal(program.Process, "SIGTERM") }
	if err := program.Start(); err != nil {
		r.node.SetStatus(flow.Status{Fill: "red", Shape: "dot", Text: err.Error()})
		return exit{}, err
	}
	r.process.Store(program.Process)
	r.node.SetStatus(flow.Status{Fill: "blue", Shape: "dot", Text: fmt.Sprint("pid:", program.Process.Pid)})
	err := program.Wait()
	r.process.Store(nil)
	if program.ProcessState == nil {
		return exit{}, err
	}
	switch code := program.ProcessState.ExitCode(); {
	case code < 0:
		r.node.SetStatus(flow.Status{Fill: "red", Shape: "dot", Text: "killed"})
		return exit{signal: signalThatEnded(program.ProcessState)}, nil
	case code > 0:
		r.node.SetStatus(flow.Status{Fill: "red", Shape: "dot", Text: fmt.Sprint("error:", code)})
	default:
		r.node.SetStatus(flow.Status{})
	}
	return exit{code: int64(program.ProcessState.ExitCode())}, nil
}

func (e exit) object(pairs ...any) *value.Object {
	o := value.NewObject(append([]any{"code", e.code}, pairs...)...)
	if e.signal != "" {
		o.Set("signal", e.signal)
	}
	return o
}

// writerFunc is a function as an [io.Writer].
type writerFunc func(data []byte) error

func (w writerFunc) Write(data []byte) (int, error) { return len(data), w(data) }

// collect sends the outputs once the program has ended.
func (r *run) collect() error {
	tooMuch := fmt.Errorf("the program printed more than %d MB and was stopped; have the node send output as it comes", maxOutput/1_000_000)
	ctx, cancel := context.WithCancelCause(r.running)
	defer cancel(nil)
	var stdout, stderr []byte
	into := func(output *[]byte) writerFunc {
		return func(data []byte) error {
			if len(*output)+len(data) > maxOutput {
				cancel(tooMuch)
				return tooMuch
			}
			*output = append(*output, data...)
			return nil
		}
	}
	ended, err := r.wait(ctx, into(&stdout), into(&stderr))
	if err != nil || ctx.Err() != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	status, failed := ended.object(), ended.code != int64(0)
	if failed {
		status = ended.object("message", "Command failed: "+r.line+"\n"+strings.ToValidUTF8(string(stderr), "\uFFFD"))
	}
	var rc []any
	if failed || !r.OldCode {
		rc = []any{"rc", status}
	}
	r.send(portOut, textOrBuffer(stdout), rc...)
	if len(stderr) > 0 {
		r.send(portErr, textOrBuffer(stderr), rc...)
	}
	if rc != nil {
		r.send(portStatus, status)
	}
	return nil
}

// stream sends the outputs as they come.
func (r *run) stream() error {
	to := func(port int) writerFunc {
		return func(data []byte) error {
			r.send(port, textOrBuffer(data))
			return r.pace(len(data))
		}
	}
	ended, err := r.wait(r.running, to(portOut), to(portErr))
	if errors.Is(err, osexec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		ended, err = exit{code: -int64(syscall.ENOENT)}, nil // as Node-RED reports it
	}
	switch {
	case err != nil:
		return err
	case r.OldCode:
		r.send(portStatus, ended.code)
	default:
		r.send(portStatus, ended.object())
	}
	return nil
}

// pace stops reading a program's output while the flows are short of memory.
func (r *run) pace(sent int) error {
	r.mu.Lock()
	r.streamed += sent
	long := r.streamed > maxHeldOutput
	r.mu.Unlock()
	if long {
		r.finish(nil)
	}
	for long && r.node.MemoryLow() {
		select {
		case <-r.running.Done():
			return flow.ErrStopped
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

func textOrBuffer(data []byte) any {
	if utf8.Valid(data) {
		return string(data)
	}
	return bytes.Clone(data)
}
