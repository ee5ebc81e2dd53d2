package parser

import (
	"cmp"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/node/internal/pending"
	"github.com/parqflow/parqflow/node/internal/prop"
	"github.com/parqflow/parqflow/node/internal/seq"
)

func init() {
	flow.Register(flow.Spec{
		Type: "csv", Category: "parser", Inputs: 1, Outputs: 1,
		Help: "Turns CSV text in `msg.payload` into rows, and rows into CSV text.\n\n" +
			"`msg.columns` gets the names of the columns, and gives them when writing if the node has none. `msg.reset` has the header written again. " +
			"A sequence of lines is read as one file. To store a whole CSV file, send it straight to a parquet file node, which is faster and knows more dialects.",
	}, newCSV)
}

type csvConfig struct {
	Columns      string `flow:"temp" label:"Columns" help:"Names with commas between them. A blank name skips its column."`
	Separator    string `flow:"sep" label:"Separator" default:"," help:"Write a tab as \\t."`
	Spec         string `flow:"spec" label:"Parser" choices:",rfc" help:"rfc follows RFC 4180. Blank is the parser of Node-RED before 4.0."`
	Skip         int    `flow:"skip" label:"Lines to skip"`
	HeaderIn     bool   `flow:"hdrin" label:"First row holds the names"`
	Numbers      bool   `flow:"strings" label:"Parse numbers" default:"true"`
	EmptyStrings bool   `flow:"include_empty_strings" label:"Keep empty strings"`
	Nulls        bool   `flow:"include_null_values" label:"Keep nulls"`
	Multi        string `flow:"multi" label:"Send" default:"one" help:"one sends a message for each row, and mult one array."`
	HeaderOut    string `flow:"hdrout" label:"Write a header" default:"none" help:"none, all (in each message) or once."`
	Newline      string `flow:"ret" label:"Line ending" help:"\\n, \\r\\n or \\r. The default is \\r\\n for rfc, and otherwise \\n."`
}

type csvNode struct {
	csvConfig
	node       *flow.Node
	rfc        bool
	configured []string // the columns that the node names
	columns    []string // those in use, which a sequence keeps from message to message
	headerSent bool

	// A sequence of lines that is being gathered into one array.
	held []*flow.Msg
	rows []any
}

func newCSV(n *flow.Node, config *csvConfig) (c *csvNode, err error) {
	c = &csvNode{csvConfig: *config, node: n, rfc: config.Spec == "rfc"}
	unescape := strings.NewReplacer(`\t`, "\t", `\n`, "\n", `\r`, "\r").Replace
	if c.rfc {
		c.Newline = cmp.Or(c.Newline, "\r\n")
	}
	c.Separator, c.Newline = unescape(cmp.Or(c.Separator, ",")), unescape(cmp.Or(c.Newline, "\n"))
	c.configured, err = c.splitNames(c.Columns, ",")
	if err != nil {
		return nil, fmt.Errorf("the list of columns: %w", err)
	}
	c.columns = c.configured
	return c, nil
}

func (c *csvNode) Input(m *flow.Msg) error {
	if m.Has("reset") {
		c.headerSent = false
	}
	payload, ok := m.Get("payload")
	switch kind := value.Kind(payload); {
	case !ok && !m.Has("reset"):
		c.node.Send(m)
	case !ok:
	case kind == "string" || kind == "buffer":
		return c.read(m, value.String(payload))
	case kind == "object" || kind == "array":
		return c.write(m, payload)
	case c.rfc || kind == "null":
		return fmt.Errorf("msg.payload must be CSV text, an object or an array, not a %s", kind)
	default:
		c.node.Logf(slog.LevelWarn, "dropped a payload of type %s, which is neither CSV text nor rows", kind)
	}
	return nil
}

// csvPosition is where a message stands in a sequence of lines.
type csvPosition struct {
	inSequence, last bool
	index            int
}

