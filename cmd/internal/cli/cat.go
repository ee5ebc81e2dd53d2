package cli

import (
	"context"
	"errors"

	"github.com/parqflow/parqflow/cmd/internal/toolbox"
	"github.com/parqflow/parqflow/cmd/internal/toolbox/cat"
	"github.com/parqflow/parqflow/internal/parquet/reader"
	"github.com/parqflow/parqflow/internal/parquet/render"
)

func init() {
	register[catCommand]("cat", groupToolbox, "Print the rows of Parquet files or datasets.")
}

type catCommand struct {
	filesArgument
	Format      string   `short:"f" enum:"json,jsonl,csv,tsv,table" default:"json" help:"Output format: ${enum}."`
	Columns     []string `placeholder:"NAME" help:"Print only these top-level fields, in this order."`
	Skip        int64    `short:"k" placeholder:"N" help:"Pass this many rows first."`
	Limit       int64    `short:"l" placeholder:"N" help:"Print at most this many rows. 0 means all."`
	SampleRatio float64  `short:"s" default:"1" help:"Chance that each row is printed, from 0 to 1."`
	NoHeader    bool     `help:"Leave out the line of names in csv, tsv and table."`
	GeoFormat   string   `enum:"geojson,hex,base64,hybrid" default:"geojson" help:"How to print shapes: ${enum}."`
	RawUnknown  bool     `help:"Print what a column of the logical type UNKNOWN stores, instead of null."`
	ValueMode   string   `enum:"interpreted,raw" default:"interpreted" help:"With raw, print all but text as it is stored: as a number or in base64."`
	toolbox.Input
	toolbox.Paging
}

func (c *catCommand) Run(ctx context.Context, console *Console) error {
	if c.Skip < 0 || c.Limit < 0 {
		return errors.New("--skip and --limit cannot be negative")
	}
	if valid := c.SampleRatio >= 0 && c.SampleRatio <= 1; !valid {
		return errors.New("--sample-ratio is a number from 0 to 1")
	}
	status := toolbox.NewStatus(console.Err)
	defer status.Clear()
	options := cat.Options{
		Options: render.Options{Geo: c.GeoFormat, RawUnknown: c.RawUnknown, Physical: c.ValueMode == "raw"},
		Format:  c.Format, NoHeader: c.NoHeader, Columns: c.Columns, Skip: c.Skip, Limit: c.Limit, Sample: c.SampleRatio,
		Progress: status.Advance,
	}
	// A bar would garble rows that reach the terminal, also through a pipe.
	if file, _ := regularFile(console.Out); file != nil {
		options.Start = func(rows int64) { status.Start("Printing", rows) }
	}
	names, err := c.files()
	if err != nil {
		return err
	}
	if len(names) == 1 { // this opens it only once, which saves requests for a remote file
		return c.With(ctx, names[0], func(file *reader.File) error { return cat.Print(ctx, console.Out, file, options) })
	}
	return cat.PrintAll(ctx, console.Out, func(do func(*reader.File) error) error { return eachFile(ctx, &c.Input, names, do) }, options)
}
