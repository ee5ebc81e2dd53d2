package cli

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/parqflow/parqflow/internal/web/upkeep"
	"github.com/parqflow/parqflow/store"
)

func init() {
	register[datasetsCommand]("datasets", groupFlows, "List the datasets of a data folder.")
}

type datasetsCommand struct {
	Folder string `arg:"" optional:"" help:"The data folder, in place of --data."`
	Data   string `default:"./data" placeholder:"DIR" help:"The data folder (default: ${default})."`
	JSON   bool   `short:"j" help:"Print JSON."`
}

func (c *datasetsCommand) Run(console *Console) error {
	files, err := openDataFolder(cmp.Or(c.Folder, c.Data))
	if err != nil {
		return err
	}
	defer files.Close()
	datasets, err := upkeep.List(files, "")
	if err != nil {
		return err
	}
	if c.JSON {
		return printResult(console.Out, datasets, false)
	}
	table := tabwriter.NewWriter(console.Out, 0, 0, 2, ' ', 0)
	line := func(cells ...string) {
		for i := range cells {
			cells[i] = cmp.Or(strings.Map(visible, cells[i]), "-")
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t")) // Flush reports it
	}
	line("DATASET", "ROWS", "SIZE", "FILES", "FROM", "TO", "KEY", "PARTITION", "RETAIN", "RETAIN SIZE", "DOWNSAMPLE")
	for _, d := range datasets {
		line(d.Name, strconv.FormatInt(d.Rows, 10), humanize.Bytes(uint64(d.Size)), strconv.Itoa(d.Files), timeOrBlank(d.From), timeOrBlank(d.To),
			strings.Join(d.Key, ","), strings.Join(d.Partition, ","), d.Retain, d.RetainSize, d.Downsample)
	}
	return table.Flush()
}

func timeOrBlank(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339)
}

// openDataFolder opens one that must exist, for reading.
func openDataFolder(dir string) (*store.Store, error) {
	if _, err := os.Stat(dir); err != nil {
		return nil, fmt.Errorf("there is no data folder at %s; name it with --data", dir)
	}
	return store.Open(store.Config{Dir: dir})
}
