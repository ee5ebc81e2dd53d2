package parquet

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/typed"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/node/internal/filename"
	"github.com/parqflow/parqflow/node/internal/httpmsg"
	"github.com/parqflow/parqflow/node/internal/prop"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

const typeParquetFile = "parquet file"

func init() {
	flow.Register(flow.Spec{
		Type: typeParquetFile, Category: "storage", Inputs: 1, Outputs: 1, Strict: true, Properties: append(writeOptionProperties(), readProperties()...),
		Help: "Writes rows to a Parquet file, or reads them.\n\n" +
			"A write takes `msg.payload`: an object, an array of objects, or the text or bytes of JSON, JSON Lines, CSV or XLSX. " +
			"Once the rows are in the published file it sends the message on with `filename`, `rowsWritten`, `rowsSkipped` and `result`. " +
			"Set **key** so that a row which is sent twice is stored once.\n\n" +
			"A read sets `msg.payload` to the rows and `msg.rowCount` to their number. The filename may be that of a partitioned dataset. " +
			"It takes the parameters of `GET /data`, such as **where** and **select**, as properties or as the object `msg.query`.",
	}, newParquetFile)
}

// writeOptionProperties lists the write options, with those that most flows need at the top of the form.
func writeOptionProperties() []flow.Property {
	var first, rest []flow.Property
	for _, s := range new(store.Options).Settings() {
		property := flow.Property{Name: s.Name, Kind: "string", Help: s.Help, Default: s.Default, Choices: s.Choices}
		if slices.Contains([]string{"key", "topicColumn", "receivedColumn", "partition"}, s.Name) {
			first = append(first, property)
		} else {
			rest = append(rest, property)
		}
	}
	return append(first, rest...)
}

type parquetFileConfig struct {
	Mode         string `flow:"mode" label:"Mode" default:"write" choices:"write,read"`
	Action       string `flow:"action" label:"Action" default:"append" choices:"append,overwrite,create" help:"Create writes a fresh file each time and never replaces one."`
	Filename     string `flow:"filename" label:"Filename" help:"Under the data folder; it may hold {column} and {time:%Y%m%d}. Blank means msg.filename."`
	FilenameType string `flow:"filenameType" label:"Filename is" default:"str" choices:"str,msg,flow,global,env"`
	Query        bool   `flow:"query" label:"Options from the URL" help:"Lay the query of the HTTP request over these options. An unknown parameter is refused."`
}

// parquetTarget is what reading and writing share: the store, and the way to the file's name.
type parquetTarget struct {
	parquetFileConfig
	node  *flow.Node
	store *store.Store
	// lookup is nil when Filename is the name itself, or blank.
	lookup *typed.Value
}

func newParquetFile(n *flow.Node, c *parquetFileConfig) (flow.Handler, error) {
	target := &parquetTarget{parquetFileConfig: *c, node: n}
	target.store, _ = flow.Service[*store.Store](n)
	var err error
	if c.FilenameType == "str" || c.Filename == "" {
		err = checkLocal(c.Filename)
	} else {
		target.lookup = new(typed.Value)
		*target.lookup, err = typed.Parse(n, c.FilenameType, c.Filename)
	}
	if err != nil {
		return nil, fmt.Errorf("filename: %w", err)
	}
	options, err := optionsOf(n, n.Properties())
	if err != nil {
		return nil, err
	}
	if c.Mode == "read" {
		return newParquetReader(target)
	}
	return newParquetWriter(target, options)
}

func optionsOf(n *flow.Node, properties *value.Object) (*store.Options, error) {
	options := new(store.Options)
	options.Limits, _ = flow.Service[schema.Limits](n)
	for _, setting := range options.Settings() {
		if v, _ := properties.Peek(setting.Name); v != nil {
			if err := options.Set(setting.Name, value.Text(v)); err != nil {
				return nil, err
			}
		}
	}
	return options, nil
}

// Check reports a node that will have no file.
func (t *parquetTarget) Check() {
	if t.Filename == "" {
		filename.Check(t.node)
	}
}

// filename finds the name for a message. It reads context, so it must run on the loop.
func (t *parquetTarget) filename(m *flow.Msg) (string, error) {
	if t.lookup == nil {
		return t.plainFilename(m.Object)
	}
	v, _, err := t.lookup.Eval(t.node, m.Object)
	if err != nil {
		return "", err
	}
	return filenameFrom(v, t.FilenameType+"."+t.Filename)
}

// plainFilename is the name of a node that has no lookup. It is safe from any goroutine.
func (t *parquetTarget) plainFilename(properties *value.Object) (string, error) {
	if t.Filename != "" {
		return t.Filename, nil
	}
	v, _ := properties.Peek("filename")
	return filenameFrom(v, "msg.filename")
}

func filenameFrom(v any, source string) (string, error) {
	name, isText := value.Resolve(v).(string)
	if v != nil && !isText {
		return "", schema.Errorf(schema.ErrUnusable, "%s must be the name of a file, not a value of type %s", source, value.Kind(v))
	}
	if name == "" {
		return "", schema.Errorf(schema.ErrUnusable, "no file is named: %s is empty", source)
	}
	return name, checkLocal(name)
}

func checkLocal(name string) error {
	if scheme, _, remote := strings.Cut(name, "://"); remote && !strings.Contains(scheme, "/") {
		return schema.Errorf(schema.ErrUnusable,
			`this node uses local files only; to reach %s://, write a local file and wire a "parquet upload" node after it`, scheme)
	}
	return nil
}

// requestQuery returns the query of the request that a message came from. Its text, if known, identifies it.
func requestQuery(properties *value.Object) (text string, parse func() *value.Object, err error) {
	req, _ := properties.Peek("req")
	if request, untouched := req.(httpmsg.Request); untouched {
		return request.RawQuery(), func() *value.Object { return httpmsg.ParseForm(request.RawQuery()) }, nil
	}
	if object, ok := value.Resolve(req).(*value.Object); ok {
		if query, ok := prop.Object(object, "query"); ok {
			return "#" + value.Text(query), func() *value.Object { return query }, nil
		}
	}
	return "", nil, errors.New("the node takes options from the URL, but the message has no msg.req.query; pass msg.req on")
}

// failed shows an error on the status dot, and tells the flow whether to try again.
func (t *parquetTarget) failed(err error, permanent bool) error {
	t.node.SetStatus(flow.Status{Fill: "red", Shape: "ring", Text: err.Error()})
	switch {
	case errors.Is(err, store.ErrSetAside):
		return flow.Kept(err)
	case permanent:
		return err
	}
	return flow.Temporary(err)
}

func countOfRows(n int) string {
	if n == 1 {
		return "1 row"
	}
	return fmt.Sprintf("%d rows", n)
}
