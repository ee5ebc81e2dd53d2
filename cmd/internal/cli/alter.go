package cli

import (
	"context"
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
		if !c.DryRun {
			expire(ctx, d.Store, d.name, console)
		}
		fromFolder(d.folder, altered.Files)
		return altered, nil
	})
}
