package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/parqflow/parqflow/internal/query/download"
	"github.com/parqflow/parqflow/query"
	"github.com/parqflow/parqflow/web"
)

func init() {
	register[queryCommand]("query", groupFlows, "Answer InfluxQL from the files of a data folder. No server is needed.")
}

type queryCommand struct {
	Statements  string   `arg:"" name:"QUERY" help:"Such as 'SELECT mean(TempPV) FROM vat GROUP BY section'."`
	Data        string   `default:"./data" placeholder:"DIR" help:"The data folder (default: ${default})."`
	DB          string   `name:"db" placeholder:"DB" help:"The folder of the datasets, below the data folder."`
	Format      string   `default:"table" enum:"table,csv,json,jsonl,parquet" help:"table, csv, json, jsonl or parquet (default: ${default})."`
	QueryMemory web.Size `default:"1GiB" placeholder:"SIZE" help:"Memory for the answer (default: ${default})."`
}

func (c *queryCommand) Run(ctx context.Context, console *Console) error {
	statements, err := query.Parse(c.Statements, nil)
	switch {
	case err != nil:
		return fmt.Errorf("the query cannot be read: %w", err)
	case len(statements) == 0:
		return errors.New("the query is empty")
	case len(statements) > 1 && (c.Format == "parquet" || c.Format == "json"):
		return fmt.Errorf("--format %s holds the answer to one statement, and there are %d", c.Format, len(statements))
	}
	files, err := openDataFolder(c.Data)
	if err != nil {
		return err
	}
	defer files.Close()
	// Whoever waits at a command line can end the query, so only memory is bounded.
	engine := query.New(files, query.Limits{Time: math.MaxInt64 / 2, Buckets: math.MaxInt32, Series: math.MaxInt32, Memory: int64(c.QueryMemory)})
	encode := (&download.Request{Format: c.Format}).Encode
	if c.Format == "table" {
		encode = printTable
	}
	for i, statement := range statements {
		if i > 0 && c.Format != "jsonl" {
			_, _ = fmt.Fprintln(console.Out) // the next write fails too
		}
		if err := encode(console.Out, engine.Flat(ctx, statement, query.Session{Database: c.DB, Strict: true})); err != nil {
			return err
		}
	}
	return nil
}

// printTable lines up the columns of each few thousand rows. Control characters become spaces, so that text cannot steer a terminal.
func printTable(out io.Writer, batches download.Batches) error {
	const pageRows = 4096
	table, rows := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0), -1
	line := func(n int, cell func(i int) string) {
		cells := make([]string, n)
		for i := range cells {
			cells[i] = strings.Map(visible, cell(i))
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t")) // Flush reports it
		rows++
	}
	for batch, err := range batches {
		if err != nil {
			return err
		}
		if rows < 0 {
			line(len(batch.Columns), func(i int) string { return batch.Columns[i].Name })
		}
		for row := range batch.Len {
			line(len(batch.Columns), func(i int) string { return string(batch.Columns[i].AppendText(nil, row)) })
			if rows%pageRows == 0 {
				if err := table.Flush(); err != nil {
					return err
				}
			}
		}
	}
	return table.Flush()
}

func visible(r rune) rune {
	if unicode.IsControl(r) {
		return ' '
	}
	return r
}
