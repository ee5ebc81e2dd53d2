package file

import (
	"errors"
	"io"
	"os"

	"github.com/klauspost/compress/gzip"
)

// openFile is a file that is being read.
type openFile interface {
	io.ReaderAt
	io.Closer
}

// tempFile is removed when it is closed.
type tempFile struct{ *os.File }

func (t tempFile) Close() error { return errors.Join(t.File.Close(), os.Remove(t.Name())) }

// isPacked reports whether a file is gzipped, or a workbook.
func isPacked(file io.ReaderAt) bool {
	head := make([]byte, 4)
	_, _ = file.ReadAt(head, 0) // a short file is not
	return string(head[:2]) == "\x1f\x8b" || string(head) == "PK\x03\x04"
}

// unpackFrom returns a copy of f's content if path is a gzip file that begins with it, and else nil.
func (f fingerprint) unpackFrom(path string) (openFile, error) {
	packed, _, err := openRegular(path)
	if err != nil {
		return nil, nil
	}
	defer packed.Close()
	unpacked, err := gzip.NewReader(fromStart(packed))
	if err != nil || fingerprintsRead(unpacked, []int64{f.size()})[0] != f || unpacked.Reset(fromStart(packed)) != nil {
		return nil, nil
	}
	file, err := os.CreateTemp("", "parqflow-")
	if err != nil {
		return nil, err
	}
	if _, err := io.CopyN(file, unpacked, f.size()); err != nil {
		return nil, errors.Join(err, tempFile{file}.Close())
	}
	return tempFile{file}, nil
}
