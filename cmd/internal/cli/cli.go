// Package cli is the command line: one file for each command.
package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"unicode"
	"unicode/utf8"

	"github.com/alecthomas/kong"
)

// Console is where a command reads and prints. Data goes to Out, everything else to Err.
type Console struct {
	In       io.Reader
	Out, Err io.Writer
}

// regularFile returns nil unless out is a regular file.
func regularFile(out io.Writer) (file *os.File, size int64) {
	file, ok := out.(*os.File)
	if !ok {
		return nil, 0
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, 0
	}
	return file, info.Size()
}

type command struct {
	name, help, group string
	// build returns a kong struct whose Run method may take a context.Context and a *Console.
	build func() any
}

var commands []command

const (
	groupFlows   = "Flows and writing"
	groupToolbox = "Parquet toolbox"
)

// register adds the command that the struct T describes.
func register[T any](name, group, help string) {
	commands = append(commands, command{name, help, group, func() any { return new(T) }})
}

// needed returns the commands to build, flows first. Building them all takes several milliseconds,
// and only help and completion need more than the one that is named.
func needed(first string) []command {
	if at := slices.IndexFunc(commands, func(c command) bool { return c.name == first }); at >= 0 && first != "shell-completions" {
		return commands[at : at+1]
	}
	return slices.SortedFunc(slices.Values(commands), func(a, b command) int {
		return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(a.name, b.name))
	})
}

// Main runs the process's command line until it ends or a signal stops it, and returns the exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// After the first signal, a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	return Run(ctx, os.Args[1:], &Console{In: os.Stdin, Out: os.Stdout, Err: os.Stderr})
}

// Run runs one command line and returns the exit status: 1 when the command failed, 2 for bad usage.
func Run(ctx context.Context, args []string, console *Console) int {
	if len(args) == 0 {
		args = []string{"help"}
	}
	if args[0] == "help" {
		args = append(slices.Clone(args[1:]), "--help")
	}
	helped := false
	options := []kong.Option{
		kong.Name("parqflow"),
		kong.Description("Gets sensor data into Parquet."),
		kong.Writers(console.Out, console.Err),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.Exit(func(int) { helped = true }),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Bind(console),
	}
	for _, c := range needed(args[0]) {
		options = append(options, kong.DynamicCommand(c.name, c.help, c.group, c.build()))
	}
	parser := kong.Must(&struct{}{}, options...)
	parsed, err := parser.Parse(joinDashValues(parser.Model.Node, args))
	if helped {
		return 0
	}
	status := 2
	if err == nil {
		status, err = 1, parsed.Run()
	}
	if err != nil {
		_, _ = fmt.Fprintf(console.Err, "parqflow: %v\n", err)
		return status
	}
	return 0
}

// joinDashValues attaches to its flag a value that starts with a dash and cannot be a flag itself, such as --- or -7d.
func joinDashValues(command *kong.Node, args []string) (joined []string) {
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "--" {
			return append(joined, args[i:]...)
		}
		if at := slices.IndexFunc(command.Children, func(c *kong.Node) bool { return c.Name == arg }); at >= 0 {
			command = command.Children[at]
		}
		takesValue := func(f *kong.Flag) bool { return "--"+f.Name == arg && !f.IsBool() }
		if i+1 < len(args) && isDashValue(args[i+1]) && slices.ContainsFunc(slices.Concat(command.AllFlags(false)...), takesValue) {
			i++
			arg += "=" + args[i]
		}
		joined = append(joined, arg)
	}
	return joined
}

func isDashValue(arg string) bool {
	name := strings.TrimPrefix(strings.TrimPrefix(arg, "-"), "-")
	first, _ := utf8.DecodeRuneInString(name)
	return name != arg && !unicode.IsLetter(first)
}
