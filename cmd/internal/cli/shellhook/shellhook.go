// Package shellhook installs the line that makes bash, zsh or fish ask the program for completions.
// The completion library's own installer takes no choice of shell, and does not quote the program's path.
package shellhook

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/internal/disk"
)

// mark ends our line, so that it is found again after the program has moved.
const mark = " # parqflow completions"

// Hook is a line for a shell's start-up file.
type Hook struct{ Line, File string }

// For returns the hook that runs program, for a shell given by its name or its path.
func For(shell, program, home string) (Hook, error) {
	ask := quote(program) + " shell-completions --complete"
	name := quote(filepath.Base(program))
	// The shell appends words of the command line. They become arguments of ":", which ignores them.
	complete := "complete -o default -C " + quote(ask+"; :") + " " + name + mark
	switch filepath.Base(shell) {
	case "bash":
		return Hook{complete, filepath.Join(home, ".bashrc")}, nil
	case "zsh":
		return Hook{"autoload -U +X compinit bashcompinit && compinit && bashcompinit && " + complete, filepath.Join(home, ".zshrc")}, nil
	case "fish":
		return Hook{"complete -c " + name + " -a " + quote("(COMP_LINE=(commandline -cp) "+ask+")") + mark, filepath.Join(home, ".config", "fish", "config.fish")}, nil
	}
	return Hook{}, fmt.Errorf("there are no completions for the shell %q; use --shell bash, zsh or fish", shell)
}

func quote(word string) string {
	if strings.Trim(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-") == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// Set adds the hook to its file or removes it. It is an error if there is nothing to do.
func (h Hook) Set(installed bool) error {
	text, err := os.ReadFile(h.File)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	lines := slices.Collect(strings.Lines(string(text)))
	others := strings.Join(slices.DeleteFunc(lines, func(line string) bool { return strings.HasSuffix(strings.TrimSpace(line), mark) }), "")
	switch present := len(others) < len(text); {
	case present && installed:
		return fmt.Errorf("completions are already installed in %s", h.File)
	case !present && !installed:
		return fmt.Errorf("completions are not installed in %s", h.File)
	case installed && others != "" && !strings.HasSuffix(others, "\n"):
		others += "\n" + h.Line + "\n"
	case installed:
		others += h.Line + "\n"
	}
	err = disk.Replace(h.File, []byte(others), 0o644)
	if written, linkErr := filepath.EvalSymlinks(h.File); linkErr == nil {
		_ = os.Remove(filepath.Join(filepath.Dir(written), disk.TempDir)) // only if it is empty
	}
	return err
}
