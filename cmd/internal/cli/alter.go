package cli

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/internal/web/upkeep"
	"github.com/parqflow/parqflow/store"
)

func init() {
	commands = append(commands, command{
		name: "alter", group: groupFlows, help: "Change a dataset's columns, key, partition, compression or retention.",
		build: func() any {
			settings := slices.DeleteFunc(new(store.Options).Settings(), func(s option.Setting) bool { return !slices.Contains(store.AlterOptions(), s.Name) })
			return &alterCommand{Plugins: kong.Plugins{newOptionFlags(settings)}}
		},
	})
}

type alterCommand struct {
	datasetArgument
	Rename []string `sep:"none" placeholder:"OLD:NEW" help:"Rename columns. The other flags use the new names."`
	Drop   []string `sep:"none" placeholder:"NAME" help:"Remove columns."`
	// Plugins holds a flag for each write option that an alteration takes.
	kong.Plugins
}

func (c *alterCommand) Run(ctx context.Context, console *Console) error {
	given := url.Values{"rename": c.Rename, "drop": c.Drop}
	for name, text := range givenOptions(c.Plugins[0]) {
		given.Set(name, text)
	}
	return c.change(ctx, console, "Altering", func(ctx context.Context, d *openDataset) (any, error) {
		alter, err := upkeep.ParseAlter(d.name, given)
		if err != nil {
			return nil, err
		}
		alter.DryRun, alter.Progress = c.DryRun, d.progress
		altered, err := d.Alter(ctx, alter)
		if err != nil {
			return nil, withFlagNames(err)
		}
		fromFolder(d.folder, altered.Files)
		if c.DryRun {
			return altered, reportExpiring(ctx, d, alter, console)
		}
		expire(ctx, d.Store, d.name, console)
		return altered, nil
	})
}

// reportExpiring names the files that a new retention would remove.
func reportExpiring(ctx context.Context, d *openDataset, alter store.Alter, console *Console) error {
	// The other options are left out, since they may use names that only a rename brings.
	retention := maps.Clone(alter.Options)
	maps.DeleteFunc(retention, func(name, _ string) bool { return name != "retain" && name != "retainSize" })
	if len(retention) == 0 {
		return nil
	}
	files, err := d.Expiring(ctx, d.name, retention)
	for _, file := range files {
		_, _ = fmt.Fprintf(console.Err, "retention would remove %s\n", file.Name)
	}
	return err
}
