package mirror

import (
	"crypto/md5"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/node/upload/internal/ledger"
	"github.com/parqflow/parqflow/store"
)

// snapshot is one version of a file. The store replaces files by renaming, so an open one never changes.
type snapshot struct {
	handle    *os.File
	temporary bool
	size      int64
	stamp     string
	sum       string
	// table is nil when the file is not Parquet that the store can read; unreadable then says why.
	table      *store.File
	unreadable error
}

func openSnapshot(path string) (*snapshot, error) {
	handle, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	s, checksum := &snapshot{handle: handle}, md5.New()
	info, err := handle.Stat()
	if err == nil {
		s.size, s.stamp = info.Size(), ledger.StampOf(info)
		_, err = io.Copy(checksum, s.reader())
	}
	if err != nil {
		return nil, errors.Join(err, handle.Close())
	}
	s.sum = hex.EncodeToString(checksum.Sum(nil))
	s.table, s.unreadable = store.OpenFile(handle, s.size)
	if s.unreadable != nil {
		s.table = nil
	}
	return s, nil
}

func (s *snapshot) reader() *io.SectionReader { return io.NewSectionReader(s.handle, 0, s.size) }

// detach moves the snapshot to a copy in dir, or closes it. On Windows an open file cannot be replaced,
// and an upload lasts too long to hold up the writes.
func (s *snapshot) detach(dir string) error {
	original := *s
	defer original.close()
	err := os.MkdirAll(dir, 0o777)
	if err == nil {
		s.handle, err = os.CreateTemp(dir, "copy-")
	}
	if err != nil {
		return err
	}
	s.temporary = true
	_, err = io.Copy(s.handle, original.reader())
	if err == nil && s.table != nil {
		s.table, err = store.OpenFile(s.handle, s.size)
	}
	if err != nil {
		s.close()
	}
	return err
}

// close may be called on nil.
func (s *snapshot) close() {
	if s == nil {
		return
	}
	if s.table != nil {
		s.table.Close()
	}
	_ = s.handle.Close() // it was only read
	if s.temporary {
		_ = os.Remove(s.handle.Name())
	}
}

// lineage is the id that all versions of this file share, or "" for a file that the store did not write. It may be called on nil.
func (s *snapshot) lineage() string {
	if s == nil || s.table == nil {
		return ""
	}
	return s.table.Lineage.ID
}

// rowsEver counts the file's rows, and those that were deleted from it. No later version of a file has fewer.
func (s *snapshot) rowsEver() int64 { return s.table.Rows + s.table.Lineage.Deleted }

// spans is nil for a file that is not Parquet.
func (s *snapshot) spans() map[string][2]time.Time {
	if s.table == nil {
		return nil
	}
	return s.table.Spans()
}

// isForeign reports whether another program wrote the file, or its first rows.
func (s *snapshot) isForeign() bool { return s.lineage() == "" || s.table.Lineage.Adopted }

// verify reads every row, which tests each page's checksum. A footer that opens says nothing about the pages.
func (s *snapshot) verify() error {
	if s.table == nil {
		return s.unreadable
	}
	if err := s.verifyNames(); err != nil {
		return err
	}
	for rows := s.table.Source(0); ; {
		if _, err := rows.Next(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// verifyNames compares the two places in which a footer names each column, since a footer has no checksum.
func (s *snapshot) verifyNames() error {
	footer, _, err := readFooter(s.handle, s.size)
	if err != nil || len(footer.RowGroups) == 0 || s.lineage() == "" {
		return err
	}
	for _, chunk := range footer.RowGroups[0].Columns {
		if chunk.Meta == nil || len(chunk.Meta.Path) == 0 || columnar.IndexOf(s.table.Fields, chunk.Meta.Path[0]) < 0 {
			return errors.New("its footer names a column in two ways")
		}
	}
	return nil
}

// damageOf leaves out the advice that the store gives for its own files.
func damageOf(err error) string {
	reason, _, _ := strings.Cut(err.Error(), ". It was left")
	return reason
}
