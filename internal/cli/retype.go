package cli

import (
	"context"

	"github.com/parqflow/parqflow/internal/toolbox"
)

func init() {
	register[retypeCommand]("retype", groupToolbox, "Change columns to types that more readers know.")
}

type retypeCommand struct{ toolbox.Retype }

func (c *retypeCommand) Run(ctx context.Context, console *Console) error {
	status := toolbox.NewStatus(console.Err)
	defer status.Clear()
	return c.Do(ctx, status)
}
