package file

import (
	"errors"
	"fmt"
	"strings"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/typed"
	"github.com/parqflow/parqflow/node/internal/filename"
	"github.com/parqflow/parqflow/store"
)

// plainFileConfig is what the file and file in nodes share.
type plainFileConfig struct {
	Filename     string `flow:"filename" label:"Filename" help:"Under the data folder, or a folder that --allow names. Blank means msg.filename."`
	FilenameType string `flow:"filenameType" label:"Filename type" default:"str" choices:"str,msg,flow,global,env,jsonata"`
	Encoding     string `flow:"encoding" label:"Encoding" help:"none is UTF-8. Others are such as cp1252, ISO-8859-2, utf-16le, Shift_JIS, base64 and hex." default:"none"`
}

// plainFile finds the file that a message is for.
type plainFile struct {
	node  *flow.Node
	store *store.Store
	name  typed.Value
	// blank says that the node's own filename is.
	blank bool
}

func newPlainFile(n *flow.Node, c *plainFileConfig) (f plainFile, err error) {
	f.node, f.blank = n, c.Filename == ""
	f.store, _ = flow.Service[*store.Store](n)
	if f.blank {
		c.Filename, c.FilenameType = "filename", "msg"
	}
	f.name, err = typed.Parse(n, c.FilenameType, c.Filename)
	if err != nil {
		return f, fmt.Errorf(`property "filename": %w`, err)
	}
	return f, nil
}

// Check reports a node that will have no file.
func (f plainFile) Check() {
	if f.blank {
		filename.Check(f.node)
	}
}

// nameFor sets msg.filename and returns it.
func (f plainFile) nameFor(m *flow.Msg) (string, error) {
	name, err := f.name.Text(f.node, m.Object)
	name = strings.Trim(name, "\t\r\n")
	if err == nil && name == "" {
		err = errors.New("there is no filename; set one in the node or in msg.filename")
	}
	if err == nil {
		m.Set("filename", name)
	}
	return name, err
}
