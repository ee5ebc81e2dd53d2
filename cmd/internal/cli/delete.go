package cli

import (
	"context"
	"net/url"
	"time"

	"github.com/parqflow/parqflow/internal/web/upkeep"
)

func init() {
	register[deleteCommand]("delete", groupFlows, "Remove rows from a dataset, also beside a running server.")
}

// deleteCommand takes its flags as lists, so that a flag that is repeated or empty can be refused.
type deleteCommand struct {
	datasetArgument
	From     []string `sep:"none" placeholder:"TIME" help:"The first time: 2026-07-13T06:00:00Z, -7d or today."`
	To       []string `sep:"none" placeholder:"TIME" help:"The time before which to end."`
	Where    []string `sep:"none" placeholder:"CONDITION" help:"Such as \"section = 'vat-01' AND TempPV > 70\"."`
	Timezone []string `sep:"none" placeholder:"ZONE" help:"The zone of today, and of times that state none (default: UTC)."`
	All      bool     `help:"Remove every row."`
}

func (c *deleteCommand) Run(ctx context.Context, console *Console) error {
	given := url.Values{}
	for name, values := range map[string][]string{"from": c.From, "to": c.To, "where": c.Where, "timezone": c.Timezone} {
		if values != nil {
			given[name] = values
		}
	}
	return c.change(ctx, console, "Deleting", func(ctx context.Context, d *openDataset) (any, error) {
		deletion, err := upkeep.ParseDelete(d.name, given, time.Now())
		if err != nil {
			return nil, err
		}
		deletion.All, deletion.DryRun, deletion.Progress = c.All, c.DryRun, d.progress
		deleted, err := d.Delete(ctx, deletion)
		fromFolder(d.folder, deleted.Files)
		return deleted, err
	})
}
