package guides_test

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/parqflow/parqflow/internal/testing/testbed"
	"github.com/parqflow/parqflow/internal/testing/testenv"
)

// terminal is a reader's shell, in a folder that has only the example files.
type terminal struct {
	t   *testing.T
	dir string
	env []string
	// swaps are pairs of what a page says and what the test uses in its place, such as a port. Earlier pairs win.
	swaps []string
	// address is where parqflow serves HTTP, and exports is the export commands so far.
	address, exports string
	server           *exec.Cmd
	// before is called with each command that is about to run.
	before func(command string)
}

func newTerminal(t *testing.T) *terminal {
	testenv.Program(t, "bash")
	testenv.Program(t, "curl")
	program, err := testbed.Binary()
	bin, dir := t.TempDir(), t.TempDir()
	err = errors.Join(err, os.Symlink(program, filepath.Join(bin, "parqflow")), os.Symlink(testenv.Root("examples"), filepath.Join(dir, "examples")))
	if err != nil {
		t.Fatal(err)
	}
	// curl shows its progress on an output that is no terminal.
	check(t, os.WriteFile(filepath.Join(bin, ".curlrc"), []byte("no-progress-meter\n"), 0o666))
	term := &terminal{t: t, dir: dir, before: func(string) {}, env: []string{"HOME=" + bin, "TZ=UTC", "PATH=" + bin + ":" + os.Getenv("PATH")}}
	http, mqtt := freePort(t), freePort(t)
	term.address = "127.0.0.1:" + http
	term.swap(":1880", ":"+http, "--mqtt 1883", "--mqtt "+mqtt, ":1883", ":"+mqtt, `"port": 1883`, `"port": `+mqtt,
		"mosquitto_pub", "mosquitto_pub -p "+mqtt,
		"parqflow health", "parqflow health "+term.address, "go run ./cmd/parqflow", "parqflow")
	t.Cleanup(func() {
		if term.server != nil {
			_ = term.server.Process.Kill()
			_ = term.server.Wait()
		}
	})
	return term
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func freePort(t *testing.T) string {
	address, err := testbed.FreeAddress()
	check(t, err)
	_, port, _ := net.SplitHostPort(address)
	return port
}

// swap adds pairs that win over those so far.
func (term *terminal) swap(pairs ...string) { term.swaps = append(pairs, term.swaps...) }

func (term *terminal) swapped(text string) string {
	return strings.NewReplacer(term.swaps...).Replace(text)
}

var (
	serves = regexp.MustCompile(`^(\w+=\S+ )*parqflow serve\b`)
	// onlyReads matches the commands that are repeated until they print what the page shows, since rows take time to arrive.
	onlyReads = regexp.MustCompile(`^(parqflow (cat|datasets|query|row-count|rejected (list|summary))|ls|curl (-G|'?localhost))`)
)

func (term *terminal) follow(s step) {
	command, shown := term.swapped(s.command), term.swapped(s.text)
	switch {
	case s.file != "":
		check(term.t, os.WriteFile(filepath.Join(term.dir, s.file), []byte(shown), 0o666))
	case command == interrupt:
		check(term.t, errors.Join(term.server.Process.Signal(os.Interrupt), term.server.Wait()))
		term.server = nil
	case strings.HasPrefix(command, "export "):
		term.exports += command + "\n"
	case serves.MatchString(command):
		term.serve(command, shown)
	default:
		term.before(s.command)
		term.run(command, shown)
	}
}

func (term *terminal) shell(command string) *exec.Cmd {
	shell := exec.Command("bash", "-o", "pipefail", "-c", term.exports+command)
	shell.Dir, shell.Env = term.dir, term.env
	return shell
}

// run wants a command to succeed, unless the page shows it ending in an error.
func (term *terminal) run(command, shown string) {
	fails := strings.Contains("\n"+shown, "\nparqflow: ")
	term.await(command, shown, onlyReads.MatchString(command), func() (string, bool) {
		printed, err := term.shell(command).CombinedOutput()
		return string(printed), (err != nil) == fails && matches(shown, string(printed))
	})
}

// serve starts the server, and waits until it listens and has logged what the page shows.
func (term *terminal) serve(command, shown string) {
	if term.server != nil {
		term.t.Fatalf("$ %s\nthe page has not stopped the server before", command)
	}
	term.swapInFlows()
	if !strings.Contains(command, "--listen") {
		command += " --listen " + term.address
	}
	log, err := os.Create(filepath.Join(term.t.TempDir(), "serve.log"))
	check(term.t, err)
	defer log.Close()
	server := term.shell("exec env " + command)
	server.Stdout, server.Stderr = log, log
	check(term.t, server.Start())
	term.server = server
	term.await(command, shown, true, func() (string, bool) {
		printed, _ := os.ReadFile(log.Name())
		return string(printed), term.shell("parqflow health "+term.address).Run() == nil && matches("..."+shown+"...", string(printed))
	})
}

// swapInFlows points a flow file that `parqflow init` wrote at the test's own servers.
func (term *terminal) swapInFlows() {
	path := filepath.Join(term.dir, "flows.json")
	flows, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		check(term.t, errors.Join(err, os.WriteFile(path, []byte(term.swapped(string(flows))), 0o666)))
	}
}

func (term *terminal) await(command, shown string, repeat bool, try func() (printed string, right bool)) {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(200 * time.Millisecond) {
		printed, right := try()
		if right {
			return
		}
		if !repeat || time.Now().After(deadline) {
			term.t.Fatalf("$ %s\n%s\nthe page shows:\n%s", command, printed, shown)
		}
	}
}
