package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"text/tabwriter"

	"github.com/parqflow/parqflow/examples"
)

func init() {
	register[initCommand]("init", groupFlows, "Write the built-in flow, or an example, to start from.")
}

type initCommand struct {
	Example string `arg:"" optional:"" default:"builtin" name:"EXAMPLE" help:"Which flow to write. --list names them."`
	Output  string `short:"o" placeholder:"FILE" help:"Where to write it, or - for standard output (default: flows.json, and a file that > redirects to)."`
	Force   bool   `help:"Replace the file if it exists."`
	List    bool   `help:"List the examples."`
}

func (c *initCommand) Run(console *Console) error {
	if c.List {
		return listExamples(console.Out)
	}
	flows, err := examples.Read(c.Example)
	if err != nil {
		return err
	}
	// A redirection may be meant for the flow or for a log, so both it and flows.json get the flow.
	redirected := c.Output == "" && isFreshFile(console.Out)
	if c.Output == "-" || redirected {
		if _, err := console.Out.Write(flows); err != nil || !redirected {
			return err
		}
	}
	name := cmp.Or(c.Output, "flows.json")
	switch err := c.write(name, flows); {
	case errors.Is(err, fs.ErrExist) && redirected:
		if existing, _ := os.ReadFile(name); !bytes.Equal(existing, flows) {
			_, _ = fmt.Fprintf(console.Err, "%s exists, and was left as it is; replace it with --force\n", name)
		}
		return nil
	case errors.Is(err, fs.ErrExist):
		return fmt.Errorf("%s exists; name another file with --output, or replace it with --force", name)
	case err != nil:
		return err
	}
	_, err = fmt.Fprintf(console.Err, "Wrote %s. Run it with: parqflow serve %[1]s\n", name)
	return err
}

// isFreshFile reports whether out is an empty file. One that has content is a log.
func isFreshFile(out io.Writer) bool {
	file, size := regularFile(out)
	return file != nil && size == 0 && !isAppendedTo(file)
}

func (c *initCommand) write(name string, flows []byte) error {
	mode := os.O_EXCL
	if c.Force {
		mode = os.O_TRUNC
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|mode, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(flows)
	return errors.Join(err, file.Close())
}

func listExamples(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, example := range examples.All() {
		_, _ = fmt.Fprintf(table, "%s\t%s\n", example.Name, example.Title) // Flush reports it
	}
	return table.Flush()
}
