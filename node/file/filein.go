package file

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/memlimit"
	"github.com/parqflow/parqflow/schema"
)

func init() {
	flow.Register(flow.Spec{
		Type: "file in", Category: "storage", Inputs: 1, Outputs: 1,
		Help: "Reads a file into `msg.payload`.\n\n" +
			"The format `utf8` gives text, blank gives a buffer, `lines` a message for each line, and `stream` one for each 64 KiB. " +
			"`rows` gives the rows of a CSV, XLSX, JSON or line-protocol file: a `parquet file` node then streams it, whatever its size. " +
			"Other nodes see its rows as an array of objects, up to 8 MiB of them. A larger file is set aside with `newRows`, and otherwise they get only its name.",
	}, newFileReader)
}

type fileInConfig struct {
	plainFileConfig
	Format    string `flow:"format" label:"Format" choices:"utf8,,lines,stream,rows"`
	NewRows   *bool  `flow:"newRows" label:"Only new rows" help:"For the format rows: pass on only what a watched file has gained." initial:"true"`
	AllProps  bool   `flow:"allProps" label:"Copy all properties" help:"Into each line or piece. Otherwise they get only topic and filename."`
	SendError bool   `flow:"sendError" label:"Send errors on" help:"A failure also sends the message, with error and without payload." default:"true"`
}

const streamPiece = 64 << 10

// maxWholeFile bounds a file, or a line, that becomes one payload.
func maxWholeFile() int { return memlimit.PerMessage() / 2 }

type fileReader struct {
	plainFile
	config *fileInConfig
	codec  textCodec
	// onlyNew is givesNewRows, from Start on.
	onlyNew bool
	// passesNodes is appendsWholeFile, and objectOptions is appendOptions.
	passesNodes   bool
	objectOptions *schema.Options
}

func newFileReader(n *flow.Node, c *fileInConfig) (r *fileReader, err error) {
	r = &fileReader{config: c}
	r.plainFile, err = newPlainFile(n, &c.plainFileConfig)
	if err != nil {
		return nil, err
	}
	r.codec, err = textCodecNamed(c.Encoding)
	return r, err
}

// Check implements [flow.Checker].
func (r *fileReader) Check() {
	r.plainFile.Check()
	r.checkGrowth()
}

func (r *fileReader) Start() error {
	r.onlyNew = r.givesNewRows()
	if r.onlyNew {
		r.passesNodes, r.objectOptions = r.appendsWholeFile(), r.appendOptions()
	}
	return nil
}

func (r *fileReader) Input(m *flow.Msg) error {
	name, err := r.nameFor(m)
	if err != nil {
		return err
	}
	r.node.OffloadAlone(m, func() {
		err := r.read(m, name)
		if err != nil {
			err = r.failed(m, name, err)
		}
		m.Done(err)
	})
	return nil
}

// failed returns the error that ends m. With sendError it sends the error on, and m succeeds or fails downstream.
func (r *fileReader) failed(m *flow.Msg, name string, cause error) error {
	err := fileFailure(name, cause)
	if !r.config.SendError || errors.Is(cause, flow.ErrStopped) {
		return err
	}
	r.node.Report(m.Object, err)
	details := value.NewObject("message", err.Error(), "path", name)
	if errors.Is(cause, fs.ErrNotExist) {
		details.Set("code", "ENOENT")
	}
	m.Delete("payload")
	m.Set("error", details)
	r.node.Send(m)
	return nil
}

func (r *fileReader) read(m *flow.Msg, name string) error {
	path, err := r.store.Resolve(name)
	if err != nil {
		return err
	}
	if r.config.Format == "rows" {
		return r.sendRows(m, path, name)
	}
	file, size, err := openRegular(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var payload any
	switch {
	case r.config.Format == "lines":
		return r.sendLines(m, file)
	case r.config.Format == "stream":
		return r.sendPieces(m, file, size)
	case size > int64(maxWholeFile()):
		return fmt.Errorf("it is larger than %d MiB; use the format rows, lines or stream", maxWholeFile()>>20)
	case r.config.Format == "utf8":
		var text []byte
		text, err = io.ReadAll(r.codec.decode(io.LimitReader(file, int64(maxWholeFile()))))
		payload = string(text)
	default:
		payload, err = io.ReadAll(io.LimitReader(file, int64(maxWholeFile())))
	}
	if err == nil {
		m.Set("payload", payload)
		r.node.Send(m)
	}
	return err
}

func (r *fileReader) sendRows(m *flow.Msg, path, name string) error {
	rows := &fileRows{path: path, name: name, report: reportIn(m.Text(reportProperty), name)}
	rows.onlyNew = r.onlyNew && rows.HasGrown()
	m.Delete(reportProperty)
	file, size, err := rows.open()
	if err != nil {
		return err
	}
	unchanged := rows.onlyNew && addsNothing(file, size, rows.report.known)
	_ = file.Close() // it was only read
	if unchanged {
		return nil
	}
	if rows.onlyNew {
		m.MarkNewRows()
	}
	if r.onlyNew {
		rows.objects = r.newObjectReading(m, rows)
	}
	m.Set("payload", rows)
	r.node.Send(m)
	return nil
}

// openRegular looks before it opens, since opening a pipe would wait for ever.
func openRegular(path string) (*os.File, int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, errors.New("it is not a plain file")
	}
	file, err := os.Open(path)
	return file, info.Size(), err
}

// sendLines ends, as Node-RED does, with what follows the last line end, even if that is nothing.
func (r *fileReader) sendLines(m *flow.Msg, file io.Reader) error {
	lines := bufio.NewScanner(r.codec.decode(file))
	lines.Buffer(nil, maxWholeFile())
	last := false
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if end := bytes.IndexByte(data, '\n'); end >= 0 {
			return end + 1, data[:end], nil
		}
		last = atEOF && lines.Err() == nil
		if last {
			return 0, append([]byte{}, data...), bufio.ErrFinalToken
		}
		return 0, nil, nil
	})
	stream := m.Stream()
	for index := 0; lines.Scan(); index++ {
		if err := stream.Send(r.part(m, lines.Text(), index, last)); err != nil {
			return err
		}
	}
	return lines.Err()
}

func (r *fileReader) sendPieces(m *flow.Msg, file io.Reader, size int64) error {
	stream := m.Stream()
	for index := 0; size > 0; index++ {
		piece := make([]byte, min(size, streamPiece))
		if _, err := io.ReadFull(file, piece); err != nil {
			return err
		}
		size -= int64(len(piece))
		if err := stream.Send(r.part(m, piece, index, size == 0)); err != nil {
			return err
		}
	}
	return nil
}

func (r *fileReader) part(m *flow.Msg, payload any, index int, last bool) *value.Object {
	properties := value.NewObject()
	for key, v := range m.All() {
		if r.config.AllProps || key == "topic" || key == "filename" {
			properties.Set(key, value.Clone(v))
		}
	}
	parts := value.NewObject("index", index, "ch", "", "type", "buffer", "id", m.Text("_msgid"))
	if r.config.Format == "lines" {
		parts.Set("ch", "\n")
		parts.Set("type", "string")
	}
	if last {
		parts.Set("count", index+1)
	}
	properties.Set("payload", payload)
	properties.Set("parts", parts)
	return properties
}
