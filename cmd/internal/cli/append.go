package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/parqflow/parqflow/cmd/internal/toolbox"
	"github.com/parqflow/parqflow/internal/heap"
	"github.com/parqflow/parqflow/internal/remote"
	_ "github.com/parqflow/parqflow/internal/schema/influx" // Line protocol and InfluxDB's query results are input formats.
	"github.com/parqflow/parqflow/node/upload"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
	"github.com/parqflow/parqflow/web"
)

func init() {
	commands = append(commands, command{
		name: "append", group: groupFlows, help: "Write rows from JSON, CSV, XLSX or Parquet files to a Parquet file.",
		build: func() any {
			return &appendCommand{Plugins: kong.Plugins{newOptionFlags(new(store.Options).Settings())}}
		},
	})
}

var errInterrupted = errors.New("interrupted; nothing was written")

type appendCommand struct {
	Target  string   `arg:"" help:"The Parquet file or URL to write. It may hold {column}, {column:%Y%m%d}, {now:%H%M%S}, {part} and {copy}."`
	Sources []string `arg:"" name:"source" help:"Files, globs or URLs to read, gzipped or not, or - for standard input. They are written together or not at all."`

	Action string `enum:"append,overwrite,create" default:"append" placeholder:"append|overwrite|create" help:"Add to the target, replace it, or write a fresh file that replaces none."`
	DryRun bool   `help:"Write nothing; print the columns, their types, and the value that made each text column text."`
	Topic  string `placeholder:"TEXT" help:"The topic for --topic-column. By default it is the name of each source."`
	// Plugins holds a flag for each write option.
	kong.Plugins

	MaxRow     web.Size `group:"Limits" default:"64MiB" placeholder:"SIZE" help:"Longest row or JSON envelope, and most that a small workbook may unpack to (default: ${default})."`
	MaxDepth   int      `group:"Limits" default:"64" placeholder:"N" help:"Deepest nesting of JSON (default: ${default})."`
	MaxColumns int      `group:"Limits" default:"4096" placeholder:"N" help:"Most columns (default: ${default})."`
	MaxFiles   int      `group:"Limits" default:"10000" placeholder:"N" help:"Most files that the write may touch (default: ${default})."`

	Remote remote.Options `embed:"" group:"Remote locations"`

	options store.Options
}

// AfterApply reads the write options, so that a bad one is a usage error.
func (c *appendCommand) AfterApply() error {
	c.options.Limits = schema.Limits{Bytes: int64(c.MaxRow), Depth: c.MaxDepth, Columns: c.MaxColumns}
	return applyOptionFlags(c.Plugins[0], &c.options)
}

func (c *appendCommand) Run(ctx context.Context, console *Console) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	heap.Manage(ctx)
	write := store.Write{
		Name: c.Target, Template: true, Action: store.Action(slices.Index(store.ActionNames, c.Action)),
		Options: &c.options, Topic: c.Topic, Received: time.Now(),
	}
	sources := &sources{options: &c.options.Options}
	defer sources.close()
	if err := c.openSources(ctx, sources, console.In, write.Received); err != nil {
		return err
	}
	stopBar := toolbox.NewStatus(console.Err).Follow("Appending", sources.size, sources.progress)
	result, err := c.perform(ctx, console, write, sources)
	stopBar()
	if err != nil {
		return withFlagNames(err)
	}
	return printResult(console.Out, result, c.DryRun)
}

func (c *appendCommand) perform(ctx context.Context, console *Console, write store.Write, sources *sources) (_ any, err error) {
	if remote.IsRemote(c.Target) && !c.DryRun {
		return upload.Append(ctx, write, c.Remote, sources.stream)
	}
	write.Source, err = sources.stream()
	if err != nil {
		return nil, err
	}
	if remote.IsRemote(c.Target) {
		return schema.PreviewOf(ctx, write.Source, nil, sources.options)
	}
	folder, name, err := splitTarget(c.Target)
	if err != nil {
		return nil, err
	}
	// Readers open the folder of a dataset as a whole, and some refuse one that holds anything but Parquet.
	manyFiles := len(c.options.Partition) > 0 || write.Action == store.Create || strings.ContainsAny(name, "{=")
	s, err := store.Open(store.Config{Dir: folder, Unconfined: true, OnlyData: manyFiles && !c.DryRun, MaxFiles: c.MaxFiles})
	if err != nil {
		return nil, err
	}
	defer func() { _ = s.Close() }()
	write.Name = name
	if c.DryRun {
		return preview(ctx, s, write)
	}
	// An interrupt ends the reading and not the write, so that what is reported is what happened.
	defer context.AfterFunc(ctx, func() { _ = sources.latest.Load().Close() })()
	result, err := s.Write(context.WithoutCancel(ctx), write)
	if err != nil && ctx.Err() != nil {
		return nil, errInterrupted
	}
	if err == nil && len(result.Files) > 0 && result.Files[0] != name {
		expire(ctx, s, name, console)
	}
	fromFolder(folder, result.Files)
	return result, err
}

// splitTarget cuts a local target before its first placeholder or name=value folder, which are part of the dataset's name.
func splitTarget(target string) (folder, name string, err error) {
	if strings.HasPrefix(target, "file://") {
		location, err := remote.Parse(target)
		if err != nil {
			return "", "", err
		}
		target = location.Path
	}
	fixed := target
	if at := strings.IndexAny(target, "{="); at >= 0 {
		fixed = target[:at]
	}
	folder, _ = filepath.Split(fixed)
	if info, err := os.Stat(target); folder == target || err == nil && info.IsDir() {
		return "", "", fmt.Errorf("%s is a folder; name the Parquet file to write", target)
	}
	return folder, target[len(folder):], nil
}

// preview types the rows against the columns and the key that the write would meet.
func preview(ctx context.Context, s *store.Store, write store.Write) (*schema.Preview, error) {
	var stored store.Dataset
	var err error
	if write.Action != store.Overwrite {
		stored, err = s.Describe(regexp.MustCompile(`\{[^{}]*\}`).ReplaceAllString(write.Name, "*"))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	options := write.Options.Options
	if len(options.Key) == 0 {
		options.Key = stored.Key
	}
	return schema.PreviewOf(ctx, write.Source, stored.Fields, &options)
}
