package mirror

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"

	"github.com/parqflow/parqflow/internal/order"
	"github.com/parqflow/parqflow/internal/parquet/wire"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

const (
	originsKey     = "parqflow.origins"
	originsVersion = 1
)

// origins says, by lineage, what an object holds of each local file.
type origins map[string]origin

// origin counts the first rows of a file, as they were after a delete or alteration of its dataset.
type origin struct {
	rows   int64
	change order.Position
}

type originsEntry struct {
	Version int                       `json:"version"`
	Rows    map[string]int64          `json:"rows"`
	Changes map[string]order.Position `json:"changes,omitempty"`
}

// readFooter returns the footer of a file that is known to be Parquet, and where it starts.
func readFooter(file io.ReaderAt, size int64) (footer wire.FileMetaData, start int64, err error) {
	var length [4]byte
	if _, err := file.ReadAt(length[:], size-8); err != nil {
		return footer, 0, err
	}
	data := make([]byte, binary.LittleEndian.Uint32(length[:]))
	start = size - 8 - int64(len(data))
	_, err = file.ReadAt(data, start)
	if err == nil {
		_, err = wire.Decode(data, &footer)
	}
	return footer, start, err
}

func isOrigins(entry wire.KeyValue) bool { return entry.Key == originsKey }

// originsOf reads an object's origins. One that states none is a plain copy of one local file.
func originsOf(object *snapshot) (from origins, stated bool, err error) {
	footer, _, err := readFooter(object.handle, object.size)
	if err != nil {
		return nil, false, err
	}
	at := slices.IndexFunc(footer.KeyValues, isOrigins)
	if at < 0 {
		from = origins{object.lineage(): {object.table.Rows, object.table.LastChange}}
		delete(from, "")
		return from, false, nil
	}
	var entry originsEntry
	err = json.Unmarshal([]byte(wire.Or(footer.KeyValues[at].Value)), &entry)
	if err != nil || entry.Version != originsVersion || entry.Rows == nil {
		return nil, false, fmt.Errorf("its %s entry is damaged, or from a later parqflow", originsKey)
	}
	from = origins{}
	for lineage, rows := range entry.Rows {
		from[lineage] = origin{rows, entry.Changes[lineage]}
	}
	return from, true, nil
}

// state puts the origins into the footer of a scratch file.
func (o origins) state(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	footer, start, err := readFooter(file, size)
	if err != nil {
		return err
	}
	entry := originsEntry{originsVersion, map[string]int64{}, map[string]order.Position{}}
	for lineage, origin := range o {
		entry.Rows[lineage] = origin.rows
		if !origin.change.IsZero() {
			entry.Changes[lineage] = origin.change
		}
	}
	text, _ := json.Marshal(entry) // plain data always encodes
	footer.KeyValues = append(slices.DeleteFunc(footer.KeyValues, isOrigins), wire.KeyValue{Key: originsKey, Value: new(string(text))})
	tail := wire.Encode(&footer)
	tail = append(binary.LittleEndian.AppendUint32(tail, uint32(len(tail))), wire.Magic...)
	_, err = file.WriteAt(tail, start)
	return errors.Join(err, file.Truncate(start+int64(len(tail))))
}

// leadingRowsIn counts the first rows of a with which b begins. With gaps, b may have other rows among them.
func leadingRowsIn(a, b *store.File, gaps bool) (rows int64, err error) {
	// Compared in the columns that both have, and in the wider of their types.
	fields := slices.DeleteFunc(widened(a.Fields, b.Fields), func(f schema.Field) bool { return columnar.IndexOf(b.Fields, f.Name) < 0 })
	next, stop := iter.Pull2(rowTexts(b, fields))
	defer stop()
	for text, err := range rowTexts(a, fields) {
		other, otherErr, more := next()
		for gaps && err == nil && otherErr == nil && more && !bytes.Equal(text, other) {
			other, otherErr, more = next()
		}
		if err != nil || otherErr != nil || !more || !bytes.Equal(text, other) {
			return rows, errors.Join(err, otherErr)
		}
		rows++
	}
	return rows, nil
}

func rowTexts(file *store.File, fields []schema.Field) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		var text []byte
		for source := (&converted{file.Source(0), file.Fields, fields}); ; {
			batch, err := source.batch()
			if err != nil {
				if !errors.Is(err, io.EOF) {
					yield(nil, err)
				}
				return
			}
			for row := range batch.Len {
				text = batch.AppendJSON(text[:0], row)
				if !yield(text, nil) {
					return
				}
			}
		}
	}
}
