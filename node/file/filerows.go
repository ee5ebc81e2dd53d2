package file

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/errkind"
	"github.com/parqflow/parqflow/internal/node"
	"github.com/parqflow/parqflow/node/internal/rowdata"
	"github.com/parqflow/parqflow/schema"
)

// maxRowsInMemory bounds a file whose rows become objects, which take many times its size, or whose content is set aside.
const maxRowsInMemory = 8 << 20

// reportProperty carries a [report] from a watch node to a file in node.
const reportProperty = "_watched"

// report says which bytes of a file a message stands for, however the file has changed since.
type report struct {
	content fingerprint
	// known counts the first bytes, unpacked, which an earlier message stood for.
	known int64
}

// text is the report as a message has it. That is a string, so that it passes any node unchanged.
func (r report) text(name string) string { return fmt.Sprintf("%d %s %s", r.known, r.content, name) }

// reportIn returns the zero report unless text is one for the named file.
func reportIn(text, name string) (r report) {
	if _, err := fmt.Sscan(text, &r.known, &r.content); err != nil || r.text(name) != text {
		return report{}
	}
	return r
}

// fileRows is the rows of a file that has not been read yet.
type fileRows struct {
	path, name string
	// report is zero for a file that is not watched.
	report report
	// onlyNew says that the payload stands for the added rows alone.
	onlyNew bool
	// objects is nil unless newRows takes effect.
	objects *objectReading
}

var (
	_ node.RowSource = (*fileRows)(nil)
	_ rowdata.File   = (*fileRows)(nil)
)

// open returns the file and the size to read. Content that was reported is also found under another name in its folder, gzipped or not.
func (f *fileRows) open() (openFile, int64, error) {
	content := f.report.content
	file, size, err := openRegular(f.path)
	switch {
	case content == "", err != nil && !errors.Is(err, os.ErrNotExist):
		return file, size, err
	case err == nil && content.begins(file):
		return file, content.size(), nil
	case err == nil:
		_ = file.Close() // it was only read
	}
	folder := filepath.Dir(f.path)
	others, _ := os.ReadDir(folder) // what cannot be listed is gone too
	for _, other := range others {
		path := filepath.Join(folder, other.Name())
		if !other.Type().IsRegular() {
			continue
		}
		if content.beginsPath(path) {
			file, _, err := openRegular(path)
			return file, content.size(), err
		}
		if file, err := content.unpackFrom(path); file != nil || err != nil {
			return file, content.size(), err
		}
	}
	return nil, 0, errkind.ErrFileGone
}

// Source streams the file.
func (f *fileRows) Source(from schema.Origin, o *schema.Options) (schema.Source, error) {
	if f.onlyNew {
		return f.Added(from, o)
	}
	return f.stream(0, from, o)
}

// Filename implements [rowdata.File].
func (f *fileRows) Filename() string { return f.name }

// HasGrown implements [rowdata.File].
func (f *fileRows) HasGrown() bool { return f.report.known > 0 }

// Added implements [rowdata.File].
func (f *fileRows) Added(from schema.Origin, o *schema.Options) (schema.Source, error) {
	return f.stream(f.report.known, from, o)
}

func (f *fileRows) stream(known int64, from schema.Origin, o *schema.Options) (schema.Source, error) {
	file, size, err := f.open()
	if err != nil {
		return nil, schema.Errorf(schema.ErrUnusable, "%w", fileFailure(f.name, err))
	}
	source, err := schema.OpenAll([]schema.Input{{Reader: file, Size: size, Origin: from.OfFile(f.name, o), Known: known}}, o)
	if err != nil {
		_ = file.Close()
		return nil, fileFailure(f.name, err)
	}
	return fileSource{source, file}, nil
}

type fileSource struct {
	*schema.Stream
	file io.Closer
}

func (s fileSource) Close() error {
	return errors.Join(s.Stream.Close(), s.file.Close())
}

// Keep implements [rowdata.File]. A file that grows is not kept, since each of its messages would keep all of it again.
func (f *fileRows) Keep() []byte {
	if f.HasGrown() {
		return nil
	}
	return f.content()
}

// NewText implements [rowdata.File].
func (f *fileRows) NewText() string {
	file, size, err := f.open()
	if err != nil {
		return ""
	}
	defer file.Close()
	if isPacked(file) || size-f.report.known > maxRowsInMemory {
		return ""
	}
	text, _ := io.ReadAll(io.NewSectionReader(file, f.report.known, size-f.report.known)) // what can be read is worth keeping
	return string(text)
}

// content is nil for a file that is too large, or gone.
func (f *fileRows) content() []byte {
	file, size, err := f.open()
	if err != nil {
		return nil
	}
	defer file.Close()
	if size > maxRowsInMemory {
		return nil
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(fromStart(file), data); err != nil {
		return nil
	}
	return data
}

// Value is the rows as objects, or a JSON document as it is.
func (f *fileRows) Value() any {
	if f.objects == nil {
		return f.wholeValue()
	}
	if document, err := value.Parse(f.Keep()); err == nil {
		return document
	}
	added, err := f.addedValue()
	if err != nil {
		f.objects.refuse(err)
		return []any{}
	}
	return added
}

// wholeValue is the name for a file that is too large, or gone, and the text for one that has no rows.
func (f *fileRows) wholeValue() any {
	if data := f.content(); data != nil {
		return (&rowdata.Body{Data: data, Name: f.name}).Value()
	}
	return f.name
}

// AppendJSON implements [value.Lazy].
func (f *fileRows) AppendJSON(dst []byte) []byte { return value.AppendJSON(dst, f.Value()) }
