package serial

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/flowtest"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/testing/testbed"
	"github.com/parqflow/parqflow/internal/testing/testenv"
)

func TestAPortThatIsPluggedInAgainIsOpenedAgain(t *testing.T) {
	link := filepath.Join(t.TempDir(), "ttyUSB0")
	flows := fmt.Sprintf(`[{"id":"p","type":"serial-port","serialport":%q},{"id":"out","type":"test out"},{"id":"too","type":"test out"},
		{"id":"a","type":"serial in","serial":"p","wires":[["out"]]},{"id":"b","type":"serial in","serial":"p","wires":[["too"]]}]`, link)
	f := flowtest.Start(t, flows)
	for range 2 {
		f.Eventually("a red node", func() bool { return f.Status("a").Fill == "red" })
		line, path, err := testbed.OpenTerminal()
		if err != nil {
			testenv.Missing(t, "there is no pseudo-terminal: %v", err)
		}
		err = os.Symlink(path, link)
		f.Eventually("a green node", func() bool { return f.Status("b").Fill == "green" })
		_, _ = line.WriteString("1.5\n2")
		f.Expect("out", value.NewObject("payload", "1.5\n", "port", link))
		f.Redeploy(flows)
		_, _ = line.WriteString(".5\ncut sh")
		f.Expect("out", `{"payload":"2.5\n"}`)
		f.Expect("too", `{"payload":"1.5\n"}`)
		f.Expect("too", `{"payload":"2.5\n"}`)
		if err := errors.Join(err, os.Remove(link), line.Close()); err != nil {
			t.Fatal(err)
		}
	}
}

func TestCheckFindsBadFraming(t *testing.T) {
	for properties, want := range map[string]string{
		`"out":"count"`: "not a whole number", `"newline":"0x1FF"`: "not a code", `"waitfor":"0xZ"`: "waitfor", `"databits":9`: "not one of",
	} {
		report := flow.Check([]byte(`[{"id":"p","type":"serial-port","serialport":"COM3",` + properties + `},{"id":"a","type":"serial in","serial":"p"}]`))
		if report.Count(flow.SeverityError) == 0 || !strings.Contains(fmt.Sprint(report.Findings), want) {
			t.Errorf("%s: %v", properties, report.Findings)
		}
	}
}

func TestAPortIsReadBesideAThousandConnections(t *testing.T) {
	line, path, err := testbed.OpenTerminal()
	if err != nil {
		testenv.Missing(t, "there is no pseudo-terminal: %v", err)
	}
	defer line.Close()
	testbed.TakeLowDescriptors(t)
	f := flowtest.Start(t, fmt.Sprintf(`[{"id":"p","type":"serial-port","serialport":%q},
		{"id":"a","type":"serial in","serial":"p","wires":[["out"]]},{"id":"out","type":"test out"}]`, path))
	f.Eventually("a green node", func() bool { return f.Status("a").Fill == "green" })
	_, _ = line.WriteString("1.5\n")
	f.Expect("out", `{"payload":"1.5\n"}`)
}

// script is a line on which bytes come as they are spelled. A "~" is a pause, and the line fails at its end.
type script struct{ rest string }

func (*script) SetReadTimeout(time.Duration) error { return nil }

func (s *script) Read(buffer []byte) (int, error) {
	if s.rest == "" {
		return 0, io.EOF
	}
	buffer[0], s.rest = s.rest[0], s.rest[1:]
	if buffer[0] == '~' {
		return 0, nil
	}
	return 1, nil
}

func TestAMessageThatBeganBeforeThePortWasOpenedIsLeftOut(t *testing.T) {
	lines, counted := portConfig{Until: "char", Limit: ";"}, portConfig{Until: "count", Limit: "3"}
	for _, c := range []struct {
		port       portConfig
		sent, want string
	}{
		{lines, "1.25;71.5;", "71.5;"},
		{lines, "~71.25;71.5;", "71.25; 71.5;"},
		{counted, "bc~abcdef", "abc def"},
		{portConfig{Until: "char", Limit: ";", Start: "<"}, "<1;<2;", "<1; <2;"},
		{portConfig{}, "ab", "a b"},
	} {
		f, err := parseFraming(&c.port)
		from := &script{c.sent}
		var got []string
		err = errors.Join(err, f.skipPartial(from))
		_ = f.read(from, func(message []byte) error {
			got = append(got, string(message))
			return nil
		})
		if err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("%s gave %q, %v", c.sent, got, err)
		}
	}
}
