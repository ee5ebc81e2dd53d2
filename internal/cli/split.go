package cli

import (
	"context"

	"github.com/parqflow/parqflow/internal/toolbox"
)

func init() {
	register[splitCommand]("split", groupToolbox, "Divide a Parquet file into several.")
}

type splitCommand struct{ toolbox.Split }

func (c *splitCommand) Run(ctx context.Context, console *Console) error {
	status := toolbox.NewStatus(console.Err)
	defer status.Clear()
	return c.Do(ctx, status)
}
