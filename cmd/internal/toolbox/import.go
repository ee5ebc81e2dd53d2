package toolbox

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go/format"

	"github.com/parqflow/parqflow/cmd/internal/toolbox/importer"
	"github.com/parqflow/parqflow/cmd/internal/toolbox/tags"
	"github.com/parqflow/parqflow/internal/parquet/parse"
	"github.com/parqflow/parqflow/internal/parquet/writer"
	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

// Import makes a Parquet file from CSV or JSON.
type Import struct {
	Source           string   `short:"s" required:"" placeholder:"FILE" help:"File to read, or - for standard input."`
	URI              string   `arg:"" help:"File to write."`
	Schema           string   `short:"m" placeholder:"FILE" help:"Schema file, as the schema command prints it. Without one, types are inferred as by append."`
	Format           string   `short:"f" enum:",csv,json,jsonl" default:"" placeholder:"csv|json|jsonl" help:"Format of the source. By default its name tells, or without a schema file its content."`
	SkipHeader       bool     `help:"With a schema file, take the first line of a CSV file for its header."`
	ValueMode        string   `enum:"interpreted,raw" default:"interpreted" help:"With raw, values are spelt as cat --value-mode raw prints them."`
	JSONLMaxLineSize int      `name:"jsonl-max-line-size" default:"16777216" help:"Longest line of JSON Lines, in bytes."`
	Option           []string `short:"o" sep:"none" placeholder:"NAME=VALUE" help:"An input option of append, such as timezone=Europe/Berlin. With a schema file: encoding, delimiter or decimal."`
	Access
	Output
}

// Do writes the file. stdin is the source named -.
func (c *Import) Do(ctx context.Context, stdin io.Reader, status *Status) error {
	t, err := c.target(&c.Access)
	if err != nil {
		return err
	}
	reading, err := c.reading()
	if err != nil {
		return err
	}
	source, name := stdin, "standard input"
	if c.Source != "-" {
		file, fileName, err := c.open(ctx, c.Source)
		if err != nil {
			return err
		}
		defer file.Close()
		source, name = io.NewSectionReader(file, 0, file.Size()), fileName
	}
	if c.Schema == "" {
		return c.infer(ctx, t, source, name, reading, status)
	}
	if file, ok := source.(*io.SectionReader); ok {
		status.Start("Importing", file.Size())
	}
	return c.convert(ctx, t, io.TeeReader(source, counter{status}), name, reading, status)
}

// reading returns the input options. A bad row fails the import, as there is nowhere to keep it.
func (c *Import) reading() (*schema.Options, error) {
	options := store.Options{Options: schema.Options{OnInvalid: schema.FailBatch}}
	for _, pair := range c.Option {
		name, text, _ := strings.Cut(pair, "=")
		if err := options.Set(name, text); err != nil {
			return nil, err
		}
		switch {
		case c.Schema != "" && name != "encoding" && name != "delimiter" && name != "decimal":
			return nil, fmt.Errorf("option %s does not go with a schema file", name)
		case !slices.ContainsFunc(options.Options.Settings(), func(s option.Setting) bool { return s.Name == name }):
			return nil, fmt.Errorf("option %s is not about the input; use append for it", name)
		}
	}
	return &options.Options, nil
}

// convert writes the rows as the schema file says.
func (c *Import) convert(ctx context.Context, t *target, source io.Reader, name string, reading *schema.Options, status *Status) error {
	layout, kind, err := c.readSchema()
	if err != nil {
		return err
	}
	for i := range layout.Storage {
		layout.Storage[i].Codec = cmp.Or(layout.Storage[i].Codec, t.storage.Codec)
	}
	options := importer.Options{
		Format: kind, SkipHeader: c.SkipHeader, MaxLine: c.JSONLMaxLineSize,
		Encoding: reading.Encoding, Delimiter: reading.Delimiter, Decimal: reading.Decimal,
		Options: parse.Options{Physical: c.ValueMode == "raw", EnforceUTF8: c.EnforceUTF8, Warn: status.Warn, Time: cell.ParseUTC, Decimal: cell.ParseDecimal},
	}
	return t.write(ctx, c.URI, layout, nil, func(w *writer.Writer) error {
		if err := importer.Read(ctx, source, layout.Root, options, w.Write); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	})
}

// readSchema also settles the source's format. Either kind of schema file serves for any format.
func (c *Import) readSchema() (layout tags.Schema, kind string, err error) {
	text, err := os.ReadFile(c.Schema)
	if err != nil {
		return layout, "", fmt.Errorf("schema file: %w", err)
	}
	layout, err = tags.Parse(text)
	if err != nil {
		return layout, "", fmt.Errorf("schema file %s: %w", c.Schema, err)
	}
	byName := map[string]string{".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl"}[path.Ext(strings.TrimSuffix(strings.ToLower(c.Source), ".gz"))]
	return layout, cmp.Or(c.Format, byName, "csv"), nil
}

// infer writes the rows with the types that append would give them.
func (c *Import) infer(ctx context.Context, t *target, source io.Reader, name string, reading *schema.Options, status *Status) error {
	work, err := newScratch(c.URI)
	if err != nil {
		return err
	}
	defer work.remove()
	file, isFile := source.(*io.SectionReader)
	if !isFile {
		file, err = work.spool(source)
		if err != nil {
			return err
		}
	}
	if c.EnforceUTF8 {
		if err := importer.CheckUTF8(io.NewSectionReader(file, 0, file.Size()), reading.Encoding); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	reading.InputFormat = cmp.Or(strings.TrimSuffix(c.Format, "l"), reading.InputFormat)
	stream, err := schema.Open(file, file.Size(), schema.Origin{Name: name, Received: time.Now()}, reading)
	if err != nil {
		return err
	}
	defer stream.Close()
	status.Start("Importing", file.Size())
	rows := sourceFunc(func() (*schema.Rows, error) {
		status.Advance(stream.Progress() - status.done)
		return stream.Next()
	})
	return work.publishRows(ctx, t, c.URI, rows, reading, cmp.Or(t.storage.Codec, new(format.Snappy)), status)
}

// counter takes the bytes that are written to it as progress.
type counter struct{ *Status }

func (c counter) Write(p []byte) (int, error) {
	c.Advance(int64(len(p)))
	return len(p), nil
}