func csvPositionOf(m *flow.Msg) csvPosition {
	parts := seq.Parts(m.Object)
	if parts == nil {
		return csvPosition{}
	}
	index, _ := seq.Number(parts, "index")
	count, counted := seq.Number(parts, "count")
	return csvPosition{inSequence: true, last: counted && index+1 >= count, index: index}
}

func (c *csvNode) read(m *flow.Msg, text string) error {
	place := csvPositionOf(m)
	wholeFile := c.Multi != "one" && (!place.inSequence || strings.Count(text, "\n")+strings.Count(text, "\r") > 1)
	isRow, err := c.judgeLoneLine(text, place)
	if err != nil {
		return err
	}
	if isRow {
		c.columns = c.configured
	} else if place.index <= c.Skip || wholeFile {
		text, err = c.readTop(text, c.Skip-place.index)
		if err != nil {
			return err
		}
	}
	rows, columns, err := c.parseRows(text)
	if err != nil {
		return err
	}
	m.Set("columns", c.joinNames(withoutBlanks(columns)))
	switch {
	case wholeFile:
		m.Set("payload", rows)
		c.node.Send(m)
	case c.Multi != "one":
		m.Hold()
		c.held, c.rows = append(c.held, m), append(c.rows, rows...)
		if place.last {
			c.Release()
		}
	default:
		return c.sendEach(m, rows, place)
	}
	return nil
}

// judgeLoneLine deals with a message of one line that is in no sequence, as from a socket. Node-RED takes each
// message for a file, and so drops every such line as its header or as skipped. Here a line with a number is a row
// of the node's columns, and any other that would be lost fails on the way to a file.
func (c *csvNode) judgeLoneLine(text string, place csvPosition) (isRow bool, err error) {
	line := strings.TrimSpace(text)
	if place.inSequence || !c.HeaderIn && c.Skip <= 0 || line == "" || strings.ContainsAny(line, "\r\n") {
		return false, nil
	}
	cells, _ := c.splitNames(line, c.Separator) // the parser deals with a stray quote
	hasNumber := slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" && !math.IsNaN(value.Float(cell)) })
	switch {
	case c.columns == nil && c.Skip <= 0 && !hasNumber, c.columns != nil && slices.Equal(cells, c.columns):
		return false, nil // a header without rows
	case c.configured != nil && hasNumber:
		return true, nil
	}
	return false, prop.Drop(c.node, "the line %.60q came alone, so it counts as a header or a line to skip; name the node's columns as the header does, or turn off hdrin and skip", line)
}

// Release sends the rows that have been gathered.
func (c *csvNode) Release() {
	if len(c.held) == 0 {
		return
	}
	out := c.held[len(c.held)-1].Object.Clone()
	out.Set("payload", append([]any{}, c.rows...))
	out.Delete("parts")
	c.node.Send(flow.Merge(out, c.held...))
	pending.Finish(c.held...)
	c.held, c.rows = nil, nil
}

func (c *csvNode) sendEach(m *flow.Msg, rows []any, place csvPosition) error {
	id, _ := m.Peek("_msgid")
	template := m.ShallowClone()
	template.Set("payload", nil)
	if err := seq.CheckCount(len(rows), template); err != nil {
		return err
	}
	for i, row := range rows {
		out := m.Derive(template.Clone())
		out.Set("payload", row)
		if place.inSequence {
			c.renumber(seq.Parts(out.Object))
		} else {
			out.Set("parts", value.NewObject("id", id, "index", i, "count", len(rows)))
		}
		if place.last {
			out.Set("complete", true)
		}
		c.node.Send(out)
	}
	if place.last && len(rows) == 0 {
		c.node.Send(m.Derive(value.NewObject("complete", true)))
	}
	return nil
}

// renumber leaves the skipped lines and the header out of a sequence.
func (c *csvNode) renumber(parts *value.Object) {
	dropped := c.Skip
	if c.HeaderIn {
		dropped++
	}
	for _, key := range []string{"index", "count"} {
		if n, ok := seq.Number(parts, key); ok {
			parts.Set(key, n-dropped)
		}
	}
}
