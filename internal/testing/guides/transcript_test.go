// Package guides_test follows the README and the guides as a reader would, with the built program and real parts.
//
// In a page, a "console" block is run: each line that starts with "$ " is a command, and the lines below it are what it
// must print, where "..." stands for anything. `parqflow serve` runs on until a line "^C" or the end of the page. A block
// whose language is followed by a file name, as in "json flows.json", is saved under that name. Other blocks are not run.
package guides_test

import (
	"regexp"
	"strings"
	"testing"
)

const interrupt = "^C"

// step is a command with what it prints, or else a file with its text.
type step struct {
	command, file string
	text          string
}

var fence = regexp.MustCompile("(?ms)^```(\\w+)(?: (\\S+))?\n(.*?)^```$")

func parseSteps(page string) (steps []step) {
	for _, block := range fence.FindAllStringSubmatch(page, -1) {
		language, file, body := block[1], block[2], block[3]
		if file != "" {
			steps = append(steps, step{file: file, text: body})
		} else if language == "console" {
			steps = append(steps, parseConsole(body)...)
		}
	}
	return steps
}

func parseConsole(body string) (steps []step) {
	for line := range strings.Lines(strings.ReplaceAll(body, "\\\n", "")) {
		command, isCommand := strings.CutPrefix(strings.TrimSpace(line), "$ ")
		if isCommand || command == interrupt || len(steps) == 0 {
			steps = append(steps, step{command: command})
		} else {
			steps[len(steps)-1].text += line
		}
	}
	return steps
}

// matches compares what was printed with what a page shows. The widths of spaces and line breaks do not count.
func matches(shown, printed string) bool {
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	parts := strings.Split(words(shown), "...")
	for i, part := range parts {
		parts[i] = regexp.QuoteMeta(strings.TrimSpace(part))
	}
	return regexp.MustCompile("^" + strings.Join(parts, ".*") + "$").MatchString(words(printed))
}

func TestOutputThatDiffersFromThePageIsNoticed(t *testing.T) {
	steps := parseSteps("```sh\nnot run\n```\n```console\n$ a \\\n  b\nrows  1.5\n...\nend\n^C\n```\n")
	if len(steps) != 2 || steps[0].command != "a   b" || steps[1].command != interrupt {
		t.Fatalf("the steps are %q", steps)
	}
	for printed, want := range map[string]bool{
		"rows 1.5\nend": true, "rows 1.5\n2\n3\nend\n": true, "rows 125\nend": false, "rows 1.5\nend\nwarning": false, "": false,
	} {
		if matches(steps[0].text, printed) != want {
			t.Errorf("%q: want %v", printed, want)
		}
	}
}
