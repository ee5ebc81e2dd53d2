package main

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

const pythonVariable = "PARQFLOW_PYTHON"

//go:embed peers/*.py
var peerSources embed.FS

// python is the process in which the peers run. It starts on first use and times each call from inside,
// so a peer pays for neither start-up nor the pipe.
type python struct {
	dir      string
	process  *exec.Cmd
	requests io.WriteCloser
	replies  *json.Decoder
}

// payload is an argument that reaches Python as bytes, decoded before the clock starts.
type payload []byte

func (p payload) MarshalJSON() ([]byte, error) {
	return json.Marshal(map[string][]byte{"base64": p})
}

func (p *python) start() (err error) {
	interpreter := os.Getenv(pythonVariable)
	if interpreter == "" {
		return errors.New("set PARQFLOW_PYTHON to a Python that has Polars, DuckDB and PyArrow")
	}
	p.dir, err = os.MkdirTemp("", "parqflow-peers-")
	if err != nil {
		return err
	}
	if err := os.CopyFS(p.dir, peerSources); err != nil {
		return err
	}
	process := exec.Command(interpreter, filepath.Join(p.dir, "peers", "main.py"))
	process.Stderr = os.Stderr
	p.requests, err = process.StdinPipe()
	if err != nil {
		return err
	}
	replies, err := process.StdoutPipe()
	if err == nil {
		err = process.Start()
	}
	if err == nil {
		p.process, p.replies = process, json.NewDecoder(replies)
	}
	return err
}

func (p *python) stop() {
	if p.process != nil {
		_ = p.requests.Close()
		_ = p.process.Wait()
	}
	_ = os.RemoveAll(p.dir)
}

func (p *python) call(result any, function string, args []any) (time.Duration, error) {
	if p.process == nil {
		if err := p.start(); err != nil {
			return 0, err
		}
	}
	reply := struct {
		Seconds float64
		Value   any
		Error   string
	}{Value: result}
	err := json.NewEncoder(p.requests).Encode(map[string]any{"function": function, "args": append([]any{}, args...)})
	if err == nil {
		err = p.replies.Decode(&reply)
	}
	if err == nil && reply.Error != "" {
		err = errors.New(reply.Error)
	}
	if err != nil {
		return 0, fmt.Errorf("%s: %w", function, err)
	}
	return time.Duration(reply.Seconds * float64(time.Second)), nil
}

// call runs "module.function" of peers/module.py, to set up or to check. Its value goes to result, a pointer or nil.
func (b *bench) call(result any, function string, args ...any) error {
	_, err := b.python.call(result, function, args)
	return err
}

// peer is a contestant that runs "module.function" of peers/module.py.
// An argument of type func(round int) any gives each round its own value.
func (b *bench) peer(name, function string, args ...any) contestant {
	return contestant{name: name, run: func(round int) (time.Duration, error) {
		values := make([]any, len(args))
		for i, arg := range args {
			if perRound, ok := arg.(func(int) any); ok {
				arg = perRound(round)
			}
			values[i] = arg
		}
		return b.python.call(nil, function, values)
	}}
}
